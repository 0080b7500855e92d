//! Activations and their derivatives.

use crate::kernel::float::{self, update, zip};
use crate::math;
use crate::unary::{Clamp, Unary};

/// A function of a layer's results that training knows the gradient of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Activation {
    /// No change.
    Identity,
    /// Negative values become zero.
    Relu,
    /// Values are limited to `0..=6`.
    Relu6,
    /// The logistic function.
    Sigmoid,
    /// The hyperbolic tangent.
    Tanh,
    /// The channels of each pixel become probabilities.
    Softmax,
}

impl Activation {
    /// The function that it applies to each value, if it is one.
    pub const fn unary(self) -> Option<Unary> {
        match self {
            Self::Relu => Some(Unary::Clamp(Clamp::RELU)),
            Self::Relu6 => Some(Unary::Clamp(Clamp::RELU6)),
            Self::Sigmoid => Some(Unary::Sigmoid),
            Self::Tanh => Some(Unary::Tanh),
            Self::Identity | Self::Softmax => None,
        }
    }

    /// The activation that applies `function`, if it can be trained.
    pub fn from_unary(function: Unary) -> Option<Self> {
        let all = [Self::Relu, Self::Relu6, Self::Sigmoid, Self::Tanh];
        all.into_iter().find(|activation| activation.unary() == Some(function))
    }

    pub(crate) fn apply<const LANES: usize>(self, channels: usize, values: &mut [f32]) {
        match self {
            Self::Identity => {}
            Self::Relu => float::relu(values),
            Self::Relu6 => float::clamp(values, 0.0, 6.0),
            Self::Sigmoid => float::sigmoid(values),
            Self::Tanh => float::tanh(values),
            Self::Softmax => {
                let mut rest = values.as_chunks_mut::<LANES>().0;
                while let Some((pixel, tail)) = rest.split_at_mut_checked(channels.max(1)) {
                    math::softmax_lanes(pixel);
                    rest = tail;
                }
            }
        }
    }

    /// Replaces its `outputs` with the gradient by its inputs, given that `by_outputs`.
    pub(crate) fn reverse<const LANES: usize>(
        self,
        channels: usize,
        outputs: &mut [f32],
        by_outputs: &[f32],
    ) {
        // Comparing bits keeps ReLU out of the FPU's flags, and out of the soft-float library.
        let is_on = |output: f32| output.to_bits() as i32 > 0;
        let pass_if = |on: bool, gradient: f32| f32::from_bits(gradient.to_bits() * u32::from(on));
        match self {
            Self::Identity => update(outputs, by_outputs, |_, gradient| gradient),
            Self::Relu => update(outputs, by_outputs, |y, gradient| pass_if(is_on(y), gradient)),
            Self::Relu6 => {
                update(outputs, by_outputs, |y, gradient| pass_if(is_on(y) && y < 6.0, gradient))
            }
            Self::Sigmoid => update(outputs, by_outputs, |y, gradient| gradient * y * (1.0 - y)),
            Self::Tanh => update(outputs, by_outputs, |y, gradient| gradient * (1.0 - y * y)),
            Self::Softmax => {
                let pixels = outputs.as_chunks_mut::<LANES>().0.chunks_exact_mut(channels.max(1));
                for (pixel, by_pixel) in
                    pixels.zip(by_outputs.as_chunks().0.chunks_exact(channels.max(1)))
                {
                    reverse_softmax(pixel, by_pixel);
                }
            }
        }
    }
}

fn reverse_softmax<const LANES: usize>(outputs: &mut [[f32; LANES]], by_outputs: &[[f32; LANES]]) {
    for lane in 0..LANES {
        let mut mean = 0.0;
        zip(outputs, by_outputs, |y, gradient| mean += y[lane] * gradient[lane]);
        zip(outputs, by_outputs, |y, gradient| y[lane] *= gradient[lane] - mean);
    }
}
