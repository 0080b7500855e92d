//! The sums of one pixel of a depthwise layer.

use core::cell::Cell;

use super::matrix::BLOCK;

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

/// Fills the first `channels` of `sums`, and may write the rest of their last block. `input` starts
/// at the first channel of the first tap. Each block of `weights` is four biases, then a word for
/// each tap.
#[inline(always)]
pub fn sums(
    window: &Overlap,
    input: &[Cell<i16>],
    weights: &[u32],
    sums: &[Cell<i32>],
    channels: usize,
) -> Option<()> {
    // A partial block reads a little past its pixel, which fails only at the end of the arena.
    #[cfg(thumb)]
    if crate::kernel::thumb::channels::whole_blocks(
        window,
        input,
        weights,
        sums.get(..channels.next_multiple_of(BLOCK))?,
    )
    .is_some()
    {
        return Some(());
    }
    one_by_one(window, input, weights, sums.get(..channels)?)
}

#[inline(never)]
fn one_by_one(
    window: &Overlap,
    input: &[Cell<i16>],
    weights: &[u32],
    sums: &[Cell<i32>],
) -> Option<()> {
    for (channel, output) in sums.iter().enumerate() {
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
