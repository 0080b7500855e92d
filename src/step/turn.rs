//! Steps of a loop, which work on another part of a sequence in each turn.

use core::ops::Range;

use bytemuck::Pod;

use super::frame::{Frame, Step};
use crate::kernel::elementwise::{copy, copy_bytes};
use crate::kernel::memory::{Memory, Source};

/// A part that moves along a sequence, and may hang over either end of it. Sizes are in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Sweep {
    /// The size of the sequence.
    pub sequence: usize,
    /// The size of the part.
    pub part: usize,
    /// Where the part starts in the first turn.
    pub start: isize,
    /// How far it moves in each turn.
    pub stride: isize,
}

impl Sweep {
    /// The bytes of the part that lie on the sequence in this turn, and where they start there.
    #[inline(always)]
    fn overlap(&self, turn: usize) -> (Range<usize>, usize) {
        let start = self.start.wrapping_add(self.stride.wrapping_mul(turn as isize));
        let within_part =
            |at: isize| at.wrapping_sub(start).max(0).min(self.part as isize) as usize;
        (
            within_part(0)..within_part(self.sequence as isize),
            (start.max(0) as usize).min(self.sequence),
        )
    }
}

/// Implements [`Step`] for work that is too small to be worth cutting into rows.
macro_rules! one_row {
    ($step:ident, |$this:ident, $frame:ident| $body:block) => {
        impl Step for $step {
            #[inline(always)]
            fn rows(&self) -> usize {
                1
            }

            #[inline(always)]
            fn run_rows(&$this, $frame: Frame, _: Range<usize>) -> Option<()> $body
        }
    };
}

/// Copies this turn's part out of a sequence. Operands: the sequence, and the part.
#[derive(Clone, Copy, Debug)]
pub struct Take {
    /// Where the part is.
    pub sweep: Sweep,
}

one_row!(Take, |self, frame| {
    let ((part, first), memory) = (self.sweep.overlap(frame.turn), frame.shared());
    copy_bytes(memory.source(0)?, first, memory.part(1, part)?)
});

/// Copies this turn's part into a sequence. Operands: the part, and the sequence.
#[derive(Clone, Copy, Debug)]
pub struct Put {
    /// Where the part goes.
    pub sweep: Sweep,
}

one_row!(Put, |self, frame| {
    let ((part, first), memory) = (self.sweep.overlap(frame.turn), frame.shared());
    copy_bytes(memory.source(0)?, part.start, memory.part(1, first..first + part.len())?)
});

/// Turns whatever hangs over the ends of the sequence into padding.
///
/// Operands: the part, and a word that is filled with the padding's value.
#[derive(Clone, Copy, Debug)]
pub struct Blank {
    /// Where the part is.
    pub sweep: Sweep,
    /// The bytes that are filled at once: 1, 2 or 4. Every size is a multiple of it.
    pub width: usize,
}

one_row!(Blank, |self, frame| {
    match self.width {
        1 => self.fill::<u8>(frame),
        2 => self.fill::<u16>(frame),
        _ => self.fill::<u32>(frame),
    }
});

impl Blank {
    #[inline(always)]
    fn fill<T: Pod>(&self, frame: Frame) -> Option<()> {
        let ((kept, _), memory) = (self.sweep.overlap(frame.turn), frame.shared());
        for Range { start, end } in [0..kept.start, kept.end..self.sweep.part] {
            if start < end {
                let (first, count) = (start / size_of::<T>(), (end - start) / size_of::<T>());
                copy::<T>(memory.source(1)?, memory.tail(0)?, [0, first], count, [0, 1])?;
            }
        }
        Some(())
    }
}

/// Puts a row of a stream in its `slot` of the chunk, which starts at byte `offset` of the arena.
#[inline(always)]
pub fn collect<T: Pod>(arena: &mut [u32], offset: usize, slot: usize, row: &[T]) -> Option<()> {
    let (row, first) = (bytemuck::must_cast_slice(row), slot.wrapping_mul(size_of_val(row)));
    let chunk = Memory::new(arena).tail(offset)?;
    let place = chunk.get(first..)?.get(..row.len())?;
    // A call would take longer than the few bytes of a sensor's reading.
    if row.len() <= 8 {
        place.iter().zip(row).for_each(|(to, &byte)| to.set(byte));
        return Some(());
    }
    copy_bytes(Source::constant(row), 0, place)
}
