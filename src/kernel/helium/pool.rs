//! The largest value, or the sum, of 16 channels at a time over rectangles of int8 cells.

use core::arch::asm;

use crate::kernel::keep_rolled;
use crate::kernel::pool::{Largest, Total, Windows};

/// The fewest channels that these kernels take.
pub const CHANNELS: usize = 16;

/// Assembles `$cell` for each cell of a rectangle, at which `r0` points, and then `$end`.
macro_rules! over_cells {
    ($windows:ident, $from:ident, $to:expr, [$($start:literal),*], [$($cell:literal),*], [$($end:literal),*]) => {
        asm!(
            ".cpu cortex-m55",
            $($start,)*
            "2:",
            "mov r0, {row}",
            "dls lr, {columns}",
            "3:",
            $($cell,)*
            "le lr, 3b",
            "add {row}, {row_step}",
            "subs {rows}, #1",
            "bne 2b",
            $($end,)*
            row = inout(reg) $from => _,
            rows = inout(reg) $windows.rows.count => _,
            row_step = in(reg) $windows.rows.stride,
            columns = in(reg) $windows.columns.count,
            step = in(reg) $windows.columns.stride,
            to = in(reg) $to,
            out("r0") _, out("lr") _,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _,
            options(nostack),
        )
    };
}

/// Calls `block` with the first cell and the output of each 16 channels. The last of a pixel step
/// back to end with it.
#[inline(always)]
fn each_block(
    &Windows { channels, pixels, .. }: &Windows,
    (mut from, mut to): (*const i8, *mut i8),
    block: impl Fn(*const i8, *mut i8),
) {
    for _ in 0..pixels.count {
        let mut channel = 0;
        while channel < channels {
            let first = channel.min(channels - CHANNELS);
            block(from.wrapping_add(first), to.wrapping_add(first));
            channel += CHANNELS;
        }
        (from, to) = (from.wrapping_add(pixels.stride), to.wrapping_add(channels));
    }
}

/// # Safety
/// No count of `windows` may be zero, and it must have [`CHANNELS`] or more. Its cells from `from`
/// must be readable, and its outputs from `to` writable.
#[inline(never)]
pub unsafe fn largest(windows: &Windows, from: *const i8, to: *mut i8, _: Largest) {
    // SAFETY: the caller's.
    unsafe {
        match (windows.rows.count, windows.columns.count) {
            (1, 2) => return largest_of_few::<1>(windows, from, to),
            (2, 2) => return largest_of_few::<2>(windows, from, to),
            _ => {}
        }
    }
    let windows = &{ *windows };
    // SAFETY: the caller's; no block reaches past its pixel.
    each_block(windows, (from, to), |from, to| unsafe {
        over_cells!(
            windows,
            from,
            to,
            ["vmov.i8 q0, #0x80"],
            ["vldrb.8 q1, [r0]", "add r0, {step}", "vmax.s8 q0, q0, q1"],
            ["vstrb.8 q0, [{to}]"]
        );
    });
}

/// # Safety
/// As for [`largest`], with rectangles of `ROWS` by two cells.
#[inline(always)]
unsafe fn largest_of_few<const ROWS: usize>(
    windows: &Windows,
    mut from: *const i8,
    mut to: *mut i8,
) {
    let &Windows { channels, columns, rows, pixels } = windows;
    for _ in 0..pixels.count {
        let below = from.wrapping_add(if ROWS == 2 { rows.stride } else { 0 });
        // SAFETY: the loop's last turn leaves out the lanes past the pixel.
        unsafe {
            asm!(
                ".cpu cortex-m55",
                "dlstp.8 lr, {channels}",
                "2:",
                "vldrb.8 q0, [{first}], #16",
                "vldrb.8 q1, [{second}], #16",
                "vmax.s8 q0, q0, q1",
                ".if {rows} == 2",
                ".irp cell, {third}, {fourth}",
                r"vldrb.8 q1, [\cell], #16",
                "vmax.s8 q0, q0, q1",
                ".endr",
                ".endif",
                "vstrb.8 q0, [{to}], #16",
                "letp lr, 2b",
                rows = const ROWS,
                channels = in(reg) channels,
                first = inout(reg) from => _,
                second = inout(reg) from.wrapping_add(columns.stride) => _,
                third = inout(reg) below => _,
                fourth = inout(reg) below.wrapping_add(columns.stride) => _,
                to = inout(reg) to => _,
                out("lr") _, out("d0") _, out("d1") _, out("d2") _, out("d3") _,
                options(nostack),
            );
        }
        (from, to) = (from.wrapping_add(pixels.stride), to.wrapping_add(channels));
    }
}

/// # Safety
/// As for [`largest`]. The sums are right if they fit in 16 bits.
#[inline(never)]
pub unsafe fn totals<T: Total>(windows: &Windows, from: *const i8, to: *mut i8, total: T) {
    let windows = &{ *windows };
    // SAFETY: the caller's; no block reaches past its pixel, and the assembly fills `sums`.
    each_block(windows, (from, to), |from, to| unsafe {
        let mut sums = core::mem::MaybeUninit::<[[i16; 4]; CHANNELS / 4]>::uninit();
        over_cells!(
            windows,
            from,
            sums.as_mut_ptr(),
            ["vmov.i16 q0, #0", "vmov.i16 q1, #0"],
            [
                "vldrb.s16 q2, [r0]",
                "vadd.i16 q0, q0, q2",
                "vldrb.s16 q2, [r0, #8]",
                "add r0, {step}",
                "vadd.i16 q1, q1, q2"
            ],
            ["vstrh.16 q0, [{to}]", "vstrh.16 q1, [{to}, #16]"]
        );
        for (quad, sums) in sums.assume_init_ref().iter().enumerate() {
            unroll!(lane < 4 => { *to.add(4 * quad + lane) = total.finish(sums[lane].into()) });
            keep_rolled();
        }
    });
}
