//! The sums of one pixel of a depthwise layer, four channels at a time.

use core::cell::Cell;

use super::matrix::BLOCK;
use crate::kernel::opaque;

/// The taps of a window that lie on the input.
#[derive(Clone, Copy)]
pub struct Overlap {
    /// How many there are down and across.
    pub rows: usize,
    pub columns: usize,
    /// The values between neighbours in the input, down and across.
    pub row_stride: usize,
    pub column_stride: usize,
    /// The first one's place in the whole window.
    pub first_tap: usize,
    /// The taps in a row of the whole window, and in all of it.
    pub width: usize,
    pub taps: usize,
}

/// Fills `sums`. `input` starts at the first channel of the first tap. Each block of `weights` is
/// four biases, then a word for each tap.
#[inline(always)]
pub fn sums(
    window: &Overlap,
    input: &[Cell<i16>],
    weights: &[u32],
    sums: &[Cell<i32>],
) -> Option<()> {
    let Overlap { rows, columns, row_stride, column_stride, first_tap, width, taps } = *window;
    let block_words = taps.checked_add(BLOCK)?;
    let (mut done, whole) = (0, sums.len() / BLOCK * BLOCK);
    // Sizes this small cannot overflow below. Larger ones take the checked loop.
    let is_small = (rows | columns | width) < 1 << 8 && (row_stride | column_stride) < 1 << 22;
    if is_small && rows > 0 && columns > 0 && whole > 0 && first_tap < taps {
        input.get((rows - 1) * row_stride + (columns - 1) * column_stride..)?.get(..whole)?;
        weights.get(..block_words.checked_mul(whole / BLOCK)?)?;
        if (rows - 1) * width + columns > taps - first_tap {
            return None;
        }
        let kernel = match columns {
            2 if width <= 3 => blocks::<2>,
            3 if width >= 3 => blocks::<3>,
            4 if width >= 4 => blocks::<4>,
            5 if width >= 5 => blocks::<5>,
            _ => blocks::<0>,
        };
        // SAFETY: the last tap of the last block was checked above, in the input and the weights.
        unsafe { kernel(window, input.as_ptr().cast(), weights.as_ptr(), sums.get(..whole)?) };
        done = whole;
    }
    if done < sums.len() { one_by_one(window, input, weights, sums, done) } else { Some(()) }
}

/// The channels from `first` on.
#[inline(never)]
fn one_by_one(
    window: &Overlap,
    input: &[Cell<i16>],
    weights: &[u32],
    sums: &[Cell<i32>],
    first: usize,
) -> Option<()> {
    for (channel, output) in sums.iter().enumerate().skip(first) {
        let (block, place) =
            (weights.get(channel / BLOCK * (BLOCK + window.taps)..)?, channel % BLOCK);
        let mut sum = *block.get(place)? as i32;
        let filter: &[i8] = bytemuck::must_cast_slice(block.get(BLOCK + window.first_tap..)?);
        for row in 0..window.rows {
            let (mut at, mut tap) =
                (channel + row * window.row_stride, row * window.width * BLOCK + place);
            for _ in 0..window.columns {
                sum = sum
                    .wrapping_add(i32::from(input.get(at)?.get()) * i32::from(*filter.get(tap)?));
                (at, tap) = (at + window.column_stride, tap + BLOCK);
            }
        }
        output.set(sum);
    }
    Some(())
}

/// Whole blocks, for a window of `COLUMNS` columns, or with 0 of any number.
///
/// # Safety
/// The window must have a tap, and every tap of every block must be readable on both sides.
#[inline(never)]
unsafe fn blocks<const COLUMNS: usize>(
    window: &Overlap,
    mut input: *const i16,
    mut weights: *const u32,
    outputs: &[Cell<i32>],
) {
    let columns = if COLUMNS == 0 { window.columns } else { COLUMNS };
    let stride = window.column_stride;
    let to_next_row = window.row_stride.wrapping_sub(columns * stride);
    let mut output = outputs.as_ptr();
    // SAFETY: only the taps of the window are read, and `output` stops at the end of the blocks.
    unsafe {
        while output != outputs.as_ptr_range().end {
            let mut sums = *weights.cast::<[i32; BLOCK]>();
            let (mut x, mut w) = (input, weights.add(BLOCK + window.first_tap));
            let end = w.wrapping_add(window.rows * window.width);
            loop {
                if COLUMNS == 0 {
                    let (mut tap, row_end) = (w, w.add(columns));
                    while tap != row_end {
                        accumulate(&mut sums, x, tap);
                        (x, tap) = (x.wrapping_add(stride), opaque(tap.add(1)));
                    }
                }
                unroll!(@each tap < COLUMNS => {
                    accumulate(&mut sums, x, w.add(tap));
                    x = opaque(x.wrapping_add(stride));
                }, 0 1 2 3 4);
                (x, w) = (x.wrapping_add(to_next_row), opaque(w.wrapping_add(window.width)));
                if w == end {
                    break;
                }
            }
            unroll!(place < BLOCK => { (*output.add(place)).set(sums[place]) });
            (input, output) = (input.wrapping_add(BLOCK), opaque(output.add(BLOCK)));
            weights = weights.wrapping_add(BLOCK + window.taps);
        }
    }
}

/// Adds one tap to the sums of four channels.
///
/// # Safety
/// Four values must be readable at `values`, and a word at `weights`.
#[inline(always)]
unsafe fn accumulate(sums: &mut [i32; BLOCK], values: *const i16, weights: *const u32) {
    // SAFETY: the caller's promise.
    unsafe {
        #[cfg(dsp)]
        crate::kernel::word::accumulate_channels(
            sums,
            values.cast::<[u32; 2]>().read_unaligned(),
            *weights,
        );
        #[cfg(not(dsp))]
        unroll!(place < BLOCK => {
            let product = *values.add(place) as i32 * *weights.cast::<i8>().add(place) as i32;
            sums[place] = sums[place].wrapping_add(product);
        });
    }
}
