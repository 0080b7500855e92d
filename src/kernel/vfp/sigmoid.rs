//! The logistic function, four values at a time so that none waits for its last result.

use core::arch::asm;

use crate::math::{self, EXP_SERIES, LN_2, ROUNDER};

/// In s20 to s29.
static CONSTANTS: [f32; 10] = {
    let [c2, c3, c4, c5, c6] = EXP_SERIES;
    [core::f32::consts::LOG2_E, ROUNDER, LN_2.0, LN_2.1, 1.0, c2, c3, c4, c5, c6]
};

/// Assembles each instruction for four values, which have five registers each.
macro_rules! for_four {
    ($($instruction:literal)*) => {
        concat!($(
            ".macro step x, power, a, b, square\n", $instruction, "\n.endm\n",
            "step s0, s4, s8, s12, s16\n",
            "step s1, s5, s9, s13, s17\n",
            "step s2, s6, s10, s14, s18\n",
            "step s3, s7, s11, s15, s19\n",
            ".purgem step\n",
        )*)
    };
}

/// Applies [`math::sigmoid`], with the same roundings. Values that it would have to limit go to it.
#[inline(always)]
pub fn sigmoid(mut values: &mut [f32]) {
    loop {
        let done = moderate_fours(values);
        let Some([one, rest @ ..]) = values.get_mut(done..) else { return };
        (*one, values) = (math::sigmoid(*one), rest);
    }
}

/// Goes on while four values are left whose magnitudes are below 88, and returns how many it did.
#[inline(always)]
fn moderate_fours(values: &mut [f32]) -> usize {
    let mut next = values.as_mut_ptr();
    let (start, end) = (next, next.wrapping_add(values.len() & !3));
    // SAFETY: it reads the constants, and reads and writes whole groups of four of the values.
    unsafe {
        asm!(
            "vldmia {a}, {{s20-s29}}",
            "b 3f",
            "2:",
            "ldr {a}, [{next}]",
            "ldr {b}, [{next}, #4]",
            "ldr {c}, [{next}, #8]",
            "ldr {d}, [{next}, #12]",
            "vldmia {next}, {{s0-s3}}",
            "cmp {limit}, {a}, lsl #1",
            "ittt hi",
            "cmphi {limit}, {b}, lsl #1",
            "cmphi {limit}, {c}, lsl #1",
            "cmphi {limit}, {d}, lsl #1",
            "bls 4f",
            // -x as a number of doublings, and a rest that takes its place.
            for_four!(
                r"vmul.f32 \power, \x, s20"
                r"vsub.f32 \power, s21, \power"
                r"vsub.f32 \a, \power, s21"
                r"vnmul.f32 \b, \a, s22"
                r"vsub.f32 \x, \b, \x"
                r"vmul.f32 \a, \a, s23"
                r"vsub.f32 \x, \x, \a"
            ),
            "vmov {a}, {b}, s4, s5",
            "vmov {c}, {d}, s6, s7",
            ".irp r, {a}, {b}, {c}, {d}",
            r"lsls \r, \r, #23",
            ".endr",
            "vmov s4, s5, {a}, {b}",
            "vmov s6, s7, {c}, {d}",
            // The series, the exponential, and the quotient.
            for_four!(
                r"vmul.f32 \square, \x, \x"
                r"vmul.f32 \a, \x, s28"
                r"vadd.f32 \a, \a, s27"
                r"vmul.f32 \b, \square, s29"
                r"vadd.f32 \a, \a, \b"
                r"vmul.f32 \a, \a, \square"
                r"vmul.f32 \b, \x, s26"
                r"vadd.f32 \b, \b, s25"
                r"vadd.f32 \a, \a, \b"
                r"vmul.f32 \a, \a, \square"
                r"vadd.f32 \x, \x, \a"
                r"vadd.f32 \x, \x, s24"
                r"vmul.f32 \x, \x, \power"
                r"vadd.f32 \x, \x, s24"
                r"vdiv.f32 \x, s24, \x"
            ),
            "vstmia {next}!, {{s0-s3}}",
            "3:",
            "cmp {next}, {end}",
            "bne 2b",
            "4:",
            next = inout(reg) next,
            end = in(reg) end,
            limit = in(reg) 88f32.to_bits() << 1,
            a = inout(reg) CONSTANTS.as_ptr() => _,
            b = out(reg) _,
            c = out(reg) _,
            d = out(reg) _,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _,
            out("d6") _, out("d7") _, out("d8") _, out("d9") _, out("d10") _, out("d11") _,
            out("d12") _, out("d13") _, out("d14") _,
            options(nostack),
        );
        next.offset_from_unsigned(start)
    }
}
