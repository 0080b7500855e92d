//! Elementwise int8 arithmetic in Thumb-2.

use core::arch::asm;

use crate::kernel::elementwise::{Estimate, ShortProduct};

/// The next values of two operands, and the next output.
type Cursor = (*const i8, *const i8, *mut i8);

/// The nearest `i8`.
#[inline(always)]
pub fn saturate(value: i32) -> i8 {
    let saturated: i32;
    // SAFETY: arithmetic on registers alone.
    unsafe {
        asm!("ssat {}, #8, {}", lateout(reg) saturated, in(reg) value, options(pure, nomem, nostack));
    }
    saturated as i8
}

/// Writes estimates four at a time, until fewer than eight are left or one of four is in doubt.
///
/// # Safety
/// The values from `to` to `end` must be writable, and as many readable at `a`, and `STEP` apart
/// at `b`.
#[inline(always)]
pub unsafe fn estimates<const STEP: usize>(
    estimate: &Estimate,
    (a, b, to): Cursor,
    end: *mut i8,
) -> Cursor {
    let stop: *mut i8;
    // SAFETY: it takes only whole groups of four from the caller's values.
    unsafe {
        // Four at a time, with the loads side by side so that they pipeline.
        asm!(
            "b 3f",
            "2:",
            ".rept 2",
            "ldrsb {v0}, [{a}], #4",
            "ldrsb {v2}, [{b}], #4 * {step}",
            "ldrsb {v1}, [{a}, #-3]",
            "ldrsb {v3}, [{b}, #-3 * {step}]",
            "ldrsb {t}, [{a}, #-2]",
            "mla {v0}, {v0}, {slope_a}, {intercept}",
            "mla {v1}, {v1}, {slope_a}, {intercept}",
            "mla {v0}, {v2}, {slope_b}, {v0}",
            "mla {v1}, {v3}, {slope_b}, {v1}",
            "mla {v2}, {t}, {slope_a}, {intercept}",
            "ldrsb {t}, [{b}, #-2 * {step}]",
            "ldrsb {v3}, [{a}, #-1]",
            "mla {v2}, {t}, {slope_b}, {v2}",
            "ldrsb {t}, [{b}, #-{step}]",
            "mla {v3}, {v3}, {slope_a}, {intercept}",
            "mla {v3}, {t}, {slope_b}, {v3}",
            "tst {v0}, #{sure}",
            "ittt ne",
            "tstne {v1}, #{sure}",
            "tstne {v2}, #{sure}",
            "tstne {v3}, #{sure}",
            "beq 4f",
            ".irp v, {v0}, {v1}, {v2}, {v3}",
            "ssat \\v, #8, \\v, asr #{fraction}",
            "strb \\v, [{to}], #1",
            ".endr",
            ".endr",
            "3:",
            "cmp {to}, {groups_end}",
            "bne 2b",
            "4:",
            a = inout(reg) a => _,
            b = inout(reg) b => _,
            to = inout(reg) to => stop,
            groups_end = in(reg) to.add(end.offset_from_unsigned(to) & !7),
            slope_a = in(reg) estimate.slopes[0],
            slope_b = in(reg) estimate.slopes[1],
            intercept = in(reg) estimate.intercept,
            v0 = out(reg) _,
            v1 = out(reg) _,
            v2 = out(reg) _,
            v3 = out(reg) _,
            t = out(reg) _,
            step = const STEP,
            sure = const Estimate::SURE,
            fraction = const Estimate::FRACTION,
            options(nostack),
        );
    }
    let done = stop.addr() - to.addr();
    (a.wrapping_add(done), b.wrapping_add(done * STEP), stop)
}

/// Writes products four at a time, until fewer are left.
///
/// # Safety
/// The values from `to` to `end` must be writable, and as many readable at `a`, and `STEP` apart
/// at `b`.
#[inline(always)]
pub unsafe fn products<const STEP: usize>(
    product: &ShortProduct,
    (mut a, mut b, mut to): Cursor,
    end: *mut i8,
) -> Cursor {
    // SAFETY: it takes only whole groups of four from the caller's values.
    unsafe {
        // `ShortProduct::of`, four times. Loads stand before loads and stores, where they pipeline.
        asm!(
            "b 3f",
            "2:",
            "ldrsb {x}, [{a}]",
            "ldrsb {y}, [{b}]",
            ".irp next, 1, 2, 3, 4",
            "mla {result}, {x}, {gain}, {offset}",
            "sub {y}, {zero_point}",
            "mul {result}, {result}, {y}",
            "and {y}, {gain}, {result}, asr #31",
            "sub {y}, {intercept}, {y}, lsr #1",
            ".if {dsp}",
            "smmla {result}, {result}, {mantissa}, {y}",
            ".else",
            "smull {x}, {result}, {result}, {mantissa}",
            "add {result}, {y}",
            ".endif",
            "ssat {result}, #8, {result}, asr #{fraction}",
            ".if \\next < 4",
            "ldrsb {x}, [{a}, #\\next]",
            "ldrsb {y}, [{b}, #\\next * {step}]",
            "strb {result}, [{to}, #\\next - 1]",
            ".endif",
            ".endr",
            "strb {result}, [{to}, #3]",
            "add {a}, #4",
            "add {b}, #4 * {step}",
            "add {to}, #4",
            "3:",
            "cmp {to}, {groups_end}",
            "bne 2b",
            a = inout(reg) a,
            b = inout(reg) b,
            to = inout(reg) to,
            groups_end = in(reg) to.add(end.offset_from_unsigned(to) & !3),
            gain = in(reg) product.gain,
            offset = in(reg) product.offset,
            zero_point = in(reg) product.second_zero_point,
            mantissa = in(reg) product.mantissa,
            intercept = in(reg) product.intercept,
            x = out(reg) _,
            result = out(reg) _,
            y = out(reg) _,
            step = const STEP,
            dsp = const cfg!(dsp) as u8,
            fraction = const ShortProduct::FRACTION,
            options(nostack),
        );
    }
    (a, b, to)
}
