//! Instructions of the DSP extension, most of which work on four int8 values in a word.

use core::arch::asm;

/// `sum + a * b / 2^32`, rounded down.
#[inline(always)]
pub fn add_high_product(sum: i32, a: i32, b: i32) -> i32 {
    let result;
    // SAFETY: arithmetic on registers alone.
    unsafe {
        asm!(
            "smmla {}, {}, {}, {}",
            lateout(reg) result,
            in(reg) a,
            in(reg) b,
            in(reg) sum,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    result
}

/// The larger of each pair of values.
#[inline(always)]
pub fn max(mut a: u32, b: u32) -> u32 {
    // SAFETY: arithmetic on registers alone.
    unsafe {
        asm!(
            "ssub8 {unused}, {a}, {b}",
            "sel {a}, {a}, {b}",
            a = inout(reg) a,
            b = in(reg) b,
            unused = out(reg) _,
            options(pure, nomem, nostack),
        );
    }
    a
}

/// Four 16-bit sums: of bytes 0 and 2, then of bytes 1 and 3.
#[derive(Clone, Copy)]
pub struct Sums(u32, u32);

impl Sums {
    #[inline(always)]
    pub fn new(word: u32) -> Self {
        let (even, odd);
        // SAFETY: arithmetic on registers alone.
        unsafe {
            asm!(
                "sxtb16 {even}, {word}",
                "sxtb16 {odd}, {word}, ror #8",
                even = out(reg) even,
                odd = lateout(reg) odd,
                word = in(reg) word,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        Self(even, odd)
    }

    #[inline(always)]
    pub fn add(self, word: u32) -> Self {
        let Self(mut even, mut odd) = self;
        // SAFETY: arithmetic on registers alone.
        unsafe {
            asm!(
                "sxtab16 {even}, {even}, {word}",
                "sxtab16 {odd}, {odd}, {word}, ror #8",
                even = inout(reg) even,
                odd = inout(reg) odd,
                word = in(reg) word,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        Self(even, odd)
    }

    /// The four sums of this many words.
    #[inline(always)]
    pub fn split(self, _words: usize) -> [i32; 4] {
        let Self(even, odd) = self;
        [even as i16 as i32, odd as i16 as i32, even as i32 >> 16, odd as i32 >> 16]
    }
}

/// `sum`, plus the products of the low halves and of the high halves.
#[inline(always)]
pub fn add_dot(mut sum: i32, a: u32, b: u32) -> i32 {
    // SAFETY: arithmetic on registers alone.
    unsafe {
        asm!(
            "smlad {sum}, {a}, {b}, {sum}",
            sum = inout(reg) sum,
            a = in(reg) a,
            b = in(reg) b,
            // Not `pure`, or a run of these is put off until all their operands have been spilled.
            options(nomem, nostack),
        );
    }
    sum
}
