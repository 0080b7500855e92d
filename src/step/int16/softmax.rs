//! Softmax, from two interpolated tables.

use core::cell::Cell;
use core::ops::Range;

use crate::int8::Multiplier;
use crate::kernel::int16::{limit, saturate};
use crate::kernel::keep_rolled;
use crate::step::frame::{Frame, Step};

/// A function at every 128th int16 value, and just past the last.
type Samples = [i16; 513];

/// Probabilities in steps of 2^-15.
///
/// Operands: the input; 513 samples of `exp(x)` from -10 to 0; 513 of `1 / (1 + x)` from 0 to 1;
/// and the output, which may start at or below the input.
#[derive(Clone, Copy, Debug)]
pub struct Int16Softmax {
    /// Separate sets of scores.
    pub rows: usize,
    /// Scores in each set; fewer than 2^16.
    pub classes: usize,
    /// From a difference of scores to steps of 10/65535.
    pub multiplier: Multiplier,
}

impl Step for Int16Softmax {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let tables = [frame.constant(1)?.first_chunk()?, frame.constant(2)?.first_chunk()?];
        let memory = frame.shared();
        for row in rows {
            let values = row * self.classes..(row + 1) * self.classes;
            normalise(
                self.multiplier,
                tables,
                memory.part(0, values.clone())?,
                memory.part(3, values)?,
            );
        }
        Some(())
    }
}

#[inline(never)]
fn normalise(
    multiplier: Multiplier,
    [exponentials, reciprocals]: [&Samples; 2],
    scores: &[Cell<i16>],
    output: &[Cell<i16>],
) {
    let (mut largest, mut sum) = (i32::MIN, 0u32);
    for score in scores {
        keep_rolled();
        largest = largest.max(score.get().into());
    }
    for (score, output) in scores.iter().zip(output) {
        keep_rolled();
        let below = multiplier.apply_saturating(i32::from(score.get()) - largest);
        let exponential = interpolate(exponentials, below + 32767);
        output.set(exponential as i16);
        sum = sum.wrapping_add(exponential as u32);
    }
    // The sum is a power of two times `1 + x`, and the table takes `x` in 16 bits, less a half.
    let zeros = sum.leading_zeros();
    let fraction = ((sum.wrapping_shl(zeros) >> 14) as i32 + 1) >> 1;
    let reciprocal = interpolate(reciprocals, fraction - (3 << 15));
    for output in output {
        keep_rolled();
        let halves = (i32::from(output.get()) * reciprocal).wrapping_shr(30u32.wrapping_sub(zeros));
        output.set(limit((halves + 1) >> 1, 0, 32767) as i16);
    }
}

#[inline(always)]
fn interpolate(samples: &Samples, x: i32) -> i32 {
    let x = saturate(x);
    let index = ((x >> 7) + 256) as usize % 512;
    let (below, above) = (i32::from(samples[index]), i32::from(samples[index + 1]));
    below + (((above - below) * (x & 127) + 64) >> 7)
}
