//! The forward and backward pass of training.
//!
//! The workspace is a stack. The forward pass pushes each layer's output. The backward pass
//! computes a gradient on top, and then puts it in the place of the output that it belongs to.

use super::{Error, Outcome, Targets};
use crate::kernel::float::{Density, WrongSize, all_below, parameter_gradient};
use crate::layer::{Activation, Layer, Operation, Pooling};
use crate::net::{Plan, run};

/// Fewer than 2^32 products of values below this sum to less than 2^102, and no finite f32
/// overflows when that is added: it is less than half the gap between the largest two.
const SAFE: f32 = (1u64 << 35) as f32;

/// Up to `LANES` examples to learn from.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Batch<'a> {
    /// Their inputs, interleaved. Unused lanes must be finite too.
    pub inputs: &'a [f32],
    /// Their right answers.
    pub targets: Targets<'a>,
    /// Label smoothing: the share of each class's probability that is spread over all classes.
    pub smoothing: f32,
    /// Chooses what dropout drops. Change it at each step.
    pub noise: u32,
}

impl Batch<'_> {
    /// The noise of the layer that has `index` layers before it.
    fn noise(&self, index: usize) -> u32 {
        self.noise.wrapping_add((index as u32).wrapping_mul(0x9E37_79B9))
    }
}

/// The parameters, and where their gradients go.
pub(super) enum Store<'a> {
    /// Added to the parameters, once the weights have been multiplied by `shrink`.
    InPlace { parameters: &'a mut [f32], shrink: f32 },
    /// Added to a list with one value for each trainable parameter.
    Apart { parameters: &'a [f32], gradients: &'a mut [f32] },
}

impl Plan<'_> {
    /// Takes one step of plain SGD on one example. Each layer is updated in the backward pass, so
    /// no gradient is stored. The loss gains `weight_decay` times the sum of the squared weights.
    pub fn descend(
        &self,
        parameters: &mut [f32],
        example: &Batch,
        rate: f32,
        weight_decay: f32,
        workspace: &mut [f32],
    ) -> Result<Outcome, Error> {
        // Backpropagation is linear, so scaling the first gradient scales them all.
        let store = Store::in_place(parameters, rate, weight_decay)?;
        self.backpropagate::<1, true>(store, example, -rate, workspace)
    }

    /// Adds the gradient of the batch's summed loss to `gradients`, which has one value for each
    /// trainable parameter.
    pub fn add_gradients<const LANES: usize>(
        &self,
        parameters: &[f32],
        batch: &Batch,
        gradients: &mut [f32],
        workspace: &mut [f32],
    ) -> Result<Outcome, Error> {
        if gradients.len() != self.trainable() {
            return Err(Error::WrongSize);
        }
        self.backpropagate::<LANES, true>(
            Store::Apart { parameters, gradients },
            batch,
            1.0,
            workspace,
        )
    }

    /// Both passes, with the gradient of the loss multiplied by `scale`.
    pub(super) fn backpropagate<const LANES: usize, const WINDOWS: bool>(
        &self,
        mut store: Store,
        batch: &Batch,
        scale: f32,
        workspace: &mut [f32],
    ) -> Result<Outcome, Error> {
        if store.parameters().len() != self.parameters()
            || batch.inputs.len() != self.input().values() * LANES
        {
            return Err(Error::WrongSize);
        }
        if !all_below(batch.inputs, SAFE) {
            return Err(Error::Input);
        }
        let mut stack = Stack::<LANES> { batch, memory: workspace, top: 0 };
        self.forward::<LANES, WINDOWS>(store.parameters(), &mut stack)?;
        let (output, above) = stack.output(self.output().values())?;
        let by_output = above.get_mut(..output.len()).ok_or(WrongSize)?;
        let outcome = batch.targets.score::<LANES>(output, batch.smoothing, scale, by_output)?;
        self.backward::<LANES, WINDOWS>(&mut store, &mut stack)?;
        Ok(outcome)
    }

    fn forward<const LANES: usize, const WINDOWS: bool>(
        &self,
        parameters: &[f32],
        stack: &mut Stack<LANES>,
    ) -> Result<(), Error> {
        let (batch, (fixed, learning)) = (stack.batch, self.split());
        let noise = |index| Some(batch.noise(index));
        let mut parameters =
            run::<LANES, WINDOWS>(fixed, parameters, noise, batch.inputs, stack.memory)?;
        stack.top = fixed.last().map_or(0, |layer| layer.output.values() * LANES);
        for (index, layer) in (fixed.len()..).zip(learning) {
            let own;
            (own, parameters) = parameters.split_at_checked(layer.parameters()).ok_or(WrongSize)?;
            stack.top += layer.output.values() * LANES;
            let (input, output, _) = stack.frame(layer)?;
            layer.operate::<LANES, WINDOWS>(own, noise(index), input, output)?;
            self.activation(layer, index, batch).apply::<LANES>(layer.output.channels, output);
        }
        Ok(())
    }

    fn backward<const LANES: usize, const WINDOWS: bool>(
        &self,
        store: &mut Store,
        stack: &mut Stack<LANES>,
    ) -> Result<(), Error> {
        let (batch, (fixed, learning)) = (stack.batch, self.split());
        let (mut parameters, mut trainable) = (self.parameters(), self.trainable());
        let (mut density, mut gap) = (Density::High, 0);
        for (place, layer) in learning.iter().enumerate().rev() {
            let (index, len) = (fixed.len() + place, layer.parameters());
            let (input, slot, above) = stack.frame(layer)?;
            let by_output = above.get(gap..gap + slot.len()).ok_or(WrongSize)?;
            self.activation(layer, index, batch).reverse::<LANES>(
                layer.output.channels,
                slot,
                by_output,
            );
            parameters -= len;
            if place > 0 {
                let own = store.parameters().get(parameters..parameters + len).ok_or(WrongSize)?;
                let by_input = above.get_mut(..input.len()).ok_or(WrongSize)?;
                layer.input_gradient::<LANES, WINDOWS>(
                    own,
                    batch.noise(index),
                    input,
                    (slot, density),
                    by_input,
                )?;
            }
            if let Operation::Weights { geometry, frozen: false, .. } = &layer.operation {
                trainable -= len;
                // The network's own input has been checked.
                let is_safe = || (index == 0 || all_below(input, SAFE)) && all_below(slot, SAFE);
                let (weights, bias) = store.open(layer, (parameters, trainable), is_safe)?;
                parameter_gradient::<LANES, WINDOWS>(
                    geometry, input, slot, density, weights, bias,
                )?;
            }
            let is_selective = matches!(layer.operation, Operation::Pool(Pooling::Max, _));
            density = if is_selective && layer.input.pixels() >= 3 * layer.output.pixels() {
                Density::Low
            } else {
                Density::High
            };
            gap = slot.len();
            stack.top -= gap;
        }
        Ok(())
    }

    /// The activation in training: cross-entropy takes the place of a final softmax.
    fn activation(&self, layer: &Layer, index: usize, batch: &Batch) -> Activation {
        match (layer.activation, batch.targets) {
            (Activation::Softmax, Targets::Classes(_)) if index + 1 == self.layers().len() => {
                Activation::Identity
            }
            (activation, _) => activation,
        }
    }
}

