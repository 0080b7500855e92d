//! f32 steps, on the kernels that training uses too.

use crate::kernel::float;
use crate::math;
use crate::window::{Convolution, Shape, Window};

/// A fully connected f32 layer.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct RealDense<'a> {
    /// Values that it reads.
    pub inputs: usize,
    /// Values that it writes.
    pub units: usize,
    /// The weights of each unit, then the biases.
    pub parameters: &'a [f32],
}

impl RealDense<'_> {
    /// The output must not overlap the input.
    #[inline(always)]
    pub fn run(&self, arena: &mut [u32], input: usize, output: usize) {
        if let Some((weights, bias)) = self.parameters.split_at_checked(self.inputs * self.units)
            && let Some((input, output)) = apart(arena, (input, self.inputs), (output, self.units))
        {
            let _ = float::dense(weights, bias, input, output);
        }
    }
}

/// An f32 convolution, depthwise or locally connected layer.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct RealConv<'a> {
    geometry: Convolution,
    outputs: usize,
    weights: &'a [f32],
    bias: &'a [f32],
}

impl<'a> RealConv<'a> {
    /// `parameters` holds the weights, then the biases.
    ///
    /// # Panics
    /// If there are too few for the weights. In a constant, that fails the build.
    pub const fn new(geometry: Convolution, parameters: &'a [f32]) -> Self {
        let (weights, bias) = parameters.split_at(geometry.weights());
        Self { geometry, outputs: geometry.output().values(), weights, bias }
    }

    /// The output must not overlap the input.
    #[inline(always)]
    pub fn run(&self, arena: &mut [u32], input: usize, output: usize) {
        let inputs = self.geometry.input.values();
        if let Some((input, output)) = apart(arena, (input, inputs), (output, self.outputs)) {
            let _ = float::convolve(&self.geometry, self.weights, self.bias, input, output);
        }
    }
}

/// f32 pooling. Padding takes no part in a maximum or a mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct RealPool {
    input: Shape,
    window: Window,
    outputs: usize,
    average: bool,
}

impl RealPool {
    /// The largest cell of each window.
    pub const fn max(input: Shape, window: Window) -> Self {
        let outputs = window.output(input, input.channels).values();
        Self { input, window, outputs, average: false }
    }

    /// The mean of each window.
    pub const fn average(input: Shape, window: Window) -> Self {
        Self { average: true, ..Self::max(input, window) }
    }

    /// The output must not overlap the input.
    #[inline(always)]
    pub fn run(&self, arena: &mut [u32], input: usize, output: usize) {
        let inputs = self.input.values();
        if let Some((input, output)) = apart(arena, (input, inputs), (output, self.outputs)) {
            let _ = if self.average {
                float::average_pool(&self.input, &self.window, input, output)
            } else {
                float::max_pool(&self.input, &self.window, input, output)
            };
        }
    }
}

/// What [`Map`] does to each value.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Function {
    /// Nothing below zero.
    Relu,
    /// From the first limit to the second.
    Clamp(f32, f32),
    /// Negative values are multiplied by this slope.
    LeakyRelu(f32),
    /// `x * relu6(x + 3) / 6`.
    HardSwish,
    /// The logistic function.
    Sigmoid,
    /// The hyperbolic tangent.
    Tanh,
}

/// An f32 activation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Map {
    /// Values in the tensor.
    pub len: usize,
    /// What is done to each.
    pub function: Function,
}

impl Map {
    /// Works in place.
    #[inline(always)]
    pub fn run(&self, arena: &mut [u32], tensor: usize) {
        let Some(values) = reals(arena, tensor, self.len) else { return };
        match self.function {
            Function::Relu => float::relu(values),
            Function::Clamp(min, max) => float::clamp(values, min, max),
            Function::LeakyRelu(slope) => leaky_relu(values, slope),
            Function::HardSwish => hard_swish(values),
            Function::Sigmoid => float::sigmoid(values),
            Function::Tanh => float::tanh(values),
        }
    }
}

fn leaky_relu(values: &mut [f32], slope: f32) {
    for value in values {
        if *value < 0.0 {
            *value *= slope;
        }
    }
}

fn hard_swish(values: &mut [f32]) {
    for value in values {
        if *value <= -3.0 {
            *value = 0.0;
        } else if *value < 3.0 {
            *value *= (*value + 3.0) * (1.0 / 6.0);
        }
    }
}

/// f32 softmax, or its logarithm.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct RealSoftmax {
    /// Separate sets of scores.
    pub rows: usize,
    /// Scores in each set.
    pub classes: usize,
    /// What scores are first multiplied by.
    pub beta: f32,
    /// Whether to give logarithms of probabilities.
    pub log: bool,
}

impl RealSoftmax {
    /// Works in place.
    #[inline(always)]
    pub fn run(&self, arena: &mut [u32], tensor: usize) {
        for row in 0..self.rows {
            let start = tensor + 4 * row * self.classes;
            let Some(scores) = reals(arena, start, self.classes) else { return };
            if self.beta != 1.0 {
                scores.iter_mut().for_each(|score| *score *= self.beta);
            }
            if self.log {
                let total = math::log_sum_exp(scores);
                scores.iter_mut().for_each(|score| *score -= total);
            } else {
                math::softmax(scores);
            }
        }
    }
}

#[inline(always)]
fn reals(arena: &mut [u32], offset: usize, len: usize) -> Option<&mut [f32]> {
    Some(bytemuck::must_cast_slice_mut(arena.get_mut(offset / 4..)?.get_mut(..len)?))
}

/// An input and an output that do not overlap, each from its byte offset and length.
#[inline(always)]
fn apart(
    arena: &mut [u32],
    (input, inputs): (usize, usize),
    (output, outputs): (usize, usize),
) -> Option<(&[f32], &mut [f32])> {
    if input < output {
        let (below, above) = arena.split_at_mut_checked(output / 4)?;
        Some((reals(below, input, inputs)?, reals(above, 0, outputs)?))
    } else {
        let (below, above) = arena.split_at_mut_checked(input / 4)?;
        Some((reals(above, 0, inputs)?, reals(below, output, outputs)?))
    }
}
