//! From f32 to int8 without a division, which takes 14 cycles.

use core::arch::asm;
use core::cell::Cell;

use crate::int8::Quantization;

/// The fractional bits of an estimate.
const FRACTION: u32 = 14;
/// The error that an estimate allows for, in its last place. Where it does not saturate, four
/// roundings make it wrong by up to a quarter each, and the conversion by up to one.
const MARGIN: i32 = 4;

/// Converts by the reciprocal of the scale. Where that gives a value so near a tie that it could
/// round either way, or NaN, `exact` decides. The output may start at or below the input.
#[inline(always)]
pub fn quantize(
    input: &[Cell<f32>],
    output: &[Cell<i8>],
    to: Quantization,
    exact: impl Fn(f32) -> i8,
) -> Option<()> {
    let gain = (1 << FRACTION) as f32 / to.scale;
    let offset = (((2 * to.zero_point + 1) << (FRACTION - 1)) + MARGIN) as f32;
    let (output, mut done) = (output.get(..input.len())?, 0);
    while done < input.len() {
        let (from, rest) = (input.get(done..)?, output.get(done..)?);
        if rest.len() >= 4 && gain.is_finite() {
            let mut next = rest.as_ptr();
            // SAFETY: it reads and writes whole groups of four, of which both slices have as many.
            unsafe {
                asm!(
                    "vmov s4, s5, {a}, {b}",
                    "2:",
                    "vldmia {from}!, {{s0-s3}}",
                    ".irp s, s0, s1, s2, s3",
                    r"vmul.f32 \s, \s, s4",
                    ".endr",
                    ".irp s, s0, s1, s2, s3",
                    r"vadd.f32 \s, \s, s5",
                    ".endr",
                    ".irp s, s0, s1, s2, s3",
                    r"vcvt.s32.f32 \s, \s",
                    ".endr",
                    "vmov {a}, {b}, s0, s1",
                    "vmov {c}, {d}, s2, s3",
                    "tst {a}, {sure}",
                    "ittt ne",
                    "tstne {b}, {sure}",
                    "tstne {c}, {sure}",
                    "tstne {d}, {sure}",
                    "beq 3f",
                    ".irp r, {a}, {b}, {c}, {d}",
                    r"ssat \r, #8, \r, asr #{fraction}",
                    r"strb \r, [{next}], #1",
                    ".endr",
                    "cmp {next}, {end}",
                    "bne 2b",
                    "3:",
                    from = inout(reg) from.as_ptr() => _,
                    next = inout(reg) next,
                    end = in(reg) rest.as_ptr().add(rest.len() & !3),
                    sure = in(reg) (1 << FRACTION) - 2 * MARGIN,
                    a = inout(reg) gain.to_bits() => _,
                    b = inout(reg) offset.to_bits() => _,
                    c = out(reg) _,
                    d = out(reg) _,
                    fraction = const FRACTION,
                    out("d0") _,
                    out("d1") _,
                    out("d2") _,
                    options(nostack),
                );
            }
            done += next.addr() - rest.as_ptr().addr();
        }
        for index in done..input.len().min(done + 4) {
            output.get(index)?.set(exact(input.get(index)?.get()));
        }
        done += 4;
    }
    Some(())
}
