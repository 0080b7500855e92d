//! An int8 layer with weights, before any packing.

use super::Multiplier;
use crate::window::{Convolution, Shape};

/// Where a layer's data lies in the arena, in bytes. Each is a multiple of 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Placement {
    /// The start of the input.
    pub input: usize,
    /// The start of the output.
    pub output: usize,
    /// The start of the scratch space, which overlaps neither.
    pub scratch: usize,
}

/// Everything about a dense, convolution, depthwise or local layer except its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct ConvSpec {
    /// Sizes, and the layout of the weights.
    pub geometry: Convolution,
    /// The input value that stands for zero, and so for padding.
    pub input_zero_point: i8,
    /// The output value that stands for zero.
    pub output_zero_point: i8,
    /// The lowest output.
    pub min: i8,
    /// The highest output.
    pub max: i8,
    /// Whether a 2x2 max-pool of stride 2 follows. It drops an odd last row or column.
    pub pool: bool,
}

impl ConvSpec {
    /// Units along each side of the square that gives one output.
    pub const fn pool_size(&self) -> usize {
        if self.pool { 2 } else { 1 }
    }

    /// The shape that the layer writes, after any pooling.
    pub const fn output(&self) -> Shape {
        let Shape { height, width, channels } = self.geometry.output();
        Shape::new(height / self.pool_size(), width / self.pool_size(), channels)
    }

    /// The output for a sum that includes its bias.
    #[inline(always)]
    pub fn requantize(&self, sum: i32, multiplier: Multiplier) -> i8 {
        let value = multiplier.apply(sum).saturating_add(self.output_zero_point.into());
        value.max(self.min.into()).min(self.max.into()) as i8
    }
}

/// A layer with its parameters in their plain layout.
///
/// ```
/// use thumbnet::int8::{ConvSpec, Multiplier, Placement, QuantizedConv};
/// use thumbnet::window::Convolution;
///
/// let layer = QuantizedConv {
///     spec: ConvSpec {
///         geometry: Convolution::dense(4, 2),
///         input_zero_point: 0,
///         output_zero_point: -10,
///         min: -128,
///         max: 127,
///         pool: false,
///     },
///     weights: &[1, 1, 1, 1, 2, 0, 0, -2],
///     bias: &[0, 100],
///     multipliers: &[Multiplier::from_real(0.5); 2],
/// };
/// let mut arena = [u32::from_ne_bytes([10, 20, 30, 40]), 0];
/// layer.run(&mut arena, Placement { input: 0, output: 4, scratch: 8 }).unwrap();
/// assert_eq!(arena[1].to_ne_bytes()[..2], [40, 10]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct QuantizedConv<'a> {
    /// Sizes, zero points and limits.
    pub spec: ConvSpec,
    /// `geometry.weights()` values, with a zero point of 0.
    pub weights: &'a [i8],
    /// `geometry.biases()` values.
    pub bias: &'a [i32],
    /// For each map, the input's scale times the weights' scale over the output's scale.
    pub multipliers: &'a [Multiplier],
}
