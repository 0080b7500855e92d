//! int8 weights times a vector, outside convolutions: for int16 layers and recurrent cells.

use core::arch::asm;

use crate::kernel::int16::matrix::Lane;

/// Fills the sums of a lane from weights that come in runs of 8 or 16 for each map. With 16, only the
/// low byte of each value is used.
///
/// # Safety
/// The vector must have a positive multiple of `RUN` values, and there must be a positive number
/// of whole blocks of sums. `weights` must have the words of those blocks.
#[inline(always)]
pub unsafe fn multiply<const RUN: usize>(weights: &[u32], Lane { vector, sums, .. }: Lane) {
    // SAFETY: each block reads four first sums and four bytes for each value, and writes four sums.
    unsafe {
        asm!(
            ".cpu cortex-m55",
            "2:",
            "ldrd r0, r2, [r1], #16",
            "ldrd r4, r8, [r1, #-8]",
            "mov {next}, {vector}",
            "dls lr, {turns}",
            "3:",
            ".if {run} == 16",
            "vld20.8 {{q0, q1}}, [{next}]",
            "vld21.8 {{q0, q1}}, [{next}]!",
            ".irp sum, r0, r2, r4, r8",
            "vldrw.32 q2, [r1], #16",
            r"vmlava.s8 \sum, q0, q2",
            ".endr",
            ".else",
            "vldrh.16 q0, [{next}], #16",
            ".irp sum, r0, r2, r4, r8",
            "vldrb.s16 q2, [r1], #8",
            r"vmlava.s16 \sum, q0, q2",
            ".endr",
            ".endif",
            "le lr, 3b",
            "strd r0, r2, [{sums}], #16",
            "cmp {sums}, {end}",
            "strd r4, r8, [{sums}, #-8]",
            "bne 2b",
            vector = in(reg) vector.as_ptr(),
            run = const RUN,
            turns = in(reg) vector.len() / RUN,
            sums = inout(reg) sums.as_ptr() => _,
            end = in(reg) sums.as_ptr_range().end,
            next = out(reg) _,
            inout("r1") weights.as_ptr() => _,
            out("r0") _, out("r2") _, out("r4") _, out("r8") _, out("lr") _,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _,
            options(nostack),
        );
    }
}

/// The sum of `(a - zero_point) * b` over `len` pairs.
///
/// # Safety
/// So many values must be readable at `a` and at `b`.
#[inline(always)]
pub unsafe fn dot(a: *const i8, b: *const i8, len: usize, zero_point: i32) -> i32 {
    let (mut products, mut total) = (0i32, 0i32);
    // SAFETY: the loop's last turn leaves out the lanes past `len`.
    unsafe {
        asm!(
            ".cpu cortex-m55",
            "wlstp.8 lr, {len}, 3f",
            "2:",
            "vldrb.8 q1, [{b}], #16",
            "vaddva.s8 r2, q1",
            "vldrb.8 q0, [{a}], #16",
            "vmlava.s8 r0, q0, q1",
            "letp lr, 2b",
            "3:",
            a = inout(reg) a => _,
            b = inout(reg) b => _,
            len = in(reg) len,
            inout("r0") products, inout("r2") total, out("lr") _,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _,
            options(nostack, readonly),
        );
    }
    products.wrapping_sub(total.wrapping_mul(zero_point))
}