impl<'a> Store<'a> {
    pub(super) fn in_place(
        parameters: &'a mut [f32],
        rate: f32,
        weight_decay: f32,
    ) -> Result<Self, Error> {
        let shrink = 1.0 - 2.0 * rate * weight_decay;
        if shrink.abs() <= 1.0 {
            Ok(Self::InPlace { parameters, shrink })
        } else {
            Err(Error::Diverged)
        }
    }

    fn parameters(&self) -> &[f32] {
        match self {
            Self::InPlace { parameters, .. } => parameters,
            Self::Apart { parameters, .. } => parameters,
        }
    }

    /// Where to add the gradients by a layer's weights and by its biases, given its offsets among
    /// all parameters and among the trainable ones.
    fn open(
        &mut self,
        layer: &Layer,
        offsets: (usize, usize),
        is_safe: impl Fn() -> bool,
    ) -> Result<(&mut [f32], &mut [f32]), Error> {
        let (all, start, shrink) = match self {
            Self::InPlace { parameters, shrink } if is_safe() => (parameters, offsets.0, *shrink),
            Self::InPlace { .. } => return Err(Error::Diverged),
            Self::Apart { gradients, .. } => (gradients, offsets.1, 1.0),
        };
        let own = all.get_mut(start..start + layer.parameters()).ok_or(WrongSize)?;
        let (weights, bias) = own.split_at_mut_checked(layer.weights()).ok_or(WrongSize)?;
        if shrink != 1.0 {
            weights.iter_mut().for_each(|weight| *weight *= shrink);
        }
        Ok((weights, bias))
    }
}

/// The outputs of the layers so far.
struct Stack<'a, const LANES: usize> {
    batch: &'a Batch<'a>,
    memory: &'a mut [f32],
    top: usize,
}

/// A layer's input, its output, and the free memory above.
type Frame<'a> = (&'a [f32], &'a mut [f32], &'a mut [f32]);

impl<const LANES: usize> Stack<'_, LANES> {
    /// The top `len` values, and the free memory above.
    fn output(&mut self, len: usize) -> Result<(&[f32], &mut [f32]), WrongSize> {
        let (used, free) = self.memory.split_at_mut_checked(self.top).ok_or(WrongSize)?;
        Ok((used.get(self.top.wrapping_sub(len * LANES)..).ok_or(WrongSize)?, free))
    }

    /// The frame of `layer`, whose output is on top.
    fn frame(&mut self, layer: &Layer) -> Result<Frame<'_>, WrongSize> {
        let (used, free) = self.memory.split_at_mut_checked(self.top).ok_or(WrongSize)?;
        let start = self.top.wrapping_sub(layer.output.values() * LANES);
        let (below, output) = used.split_at_mut_checked(start).ok_or(WrongSize)?;
        let input = match start {
            0 => self.batch.inputs,
            _ => below.get(start.wrapping_sub(layer.input.values() * LANES)..).ok_or(WrongSize)?,
        };
        Ok((input, output, free))
    }
}
