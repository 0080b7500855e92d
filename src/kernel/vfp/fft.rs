//! The loops of an f32 spectrum. Each does the arithmetic of its twin in `spectrum`, in the same
//! order, so the bits are the same.

use core::arch::asm;

/// The sums of a butterfly. Its first value is in the first of the results' registers, and its
/// others are `x`, `y` and `z`, which are lost. So is the spare pair `t`.
macro_rules! sums {
    ($xr:ident $xi:ident, $yr:ident $yi:ident, $zr:ident $zi:ident, $tr:ident $ti:ident
        => $ar:ident $ai:ident, $br:ident $bi:ident, $cr:ident $ci:ident, $dr:ident $di:ident) => {
        concat!(
            op!(vadd.f32 $tr, $ar, $xr),
            op!(vadd.f32 $ti, $ai, $xi),
            op!(vsub.f32 $xr, $ar, $xr),
            op!(vsub.f32 $xi, $ai, $xi),
            op!(vadd.f32 $cr, $yr, $zr),
            op!(vadd.f32 $ci, $yi, $zi),
            op!(vsub.f32 $yr, $yr, $zr),
            op!(vsub.f32 $yi, $yi, $zi),
            op!(vadd.f32 $ar, $tr, $cr),
            op!(vadd.f32 $ai, $ti, $ci),
            op!(vsub.f32 $cr, $tr, $cr),
            op!(vsub.f32 $ci, $ti, $ci),
            op!(vadd.f32 $br, $xr, $yi),
            op!(vsub.f32 $bi, $xi, $yr),
            op!(vsub.f32 $dr, $xr, $yi),
            op!(vadd.f32 $di, $xi, $yr),
        )
    };
}

/// # Safety
/// As for `spectrum::fft::store_opening`.
#[inline(always)]
pub unsafe fn store_opening([a, b, c, d]: [[i32; 2]; 4], to: *mut [f32; 2]) {
    // SAFETY: the caller's promise.
    unsafe {
        asm!(
            "vmov s0, s1, {}, {}",
            "vmov s2, s3, {}, {}",
            "vmov s4, s5, {}, {}",
            "vmov s6, s7, {}, {}",
            concat!(
                op!(vcvt.f32.s32 s0, s0),
                op!(vcvt.f32.s32 s1, s1),
                op!(vcvt.f32.s32 s10, s2),
                op!(vcvt.f32.s32 s11, s3),
                op!(vcvt.f32.s32 s12, s4),
                op!(vcvt.f32.s32 s13, s5),
                op!(vcvt.f32.s32 s14, s6),
                op!(vcvt.f32.s32 s15, s7),
                sums!(s10 s11, s12 s13, s14 s15, s8 s9 => s0 s1, s2 s3, s4 s5, s6 s7),
            ),
            "vstmia {}, {{s0-s7}}",
            in(reg) a[0], in(reg) a[1], in(reg) b[0], in(reg) b[1],
            in(reg) c[0], in(reg) c[1], in(reg) d[0], in(reg) d[1],
            in(reg) to,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _,
            out("d4") _, out("d5") _, out("d6") _, out("d7") _,
            options(nostack, preserves_flags),
        );
    }
}

/// Multiplies three values by the twiddles in s16 to s21, and joins them with the first.
macro_rules! butterfly {
    ($ar:ident $ai:ident, $br:ident $bi:ident, $cr:ident $ci:ident, $dr:ident $di:ident) => {
        concat!(
            "vldmia {twiddles}!, {{s16-s21}}\n",
            op!(vmul.f32 s22, $br, s16),
            op!(vmul.f32 s23, $bi, s17),
            op!(vmul.f32 s17, $br, s17),
            op!(vmul.f32 s16, $bi, s16),
            op!(vsub.f32 s22, s22, s23),
            op!(vadd.f32 s23, s17, s16),
            op!(vmul.f32 s16, $cr, s18),
            op!(vmul.f32 s17, $ci, s19),
            op!(vmul.f32 s19, $cr, s19),
            op!(vmul.f32 s18, $ci, s18),
            op!(vsub.f32 s16, s16, s17),
            op!(vadd.f32 s17, s19, s18),
            op!(vmul.f32 s18, $dr, s20),
            op!(vmul.f32 s19, $di, s21),
            op!(vmul.f32 s21, $dr, s21),
            op!(vmul.f32 s20, $di, s20),
            op!(vsub.f32 s18, s18, s19),
            op!(vadd.f32 s19, s21, s20),
            sums!(s22 s23, s16 s17, s18 s19, s20 s21 => $ar $ai, $br $bi, $cr $ci, $dr $di),
        )
    };
}

