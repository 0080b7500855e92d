//! The largest value, or the sum, of each channel over rectangles of int8 cells.
//!
//! Where the channels do not fill whole blocks of lanes, the last block overlaps the one before.

use core::cell::Cell;

use super::{Lanes, Reducer};
use crate::kernel::memory::Source;
use crate::kernel::opaque;

/// Evenly spaced places in the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Steps {
    pub count: usize,
    /// In bytes.
    pub stride: usize,
}

/// A run of equal rectangles, each of which gives one output pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Windows {
    pub channels: usize,
    pub columns: Steps,
    pub rows: Steps,
    pub pixels: Steps,
}

impl Windows {
    /// The same cells, in rows that [`reduce`] is quick with.
    #[inline(always)]
    pub const fn arranged(self) -> Self {
        let Self { mut columns, mut rows, .. } = self;
        if columns.count == 1 {
            (columns, rows) = (rows, columns);
        } else if columns.count * columns.stride == rows.stride {
            (columns.count, rows.count) = (columns.count * rows.count, 1);
        }
        let unrolled = match columns.count {
            count if rows.count > 1 => count,
            count if count % 4 == 0 => 4,
            count if count % 5 == 0 => 5,
            count if count % 3 == 0 => 3,
            count => count,
        };
        if unrolled < columns.count {
            rows = Steps { count: columns.count / unrolled, stride: unrolled * columns.stride };
            columns.count = unrolled;
        }
        Self { columns, rows, ..self }
    }
}

impl Steps {
    /// A single place.
    pub const ONCE: Self = Self { count: 1, stride: 0 };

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

/// Any number of rows or columns.
const ANY: usize = 0;

/// Reduces the patches that start at `input[first]` and at `lines` from there, into the start of
/// `output`.
///
/// `usual` has the size of most of the caller's rectangles, and is known at compile time. If they
/// are narrow, they get an unrolled loop.
#[inline(always)]
pub fn reduce<R: Reducer, L: Lanes<R>>(
    reducer: R,
    (windows, usual): (&Windows, &Windows),
    lines: Steps,
    (input, first): (&[Cell<i8>], usize),
    output: &[Cell<i8>],
) -> Option<()> {
    let &Windows { channels, columns, rows, pixels } = windows;
    let reach = columns.reach()?.checked_add(rows.reach()?)?.checked_add(pixels.reach()?)?;
    let reach = reach.checked_add(lines.reach()?)?.checked_add(channels)?;
    let line = times(pixels.count, channels)?;
    let mut from = Source::shared(input).span(first, reach)?;
    let mut to = Source::shared(output).span(0, times(lines.count, line)?)?;
    let strides = columns.stride | rows.stride | pixels.stride | lines.stride;
    if channels < L::WIDTH
        || !(from.addr() | to.addr() | channels | strides).is_multiple_of(L::ALIGN)
    {
        return None;
    }
    let kernel = match (usual.rows.count, usual.columns.count) {
        // So many channels go in blocks of four or fewer only if their sums need 32 bits.
        #[cfg(helium)]
        _ if channels >= crate::kernel::helium::pool::CHANNELS && L::WIDTH > 4 => R::BY_VECTORS,
        (_, width) if width != columns.count => reduce_patches::<R, L, ANY, ANY>,
        (1, 2) if rows.count == 1 => reduce_patches::<R, L, 1, 2>,
        (2, 2) if rows.count == 2 => reduce_patches::<R, L, 2, 2>,
        (_, 3) => reduce_patches::<R, L, ANY, 3>,
        (_, 4) => reduce_patches::<R, L, ANY, 4>,
        (_, 5) => reduce_patches::<R, L, ANY, 5>,
        _ => reduce_patches::<R, L, ANY, ANY>,
    };
    let end = to.wrapping_add(lines.count * line);
    loop {
        // SAFETY: the spans cover every cell and output, which are aligned and at least a block
        // wide, and the kernel is for rectangles of this size.
        unsafe { kernel(windows, from, to.cast_mut(), reducer) };
        (from, to) = (from.wrapping_add(lines.stride), opaque(to.wrapping_add(line)));
        if lines.count == 1 || to == end {
            return Some(());
        }
    }
}

/// # Safety
/// No count of `windows` may be zero. Its cells from `from` must be readable and its outputs from
/// `to` writable, all aligned for `L` and with at least `L::WIDTH` channels. `ROWS` and
/// `COLUMNS` are the windows's counts, or [`ANY`].
#[inline(never)]
unsafe fn reduce_patches<R: Copy, L: Lanes<R>, const ROWS: usize, const COLUMNS: usize>(
    windows: &Windows,
    mut from: *const i8,
    mut to: *mut i8,
    reducer: R,
) {
    let &Windows { channels, columns, rows, pixels } = windows;
    let width = columns.count.wrapping_mul(columns.stride);
    let height = rows.count.wrapping_mul(rows.stride);
    // The first block may be short, so that the rest end with the pixel.
    let first_block = (channels - 1) % L::WIDTH + 1;
    let (mut block, mut left) = (first_block, channels);
    // SAFETY: no block reaches past its pixel, and the loops stop at the windows's edges.
    unsafe {
        let end = to.add(pixels.count * channels);
        loop {
            let mut lanes = L::first(from);
            if COLUMNS == ANY {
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
            } else if ROWS == ANY {
                let (mut row, rows_end) = (from, from.wrapping_add(height));
                loop {
                    let mut cell = row.add(columns.stride);
                    lanes = lanes.next(cell).next(cell.add(columns.stride));
                    if COLUMNS > 3 {
                        cell = opaque(cell.add(2 * columns.stride));
                        lanes = lanes.next(cell);
                    }
                    if COLUMNS > 4 {
                        lanes = lanes.next(cell.add(columns.stride));
                    }
                    row = opaque(row.wrapping_add(rows.stride));
                    if row == rows_end {
                        break;
                    }
                    lanes = lanes.next(row);
                }
            } else {
                lanes = lanes.next(from.add(columns.stride));
                if ROWS == 2 {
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
