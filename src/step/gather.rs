//! Picking along an axis by a list of indices.

use core::ops::Range;

use super::copy::Move;
use super::frame::{Frame, Step};

/// Copies one slice of the input for each index. A negative index counts from the end, and one that
/// is out of range takes the nearest slice.
///
/// Operands: the input, wherever it is; the output, which must not overlap it; and the indices.
#[derive(Clone, Copy, Debug)]
pub struct Gather {
    /// The copy of the first slice to the first place.
    pub slice: Move<1>,
    /// The values from one slice to the next, in the input and in the output.
    pub stride: usize,
    /// Slices in the input.
    pub len: usize,
    /// Slices in the output.
    pub indices: usize,
    /// The words in an index, of which only the lowest is read.
    pub words: usize,
}

impl Step for Gather {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.indices
    }

    #[inline(always)]
    fn run_rows(&self, mut frame: Frame, rows: Range<usize>) -> Option<()> {
        for row in rows {
            let index = frame.again().shared().source::<i32>(2)?.get(row * self.words)?;
            let from = match index {
                ..0 => self.len.saturating_sub(index.unsigned_abs() as usize),
                _ => (index as usize).min(self.len.wrapping_sub(1)),
            };
            Move { start: [from * self.stride, row * self.stride], ..self.slice }
                .run(frame.again())?;
        }
        Some(())
    }
}

impl Frame<'_> {
    /// The same memory, for one of several uses.
    #[inline(always)]
    fn again(&mut self) -> Frame<'_> {
        Frame { arena: self.arena, state: self.state, operands: self.operands, turn: self.turn }
    }
}