/// # Safety
/// As for `spectrum::fft::join`.
#[inline(always)]
pub unsafe fn join(work: *mut [f32; 2], twiddles: *const [f32; 2], quarter: usize) {
    // SAFETY: each turn takes the next two values of each quarter, and their six twiddles.
    unsafe {
        asm!(
            "2:",
            "vldmia {a}, {{s0-s3}}",
            "vldmia {b}, {{s4-s7}}",
            "vldmia {c}, {{s8-s11}}",
            "vldmia {d}, {{s12-s15}}",
            butterfly!(s0 s1, s4 s5, s8 s9, s12 s13),
            butterfly!(s2 s3, s6 s7, s10 s11, s14 s15),
            "vstmia {a}!, {{s0-s3}}",
            "vstmia {b}!, {{s4-s7}}",
            "vstmia {c}!, {{s8-s11}}",
            "vstmia {d}!, {{s12-s15}}",
            "cmp {a}, {end}",
            "bne 2b",
            a = inout(reg) work => _,
            b = inout(reg) work.add(quarter) => _,
            c = inout(reg) work.add(2 * quarter) => _,
            d = inout(reg) work.add(3 * quarter) => _,
            end = in(reg) work.add(quarter),
            twiddles = inout(reg) twiddles => _,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _,
            out("d6") _, out("d7") _, out("d8") _, out("d9") _, out("d10") _, out("d11") _,
            options(nostack),
        );
    }
}

/// Leaves the power of a low bin and of its high twin in their real parts.
macro_rules! twins {
    ($ar:ident $ai:ident, $br:ident $bi:ident, $cos:ident $sin:ident) => {
        concat!(
            op!(vsub.f32 s12, $ar, $br),
            op!(vadd.f32 s13, $ai, $bi),
            op!(vadd.f32 $ar, $ar, $br),
            op!(vsub.f32 $ai, $ai, $bi),
            op!(vmul.f32 s14, s12, $cos),
            op!(vmul.f32 s15, s13, $sin),
            op!(vmul.f32 s12, s12, $sin),
            op!(vmul.f32 s13, s13, $cos),
            op!(vsub.f32 s14, s14, s15),
            op!(vadd.f32 s15, s12, s13),
            op!(vsub.f32 $br, $ar, s14),
            op!(vsub.f32 $bi, $ai, s15),
            op!(vadd.f32 $ar, $ar, s14),
            op!(vadd.f32 $ai, $ai, s15),
            op!(vmul.f32 $br, $br, $br),
            op!(vmul.f32 $bi, $bi, $bi),
            op!(vmul.f32 $ar, $ar, $ar),
            op!(vmul.f32 $ai, $ai, $ai),
            op!(vadd.f32 $br, $br, $bi),
            op!(vadd.f32 $ar, $ar, $ai),
        )
    };
}

/// # Safety
/// As for `spectrum::fft::untangle`.
#[inline(always)]
pub unsafe fn untangle(work: *mut [f32; 2], twiddles: *const [f32; 2], points: usize) {
    // SAFETY: each turn takes two bins from each end, until both have taken the middle one.
    unsafe {
        asm!(
            "2:",
            "vldmia {low}, {{s0-s3}}",
            "vldmdb {high}!, {{s4-s7}}",
            "vldmia {twiddles}!, {{s8-s11}}",
            twins!(s0 s1, s6 s7, s8 s9),
            twins!(s2 s3, s4 s5, s10 s11),
            "cmp {low}, {last}",
            "vstmia {low}!, {{s0-s3}}",
            "vstmia {high}, {{s4-s6}}",
            "bne 2b",
            low = inout(reg) work.add(1) => _,
            high = inout(reg) work.add(points) => _,
            last = in(reg) work.add(points / 2 - 1),
            twiddles = inout(reg) twiddles => _,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _,
            out("d4") _, out("d5") _, out("d6") _, out("d7") _,
            options(nostack),
        );
    }
}

/// The sum of the real parts of `bins`, and of their products with `weights`.
#[inline(always)]
pub fn sum_slope(bins: &[[f32; 2]], weights: &[f32]) -> (f32, f32) {
    let (whole, rising): (u32, u32);
    // SAFETY: it reads no more of either slice than the shorter holds.
    unsafe {
        asm!(
            "vmov s0, s1, {whole}, {whole}",
            "lsrs {left}, {left}, #1",
            "bcc 3f",
            "vldmia {bins}!, {{s2-s3}}",
            "vldmia {weights}!, {{s6}}",
            "vmov.f32 s0, s2",
            "vmul.f32 s1, s2, s6",
            "3:",
            "beq 4f",
            "2:",
            "vldmia {bins}!, {{s2-s5}}",
            "vldmia {weights}!, {{s6-s7}}",
            "vmul.f32 s6, s2, s6",
            "vadd.f32 s0, s0, s2",
            "vmul.f32 s7, s4, s7",
            "vadd.f32 s1, s1, s6",
            "vadd.f32 s0, s0, s4",
            "vadd.f32 s1, s1, s7",
            "subs {left}, #1",
            "bne 2b",
            "4:",
            "vmov {whole}, {left}, s0, s1",
            whole = inout(reg) 0 => whole,
            left = inout(reg) bins.len().min(weights.len()) => rising,
            bins = inout(reg) bins.as_ptr() => _,
            weights = inout(reg) weights.as_ptr() => _,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _,
            options(nostack, readonly),
        );
    }
    (f32::from_bits(whole), f32::from_bits(rising))
}
