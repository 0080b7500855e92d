//! A list of layers, its costs, and inference.

use crate::kernel::float::WrongSize;
use crate::layer::{Activation, Layer};
use crate::math;
use crate::random::Random;
use crate::window::Shape;

/// The layers of a network, apart from its parameters and its memory.
///
/// Parameters are one flat slice: each layer's weights and then its biases, in order. Methods with
/// a `LANES` parameter take interleaved examples, as the f32 kernels do,
/// and need that many times the memory.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Plan<'a> {
    layers: &'a [Layer],
    /// The layers ahead of the first trainable one. No gradient reaches them.
    fixed: usize,
    parameters: usize,
    trainable: usize,
    links: usize,
    macs: usize,
}

impl<'a> Plan<'a> {
    /// The plan for layers that each read what the one before writes, as those from
    /// [`lower`](crate::layer::lower) do.
    pub const fn new(layers: &'a [Layer]) -> Self {
        let mut plan = Self { layers, fixed: 0, parameters: 0, trainable: 0, links: 0, macs: 0 };
        let mut rest = layers;
        while let [layer, tail @ ..] = rest {
            if let Some(geometry) = layer.geometry() {
                plan.links += geometry.links();
                plan.macs += geometry.macs();
            }
            plan.parameters += layer.parameters();
            if layer.is_trainable() {
                plan.trainable += layer.parameters();
            } else if plan.trainable == 0 {
                plan.fixed += 1;
            }
            rest = tail;
        }
        plan
    }

    /// The layers.
    pub const fn layers(&self) -> &'a [Layer] {
        self.layers
    }

    /// The shape that it reads.
    pub const fn input(&self) -> Shape {
        if let [first, ..] = self.layers { first.input } else { Shape::flat(0) }
    }

    /// The shape that it writes.
    pub const fn output(&self) -> Shape {
        if let [.., last] = self.layers { last.output } else { Shape::flat(0) }
    }

    /// Weights and biases.
    pub const fn parameters(&self) -> usize {
        self.parameters
    }

    /// Weights and biases that are not frozen.
    pub const fn trainable(&self) -> usize {
        self.trainable
    }

    /// Connections into units, with those from biases and padding.
    pub const fn links(&self) -> usize {
        self.links
    }

    /// Multiply-accumulates in one inference, with those on padding.
    pub const fn macs(&self) -> usize {
        self.macs
    }

    /// The values of scratch memory that inference needs.
    pub const fn scratch(&self) -> usize {
        scratch(self.layers)
    }

    /// The values of memory that a training step needs.
    pub const fn workspace(&self) -> usize {
        let (fixed, mut rest) = self.split();
        // The outputs are stacked up, and the gradient by one of them goes on top.
        let mut height = if let [.., last] = fixed { last.output.values() } else { 0 };
        let (mut most, mut below) = (scratch(fixed), 0);
        while let [layer, tail @ ..] = rest {
            height += layer.output.values();
            most = max(most, height + below);
            (below, rest) = (layer.output.values(), tail);
        }
        max(most, height + self.output().values())
    }

    /// The layers that no gradient reaches, and the others.
    pub(crate) const fn split(&self) -> (&'a [Layer], &'a [Layer]) {
        if let Some(parts) = self.layers.split_at_checked(self.fixed) {
            parts
        } else {
            (self.layers, &[])
        }
    }

    /// Draws every weight, frozen or not, from a uniform distribution that keeps the variance from
    /// layer to layer. Biases become zero.
    pub fn randomize(&self, parameters: &mut [f32], seed: u64) {
        let mut random = Random::new(seed);
        let mut parameters = parameters.iter_mut();
        for layer in self.layers {
            let Some(geometry) = layer.geometry() else { continue };
            let is_rectified = matches!(layer.activation, Activation::Relu | Activation::Relu6);
            let limit =
                math::sqrt(if is_rectified { 6.0 } else { 3.0 } / geometry.filter_len() as f32);
            parameters
                .by_ref()
                .take(geometry.weights())
                .for_each(|weight| *weight = random.within(limit));
            parameters.by_ref().take(geometry.biases()).for_each(|bias| *bias = 0.0);
        }
    }

    /// Runs the network. The output is at the start of `scratch`.
    pub fn predict<'s, const LANES: usize>(
        &self,
        parameters: &[f32],
        input: &[f32],
        scratch: &'s mut [f32],
    ) -> Result<&'s [f32], WrongSize> {
        self.predict_with::<LANES, true>(parameters, input, scratch)
    }

    /// Whether any layer is a convolution or a pool. If none is, `WINDOWS` may be false, which
    /// leaves their kernels out of the firmware.
    pub(crate) const fn has_windows(&self) -> bool {
        let mut rest = self.layers;
        while let [layer, tail @ ..] = rest {
            if layer.has_window() {
                return true;
            }
            rest = tail;
        }
        false
    }

    pub(crate) fn predict_with<'s, const LANES: usize, const WINDOWS: bool>(
        &self,
        parameters: &[f32],
        input: &[f32],
        scratch: &'s mut [f32],
    ) -> Result<&'s [f32], WrongSize> {
        if parameters.len() != self.parameters || input.len() != self.input().values() * LANES {
            return Err(WrongSize);
        }
        run::<LANES, WINDOWS>(self.layers, parameters, |_| None, input, scratch)?;
        scratch.get(..self.output().values() * LANES).ok_or(WrongSize)
    }
}

/// Runs `layers`, which write to the two ends of `scratch` in turn, the last one to its start.
/// Returns the parameters that follow theirs.
pub fn run<'p, const LANES: usize, const WINDOWS: bool>(
    layers: &[Layer],
    mut parameters: &'p [f32],
    noise: impl Fn(usize) -> Option<u32>,
    input: &[f32],
    scratch: &mut [f32],
) -> Result<&'p [f32], WrongSize> {
    for (index, layer) in layers.iter().enumerate() {
        let (reads, writes) = (layer.input.values() * LANES, layer.output.values() * LANES);
        let (before, output) = if (layers.len() - index) % 2 == 1 {
            let (output, rest) = scratch.split_at_mut_checked(writes).ok_or(WrongSize)?;
            (rest.get(rest.len().wrapping_sub(reads)..), output)
        } else {
            let start = scratch.len().wrapping_sub(writes);
            let (rest, output) = scratch.split_at_mut_checked(start).ok_or(WrongSize)?;
            (rest.get(..reads), output)
        };
        let input = if index == 0 { input } else { before.ok_or(WrongSize)? };
        let own;
        (own, parameters) = parameters.split_at_checked(layer.parameters()).ok_or(WrongSize)?;
        layer.operate::<LANES, WINDOWS>(own, noise(index), input, output)?;
        layer.activation.apply::<LANES>(layer.output.channels, output);
    }
    Ok(parameters)
}

/// The values of scratch memory that [`run`] needs.
const fn scratch(mut layers: &[Layer]) -> usize {
    let (mut most, mut before) = (0, 0);
    while let [layer, rest @ ..] = layers {
        most = max(most, before + layer.output.values());
        (before, layers) = (layer.output.values(), rest);
    }
    most
}

const fn max(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}
