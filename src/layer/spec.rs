//! Layers before their shapes are known, and shape inference.

use super::{Activation, Layer, Mistake, Operation, Pooling, Problem};
use crate::window::{Axis, Convolution, Shape, Sharing, Window};

/// A layer as a user writes it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Spec {
    /// Which layer it is.
    pub kind: Kind,
    /// The window of a convolution or a pool.
    pub window: Window,
    /// Whether the window is padded so that stride 1 keeps the size.
    pub same: bool,
    /// The groups of a [`Kind::Conv`].
    pub groups: usize,
    /// What the positions of a convolution have in common.
    pub sharing: Sharing,
    /// Whether training leaves the parameters alone.
    pub frozen: bool,
}

/// The kinds of [`Spec`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Kind {
    /// This many fully connected units.
    Dense(usize),
    /// A convolution with this many maps.
    Conv(usize),
    /// A convolution with this many maps for each channel.
    Depthwise(usize),
    /// Pooling over a window.
    Pool(Pooling),
    /// Pooling over all pixels.
    GlobalPool(Pooling),
    /// An activation.
    Activation(Activation),
    /// Dropout of this share of the values.
    Dropout(f32),
}

/// Infers the shapes of `specs`, writes their layers and returns how many there are. An activation
/// joins the layer before it.
///
/// # Panics
/// If `layers` is shorter than `specs`.
pub const fn lower(input: Shape, specs: &[Spec], layers: &mut [Layer]) -> Result<usize, Mistake> {
    let (mut shape, mut len, mut index) = (input, 0usize, 0);
    while index < specs.len() {
        let layer = match specs[index].on(shape) {
            Ok(layer) => layer,
            Err(problem) => return Err(Mistake { index, input: shape, problem }),
        };
        let has_room = len > 0 && matches!(layers[len - 1].activation, Activation::Identity);
        if has_room && matches!(specs[index].kind, Kind::Activation(_)) {
            layers[len - 1].activation = layer.activation;
        } else {
            layers[len] = layer;
            len += 1;
        }
        shape = layer.output;
        index += 1;
    }
    Ok(len)
}

impl Spec {
    /// A layer with a 1x1 window and no options.
    pub const fn new(kind: Kind) -> Self {
        let sharing = Sharing::WeightsAndBias;
        Self { kind, window: Window::POINT, same: false, groups: 1, sharing, frozen: false }
    }

    /// A layer with an unpadded window of `[rows, columns]`.
    pub const fn windowed(kind: Kind, size: [usize; 2], stride: [usize; 2]) -> Self {
        let (rows, columns) = (Axis::valid(size[0], stride[0]), Axis::valid(size[1], stride[1]));
        Self { window: Window { rows, columns }, ..Self::new(kind) }
    }

    /// The layer that this is when it reads `input`.
    pub const fn on(&self, input: Shape) -> Result<Layer, Problem> {
        if input.values() == 0 {
            return Err(Problem::Zero("input size"));
        }
        let window = match self.checked_window(input) {
            Ok(window) => window,
            Err(problem) => return Err(problem),
        };
        let copy = Layer::copy(input);
        let (maps, groups) = match self.kind {
            Kind::Dense(0) => return Err(Problem::Zero("number of units")),
            Kind::Conv(0) | Kind::Depthwise(0) => return Err(Problem::Zero("number of maps")),
            Kind::Dense(units) => {
                return Ok(self.weighted(input, Convolution::dense(input.values(), units)));
            }
            Kind::Conv(maps) => (maps, self.groups),
            Kind::Depthwise(multiplier) => (multiplier * input.channels, input.channels),
            Kind::Pool(pooling) | Kind::GlobalPool(pooling) => {
                let output = window.output(input, input.channels);
                return Ok(Layer { output, operation: Operation::Pool(pooling, window), ..copy });
            }
            Kind::Activation(activation) => return Ok(Layer { activation, ..copy }),
            Kind::Dropout(share @ 0.0..1.0) => {
                return Ok(Layer { operation: Operation::Dropout(share), ..copy });
            }
            Kind::Dropout(_) => return Err(Problem::Dropout),
        };
        if !maps.is_multiple_of(groups) || !input.channels.is_multiple_of(groups) {
            return Err(Problem::Groups { groups, maps });
        }
        Ok(self.weighted(input, Convolution { input, window, maps, groups, sharing: self.sharing }))
    }

    const fn weighted(&self, input: Shape, geometry: Convolution) -> Layer {
        let (weights, biases) =
            (geometry.filters().saturating_mul(geometry.filter_len()), geometry.biases());
        let operation = Operation::Weights { geometry, weights, biases, frozen: self.frozen };
        Layer { output: geometry.output(), operation, ..Layer::copy(input) }
    }

    /// Checks that the options suit the kind and that the window fits, and pads it.
    const fn checked_window(&self, input: Shape) -> Result<Window, Problem> {
        const fn is_plain(axis: Axis) -> bool {
            axis.dilation == 1 && axis.before == 0 && axis.after == 0
        }
        let Window { mut rows, mut columns } = self.window;
        let slides_weights = matches!(self.kind, Kind::Conv(_) | Kind::Depthwise(_));
        let slides = slides_weights || matches!(self.kind, Kind::Pool(_));
        if self.frozen && !slides_weights && !matches!(self.kind, Kind::Dense(_)) {
            return Err(Problem::Misplaced("only a layer with weights can be frozen"));
        }
        if !slides_weights && !matches!(self.sharing, Sharing::WeightsAndBias) {
            return Err(Problem::Misplaced("only a convolution can have a bias for each unit"));
        }
        if self.groups != 1 && !matches!(self.kind, Kind::Conv(_)) {
            return Err(Problem::Misplaced("only a plain convolution can have groups"));
        }
        if !slides && (self.same || !is_plain(rows) || !is_plain(columns)) {
            return Err(Problem::Misplaced("only a layer with a window can be padded or dilated"));
        }
        if rows.size * columns.size == 0 {
            return Err(Problem::Zero("window size"));
        }
        if rows.stride * columns.stride * rows.dilation * columns.dilation == 0 {
            return Err(Problem::Zero("stride or dilation"));
        }
        if let Kind::GlobalPool(_) = self.kind {
            (rows.size, columns.size) = (input.height, input.width);
        }
        if self.same {
            (rows, columns) = (rows.same(input.height), columns.same(input.width));
        }
        if rows.outputs(input.height) == 0 || columns.outputs(input.width) == 0 {
            return Err(Problem::Window { height: rows.span(), width: columns.span() });
        }
        Ok(Window { rows, columns })
    }
}
