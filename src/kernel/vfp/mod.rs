//! The innermost steps, for Cortex-M with an FPU. `portable` says what each one does.
//!
//! VMUL then VADD takes two cycles, where the VMLA that the compiler picks takes three. Using a
//! result in the very next instruction costs one more, and loads are cheaper back to back.

use core::arch::asm;
use core::mem::MaybeUninit;

use crate::kernel::float::rows::{MOST_ROWS, STRIP};

mod quantize;
mod sigmoid;
mod tile;

pub use quantize::quantize;
pub use sigmoid::sigmoid;
pub use tile::tile;

#[inline(always)]
pub fn sqrt(x: f32) -> f32 {
    let mut bits = x.to_bits();
    // SAFETY: arithmetic on registers.
    unsafe {
        asm!(
            "vmov s0, {bits}",
            "vsqrt.f32 s0, s0",
            "vmov {bits}, s0",
            bits = inout(reg) bits,
            out("s0") _,
            options(pure, nomem, nostack),
        );
    }
    f32::from_bits(bits)
}

/// One line of assembly from its tokens.
macro_rules! op {
    ($($token:tt)*) => { concat!(stringify!($($token)*), "\n") };
}

pub mod fft;

/// Adds products to `$sum`, each one step behind its multiplication. The last is left in s25.
macro_rules! terms {
    ($sum:ident: $($w0:ident * $x0:ident + $w1:ident * $x1:ident),*) => {
        concat!($(
            op!(vmul.f32 s24, $w0, $x0),
            op!(vadd.f32 $sum, $sum, s25),
            op!(vmul.f32 s25, $w1, $x1),
            op!(vadd.f32 $sum, $sum, s24),
        )*)
    };
}

/// The rest of a row's turn, once its first weights are loaded.
macro_rules! turn {
    (1, $next:ident, $sum:ident) => { op!(vmul.f32 s25, s16, s0) };
    (4, $next:ident, $sum:ident) => {
        concat!(
            op!(vmul.f32 s24, s16, s0),
            op!(vmul.f32 s25, s17, s1),
            op!(vadd.f32 $sum, $sum, s24),
            terms!($sum: s18 * s2 + s19 * s3),
        )
    };
    (16, $next:ident, $sum:ident) => {
        concat!(
            turn!(4, $next, $sum),
            terms!($sum: s20 * s4 + s21 * s5, s22 * s6 + s23 * s7),
            concat!("vldmia ", stringify!($next), "!, {{s16-s23}}\n"),
            terms!($sum: s16 * s8 + s17 * s9, s18 * s10 + s19 * s11),
            terms!($sum: s20 * s12 + s21 * s13, s22 * s14 + s23 * s15),
        )
    };
}

/// A loop that takes `$count` inputs at a time and gives each row a turn, from the last row down.
/// A turn starts by adding the product that the turn before left in s25.
macro_rules! sweep {
    ($count:tt, $inputs:literal, $weights:literal) => {
        concat!(
            concat!("subs {left}, #", $count, "\n"),
            "blo 3f\n",
            "2:\n",
            concat!("vldmia {input}!, {{", $inputs, "}}\n"),
            sweep!(@row 5, r5, s31, s26, $count, $weights),
            sweep!(@row 4, r4, s30, s31, $count, $weights),
            sweep!(@row 3, r3, s29, s30, $count, $weights),
            sweep!(@row 2, r2, s28, s29, $count, $weights),
            sweep!(@row 1, r1, s27, s28, $count, $weights),
            sweep!(@row 0, r0, s26, s27, $count, $weights),
            concat!("subs {left}, #", $count, "\n"),
            "bhs 2b\n",
            "3:\n",
            concat!("adds {left}, #", $count, "\n"),
        )
    };
    (@row $row:tt, $next:ident, $sum:ident, $above:ident, $count:tt, $weights:literal) => {
        concat!(
            concat!(".if ", $row, " < {rows}\n"),
            concat!("vldmia ", stringify!($next), "!, {{", $weights, "}}\n"),
            concat!(".if ", $row, " + 1 == {rows}\n"),
            op!(vadd.f32 s26, s26, s25),
            ".else\n",
            op!(vadd.f32 $above, $above, s25),
            ".endif\n",
            turn!($count, $next, $sum),
            ".endif\n",
        )
    };
}

