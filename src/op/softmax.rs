//! int8 softmax, from a table of exponentials.

use core::cell::Cell;
use core::hint::black_box;

use super::fixed::{ln, multiply, one_over_one_plus, shift_right};
use crate::int8::Multiplier;
use crate::kernel::vector::{Memory, keep_rolled, saturate};

/// Probabilities in steps of 1/256, with a zero point of -128.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Softmax<'a> {
    /// Separate sets of scores.
    pub rows: usize,
    /// Scores in each set.
    pub classes: usize,
    /// The exponential, with 31 fractional bits, of a score that many steps below the largest.
    /// Past the end, it is zero.
    pub exponentials: &'a [i32],
}

impl Softmax<'_> {
    /// The output may start at or below the input.
    #[inline(never)]
    pub fn run(&self, arena: &mut [u32], input: usize, output: usize) {
        self.each_row(arena, input, output, |scores, output, largest, sum| {
            let zeros = sum.leading_zeros();
            let reciprocal = one_over_one_plus((sum.wrapping_shl(zeros) ^ (1 << 31)) as i32);
            // All but the last bit of the shift, which rounds. A sum of 512 or more leaves zero.
            let shift = 34u32.wrapping_sub(zeros).min(31);
            for class in 0..scores.len().min(output.len()) {
                let exponential = self.exponential(largest, scores[class].get());
                let steps = ((multiply(reciprocal, exponential) >> shift) + 1) >> 1;
                output[class].set(saturate(steps - 128));
            }
        });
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
    fn each_row(
        &self,
        arena: &mut [u32],
        input: usize,
        output: usize,
        finish: impl Fn(&[Cell<i8>], &[Cell<i8>], i32, u32),
    ) -> Option<()> {
        let memory = Memory::new(arena);
        let (mut input, mut output) = (memory.tail::<i8>(input)?, memory.tail(output)?);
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

/// Logarithms of probabilities in steps of 1/16, with a zero point of 127.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct LogSoftmax<'a> {
    /// The probabilities.
    pub softmax: Softmax<'a>,
    /// From a difference of scores to a real value with 26 fractional bits; at least 1.
    pub multiplier: Multiplier,
}

impl LogSoftmax<'_> {
    /// The output may start at or below the input.
    #[inline(never)]
    pub fn run(&self, arena: &mut [u32], input: usize, output: usize) {
        let Multiplier { mantissa, exponent } = self.multiplier;
        self.softmax.each_row(arena, input, output, |scores, output, largest, sum| {
            let ln_sum = ln(sum.min(i32::MAX as u32) as i32);
            for class in 0..scores.len().min(output.len()) {
                let below = largest - scores[class].get() as i32;
                output[class].set(if (below as usize) < self.softmax.exponentials.len() {
                    let score = multiply((-below).wrapping_shl(exponent as u32), mantissa);
                    saturate(shift_right(score.saturating_sub(ln_sum), 22) + 127)
                } else {
                    i8::MIN
                });
            }
        });
    }
}
