//! Layers as const-generic types, so that each gets machine code of its own and equal layers
//! share it.

use core::marker::PhantomData;

use super::plan::{self, Method, Packing, Patch, Plan, Tile};
use crate::window::{Axis, Convolution, Shape, Sharing, Window};

/// A type that stands for a constant.
pub trait Is<T> {
    /// The constant.
    const VALUE: T;
}

/// The input of a layer.
pub struct Image<const HEIGHT: usize, const WIDTH: usize, const CHANNELS: usize>;

impl<const H: usize, const W: usize, const C: usize> Is<Shape> for Image<H, W, C> {
    const VALUE: Shape = Shape::new(H, W, C);
}

/// One direction of a window: an [`Axis`].
pub struct Taps<
    const SIZE: usize,
    const STRIDE: usize = 1,
    const BEFORE: usize = 0,
    const AFTER: usize = 0,
    const DILATION: usize = 1,
>;

impl<const N: usize, const S: usize, const B: usize, const A: usize, const D: usize> Is<Axis>
    for Taps<N, S, B, A, D>
{
    const VALUE: Axis = Axis { size: N, stride: S, dilation: D, before: B, after: A };
}

/// A convolution with a bias for each map. It is depthwise if each channel is a group.
pub struct Conv<Input, Rows, Columns, const MAPS: usize, const GROUPS: usize = 1>(
    PhantomData<(Input, Rows, Columns)>,
);

impl<I: Is<Shape>, R: Is<Axis>, C: Is<Axis>, const MAPS: usize, const GROUPS: usize> Is<Convolution>
    for Conv<I, R, C, MAPS, GROUPS>
{
    const VALUE: Convolution = Convolution {
        input: I::VALUE,
        window: Window { rows: R::VALUE, columns: C::VALUE },
        maps: MAPS,
        groups: GROUPS,
        sharing: Sharing::WeightsAndBias,
    };
}

/// A fully connected layer.
pub type Dense<const INPUTS: usize, const UNITS: usize> =
    Conv<Image<1, 1, INPUTS>, Taps<1>, Taps<1>, UNITS>;

/// A [`Conv`] with a bias for each unit.
pub struct UnitBias<Inner>(PhantomData<Inner>);

impl<L: Is<Convolution>> Is<Convolution> for UnitBias<L> {
    const VALUE: Convolution = Convolution { sharing: Sharing::Weights, ..L::VALUE };
}

/// A [`Conv`] with a filter and a bias for each unit.
pub struct Local<Inner>(PhantomData<Inner>);

impl<L: Is<Convolution>> Is<Convolution> for Local<L> {
    const VALUE: Convolution = Convolution { sharing: Sharing::Nothing, ..L::VALUE };
}

macro_rules! variants {
    ($kind:ident: $($variant:ident),*) => {$(
        #[doc = concat!("[`", stringify!($kind), "::", stringify!($variant), "`].")]
        pub struct $variant;

        impl Is<$kind> for $variant {
            const VALUE: $kind = $kind::$variant;
        }
    )*};
}

variants!(Method: Wide, Direct, Slide, SlideDown, Winograd, Roll);
variants!(Packing: Bytes, Halfwords, Pairs, LongPairs);

/// A [`Tile`].
pub struct Kernel<Method, Packing, const LANES: usize, const BLOCK: usize, const UNROLL: usize>(
    PhantomData<(Method, Packing)>,
);

impl<M: Is<Method>, P: Is<Packing>, const L: usize, const B: usize, const U: usize> Is<Tile>
    for Kernel<M, P, L, B, U>
{
    const VALUE: Tile = Tile { method: M::VALUE, packing: P::VALUE, lanes: L, block: B, unroll: U };
}

/// A [`Rounding`](plan::Rounding).
pub struct Round<const SHIFT: usize, const NEGATIVES: bool, const UNIFORM: bool>;

impl<const S: usize, const N: bool, const U: bool> Is<plan::Rounding> for Round<S, N, U> {
    const VALUE: plan::Rounding = plan::Rounding { shift: S, negatives: N, uniform: U };
}

/// A [`Plan`]: a layer, its kernel and rounding, and the size of its patches.
pub struct Planned<Inner, Kernel, Round, const ROWS: usize, const COLUMNS: usize>(
    PhantomData<(Inner, Kernel, Round)>,
);

impl<L, K, R, const ROWS: usize, const COLUMNS: usize> Is<Plan> for Planned<L, K, R, ROWS, COLUMNS>
where
    L: Is<Convolution>,
    K: Is<Tile>,
    R: Is<plan::Rounding>,
{
    const VALUE: Plan = Plan {
        geometry: L::VALUE,
        pool: false,
        tile: K::VALUE,
        patch: Patch { rows: ROWS, columns: COLUMNS },
        rounding: R::VALUE,
    };
}

/// A [`Planned`] layer followed by a 2x2 max-pool of stride 2.
pub struct Pooled<Inner>(PhantomData<Inner>);

impl<L: Is<Plan>> Is<Plan> for Pooled<L> {
    const VALUE: Plan = Plan { pool: true, ..L::VALUE };
}
