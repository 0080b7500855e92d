//! Single instructions that the optimiser does not always find.

#[cfg(armv7m)]
use core::arch::asm;

/// Keeps the loop around it from being unrolled, which costs much flash for little gain.
#[inline(always)]
pub fn keep_rolled() {
    core::hint::black_box(());
}

/// The nearest `i8`.
#[inline(always)]
pub fn saturate(value: i32) -> i8 {
    #[cfg(armv7m)]
    let value = {
        let saturated: i32;
        // SAFETY: arithmetic on registers alone.
        unsafe {
            asm!("ssat {}, #8, {}", lateout(reg) saturated, in(reg) value, options(pure, nomem, nostack));
        }
        saturated
    };
    if cfg!(armv7m) || value as i8 as i32 == value {
        value as i8
    } else {
        (value >> 31) as i8 ^ 127
    }
}

/// `sum + a * b / 2^32`, rounded down.
#[inline(always)]
pub fn add_high_product(sum: i32, a: i32, b: i32) -> i32 {
    #[cfg(dsp)]
    {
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
    #[cfg(not(dsp))]
    sum.wrapping_add(((a as i64 * b as i64) >> 32) as i32)
}
