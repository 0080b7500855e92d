//! Arithmetic for which some cores have a single instruction.

/// The nearest `i8`.
#[cfg(not(thumb2))]
#[inline(always)]
pub fn saturate(value: i32) -> i8 {
    if value as i8 as i32 == value { value as i8 } else { (value >> 31) as i8 ^ 127 }
}

/// `sum + a * b / 2^32`, rounded down.
#[inline(always)]
pub fn add_high_product(sum: i32, a: i32, b: i32) -> i32 {
    sum.wrapping_add(((a as i64 * b as i64) >> 32) as i32)
}
