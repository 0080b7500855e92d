//! Layers before their shapes are known, and shape inference.

use super::{Activation, Layer, Mistake, Operation, Pooling, Problem};
use crate::window::{Axis, Convolution, Misfit, Shape, Sharing, Window};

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
        let window = match self.padded_window(input) {
            Ok(window) => window,
            Err(problem) => return Err(problem),
        };
        let copy = Layer::copy(input);
        let (maps, groups) = match self.kind {
            Kind::Dense(0) => return Err(Problem::Geometry(Misfit::Zero("number of units"))),
            Kind::Dense(units) => {
                return self.weighted(input, Convolution::dense(input.values(), units));
            }
            Kind::Conv(maps) => (maps, self.groups),
            Kind::Depthwise(multiplier) => {
                (multiplier.saturating_mul(input.channels), input.channels)
            }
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
        self.weighted(input, Convolution { input, window, maps, groups, sharing: self.sharing })
    }

    const fn weighted(&self, input: Shape, geometry: Convolution) -> Result<Layer, Problem> {
        let output = match geometry.check() {
            Ok(output) => output,
            Err(misfit) => return Err(Problem::Geometry(misfit)),
        };
        let (weights, biases) = (geometry.weights(), geometry.biases());
        let operation = Operation::Weights { geometry, weights, biases, frozen: self.frozen };
        Ok(Layer { output, operation, ..Layer::copy(input) })
    }

    /// Checks that the options suit the kind and that the window fits, and pads it.
    const fn padded_window(&self, input: Shape) -> Result<Window, Problem> {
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
        if let (Err(misfit), _) | (_, Err(misfit)) = (rows.check(), columns.check()) {
            return Err(Problem::Geometry(misfit));
        }
        if let Kind::GlobalPool(_) = self.kind {
            (rows.size, columns.size) = (input.height, input.width);
        }
        if self.same {
            (rows, columns) = (rows.same(input.height), columns.same(input.width));
        }
        let window = Window { rows, columns };
        match window.check(input, 1) {
            Ok(_) => Ok(window),
            Err(misfit) => Err(Problem::Geometry(misfit)),
        }
    }
}
