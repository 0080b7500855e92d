//! The place of the largest or smallest value.

use core::ops::Range;

use bytemuck::Pod;

use super::choose::Relation;
use super::frame::{Frame, Step};

/// The index of the winner along the middle axis of `[rows, len, inner]`.
///
/// Operands: the input, and the output, which must not overlap it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArgMax {
    /// Positions before the axis.
    pub rows: usize,
    /// Values along it.
    pub len: usize,
    /// Positions behind it.
    pub inner: usize,
    /// Whether the values are f32, and not int8.
    pub real: bool,
    /// Whether the smallest wins.
    pub smallest: bool,
    /// How the winner so far must compare to lose its place, were the largest to win.
    pub loses: Relation,
    /// The words in an index: 1 or 2.
    pub words: usize,
}

impl Step for ArgMax {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        if self.real { self.search::<f32>(frame, rows) } else { self.search::<i8>(frame, rows) }
    }
}

impl ArgMax {
    #[inline(always)]
    fn search<T: Pod + PartialOrd>(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let memory = frame.shared();
        let (input, output) = (memory.tail::<T>(0)?, memory.tail::<u32>(1)?);
        let mut outputs = output.get(rows.start * self.inner * self.words..)?.iter();
        for row in rows {
            for position in 0..self.inner {
                let values = input.get(row * self.len * self.inner + position..)?;
                let (mut winner, mut best) = (0, values.first()?.get());
                for index in 1..self.len {
                    let value = values.get(index * self.inner)?.get();
                    let (a, b) = if self.smallest { (value, best) } else { (best, value) };
                    if self.loses.holds(a, b) {
                        (winner, best) = (index, value);
                    }
                }
                outputs.next()?.set(winner as u32);
                if self.words == 2 {
                    outputs.next()?.set(0);
                }
            }
        }
        Some(())
    }
}
