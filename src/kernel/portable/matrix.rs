//! int8 weights times an int16 vector.

use crate::kernel::int16::matrix::{BLOCK, Interleave, Lane};

/// Fills as many blocks of sums as there are weights for.
#[inline(never)]
pub fn multiply(interleave: Interleave, mut weights: &[u32], lane: Lane) {
    let pairs = lane.vector.as_chunks::<2>().0;
    for block in lane.sums.as_chunks::<BLOCK>().0 {
        let Some((first, rest)) = weights.split_first_chunk::<BLOCK>() else { return };
        let Some((words, rest)) = rest.split_at_checked(lane.vector.len()) else { return };
        let mut sums = first.map(|sum| sum as i32);
        for (pair, ([x, y], &[a, b])) in pairs.iter().zip(words.as_chunks().0).enumerate() {
            let (x, y, a, b) = (i32::from(x.get()), i32::from(y.get()), a as i32, b as i32);
            let factors = match interleave {
                Interleave::FourMaps => [0, 8, 16, 24].map(|bits| (a >> bits, b >> bits)),
                Interleave::TwoByTwo => [(a, 16), (a, 24), (b, 16), (b, 24)]
                    .map(|(word, bits)| (word << 16 >> bits, word >> bits)),
                Interleave::Eights | Interleave::Sixteens => [0, 1, 2, 3].map(|map| {
                    let (run, quad) = (interleave.run_words(), pair / 2);
                    let word =
                        words.get((quad / run * BLOCK + map) * run + quad % run).unwrap_or(&0);
                    let [of_x, of_y, ..] = (word >> (pair % 2 * 16)).to_le_bytes();
                    (i32::from(of_x as i8), i32::from(of_y as i8))
                }),
            };
            for (sum, (of_x, of_y)) in sums.iter_mut().zip(factors) {
                *sum = sum.wrapping_add(x.wrapping_mul(of_x)).wrapping_add(y.wrapping_mul(of_y));
            }
        }
        for (map, output) in block.iter().enumerate() {
            let above = sums.get(map + 1).filter(|_| (map + 1) % interleave.maps() != 0);
            let excess = above.map_or(0, |above| (above << 8).wrapping_add(lane.total << 7));
            output.set(sums[map].wrapping_sub(excess));
        }
        weights = rest;
    }
}
