//! Walking two tensors that broadcast against each other.

use thumbnet::step::{Binary, Combine, Loop, Product, ScaleChannels, Step};

use super::call::{Call, Lead, Lowered, Place, Reuse};
use super::loops::{merge, strides};
use super::spell::{Spelled, spell};
use crate::tensor::{Tensor, broadcast};

/// A constant for each channel is repeated up to this size, so that runs are few and long.
const REPEATED_BYTES: usize = 128;

/// The loops over `shape`, from the inside out, with the strides of tensors that broadcast to it.
pub fn loops_over<const N: usize>(shape: &[usize], tensors: [&[usize]; N]) -> Vec<Loop<N>> {
    let stride = |own: &[usize], axis: usize| {
        let axis = (axis + own.len()).checked_sub(shape.len());
        axis.filter(|&axis| own[axis] > 1).map_or(0, |axis| strides(own)[axis])
    };
    let axis = |axis| Loop { count: shape[axis], strides: tensors.map(|own| stride(own, axis)) };
    merge((0..shape.len()).map(axis))
}

/// How the two operands are walked.
pub struct Broadcast<'a> {
    inputs: [&'a Tensor; 2],
    /// The inputs, with the one that is contiguous along a run first.
    pub order: [usize; 2],
    run: Loop<2>,
    outer: Vec<Loop<2>>,
    /// How many times the second operand, a constant, is stored.
    copies: usize,
}

impl<'a> Broadcast<'a> {
    /// With `may_repeat`, it spends a little flash on speed.
    pub fn new(inputs: [&'a Tensor; 2], may_repeat: bool) -> Result<Self, String> {
        let (a, b) = (&inputs[0].shape, &inputs[1].shape);
        let shape = broadcast(a, b).map_err(|error| error.to_string())?;
        let mut outer = loops_over(&shape, [a, b]);
        let mut order = [0, 1];
        if outer.first().is_some_and(|run| run.strides[0] == 0) {
            order.reverse();
            outer.iter_mut().for_each(|outer| outer.strides.reverse());
        }
        let mut run = if outer.is_empty() { Loop::ONCE } else { outer.remove(0) };
        let mut copies = 1;
        if let (Some(constant), [pixels]) = (&inputs[order[1]].constant, &mut outer[..])
            && (run.strides, pixels.strides) == ([1, 1], [run.count, 0])
            && may_repeat
        {
            let divides = |&copies: &usize| pixels.count.is_multiple_of(copies);
            copies =
                (1..=REPEATED_BYTES / constant.values::<u8>().len()).rfind(divides).unwrap_or(1);
            run.count *= copies;
            *pixels = Loop { count: pixels.count / copies, strides: [run.count, 0] };
        }
        Ok(Self { inputs, order, run, outer, copies })
    }

    /// The step that applies `function` to each pair, taken in [`order`](Self::order).
    pub fn lower<F: Combine + Send + Sync + 'static>(
        &self,
        function: Spelled<F>,
        output: &Tensor,
    ) -> Lowered {
        let (len, broadcast, outer) = (self.run.count, self.run.strides[1] == 0, &self.outer[..]);
        self.lower_step(spell!(Binary { function, len, broadcast, outer }), 1, output)
    }

    /// A product with one value for each channel, if it is one and that step suits it.
    pub fn scale_channels(&self, product: Spelled<Product>, output: &Tensor) -> Option<Lowered> {
        let (channels, &[Loop { count: pixels, strides }]) = (self.run.count, &self.outer[..])
        else {
            return None;
        };
        // Beyond this size of pixel, the offsets of a row do not fit in instructions.
        let suits = pixels >= ScaleChannels::ROW && channels * ScaleChannels::ROW < 4096;
        (suits
            && product.value.is_short()
            && (self.run.strides, strides) == ([1, 1], [channels, 0]))
            .then(|| {
                self.lower_step(
                    spell!(ScaleChannels { product, pixels, channels }),
                    channels,
                    output,
                )
            })
    }

    /// A step whose output may start any `multiple` of bytes below an input of its size.
    fn lower_step<S: Step + Send + Sync + 'static>(
        &self,
        step: Spelled<S>,
        multiple: usize,
        output: &Tensor,
    ) -> Lowered {
        let [first, second] = self.order;
        let second = match &self.inputs[second].constant {
            Some(constant) => Place::flash(&constant.values::<u8>().repeat(self.copies)),
            None => Place::Input(second),
        };
        let operands = [Place::Input(first), second, Place::Output(0)];
        let call = Call::new(step, operands);
        let inputs = (0..2).filter(|&i| self.inputs[i].values() == output.values()).collect();
        Lowered::new(vec![call], Reuse::Below { inputs, lead: Lead { bytes: 0, multiple } })
            .reaching_state()
    }
}
