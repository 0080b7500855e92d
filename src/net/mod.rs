//! f32 networks: declared with [`network!`](crate::network), or as a [`Plan`] at run time.

mod declare;
mod plan;

#[doc(hidden)]
pub use declare::Lowered;
pub use plan::Plan;
pub(crate) use plan::run;

use crate::kernel::float::zip;
use crate::math;
use crate::train::{Error, Optimizer, Target};

/// An array of f32, of a length that a [`Network`] fixes.
pub trait Values: AsRef<[f32]> + AsMut<[f32]> + Sized + Send + Sync + 'static {
    /// All zero.
    const ZERO: Self;

    /// The values of several arrays, back to back.
    fn flatten(arrays: &mut [Self]) -> &mut [f32];
}

impl<const LEN: usize> Values for [f32; LEN] {
    const ZERO: Self = [0.0; LEN];

    fn flatten(arrays: &mut [Self]) -> &mut [f32] {
        arrays.as_flattened_mut()
    }
}

/// A network whose shapes are known at compile time. [`network!`](crate::network) implements it.
pub trait Network: Sized {
    /// Its layers.
    const PLAN: Plan<'static>;
    /// Weights and biases.
    const PARAMETERS: usize = Self::PLAN.parameters();
    /// Connections into units, with those from biases and padding.
    const LINKS: usize = Self::PLAN.links();
    /// Multiply-accumulates in one inference.
    const MACS: usize = Self::PLAN.macs();
    /// The memory that inference needs beside the network and its input.
    const SCRATCH_BYTES: usize = size_of::<Self::Scratch>();
    /// The memory that training by [`Sgd`](crate::train::Sgd) needs beside them.
    const WORKSPACE_BYTES: usize = size_of::<Self::Workspace>();

    /// One example.
    type Input: Values;
    /// One answer.
    type Output: Values;
    /// Each layer's weights and then its biases, in order.
    type Parameters: Values;
    /// One value for each parameter that is not frozen.
    type Gradients: Values;
    /// The memory of one inference.
    type Scratch: Values;
    /// The memory of one training step.
    type Workspace: Values;

    /// The weights and biases.
    fn parameters(&self) -> &Self::Parameters;

    /// The weights and biases, to load or edit.
    fn parameters_mut(&mut self) -> &mut Self::Parameters;

    /// Draws every weight afresh, frozen or not. A seed gives the same weights on every target.
    fn randomize(&mut self, seed: u64) {
        Self::PLAN.randomize(self.parameters_mut().as_mut(), seed);
    }

    /// Runs the network, with [`SCRATCH_BYTES`](Self::SCRATCH_BYTES) of stack.
    fn predict(&self, input: &Self::Input) -> Self::Output {
        let (mut scratch, mut output) = (Self::Scratch::ZERO, Self::Output::ZERO);
        zip(output.as_mut(), self.predict_in(input, &mut scratch), |to, from| *to = *from);
        output
    }

    /// Runs the network in the caller's memory.
    fn predict_in<'a>(&self, input: &Self::Input, scratch: &'a mut Self::Scratch) -> &'a [f32] {
        predict_in(self, input, scratch.as_mut())
    }

    /// The index of the largest output.
    fn classify(&self, input: &Self::Input) -> usize {
        math::argmax(self.predict(input).as_ref())
    }

    /// Learns from one example, and returns its loss beforehand.
    ///
    /// A `usize` target is a class, for softmax cross-entropy. An array or slice holds the right
    /// outputs, for squared error.
    fn train_step(
        &mut self,
        input: &Self::Input,
        target: impl Target,
        optimizer: &mut impl Optimizer<Self>,
    ) -> Result<f32, Error> {
        optimizer.step(self, input, target.as_targets())
    }
}

/// Runs `net` in at least its scratch memory, with only the kernels that it needs.
pub(crate) fn predict_in<'a, N: Network>(
    net: &N,
    input: &N::Input,
    scratch: &'a mut [f32],
) -> &'a [f32] {
    let (plan, parameters) = (const { &N::PLAN }, net.parameters().as_ref());
    let output = if const { N::PLAN.has_windows() } {
        plan.predict_with::<1, true>(parameters, input.as_ref(), scratch)
    } else {
        plan.predict_with::<1, false>(parameters, input.as_ref(), scratch)
    };
    // The types fix every length, so this cannot fail.
    output.unwrap_or(&[])
}
