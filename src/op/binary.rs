//! Arithmetic on two tensors.

use super::walk::{Loop, Operand, walk};
use crate::kernel::vector::{Combine, Memory, Run};

/// A [`Sum`](super::Sum), [`Product`](super::Product) or [`Arithmetic`](super::Arithmetic) of two
/// tensors, either of which may be broadcast.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Binary<F, const RANK: usize> {
    /// What is done to each pair of values.
    pub function: F,
    /// Values in a run, which is contiguous in the first operand and the output.
    pub len: usize,
    /// Whether a run reads just one value of the second operand.
    pub broadcast: bool,
    /// The loops around a run, from the inside out, with the strides of both operands.
    pub outer: [Loop<2>; RANK],
}

impl<F: Combine, const RANK: usize> Binary<F, RANK> {
    /// The output may start at or below an operand of its own size.
    #[inline(always)]
    pub fn run(
        &self,
        arena: &mut [u32],
        a: Operand<F::Value>,
        b: Operand<F::Value>,
        output: usize,
    ) {
        let memory = Memory::new(arena);
        let (Some(a), Some(b), Some(mut output)) =
            (a.source(memory), b.source(memory), memory.tail(output))
        else {
            return;
        };
        walk(
            &self.outer,
            #[inline(always)]
            |first| {
                let run;
                (run, output) = (output.get(..self.len)?, output.get(self.len..)?);
                if self.broadcast {
                    self.function.fill(Run::<_, 0>::new([a, b], first, run)?);
                } else {
                    self.function.fill(Run::<_, 1>::new([a, b], first, run)?);
                }
                Some(())
            },
        );
    }
}
