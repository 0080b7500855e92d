//! One pixel of an int16 depthwise layer, in assembly.

use core::arch::naked_asm;
use core::cell::Cell;

use crate::kernel::int16::depthwise::Overlap;
use crate::kernel::int16::matrix::BLOCK;

/// Fills the whole blocks of `sums`, or does nothing if it cannot.
#[inline(always)]
pub fn whole_blocks(
    window: &Overlap,
    input: &[Cell<i16>],
    weights: &[u32],
    sums: &[Cell<i32>],
) -> Option<()> {
    let Overlap { rows, columns, row_stride, column_stride, first_tap, width, taps } = *window;
    let whole = sums.len() / BLOCK * BLOCK;
    // Sizes this small cannot overflow below.
    let is_small =
        (rows | columns | width | taps) < 1 << 10 && (row_stride | column_stride) < 1 << 20;
    if !is_small || rows == 0 || columns == 0 || columns > width || whole == 0 {
        return None;
    }
    input.get((rows - 1) * row_stride + (columns - 1) * column_stride..)?.get(..whole)?;
    weights.get(..(BLOCK + taps).checked_mul(whole / BLOCK)?)?;
    taps.checked_sub(first_tap)?.checked_sub((rows - 1) * width + columns)?;
    // Only the commonest overlaps of this window are unrolled, so that the others are not linked.
    let kernel = match columns {
        _ if !cfg!(thumb2) => blocks::<0>,
        1 if width == 1 => blocks::<1>,
        2 if width <= 3 => blocks::<2>,
        3 if (3..=5).contains(&width) => blocks::<3>,
        4 if (4..=5).contains(&width) => blocks::<4>,
        5 if width == 5 => blocks::<5>,
        _ => blocks::<0>,
    };
    let (sums, first) = (sums.get(..whole)?.as_ptr_range(), 4 * (BLOCK + first_tap));
    // SAFETY: the last tap of the last block was checked above, in the input and in the weights.
    // Every loop makes a turn or more, and ends on an address that its steps reach exactly.
    unsafe {
        kernel(
            input.as_ptr(),
            weights.as_ptr(),
            sums.start,
            sums.end,
            2 * column_stride,
            (2 * row_stride).wrapping_sub(2 * columns * column_stride),
            first,
            first + 4 * rows * width,
            4 * (BLOCK + taps),
            4 * width,
            4 * columns,
        );
    }
    Some(())
}

/// For `COLUMNS` taps in each row, or with 0 for any number. Distances are in bytes.
#[unsafe(naked)]
unsafe extern "C" fn blocks<const COLUMNS: usize>(
    input: *const Cell<i16>,
    weights: *const u32,
    sums: *const Cell<i32>,
    sums_end: *const Cell<i32>,
    column_stride: usize,
    to_next_row: usize,
    to_first_tap: usize,
    to_end: usize,
    block_bytes: usize,
    row_bytes: usize,
    used_bytes: usize,
) {
    #[cfg(thumb2)]
    naked_asm!(
        include_str!("asm/channels_thumb2.s"),
        columns = const COLUMNS,
        unroll = const if COLUMNS == 0 { 1 } else { COLUMNS },
        dsp = const cfg!(dsp) as usize,
        optional_dsp = const cfg!(optional_dsp) as usize,
    );
    #[cfg(not(thumb2))]
    naked_asm!(include_str!("asm/channels_thumb1.s"));
}
