//! The layers that [`network!`](crate::network) accepts.
//!
//! A window is unpadded unless its layer is wrapped in [`Same`] or [`Padded`]. Its stride defaults
//! to 1 for a convolution and to the window's size for a pool.

use core::marker::PhantomData;

use super::{Activation, Kind, Pooling, Spec};
use crate::window::{Shape, Sharing};

/// A type that stands for a layer.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a layer",
    label = "expected a layer, such as `Dense<10>`, `Conv<8, 3>` or `Relu`"
)]
pub trait TypedLayer {
    /// The layer.
    const SPEC: Spec;
}

/// A type that stands for the shape that a network reads.
#[diagnostic::on_unimplemented(
    message = "a network starts with its input, not with `{Self}`",
    label = "expected `Input<HEIGHT, WIDTH, CHANNELS>`, `Signal<LEN, CHANNELS>` or `Vector<LEN>`"
)]
pub trait TypedInput {
    /// The shape.
    const SHAPE: Shape;
}

/// An image, row by row with its channels last.
pub struct Input<const HEIGHT: usize, const WIDTH: usize, const CHANNELS: usize = 1>;

impl<const H: usize, const W: usize, const C: usize> TypedInput for Input<H, W, C> {
    const SHAPE: Shape = Shape::new(H, W, C);
}

/// A 1-D signal, sample by sample with its channels last.
pub type Signal<const LEN: usize, const CHANNELS: usize = 1> = Input<1, LEN, CHANNELS>;

/// A list of features.
pub type Vector<const LEN: usize> = Input<1, 1, LEN>;

/// Declares layers that are plain types.
macro_rules! layers {
    ($($(#[$doc:meta])* $name:ident$(<$($size:ident $(= $default:tt)?),*>)? = $spec:expr;)*) => {$(
        $(#[$doc])*
        pub struct $name$(<$(const $size: usize $(= $default)?),*>)?;

        impl$(<$(const $size: usize),*>)? TypedLayer for $name$(<$($size),*>)? {
            const SPEC: Spec = $spec;
        }
    )*};
}

layers! {
    /// Fully connected units. They read any shape.
    Dense<UNITS> = Spec::new(Kind::Dense(UNITS));
    /// A convolution, with one bias for each map.
    Conv2d<MAPS, HEIGHT, WIDTH, DOWN = 1, ACROSS = 1> =
        Spec::windowed(Kind::Conv(MAPS), [HEIGHT, WIDTH], [DOWN, ACROSS]);
    /// Local connection: every unit has a filter and a bias of its own.
    Local2d<MAPS, HEIGHT, WIDTH, DOWN = 1, ACROSS = 1> =
        Spec { sharing: Sharing::Nothing, ..Conv2d::<MAPS, HEIGHT, WIDTH, DOWN, ACROSS>::SPEC };
    /// A convolution that makes `MULTIPLIER` maps from each channel alone.
    Depthwise2d<MULTIPLIER, HEIGHT, WIDTH, DOWN = 1, ACROSS = 1> =
        Spec::windowed(Kind::Depthwise(MULTIPLIER), [HEIGHT, WIDTH], [DOWN, ACROSS]);
    /// The largest cell of each window.
    MaxPool2d<HEIGHT, WIDTH, DOWN = HEIGHT, ACROSS = WIDTH> =
        Spec::windowed(Kind::Pool(Pooling::Max), [HEIGHT, WIDTH], [DOWN, ACROSS]);
    /// The mean of each window's cells, without its padding.
    AvgPool2d<HEIGHT, WIDTH, DOWN = HEIGHT, ACROSS = WIDTH> =
        Spec::windowed(Kind::Pool(Pooling::Average), [HEIGHT, WIDTH], [DOWN, ACROSS]);
    /// The largest value of each channel.
    GlobalMaxPool = Spec::new(Kind::GlobalPool(Pooling::Max));
    /// The mean of each channel.
    GlobalAvgPool = Spec::new(Kind::GlobalPool(Pooling::Average));
    /// In training, zeroes `PERCENT` of the values and scales up the others.
    Dropout<PERCENT> = Spec::new(Kind::Dropout(PERCENT as f32 / 100.0));
    /// No change.
    Identity = Spec::new(Kind::Activation(Activation::Identity));
    /// Negative values become zero.
    Relu = Spec::new(Kind::Activation(Activation::Relu));
    /// Values are limited to `0..=6`.
    Relu6 = Spec::new(Kind::Activation(Activation::Relu6));
    /// The logistic function.
    Sigmoid = Spec::new(Kind::Activation(Activation::Sigmoid));
    /// The hyperbolic tangent.
    Tanh = Spec::new(Kind::Activation(Activation::Tanh));
    /// The channels of each pixel become probabilities.
    Softmax = Spec::new(Kind::Activation(Activation::Softmax));
}

/// Declares the square and the 1-D form of layers with a window.
macro_rules! shorthands {
    ($($square:ident, $line:ident = $general:ident<$($count:ident)?; $stride:tt>;)*) => {$(
        #[doc = concat!("[`", stringify!($general), "`] with a square window.")]
        pub type $square<$(const $count: usize,)? const SIZE: usize, const STRIDE: usize = $stride> =
            $general<$($count,)? SIZE, SIZE, STRIDE, STRIDE>;
        #[doc = concat!("[`", stringify!($general), "`] along a [`Signal`].")]
        pub type $line<$(const $count: usize,)? const SIZE: usize, const STRIDE: usize = $stride> =
            $general<$($count,)? 1, SIZE, 1, STRIDE>;
    )*};
}

shorthands! {
    Conv, Conv1d = Conv2d<MAPS; 1>;
    Local, Local1d = Local2d<MAPS; 1>;
    Depthwise, Depthwise1d = Depthwise2d<MULTIPLIER; 1>;
    MaxPool, MaxPool1d = MaxPool2d<; SIZE>;
    AvgPool, AvgPool1d = AvgPool2d<; SIZE>;
}

/// Declares options, which wrap a layer and edit its spec.
macro_rules! options {
    ($($(#[$doc:meta])* $name:ident<L $(, $size:ident)*> = |$spec:ident| $edit:expr;)*) => {$(
        $(#[$doc])*
        pub struct $name<L $(, const $size: usize)*>(PhantomData<L>);

        impl<L: TypedLayer $(, const $size: usize)*> TypedLayer for $name<L $(, $size)*> {
            const SPEC: Spec = {
                let mut $spec = L::SPEC;
                $edit;
                $spec
            };
        }
    )*};
}

options! {
    /// Pads a window so that stride 1 keeps the size. Odd padding goes behind, as in TensorFlow.
    Same<L> = |spec| spec.same = true;
    /// Pads a window by the given amounts.
    Padded<L, TOP, BOTTOM, LEFT, RIGHT> = |spec| {
        (spec.window.rows.before, spec.window.rows.after) = (TOP, BOTTOM);
        (spec.window.columns.before, spec.window.columns.after) = (LEFT, RIGHT);
    };
    /// Spaces out the taps of a window.
    Dilated<L, DOWN, ACROSS> =
        |spec| (spec.window.rows.dilation, spec.window.columns.dilation) = (DOWN, ACROSS);
    /// Cuts a convolution's channels and maps into groups that do not mix.
    Grouped<L, GROUPS> = |spec| spec.groups = GROUPS;
    /// Gives a convolution one bias for each unit, in place of one for each map.
    UnitBias<L> = |spec| if let Sharing::WeightsAndBias = spec.sharing {
        spec.sharing = Sharing::Weights;
    };
    /// Keeps a layer's parameters as they are in training.
    Frozen<L> = |spec| spec.frozen = true;
}
