//! The logistic function and tanh.

use core::ops::Range;

use crate::kernel::int16::curve::{SIGMOID_LIMIT, segments, sigmoid, tanh};
use crate::kernel::int16::limit;
use crate::kernel::keep_rolled;
use crate::step::frame::{Frame, Step, flat_rows, flat_values};

/// From a stored value to the argument of a [`curve`](crate::step::curve).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Argument {
    /// A factor below 2^16.
    pub factor: i32,
    /// A right shift, which rounds ties up.
    pub shift: u32,
}

impl Argument {
    #[inline(always)]
    pub(in crate::step) fn of(self, value: i32) -> i32 {
        let product = value.wrapping_mul(self.factor);
        if self.shift == 0 { product } else { (product.wrapping_shr(self.shift - 1) + 1) >> 1 }
    }
}

/// The logistic function or tanh, in steps of 2^-15.
///
/// Operands: the input, the [`Segments`](crate::step::curve::Segments), and the output, which may
/// start at or below the input.
#[derive(Clone, Copy, Debug)]
pub struct Squash {
    /// Values in the tensor.
    pub len: usize,
    /// Which of the two.
    pub is_tanh: bool,
    /// The input's scale.
    pub argument: Argument,
}

impl Step for Squash {
    #[inline(always)]
    fn rows(&self) -> usize {
        flat_rows(self.len)
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let (table, values) = (segments(frame.constant(1)?)?, flat_values(self.len, rows));
        let memory = frame.shared();
        let (input, output) =
            (memory.part::<i16>(0, values.clone())?, memory.part::<i16>(2, values)?);
        for (input, output) in input.iter().zip(output) {
            keep_rolled();
            let x = self.argument.of(input.get().into());
            output.set(match self.is_tanh {
                true => tanh(table, x),
                false => sigmoid(table, limit(x, -SIGMOID_LIMIT, SIGMOID_LIMIT)),
            } as i16);
        }
        Some(())
    }
}
