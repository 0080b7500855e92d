//! Lays out int8 weights for the kernels that multiply them by int16 vectors.

use thumbnet::step::{Backend, Interleave, Matrix};

use crate::backend::{Expense, Goal, Target};
use crate::lower::call::Call;

/// What a row may take, which leaves room for the loops round the kernel in a slice of 50,000.
const ROW_CYCLES: f32 = 32_000.0;

impl Target {
    /// The cheapest way to store filters of `len` weights.
    pub fn matrix(&self, len: usize) -> Matrix {
        let interleave = match self.backend {
            Backend::Helium => return in_runs(Interleave::Eights, len),
            Backend::Dsp => Interleave::TwoByTwo,
            _ => Interleave::FourMaps,
        };
        let longest = if self.goal == Goal::Size { 2 } else { Matrix::MAX_UNROLL };
        let matrices = (1..=longest).map(|unroll| Matrix {
            interleave,
            unroll,
            turns: len.div_ceil(4 * unroll),
        });
        let cycles = |matrix: &Matrix| self.block_cycles(matrix) as usize;
        matrices.min_by_key(cycles).expect("there is one at least")
    }

    /// The same, for vectors of int8 values.
    pub fn int8_matrix(&self, len: usize) -> Matrix {
        match self.backend {
            Backend::Helium => in_runs(Interleave::Sixteens, len),
            _ => self.matrix(len),
        }
    }

    /// The cycles of four maps on one vector.
    pub fn block_cycles(&self, matrix: &Matrix) -> f32 {
        let quad = match self.backend {
            Backend::Helium => return (matrix.turns * (8 + matrix.unroll) + 20) as f32,
            Backend::Dsp => 19,
            Backend::Armv7m => 54,
            _ => 58,
        };
        (matrix.turns * (matrix.unroll * quad + 6) + 20) as f32
    }

    /// How many times its cycles on a Cortex-M4 the Rust round a kernel takes.
    pub fn slowness(&self, is_real: bool) -> f32 {
        match (self.backend, is_real) {
            (Backend::Armv6m, false) => 2.5,
            (Backend::Armv7m, false) => 1.4,
            (Backend::Armv6m | Backend::Armv7m, true) => 30.0,
            _ => 1.0,
        }
    }

    /// How many pieces of work, of these cycles each, make a row: from one to `most`.
    pub fn per_row(&self, cycles: f32, most: usize) -> usize {
        ((ROW_CYCLES / cycles) as usize).clamp(1, most.max(1))
    }
}

/// A matrix for Helium, whose inner loop takes one run of each map.
fn in_runs(interleave: Interleave, len: usize) -> Matrix {
    let unroll = interleave.run_words();
    Matrix { interleave, unroll, turns: len.div_ceil(4 * unroll) }
}

/// Prices a call whose longest row takes these cycles.
pub fn priced(call: Call, row_cycles: f32, code_bytes: f32) -> Call {
    let cycles = call.work.rows() as f32 * row_cycles;
    call.costing(Expense { cycles, most_cycles: 1.5 * cycles, code_bytes })
}

/// The largest magnitude of a filter's sum, on values of at most `largest`.
pub fn reach(filter: &[i8], largest: i64) -> i64 {
    filter.iter().map(|&weight| i64::from(weight).abs()).sum::<i64>() * largest
}

/// The words of a matrix with these filters and first sums. Zeros fill up filters and blocks.
pub fn pack(matrix: &Matrix, maps: &[(&[i8], i32)]) -> Vec<u32> {
    let together = matrix.interleave.maps();
    let mut words = Vec::new();
    for block in maps.chunks(4) {
        let map = |map: usize| block.get(map).copied().unwrap_or_default();
        // Each sum starts with those of the maps above it in its number.
        let first = |lowest: usize| {
            let above = (lowest..(lowest + 1).next_multiple_of(together)).rev();
            above.fold(0u32, |sum, index| (sum << 8).wrapping_add(map(index).1 as u32))
        };
        words.extend((0..4).map(first));
        let byte = |(index, input): (usize, usize)| {
            let weight = map(index).0.get(input).copied().unwrap_or(0) as u8;
            if (index + 1) % together == 0 { weight } else { weight ^ 0x80 }
        };
        words.extend((0..matrix.inputs()).map(|input| {
            let (low, pair) = (input % 2 * 2, input & !1);
            let places = match matrix.interleave {
                Interleave::FourMaps => [0, 1, 2, 3].map(|index| (index, input)),
                Interleave::Eights | Interleave::Sixteens => {
                    let run = matrix.interleave.run_words();
                    let quad = input / (4 * run) * run + input % run;
                    [0, 1, 2, 3].map(|at| (input / run % 4, 4 * quad + at))
                }
                Interleave::TwoByTwo => {
                    [(low, pair), (low + 1, pair), (low, pair + 1), (low + 1, pair + 1)]
                }
            };
            u32::from_le_bytes(places.map(byte))
        }));
    }
    words
}
