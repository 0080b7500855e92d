//! Functions of each value.

use super::vectorised;
use crate::math;

/// Replaces negative values with zero.
#[inline(never)]
pub fn relu(values: &mut [f32]) {
    // Integer registers need no comparison, and a core without an FPU no library call.
    let values: &mut [i32] = bytemuck::must_cast_slice_mut(values);
    map_unrolled(values, |bits| bits & !(bits >> 31));
}

/// Limits each value to `min..=max`.
#[inline(never)]
pub fn clamp(values: &mut [f32], min: f32, max: f32) {
    map_unrolled(values, |value| {
        let value = if value < min { min } else { value };
        if value > max { max } else { value }
    });
}

/// Applies the logistic function.
#[inline(never)]
pub fn sigmoid(values: &mut [f32]) {
    #[cfg(fpu)]
    crate::kernel::vfp::sigmoid(values);
    #[cfg(not(fpu))]
    map(values, math::sigmoid);
}

/// Applies the hyperbolic tangent.
#[inline(never)]
pub fn tanh(values: &mut [f32]) {
    map(values, math::tanh);
}

/// Whether every magnitude is below `limit`. That of a NaN is not.
#[inline(never)]
pub fn all_below(values: &[f32], limit: f32) -> bool {
    // Without its sign, a float orders as its bits do. A difference is negative if it is below.
    let difference = |value: f32| (value.to_bits() as i32 & i32::MAX) - limit.to_bits() as i32;
    let (fours, ones) = if cfg!(thumb) { values.as_chunks::<4>() } else { (&[][..], values) };
    let mut signs = -1;
    for four in fours {
        unroll!(index < 4 => { signs &= difference(four[index]) });
    }
    for &value in ones {
        signs &= difference(value);
    }
    signs < 0
}

/// Replaces each target with a function of it and its source.
#[inline(always)]
pub fn update(targets: &mut [f32], sources: &[f32], function: impl Fn(f32, f32) -> f32) {
    if cfg!(thumb) && targets.len() == sources.len() {
        let ((fours, ones), sources) = (targets.as_chunks_mut::<4>(), sources.as_chunks::<4>());
        zip(fours, sources.0, |four, &source| {
            let before = *four;
            unroll!(index < 4 => { four[index] = function(before[index], source[index]) });
        });
        zip(ones, sources.1, |target, &source| *target = function(*target, source));
    } else {
        vectorised(
            #[inline(always)]
            move || zip(targets, sources, |target, &source| *target = function(*target, source)),
        );
    }
}

#[inline(always)]
fn map<T: Copy>(values: &mut [T], function: impl Fn(T) -> T) {
    vectorised(
        #[inline(always)]
        move || {
            for value in values {
                *value = function(*value);
            }
        },
    );
}

/// For functions that cost less than the loop around them on a microcontroller.
#[inline(always)]
fn map_unrolled<T: Copy>(mut values: &mut [T], function: impl Fn(T) -> T) {
    while cfg!(thumb) && values.len() >= 4 {
        let Some((four, rest)) = values.split_first_chunk_mut::<4>() else { return };
        let before = *four;
        unroll!(index < 4 => { four[index] = function(before[index]) });
        values = rest;
    }
    map(values, function);
}

/// Visits pairs until either slice ends. Unlike [`Iterator::zip`], it is a plain loop at any
/// opt-level.
#[inline(always)]
pub fn zip<T, U>(targets: &mut [T], sources: &[U], mut visit: impl FnMut(&mut T, &U)) {
    for index in 0..targets.len().min(sources.len()) {
        // SAFETY: the index is below both lengths.
        unsafe { visit(targets.get_unchecked_mut(index), sources.get_unchecked(index)) };
    }
}
