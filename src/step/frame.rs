//! What a step is, and how it finds its tensors.

use core::cell::Cell;
use core::ops::Range;

use bytemuck::Pod;

use crate::kernel::memory::{Memory, Source};

/// Work on some tensors. Each step's description lists its operands, in order.
pub trait Step {
    /// The parts of its output that can be computed one after another: rows of a picture, of a
    /// matrix or of a few dozen values. At least 1.
    fn rows(&self) -> usize;

    /// Computes some rows. All those before them must be done, and memory untouched since.
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()>;

    /// Computes every row.
    #[inline(always)]
    fn run(&self, frame: Frame) -> Option<()> {
        self.run_rows(frame, 0..self.rows())
    }
}

/// Computes some rows of a step, or with `None` all of them.
#[inline(always)]
pub fn call(step: &impl Step, frame: Frame, rows: Option<Range<usize>>) {
    match rows {
        Some(rows) => step.run_rows(frame, rows),
        None => step.run(frame),
    };
}

/// Where a tensor is. Offsets are in bytes, and multiples of the size of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand<'a> {
    /// In the arena, which holds nothing between runs.
    InArena(usize),
    /// In the state, which lasts from one run to the next.
    InState(usize),
    /// A constant.
    Flash(&'a [u32]),
}

/// All the memory of one call of a step.
pub struct Frame<'a> {
    /// What [`Operand::InArena`] points into.
    pub arena: &'a mut [u32],
    /// What [`Operand::InState`] points into.
    pub state: &'a mut [u32],
    /// The step's tensors.
    pub operands: &'a [Operand<'a>],
    /// In a loop, how many turns have gone before.
    pub turn: usize,
}

impl<'a> Frame<'a> {
    /// The offset of an operand that must be in the arena.
    #[inline(always)]
    pub(super) fn offset(&self, operand: usize) -> Option<usize> {
        match self.operands.get(operand) {
            Some(&Operand::InArena(offset)) => Some(offset),
            _ => None,
        }
    }

    /// The values of an operand that must be constant, and any padding behind them.
    #[inline(always)]
    pub(super) fn constant<T: Pod>(&self, operand: usize) -> Option<&'a [T]> {
        match self.operands.get(operand) {
            Some(&Operand::Flash(words)) => Some(bytemuck::must_cast_slice(words)),
            _ => None,
        }
    }

    /// The same frame for a while.
    #[inline(always)]
    pub(super) fn reborrow(&mut self) -> Frame<'_> {
        Frame { arena: self.arena, state: self.state, operands: self.operands, turn: self.turn }
    }

    /// Operands that may overlap each other.
    #[inline(always)]
    pub(super) fn shared(self) -> Shared<'a> {
        let (arena, state) = (Memory::new(self.arena), Memory::new(self.state));
        Shared { arena, state, operands: self.operands }
    }

    /// Some of the f32 values of an operand in the arena.
    #[inline(always)]
    pub(super) fn reals(self, operand: usize, values: Range<usize>) -> Option<&'a mut [f32]> {
        let first = self.offset(operand)? / 4 + values.start;
        reals(self.arena, first, values.end - values.start)
    }

    /// Some f32 values of an input and of an output, which are in the arena and do not overlap.
    #[inline(always)]
    pub(super) fn reals_apart(
        self,
        (input, read): (usize, Range<usize>),
        (output, written): (usize, Range<usize>),
    ) -> Option<(&'a [f32], &'a mut [f32])> {
        let (input, inputs) = (self.offset(input)? / 4 + read.start, read.end - read.start);
        let output = self.offset(output)? / 4 + written.start;
        let outputs = written.end - written.start;
        if input < output {
            let (below, above) = self.arena.split_at_mut_checked(output)?;
            Some((reals(below, input, inputs)?, reals(above, 0, outputs)?))
        } else {
            let (below, above) = self.arena.split_at_mut_checked(input)?;
            Some((reals(above, 0, inputs)?, reals(below, output, outputs)?))
        }
    }
}

#[inline(always)]
fn reals(words: &mut [u32], first: usize, len: usize) -> Option<&mut [f32]> {
    Some(bytemuck::must_cast_slice_mut(words.get_mut(first..)?.get_mut(..len)?))
}

/// A [`Frame`] whose operands can all be borrowed at once.
#[derive(Clone, Copy)]
pub(super) struct Shared<'a> {
    arena: Memory<'a>,
    state: Memory<'a>,
    operands: &'a [Operand<'a>],
}

impl<'a> Shared<'a> {
    /// The values from the start of an operand in RAM to the end of its memory.
    #[inline(always)]
    pub fn tail<T: Pod>(self, operand: usize) -> Option<&'a [Cell<T>]> {
        match *self.operands.get(operand)? {
            Operand::InArena(offset) => self.arena.tail(offset),
            Operand::InState(offset) => self.state.tail(offset),
            Operand::Flash(_) => None,
        }
    }

    /// Some of the values of an operand in RAM.
    #[inline(always)]
    pub fn part<T: Pod>(self, operand: usize, values: Range<usize>) -> Option<&'a [Cell<T>]> {
        self.tail(operand)?.get(values)
    }

    /// An operand to read, wherever it is.
    #[inline(always)]
    pub fn source<T: Pod>(self, operand: usize) -> Option<Source<'a, T>> {
        Some(match *self.operands.get(operand)? {
            Operand::Flash(words) => Source::constant(bytemuck::must_cast_slice(words)),
            _ => Source::shared(self.tail(operand)?),
        })
    }
}

/// The values in a row of a tensor whose shape does not matter.
const FLAT_ROW: usize = 64;

/// The rows of `len` values whose shape does not matter.
#[inline(always)]
pub(super) const fn flat_rows(len: usize) -> usize {
    len.div_ceil(FLAT_ROW)
}

/// The values in some of those rows.
#[inline(always)]
pub(super) const fn flat_values(len: usize, rows: Range<usize>) -> Range<usize> {
    let end = rows.end * FLAT_ROW;
    rows.start * FLAT_ROW..if end < len { end } else { len }
}