#[inline(always)]
pub unsafe fn dots<const ROWS: usize>(weights: *const f32, input: &[f32]) -> [f32; MOST_ROWS] {
    let row = |index: usize| weights.wrapping_add(index.min(ROWS - 1) * input.len());
    let mut sums = MaybeUninit::uninit();
    // s0-s15 hold inputs, s16-s23 weights, s24 and s25 products, and s26-s31 the rows' sums.
    // SAFETY: reads `input.len()` values from `input` and from each of `ROWS` rows, and writes
    // all of `sums`.
    unsafe {
        asm!(
            "vmov s25, {zero}",
            "vmov s26, s27, {zero}, {zero}",
            "vmov s28, s29, {zero}, {zero}",
            "vmov s30, s31, {zero}, {zero}",
            sweep!(16, "s0-s15", "s16-s23"),
            sweep!(4, "s0-s3", "s16-s19"),
            sweep!(1, "s0", "s16"),
            "vadd.f32 s26, s26, s25",
            "vstmia {sums}, {{s26-s31}}",
            rows = const ROWS,
            zero = in(reg) 0,
            sums = in(reg) sums.as_mut_ptr(),
            input = inout(reg) input.as_ptr() => _,
            left = inout(reg) input.len() => _,
            inout("r0") row(0) => _, inout("r1") row(1) => _, inout("r2") row(2) => _,
            inout("r3") row(3) => _, inout("r4") row(4) => _, inout("r5") row(5) => _,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _,
            out("d6") _, out("d7") _, out("d8") _, out("d9") _, out("d10") _, out("d11") _,
            out("d12") _, out("d13") _, out("d14") _, out("d15") _,
            options(nostack),
        );
        sums.assume_init()
    }
}

/// Adds each source times s26 to its target, two at a time.
macro_rules! add_scaled {
    ($($t0:ident += $s0:ident, $t1:ident += $s1:ident);*) => {
        concat!($(
            op!(vmul.f32 s24, $s0, s26),
            op!(vmul.f32 s25, $s1, s26),
            op!(vadd.f32 $t0, $t0, s24),
            op!(vadd.f32 $t1, $t1, s25),
        )*)
    };
}

#[inline(always)]
pub unsafe fn add_scaled(target: *mut f32, scale: f32, source: *const f32, len: usize) {
    // s0-s7 hold sources, s8-s15 targets, s24 and s25 products, and s26 the scale.
    // SAFETY: reads and writes `len` values: eight at a time, then two, then one.
    unsafe {
        asm!(
            "vmov s26, {scale}",
            "subs {left}, #8",
            "blo 3f",
            "2:",
            "vldmia {source}!, {{s0-s7}}",
            "vldmia {target}, {{s8-s15}}",
            add_scaled!(s8 += s0, s9 += s1; s10 += s2, s11 += s3; s12 += s4, s13 += s5; s14 += s6, s15 += s7),
            "subs {left}, #8",
            "vstmia {target}!, {{s8-s15}}",
            "bhs 2b",
            "3:",
            "adds {left}, #6",
            "bmi 5f",
            "4:",
            "vldmia {source}!, {{s0-s1}}",
            "vldmia {target}, {{s8-s9}}",
            add_scaled!(s8 += s0, s9 += s1),
            "subs {left}, #2",
            "vstmia {target}!, {{s8-s9}}",
            "bhs 4b",
            "5:",
            "lsls {left}, #31",
            "beq 6f",
            "vldr s0, [{source}]",
            "vmul.f32 s0, s0, s26",
            "vldr s8, [{target}]",
            "vadd.f32 s8, s8, s0",
            "vstr s8, [{target}]",
            "6:",
            scale = in(reg) scale.to_bits(),
            source = inout(reg) source => _,
            target = inout(reg) target => _,
            left = inout(reg) len => _,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _,
            out("d6") _, out("d7") _, out("d12") _, out("s26") _,
            options(nostack),
        );
    }
}

#[inline(always)]
pub unsafe fn add_outer(first: *mut f32, step: usize, scales: &[f32], strip: &[f32; STRIP]) {
    // s0-s15 hold the strip, s16-s23 targets, s24 and s25 products, and s26 the scale.
    // SAFETY: reads the two slices, and reads and writes a strip of each row.
    unsafe {
        asm!(
            "vldmia {scale}, {{s0-s15}}",
            "b 4f",
            "2:",
            "ldr {scale}, [{scales}], #4",
            "cmp {zero}, {scale}, lsl #1",
            "beq 3f",
            "vmov s26, {scale}",
            "vldmia {row}, {{s16-s23}}",
            add_scaled!(s16 += s0, s17 += s1; s18 += s2, s19 += s3; s20 += s4, s21 += s5; s22 += s6, s23 += s7),
            "add {scale}, {row}, #32",
            "vstmia {row}, {{s16-s23}}",
            "vldmia {scale}, {{s16-s23}}",
            add_scaled!(s16 += s8, s17 += s9; s18 += s10, s19 += s11; s20 += s12, s21 += s13; s22 += s14, s23 += s15),
            "vstmia {scale}, {{s16-s23}}",
            "3:",
            "add {row}, {row}, {step}, lsl #2",
            "4:",
            "subs {left}, #1",
            "bhs 2b",
            scale = inout(reg) strip.as_ptr() => _,
            scales = inout(reg) scales.as_ptr() => _,
            left = inout(reg) scales.len() => _,
            row = inout(reg) first => _,
            step = in(reg) step,
            zero = in(reg) 0,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _,
            out("d6") _, out("d7") _, out("d8") _, out("d9") _, out("d10") _, out("d11") _,
            out("d12") _, out("s26") _,
            options(nostack),
        );
    }
}
