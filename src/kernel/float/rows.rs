//! A dense layer and its gradients, for one example.

use super::{WrongSize, is_zero, require, update};
use crate::kernel::{SOFT_FLOAT, float_steps};

/// The most rows that share one pass over the vector.
pub const MOST_ROWS: usize = 6;

/// Inputs that stay in registers while every row of weights is updated.
pub const STRIP: usize = 16;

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
    #[cfg(helium_float)]
    if left >= float_steps::LANES {
        // SAFETY: there are `left` rows of weights, biases and outputs.
        unsafe { float_steps::dense(weights, bias, input, output, left) };
        return Ok(());
    }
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
        let sums = float_steps::dots::<ROWS>(weights, input);
        unroll!(@each row < ROWS => { *output.add(row) = *bias.add(row) + sums[row] }, 0 1 2 3 4 5);
    }
    ROWS
}

/// Adds to `by_input` the gradient of the loss by the input, given that `by_output`.
pub fn input_gradient(
    weights: &[f32],
    by_output: &[f32],
    by_input: &mut [f32],
) -> Result<(), WrongSize> {
    let len = by_input.len();
    require(len.checked_mul(by_output.len()) == Some(weights.len()))?;
    for (row, &scale) in by_output.iter().enumerate() {
        if !is_zero(scale) {
            // SAFETY: there is a row of `len` weights for each output.
            unsafe {
                float_steps::add_scaled(
                    by_input.as_mut_ptr(),
                    scale,
                    weights.as_ptr().add(row * len),
                    len,
                )
            };
        }
    }
    Ok(())
}

/// Adds to `by_weights` and `by_bias` the gradient of the loss.
pub fn parameter_gradient(
    input: &[f32],
    by_output: &[f32],
    by_weights: &mut [f32],
    by_bias: &mut [f32],
) -> Result<(), WrongSize> {
    let len = input.len();
    require(
        len.checked_mul(by_output.len()) == Some(by_weights.len())
            && by_bias.len() == by_output.len(),
    )?;
    update(by_bias, by_output, |sum, gradient| sum + gradient);
    let (strips, rest) = input.as_chunks::<STRIP>();
    let mut first = by_weights.as_mut_ptr();
    // SAFETY: there is a row of `len` weights for each output, and `first` moves along the first.
    unsafe {
        for strip in strips {
            float_steps::add_outer(first, len, by_output, strip);
            first = first.wrapping_add(STRIP);
        }
        for (row, &scale) in by_output.iter().enumerate() {
            if !rest.is_empty() && !is_zero(scale) {
                float_steps::add_scaled(first.add(row * len), scale, rest.as_ptr(), rest.len());
            }
        }
    }
    Ok(())
}
