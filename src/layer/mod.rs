//! Layers of f32 networks.
//!
//! A [`typed`] layer stands for a [`Spec`], and [`lower`] turns specs into [`Layer`]s by inferring
//! their shapes. That happens at compile time for [`network!`](crate::network) and at run time for
//! the command line, and both then run the same code.

mod activation;
mod dropout;
mod mistake;
mod spec;
pub mod typed;

pub use activation::Activation;
pub use mistake::{Message, Mistake, Problem};
pub use spec::{Kind, Spec, lower};

use crate::kernel::float::{self, Density, WrongSize};
use crate::window::{Convolution, Shape, Window};

/// An operation with known shapes, and the activation that follows it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Layer {
    /// The shape that it reads.
    pub input: Shape,
    /// The shape that it writes.
    pub output: Shape,
    /// What it does.
    pub operation: Operation,
    /// What is applied to the result.
    pub activation: Activation,
}

/// What a [`Layer`] does.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Operation {
    /// Dense, convolution, depthwise or local connection. Its weights precede its biases.
    Weights {
        /// Sizes, and the layout of the parameters.
        geometry: Convolution,
        /// The weights that the geometry has.
        weights: usize,
        /// The biases that it has.
        biases: usize,
        /// Whether training leaves the parameters alone.
        frozen: bool,
    },
    /// Combines the cells of each window.
    Pool(Pooling, Window),
    /// In training, zeroes this share of the values and scales up the others. Otherwise a copy.
    Dropout(f32),
}

/// How the cells of a window are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Pooling {
    /// The largest.
    Max,
    /// The mean of those that are not padding.
    Average,
}

impl Layer {
    /// A layer that copies its input.
    pub const fn copy(shape: Shape) -> Self {
        let operation = Operation::Dropout(0.0);
        Self { input: shape, output: shape, operation, activation: Activation::Identity }
    }

    /// The geometry of its weights, if it has any.
    pub const fn geometry(&self) -> Option<&Convolution> {
        match &self.operation {
            Operation::Weights { geometry, .. } => Some(geometry),
            _ => None,
        }
    }

    /// Its weights, without the biases.
    pub const fn weights(&self) -> usize {
        if let Operation::Weights { weights, .. } = self.operation { weights } else { 0 }
    }

    /// Its weights and biases.
    pub const fn parameters(&self) -> usize {
        if let Operation::Weights { weights, biases, .. } = self.operation {
            weights + biases
        } else {
            0
        }
    }

    /// Whether it has parameters that training changes.
    pub const fn is_trainable(&self) -> bool {
        matches!(self.operation, Operation::Weights { frozen: false, .. })
    }

    /// Whether it is a convolution or a pool.
    pub(crate) const fn has_window(&self) -> bool {
        match &self.operation {
            Operation::Weights { geometry, .. } => !float::is_dense(geometry),
            Operation::Pool(..) => true,
            Operation::Dropout(_) => false,
        }
    }

    /// The operation, without the activation. `noise` picks what is dropped, in training.
    /// `WINDOWS` may be false only if no layer [`has_window`](Self::has_window).
    pub(crate) fn operate<const LANES: usize, const WINDOWS: bool>(
        &self,
        parameters: &[f32],
        noise: Option<u32>,
        input: &[f32],
        output: &mut [f32],
    ) -> Result<(), WrongSize> {
        match &self.operation {
            Operation::Weights { geometry, .. } => {
                let (weights, bias) =
                    parameters.split_at_checked(self.weights()).ok_or(WrongSize)?;
                float::convolve_lanes::<LANES, WINDOWS>(geometry, weights, bias, input, output)
            }
            Operation::Pool(..) if !WINDOWS => Err(WrongSize),
            Operation::Pool(pooling, window) => {
                float::pool_lanes(*pooling, &self.input, window, LANES, input, output)
            }
            Operation::Dropout(share) => {
                dropout::apply(*share, noise, input, output);
                Ok(())
            }
        }
    }

    /// Writes the gradient by the input, given that by the result of [`operate`](Self::operate).
    pub(crate) fn input_gradient<const LANES: usize, const WINDOWS: bool>(
        &self,
        parameters: &[f32],
        noise: u32,
        input: &[f32],
        (by_output, density): (&[f32], Density),
        by_input: &mut [f32],
    ) -> Result<(), WrongSize> {
        by_input.fill(0.0);
        match &self.operation {
            Operation::Weights { geometry, .. } => {
                let weights = parameters.get(..self.weights()).ok_or(WrongSize)?;
                float::input_gradient::<LANES, WINDOWS>(
                    geometry, weights, by_output, density, by_input,
                )
            }
            Operation::Pool(..) if !WINDOWS => Err(WrongSize),
            Operation::Pool(pooling, window) => float::pool_gradient::<LANES>(
                *pooling,
                &self.input,
                window,
                input,
                by_output,
                by_input,
            ),
            Operation::Dropout(share) => {
                dropout::apply(*share, Some(noise), by_output, by_input);
                Ok(())
            }
        }
    }
}
