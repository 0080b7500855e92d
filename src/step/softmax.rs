//! int8 softmax, from a table of exponentials.

use core::cell::Cell;
use core::hint::black_box;
use core::ops::Range;

use bytemuck::Pod;

use super::frame::{Frame, Step};
use crate::int8::Multiplier;
use crate::int8::fixed::{ln, multiply, one_over_one_plus, shift_right};
use crate::kernel::{int16, keep_rolled, saturate};

/// Probabilities in steps of 1/256, with a zero point of -128.
///
/// Operands: the input; the exponential, with 31 fractional bits, of a score that is so many steps
/// below the largest, which is zero past their end; and the output, which may start at or below
/// the input.
#[derive(Clone, Copy, Debug)]
pub struct Softmax {
    /// Separate sets of scores.
    pub rows: usize,
    /// Scores in each set.
    pub classes: usize,
}

/// Logarithms of probabilities in steps of 1/16, with a zero point of 127. Operands: as [`Softmax`].
#[derive(Clone, Copy, Debug)]
pub struct LogSoftmax {
    /// The probabilities.
    pub softmax: Softmax,
    /// From a difference of scores to a real value with 26 fractional bits; at least 1.
    pub multiplier: Multiplier,
}

impl Step for Softmax {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let (Scores { rows, classes, exponentials }, input, output) = self.scores(frame, rows)?;
        probabilities((rows, classes), exponentials, input, output)
    }
}

/// Probabilities in steps of 2^-16, with a zero point of -32768. Operands: as [`Softmax`], but the
/// output must not overlap the input.
#[derive(Clone, Copy, Debug)]
pub struct SoftmaxToInt16 {
    /// The scores.
    pub softmax: Softmax,
}

impl Step for SoftmaxToInt16 {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.softmax.rows
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let (scores, input, output) = self.softmax.scores(frame, rows)?;
        scores.probabilities(input, output, |steps| int16::saturate(steps - 32768) as i16)
    }
}

impl Step for LogSoftmax {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.softmax.rows
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let (scores, input, output) = self.softmax.scores(frame, rows)?;
        scores.logarithms(self.multiplier, input, output)
    }
}

type Values<'a, T = i8> = &'a [Cell<T>];

impl Softmax {
    /// Some rows, and where they start in the input and the output.
    #[inline(always)]
    fn scores<'a, T: Pod>(
        &self,
        frame: Frame<'a>,
        rows: Range<usize>,
    ) -> Option<(Scores<'a>, Values<'a>, Values<'a, T>)> {
        let (first, classes) = (rows.start * self.classes, self.classes);
        let scores =
            Scores { rows: rows.end - rows.start, classes, exponentials: frame.constant(1)? };
        let memory = frame.shared();
        Some((scores, memory.tail(0)?.get(first..)?, memory.tail(2)?.get(first..)?))
    }
}

/// Out of line, to keep its registers out of the model's frame. Unlike a struct, these arguments
/// still fold into constants where a model has only one softmax.
#[inline(never)]
fn probabilities(
    (rows, classes): (usize, usize),
    exponentials: &[i32],
    input: Values,
    output: Values,
) -> Option<()> {
    Scores { rows, classes, exponentials }.probabilities(
        input,
        output,
        #[inline(always)]
        |steps| saturate(steps - 128),
    )
}

#[derive(Clone, Copy)]
struct Scores<'a> {
    rows: usize,
    classes: usize,
    exponentials: &'a [i32],
}

impl Scores<'_> {
    #[inline(always)]
    fn probabilities<T>(
        self,
        input: Values,
        output: Values<T>,
        store: impl Fn(i32) -> T,
    ) -> Option<()> {
        self.each_row(input, output, |scores, output, largest, sum| {
            let zeros = sum.leading_zeros();
            let reciprocal = one_over_one_plus((sum.wrapping_shl(zeros) ^ (1 << 31)) as i32);
            // All but the last bit of the shift, which rounds. A sum of 512 or more leaves zero.
            let shift = (42 - 8 * size_of::<T>() as u32).wrapping_sub(zeros).min(31);
            for class in 0..scores.len().min(output.len()) {
                let exponential = self.exponential(largest, scores[class].get());
                let steps = ((multiply(reciprocal, exponential) >> shift) + 1) >> 1;
                output[class].set(store(steps));
            }
        })
    }

    #[inline(never)]
    fn logarithms(self, multiplier: Multiplier, input: Values, output: Values) -> Option<()> {
        let Multiplier { mantissa, exponent } = multiplier;
        self.each_row(input, output, |scores, output, largest, sum| {
            let ln_sum = ln(sum.min(i32::MAX as u32) as i32);
            for class in 0..scores.len().min(output.len()) {
                let below = largest - scores[class].get() as i32;
                output[class].set(if (below as usize) < self.exponentials.len() {
                    let score = multiply((-below).wrapping_shl(exponent as u32), mantissa);
                    saturate(shift_right(score.saturating_sub(ln_sum), 22) + 127)
                } else {
                    i8::MIN
                });
            }
        })
    }

    #[inline(always)]
    fn exponential(&self, largest: i32, score: i8) -> i32 {
        keep_rolled();
        match self.exponentials.get((largest - score as i32) as usize) {
            Some(&exponential) => exponential,
            None => 0,
        }
    }

    /// Gives `finish` each row, its output, its largest score and its sum of exponentials in Q12.
    #[inline(always)]
    fn each_row<T>(
        &self,
        mut input: Values,
        mut output: Values<T>,
        finish: impl Fn(Values, Values<T>, i32, u32),
    ) -> Option<()> {
        // With a known count, the optimiser would write out the loops in full.
        let classes = black_box(self.classes);
        for _ in 0..self.rows {
            let (scores, mut largest, mut sum) = (input.get(..classes)?, i32::MIN, 0u32);
            for score in scores {
                keep_rolled();
                if score.get() as i32 > largest {
                    largest = score.get() as i32;
                }
            }
            for score in scores {
                let exponential = self.exponential(largest, score.get()) as u32;
                sum = sum.saturating_add(exponential.wrapping_add(1 << 11) >> 12);
            }
            finish(scores, output.get(..classes)?, largest, sum);
            (input, output) = (input.get(classes..)?, output.get(classes..)?);
        }
        Some(())
    }
}
