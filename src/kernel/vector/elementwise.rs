//! Loops that make each output from one value of each input.
//!
//! They go forwards and read before they write, so an output may start at or below its input.

use core::cell::Cell;

use bytemuck::Pod;

use super::Source;

/// Replaces each byte by its entry in `table`.
///
/// Four byte loads pipeline, which makes them faster than unpacking a word.
#[inline(never)]
pub fn lookup(table: &[u8; 256], input: &[Cell<u8>], output: &[Cell<u8>]) {
    let len = input.len().min(output.len());
    let (mut from, mut to) = (input.as_ptr().cast::<u8>(), output.as_ptr() as *mut u8);
    // SAFETY: both pointers take `len` steps, and cells may be written through a shared borrow.
    unsafe {
        let (groups_end, end) = (from.add(len & !3), from.add(len));
        while from != groups_end {
            let (a, b, c, d) = (*from, *from.add(1), *from.add(2), *from.add(3));
            let (a, b) = (table[a as usize], table[b as usize]);
            let (c, d) = (table[c as usize], table[d as usize]);
            (*to, *to.add(1), *to.add(2), *to.add(3)) = (a, b, c, d);
            (from, to) = (from.add(4), to.add(4));
        }
        while from != end {
            *to = table[*from as usize];
            (from, to) = (from.add(1), to.add(1));
        }
    }
}

/// Copies `count` values, starting at `first` and stepping by `strides` in the input and output.
#[inline(always)]
pub fn copy<T: Pod>(
    input: Source<T>,
    output: &[Cell<T>],
    first: [usize; 2],
    count: usize,
    strides: [usize; 2],
) -> Option<()> {
    let reach = |stride: usize| count.checked_sub(1)?.checked_mul(stride)?.checked_add(1);
    let from = input.span(first[0], reach(strides[0])?)?;
    let to = Source::shared(output).span(first[1], reach(strides[1])?)?;
    // SAFETY: the last value of each side is within its span, and the output is made of cells.
    unsafe { copy_strided(from, to.cast_mut(), count, strides[0], strides[1]) };
    Some(())
}

/// # Safety
/// `count` strided values must be readable at `from` and writable at `to`.
#[inline(never)]
unsafe fn copy_strided<T: Pod>(
    mut from: *const T,
    mut to: *mut T,
    mut count: usize,
    from_stride: usize,
    to_stride: usize,
) {
    // SAFETY: the pointers take the steps that the caller vouches for.
    unsafe {
        while count >= 4 {
            let (next, after) = (from.add(from_stride), from.add(2 * from_stride));
            let (a, b, c, d) = (*from, *next, *after, *after.add(from_stride));
            (*to, *to.add(to_stride)) = (a, b);
            to = to.add(2 * to_stride);
            (*to, *to.add(to_stride)) = (c, d);
            (from, to) = (from.wrapping_add(4 * from_stride), to.wrapping_add(2 * to_stride));
            count -= 4;
        }
        while count != 0 {
            *to = *from;
            (from, to) = (from.wrapping_add(from_stride), to.wrapping_add(to_stride));
            count -= 1;
        }
    }
}

/// A function of two values, for [`Binary`](crate::op::Binary).
pub trait Combine: Copy {
    /// The type of the operands and the result.
    type Value: Pod;

    /// The result, unless it takes the longer way of [`exact`](Self::exact).
    fn quick(&self, a: Self::Value, b: Self::Value) -> Option<Self::Value>;

    /// The result.
    fn exact(&self, a: Self::Value, b: Self::Value) -> Self::Value;
}

/// Fills `output` from `a` and `b`, starting at `first` in each. With a `STEP` of 0, one value of
/// `b` serves throughout.
#[inline(always)]
pub fn combine<F: Combine, const STEP: usize>(
    function: &F,
    [a, b]: [Source<F::Value>; 2],
    first: [usize; 2],
    output: &[Cell<F::Value>],
) -> Option<()> {
    const { assert!(STEP <= 1) };
    let len = output.len();
    let (a, b) = (a.span(first[0], len)?, b.span(first[1], if STEP == 0 { 1 } else { len })?);
    // SAFETY: the spans cover what is read, and the output is made of cells.
    unsafe { combine_run::<F, STEP>(function, a, b, output.as_ptr() as *mut F::Value, len) };
    Some(())
}

/// # Safety
/// `len` values must be readable at `a`, readable `STEP` apart at `b`, and writable at `to`.
#[inline(never)]
unsafe fn combine_run<F: Combine, const STEP: usize>(
    function: &F,
    mut a: *const F::Value,
    mut b: *const F::Value,
    mut to: *mut F::Value,
    len: usize,
) {
    // SAFETY: the three pointers advance together, and never past `len` values.
    unsafe {
        let end = to.add(len);
        while to != end {
            let done = quick_run::<F, STEP>(function, a, b, to, end);
            (a, b, to) = (a.add(done), b.add(done * STEP), to.add(done));
            if to != end {
                *to = function.exact(*a, *b);
                (a, b, to) = (a.add(1), b.add(STEP), to.add(1));
            }
        }
    }
}

/// Writes outputs until `end` or a pair that has no quick result, and returns how many. It calls
/// nothing, so that its constants stay in registers.
///
/// # Safety
/// As for [`combine_run`], with `end` one past the last output.
#[inline(never)]
unsafe fn quick_run<F: Combine, const STEP: usize>(
    function: &F,
    mut a: *const F::Value,
    mut b: *const F::Value,
    start: *mut F::Value,
    end: *mut F::Value,
) -> usize {
    let (function, mut to) = (*function, start);
    // SAFETY: the three pointers advance together, and `to` stops at `end`.
    unsafe {
        // ARMv6-M has too few registers for four at a time.
        if cfg!(any(armv7m, not(armv6m))) {
            let groups_end = to.add(end.offset_from_unsigned(to) & !3);
            while to != groups_end {
                let (a0, b0, a1, b1) = (*a, *b, *a.add(1), *b.add(STEP));
                let Some(v0) = function.quick(a0, b0) else { break };
                let Some(v1) = function.quick(a1, b1) else { break };
                let (a2, b2, a3, b3) = (*a.add(2), *b.add(2 * STEP), *a.add(3), *b.add(3 * STEP));
                let Some(v2) = function.quick(a2, b2) else { break };
                let Some(v3) = function.quick(a3, b3) else { break };
                (*to, *to.add(1), *to.add(2), *to.add(3)) = (v0, v1, v2, v3);
                (a, b, to) = (a.add(4), b.add(4 * STEP), to.add(4));
            }
        }
        while to != end {
            let Some(value) = function.quick(*a, *b) else { break };
            *to = value;
            (a, b, to) = (a.add(1), b.add(STEP), to.add(1));
        }
        to.offset_from_unsigned(start)
    }
}
