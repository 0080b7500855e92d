//! Arithmetic on two tensors.

use core::ops::Range;

use super::frame::{Frame, Step, flat_rows, flat_values};
use super::walk::{Band, Loop, outer_turns, walk};
use crate::kernel::elementwise::{Combine, Run};

/// A [`Sum`](super::Sum), [`Product`](super::Product) or [`Arithmetic`](super::Arithmetic) of two
/// tensors, either of which may be broadcast.
///
/// Operands: both inputs, wherever they are, and the output, which may start at or below an input
/// of its own size.
#[derive(Clone, Copy, Debug, PartialEq)]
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

impl<F: Combine, const RANK: usize> Step for Binary<F, RANK> {
    #[inline(always)]
    fn rows(&self) -> usize {
        outer_turns(&self.outer).unwrap_or(flat_rows(self.len))
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        if outer_turns(&self.outer).is_some() {
            let Band { loops, first, skipped } = Band::new(self.outer, rows);
            self.fill(frame, (&loops, first), (skipped * self.len, self.len))
        } else {
            let Range { start, end } = flat_values(self.len, rows);
            let first = [start, if self.broadcast { 0 } else { start }];
            self.fill(frame, (&self.outer, first), (start, end - start))
        }
    }

    #[inline(always)]
    fn run(&self, frame: Frame) -> Option<()> {
        self.fill(frame, (&self.outer, [0; 2]), (0, self.len))
    }
}

impl<F: Combine, const RANK: usize> Binary<F, RANK> {
    /// Writes a run of `len` at each position of `loops`, from value `written` of the output on.
    #[inline(always)]
    fn fill(
        &self,
        frame: Frame,
        (loops, first): (&[Loop<2>; RANK], [usize; 2]),
        (written, len): (usize, usize),
    ) -> Option<()> {
        let memory = frame.shared();
        let (a, b) = (memory.source(0)?, memory.source(1)?);
        let mut output = memory.tail(2)?.get(written..)?;
        walk(
            loops,
            first,
            #[inline(always)]
            |first| {
                let run;
                (run, output) = (output.get(..len)?, output.get(len..)?);
                if self.broadcast {
                    self.function.fill(Run::<_, 0>::new([a, b], first, run)?);
                } else {
                    self.function.fill(Run::<_, 1>::new([a, b], first, run)?);
                }
                Some(())
            },
        )
    }
}
