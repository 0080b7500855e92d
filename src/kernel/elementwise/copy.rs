//! Loops that move or replace values.

use core::cell::Cell;

use bytemuck::Pod;

use crate::kernel::memory::Source;
use crate::kernel::opaque;

/// Replaces each byte by its entry in `table`. The output may start at or below the input.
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
            (from, to) = (opaque(from.add(4)), opaque(to.add(4)).cast_mut());
        }
        while from != end {
            *to = table[*from as usize];
            (from, to) = (opaque(from.add(1)), to.add(1));
        }
    }
}

/// Fills `output` with the bytes from `first` on. The two may overlap only if the output does not
/// start above the input.
#[inline(always)]
pub fn copy_bytes(input: Source<u8>, first: usize, output: &[Cell<u8>]) -> Option<()> {
    let (len, to) = (output.len(), output.as_ptr() as *mut u8);
    let from = input.span(first, len)?;
    // SAFETY: both sides hold `len` bytes, and cells may be written through a shared borrow.
    unsafe {
        // Saving eight registers pays only for a long run.
        #[cfg(thumb2)]
        let (to, from, len) = if len >= 256 && (to.addr() | from.addr()).is_multiple_of(4) {
            let blocks = len & !63;
            crate::kernel::thumb::stage::copy_blocks(to, from, blocks);
            (to.add(blocks), from.add(blocks), len - blocks)
        } else {
            (to, from, len)
        };
        #[cfg(thumb)]
        if len != 0 {
            crate::kernel::thumb::stage::copy_rows(to.cast(), from.cast(), len, 1, 0, 0);
        }
        #[cfg(not(thumb))]
        from.copy_to(to, len);
    }
    Some(())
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
            to = opaque(to.add(2 * to_stride)).cast_mut();
            (*to, *to.add(to_stride)) = (c, d);
            (from, to) =
                (opaque(from.wrapping_add(4 * from_stride)), to.wrapping_add(2 * to_stride));
            count -= 4;
        }
        while count != 0 {
            *to = *from;
            (from, to) = (opaque(from.wrapping_add(from_stride)), to.wrapping_add(to_stride));
            count -= 1;
        }
    }
}
