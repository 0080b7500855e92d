//! The innermost steps, for any processor.

mod tile;

pub use libm::sqrtf as sqrt;
pub use tile::tile;

use crate::kernel::float::is_zero;
use crate::kernel::float::rows::{MOST_ROWS, STRIP};

/// The dot product of `input` with each of the `ROWS` rows at `weights`.
///
/// # Safety
/// `weights` is valid for `ROWS * input.len()` reads.
#[inline(always)]
pub unsafe fn dots<const ROWS: usize>(weights: *const f32, input: &[f32]) -> [f32; MOST_ROWS] {
    let mut sums = [0.0; MOST_ROWS];
    for (index, value) in input.iter().enumerate() {
        for (row, sum) in sums.iter_mut().enumerate().take(ROWS) {
            // SAFETY: the offset is below `ROWS * input.len()`.
            *sum += value * unsafe { *weights.add(row * input.len() + index) };
        }
    }
    sums
}

/// Adds `scale` times each of `len` values at `source` to the one at `target`.
///
/// # Safety
/// Both are valid for `len` values, and they do not overlap.
#[inline(always)]
pub unsafe fn add_scaled(target: *mut f32, scale: f32, source: *const f32, len: usize) {
    for index in 0..len {
        // SAFETY: the caller's promise.
        unsafe { *target.add(index) += scale * *source.add(index) };
    }
}

/// Adds `strip` times each of `scales` to a row of its own. The rows are `step` values apart.
///
/// # Safety
/// Each row is valid, and overlaps neither slice.
#[inline(always)]
pub unsafe fn add_outer(first: *mut f32, step: usize, scales: &[f32], strip: &[f32; STRIP]) {
    for (row, &scale) in scales.iter().enumerate() {
        if !is_zero(scale) {
            // SAFETY: the caller's promise.
            unsafe { add_scaled(first.add(row * step), scale, strip.as_ptr(), STRIP) };
        }
    }
}
