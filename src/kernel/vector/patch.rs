//! The largest value, or the sum, of each channel over rectangles of int8 cells.
//!
//! Where the channels do not fill whole blocks of lanes, the last block overlaps the one before.

use core::cell::Cell;

use super::{Lanes, Source, opaque};

/// Evenly spaced places in the input.
#[derive(Clone, Copy)]
pub struct Steps {
    pub count: usize,
    /// In bytes.
    pub stride: usize,
}

/// A run of equal rectangles, each of which gives one output pixel.
#[derive(Clone, Copy)]
pub struct Patch {
    pub channels: usize,
    pub columns: Steps,
    pub rows: Steps,
    pub pixels: Steps,
}

impl Steps {
    /// The bytes from the first to the last.
    #[inline(always)]
    fn reach(self) -> Option<usize> {
        times(self.count.checked_sub(1)?, self.stride)
    }
}

/// `checked_mul`, without ARMv6-M's call for a long product in the usual case.
#[inline(always)]
fn times(a: usize, b: usize) -> Option<usize> {
    if (a | b) >> (usize::BITS / 2) == 0 { Some(a * b) } else { a.checked_mul(b) }
}

/// Rectangles of any size.
const ANY: usize = 0;

/// Reduces the patches that start at `input[first]` into the start of `output`.
///
/// With `constant`, which says that the rectangle's size is known at compile time, the small ones
/// get loops of their own.
#[inline(always)]
pub fn reduce<R: Copy, L: Lanes<R>>(
    reducer: R,
    patch: &Patch,
    constant: bool,
    (input, first): (&[Cell<i8>], usize),
    output: &[Cell<i8>],
) -> Option<()> {
    let &Patch { channels, columns, rows, pixels } = patch;
    let reach = columns.reach()?.checked_add(rows.reach()?)?.checked_add(pixels.reach()?)?;
    let from = Source::shared(input).span(first, reach.checked_add(channels)?)?;
    let to = Source::shared(output).span(0, times(pixels.count, channels)?)?.cast_mut();
    let steps = from.addr() | to.addr() | channels | columns.stride | rows.stride | pixels.stride;
    if channels < L::WIDTH || !steps.is_multiple_of(L::ALIGN) {
        return None;
    }
    // SAFETY: the spans cover every cell and output, which are aligned and at least a block wide.
    unsafe {
        match (constant, rows.count, columns.count) {
            (true, 1, 2) => reduce_patches::<R, L, 2>(patch, from, to, reducer),
            (true, 2, 2) => reduce_patches::<R, L, 4>(patch, from, to, reducer),
            _ => reduce_patches::<R, L, ANY>(patch, from, to, reducer),
        }
    }
    Some(())
}

/// # Safety
/// No count of `patch` may be zero. Its cells from `from` must be readable and its outputs from
/// `to` writable, all aligned for `L` and with at least `L::WIDTH` channels. `CELLS` is 2 for a
/// rectangle of 1x2, 4 for 2x2, or [`ANY`].
#[inline(never)]
unsafe fn reduce_patches<R: Copy, L: Lanes<R>, const CELLS: usize>(
    patch: &Patch,
    mut from: *const i8,
    mut to: *mut i8,
    reducer: R,
) {
    let &Patch { channels, columns, rows, pixels } = patch;
    let width = columns.count.wrapping_mul(columns.stride);
    let height = rows.count.wrapping_mul(rows.stride);
    // The first block may be short, so that the rest end with the pixel.
    let first_block = (channels - 1) % L::WIDTH + 1;
    let (mut block, mut left) = (first_block, channels);
    // SAFETY: no block reaches past its pixel, and the loops stop at the patch's edges.
    unsafe {
        let end = to.add(pixels.count * channels);
        loop {
            let mut lanes = L::first(from);
            if CELLS == ANY {
                let (mut row, rows_end) = (from, from.wrapping_add(height));
                let mut cell = row.wrapping_add(columns.stride);
                loop {
                    let row_end = row.wrapping_add(width);
                    while cell != row_end {
                        (lanes, cell) =
                            (lanes.next(cell), opaque(cell.wrapping_add(columns.stride)));
                    }
                    row = opaque(row.wrapping_add(rows.stride));
                    if row == rows_end {
                        break;
                    }
                    cell = row;
                }
            } else {
                lanes = lanes.next(from.add(columns.stride));
                if CELLS == 4 {
                    let below = from.add(rows.stride);
                    lanes = lanes.next(below).next(below.add(columns.stride));
                }
            }
            lanes.store(reducer, to);
            (from, to) = (opaque(from.add(block)), opaque(to.add(block)).cast_mut());
            (left, block) = (left - block, L::WIDTH);
            if left == 0 {
                if to == end {
                    return;
                }
                from = from.wrapping_add(pixels.stride.wrapping_sub(channels));
                (block, left) = (first_block, channels);
            }
        }
    }
}
