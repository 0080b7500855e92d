//! Bringing each row to a standard size.

use core::cell::Cell;
use core::ops::Range;

use super::arithmetic::Rescale;
use super::frame::{Frame, Step};
use crate::int8::fixed::multiply;
use crate::int8::{Multiplier, inverse_sqrt};
use crate::math;

/// Divides each f32 row by `sqrt(gain * sum(x^2) + epsilon)`, in place. Operand: the tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RealNormalize {
    /// Rows.
    pub rows: usize,
    /// Values in each.
    pub len: usize,
    /// Whether a row first loses its mean.
    pub centre: bool,
    /// `1 / len` for a mean of squares, or 1 for their sum.
    pub gain: f32,
    /// What is added under the root.
    pub epsilon: f32,
    /// The least divisor.
    pub floor: f32,
}

impl Step for RealNormalize {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let values = frame.reals(0, 0..self.rows * self.len)?;
        for row in rows {
            let row = values.get_mut(row * self.len..)?.get_mut(..self.len)?;
            if self.centre {
                let mean = row.iter().sum::<f32>() / self.len as f32;
                row.iter_mut().for_each(|value| *value -= mean);
            }
            let squares: f32 = row.iter().map(|value| value * value).sum();
            let size = math::sqrt(self.gain * squares + self.epsilon);
            let factor = 1.0 / if size < self.floor { self.floor } else { size };
            row.iter_mut().for_each(|value| *value *= factor);
        }
        Some(())
    }
}

/// Gives each int8 row a length of 1, in steps of 1/128.
///
/// Operands: the input, and the output, which may start at or below it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct L2Normalize {
    /// Rows.
    pub rows: usize,
    /// Values in each.
    pub len: usize,
    /// The input's.
    pub zero_point: i32,
}

impl Step for L2Normalize {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        each_row(frame, rows, self.len, self.zero_point, |_, squares| {
            let Multiplier { mantissa, exponent } = inverse_sqrt(squares);
            Line { gain: 1, offset: 0, output: Rescale::new(mantissa, exponent + 7, 0) }
        })
    }
}

/// Gives each int8 row a mean square of 1. It has the operands of [`L2Normalize`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LayerNormalize {
    /// Rows.
    pub rows: usize,
    /// Values in each.
    pub len: usize,
    /// Whether a row first loses its mean.
    pub centre: bool,
    /// What is added to the mean square, in squared steps of the input, times `len^2`.
    pub epsilon: u64,
    /// The steps of the output in 1.
    pub output: Multiplier,
    /// Those of the input and the output.
    pub zero_points: [i32; 2],
}

impl Step for LayerNormalize {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        each_row(frame, rows, self.len, self.zero_points[0], |sum, squares| {
            // With everything times `len`, the mean is whole.
            let (gain, offset) = (self.len as i32, if self.centre { sum } else { 0 });
            let spread = i64::from(gain) * i64::from(squares) - i64::from(offset).pow(2);
            let (mut spread, mut halvings) = (spread as u64 + self.epsilon, 0);
            while spread > i32::MAX as u64 {
                (spread, halvings) = (spread >> 2, halvings + 1);
            }
            let root = inverse_sqrt(spread as i32);
            // Both mantissas have bits to spare, which would otherwise be a left shift.
            let mantissa = multiply(root.mantissa, self.output.mantissa);
            let spare = mantissa.leading_zeros().wrapping_sub(1);
            let exponent = root.exponent + self.output.exponent - halvings - spare as i32;
            let mantissa = if exponent < -31 { 0 } else { mantissa.wrapping_shl(spare) };
            Line {
                gain,
                offset,
                output: Rescale::new(mantissa, exponent.max(-31), self.zero_points[1]),
            }
        })
    }
}

/// What one row's values become: `output` of `gain * value - offset`.
struct Line {
    gain: i32,
    offset: i32,
    output: Rescale,
}

/// Rescales each row by the `line` that follows from its sum and the sum of its squares.
#[inline(always)]
fn each_row(
    frame: Frame,
    rows: Range<usize>,
    len: usize,
    zero_point: i32,
    line: impl Fn(i32, i32) -> Line,
) -> Option<()> {
    let (memory, steps) = (frame.shared(), |value: &Cell<i8>| i32::from(value.get()) - zero_point);
    for row in rows {
        let values = row * len..(row + 1) * len;
        let (input, results) = (memory.part(0, values.clone())?, memory.part(1, values)?);
        let (mut sum, mut squares) = (0, 0);
        for value in input {
            (sum, squares) = (sum + steps(value), squares + steps(value) * steps(value));
        }
        let Line { gain, offset, output } = line(sum, squares);
        for at in 0..len {
            results.get(at)?.set(output.apply_to_any(gain * steps(input.get(at)?) - offset));
        }
    }
    Some(())
}
