//! From one integer type and scale to another, where a table would be too large.

use core::cell::Cell;
use core::ops::Range;

use bytemuck::Pod;

use super::convert::Integer;
use super::frame::{Frame, Shared, Step, flat_rows, flat_values};
use crate::int8::Multiplier;
use crate::kernel::int16::limit;
use crate::kernel::keep_rolled;

/// Scales each value and limits it: a conversion, a ReLU or a leaky ReLU.
///
/// Operands: the input and the output, which may overlap it if it starts and ends at or below it.
#[derive(Clone, Copy, Debug)]
pub struct Requantize {
    /// Values in the tensor.
    pub len: usize,
    /// The input's type.
    pub from: Integer,
    /// The output's type.
    pub to: Integer,
    /// Of the input and the output.
    pub zero_points: [i32; 2],
    /// For values below the zero point, and for the others.
    pub multipliers: [Multiplier; 2],
    /// The lowest and the highest output.
    pub ends: [i32; 2],
}

impl Step for Requantize {
    #[inline(always)]
    fn rows(&self) -> usize {
        flat_rows(self.len)
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let (memory, values) = (frame.shared(), flat_values(self.len, rows));
        match self.from {
            Integer::I8 => self.read::<i8>(memory, values),
            Integer::U8 => self.read::<u8>(memory, values),
            Integer::I16 => self.read::<i16>(memory, values),
            Integer::I32 => self.read::<i32>(memory, values),
        }
    }
}

impl Requantize {
    #[inline(always)]
    fn read<T: Pod + Into<i32>>(&self, memory: Shared, values: Range<usize>) -> Option<()> {
        let input = memory.part::<T>(0, values.clone())?;
        match self.to {
            Integer::I8 | Integer::U8 => {
                self.write(input, memory.part(1, values)?, |value| value as u8)
            }
            Integer::I16 => self.write(input, memory.part(1, values)?, |value| value as i16),
            Integer::I32 => self.write(input, memory.part(1, values)?, |value| value),
        }
        Some(())
    }

    #[inline(always)]
    fn write<I: Pod + Into<i32>, O>(
        &self,
        input: &[Cell<I>],
        output: &[Cell<O>],
        narrow: impl Fn(i32) -> O,
    ) {
        let Self { zero_points: [from, to], multipliers: [below, above], ends: [min, max], .. } =
            *self;
        for (input, output) in input.iter().zip(output) {
            keep_rolled();
            let steps = input.get().into().saturating_sub(from);
            let scaled = if steps < 0 && below != above {
                below.apply_saturating(steps)
            } else {
                above.apply_saturating(steps)
            };
            output.set(narrow(limit(scaled.saturating_add(to), min, max)));
        }
    }
}
