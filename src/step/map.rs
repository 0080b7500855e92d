//! Functions of one value.

use core::ops::Range;

use super::frame::{Frame, Step, flat_rows, flat_values};
use crate::kernel::elementwise::lookup;
use crate::unary::{Function, Unary};

/// Any function of one 8-bit value: an activation, or a change of scale.
///
/// Operands: the input, the output for each input byte, and the output, which may start at or
/// below the input.
#[derive(Clone, Copy, Debug)]
pub struct Lookup {
    /// Values in the tensor.
    pub len: usize,
}

impl Step for Lookup {
    #[inline(always)]
    fn rows(&self) -> usize {
        flat_rows(self.len)
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let (table, values) = (frame.constant(1)?.first_chunk()?, flat_values(self.len, rows));
        let memory = frame.shared();
        lookup(table, memory.part(0, values.clone())?, memory.part(2, values)?);
        Some(())
    }
}

/// An f32 function, in place. Operand: the tensor.
#[derive(Clone, Copy, Debug)]
pub struct Map {
    /// Values in the tensor.
    pub len: usize,
    /// What is done to each.
    pub function: Unary,
}

impl Step for Map {
    #[inline(always)]
    fn rows(&self) -> usize {
        flat_rows(self.len)
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        self.function.apply(frame.reals(0, flat_values(self.len, rows))?);
        Some(())
    }
}
