//! Strided copies.

use core::ops::Range;

use bytemuck::Pod;

use super::frame::{Frame, Step, flat_rows, flat_values};
use super::walk::{Band, Loop, outer_turns, walk};
use crate::kernel::elementwise::{copy, copy_bytes};

/// A transposition, a slice, or one part of a concatenation or of padding.
///
/// Operands: the input, wherever it is, and the output. They may overlap only in a single run
/// that moves down. Strides are of the input, then the output. An input stride of 0 fills.
#[derive(Clone, Copy, Debug)]
pub struct Move<const RANK: usize> {
    /// The bytes in a value: 1, 2 or 4.
    pub width: usize,
    /// The first value that is read, and the first that is written.
    pub start: [usize; 2],
    /// The innermost loop.
    pub inner: Loop<2>,
    /// The loops around it, from the inside out.
    pub outer: [Loop<2>; RANK],
}

impl<const RANK: usize> Step for Move<RANK> {
    #[inline(always)]
    fn rows(&self) -> usize {
        outer_turns(&self.outer).unwrap_or(flat_rows(self.inner.count))
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let mut part = *self;
        let first;
        if outer_turns(&self.outer).is_some() {
            Band { loops: part.outer, first, .. } = Band::new(self.outer, rows);
        } else {
            let values = flat_values(self.inner.count, rows);
            Band { loops: [part.inner], first, .. } = Band::new([self.inner], values);
        }
        part.start = [self.start[0].wrapping_add(first[0]), self.start[1].wrapping_add(first[1])];
        part.run(frame)
    }

    #[inline(always)]
    fn run(&self, frame: Frame) -> Option<()> {
        match self.width {
            // Long runs go many words at a time, whatever their alignment.
            width if matches!(self.inner.strides, [1, 1]) && width * self.inner.count >= 32 => {
                let (memory, len) = (frame.shared(), width * self.inner.count);
                let (input, output) = (memory.source(0)?, memory.tail(1)?);
                walk(
                    &self.outer,
                    self.start,
                    #[inline(always)]
                    |[from, to]| {
                        copy_bytes(input, width * from, output.get(width * to..)?.get(..len)?)
                    },
                )
            }
            1 => self.copy::<u8>(frame),
            2 => self.copy::<u16>(frame),
            _ => self.copy::<u32>(frame),
        }
    }
}

impl<const RANK: usize> Move<RANK> {
    #[inline(always)]
    fn copy<T: Pod>(&self, frame: Frame) -> Option<()> {
        let memory = frame.shared();
        let (input, output) = (memory.source::<T>(0)?, memory.tail(1)?);
        let Loop { count, strides } = self.inner;
        walk(
            &self.outer,
            self.start,
            #[inline(always)]
            |first| copy(input, output, first, count, strides),
        )
    }
}
