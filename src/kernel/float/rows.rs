//! A matrix times one vector.

use super::tile::SOFT_FLOAT;
use super::{WrongSize, backend, require};

/// The most rows that share one pass over the vector.
pub const MOST_ROWS: usize = 6;

/// A fully connected layer: `output = bias + weights * input`, with a row of weights for each
/// output.
#[inline(never)]
pub fn dense(
    weights: &[f32],
    bias: &[f32],
    input: &[f32],
    output: &mut [f32],
) -> Result<(), WrongSize> {
    let mut left = output.len();
    require(bias.len() == left && input.len().checked_mul(left) == Some(weights.len()))?;
    let (mut weights, mut bias, mut output) =
        (weights.as_ptr(), bias.as_ptr(), output.as_mut_ptr());
    while left > 0 {
        // SAFETY: `left` rows of weights, biases and outputs remain, and no more are taken.
        unsafe {
            let done = match left {
                _ if SOFT_FLOAT => rows::<1>(weights, bias, input, output),
                1 => rows::<1>(weights, bias, input, output),
                2 | 3 => rows::<2>(weights, bias, input, output),
                4 | 5 | 8 | 9 => rows::<4>(weights, bias, input, output),
                _ => rows::<MOST_ROWS>(weights, bias, input, output),
            };
            (weights, bias, output) =
                (weights.add(done * input.len()), bias.add(done), output.add(done));
            left -= done;
        }
    }
    Ok(())
}

/// Computes `ROWS` outputs, and returns `ROWS`.
///
/// # Safety
/// The pointers are valid for that many rows.
#[inline(always)]
unsafe fn rows<const ROWS: usize>(
    weights: *const f32,
    bias: *const f32,
    input: &[f32],
    output: *mut f32,
) -> usize {
    // SAFETY: the caller's promise.
    unsafe {
        let sums = backend::dots::<ROWS>(weights, input);
        unroll!(@each row < ROWS => { *output.add(row) = *bias.add(row) + sums[row] }, 0 1 2 3 4 5);
    }
    ROWS
}
