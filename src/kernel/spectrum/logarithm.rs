//! Logarithms and powers of two in fixed point, which are the same on every core.

/// One, in a logarithm.
pub const OCTAVE: i32 = 1 << 16;
/// The logarithm of nothing: far below any other, with room to add to it.
pub const SILENCE: i32 = -256 * OCTAVE;

/// The logarithm to base two, within 0.0003.
#[inline(always)]
pub fn log2(value: u64) -> i32 {
    let (high, low) = ((value >> 32) as u32, value as u32);
    // The word with the leading bit, and enough of the word below it.
    let (top, exponent) = match high {
        0 => (low, 31),
        1..0x1_0000 => (high << 16 | low >> 16, 47),
        _ => (high, 63),
    };
    match top.leading_zeros() {
        32 => SILENCE,
        zeros => from_parts(exponent - zeros as i32, top << zeros >> 15 & 0xFFFF),
    }
}

/// The logarithm of `2^exponent * (1 + fraction / 2^16)`.
#[inline(always)]
pub fn from_parts(exponent: i32, fraction: u32) -> i32 {
    exponent * OCTAVE + fraction as i32 + bulge(fraction, [28_710, -15_512, 5_263])
}

/// Two to a power, rounded down to a whole number below 2^31.
#[inline(always)]
pub fn exp2(logarithm: i32) -> u32 {
    let fraction = logarithm as u32 & 0xFFFF;
    let mantissa = (OCTAVE + fraction as i32 - bulge(fraction, [20_120, 4_289, 897])) as u32;
    match logarithm >> 16 {
        ..0 => 0,
        exponent @ 0..31 => mantissa << 14 >> (30 - exponent),
        _ => i32::MAX as u32,
    }
}

/// How far a curve is from the straight line between 0 and 1: `x * (1 - x)` times a quadratic,
/// whose `terms` are a least-squares fit.
#[inline(always)]
fn bulge(fraction: u32, terms: [i32; 3]) -> i32 {
    let arch = ((fraction * (0x1_0000 - fraction)) >> 16) as i32;
    let times = |factor: i32| (factor * fraction as i32) >> 16;
    (arch * (terms[0] + times(terms[1] + times(terms[2])))) >> 16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_directions_are_near_libm() {
        for logarithm in (0..63 * OCTAVE).step_by(997) {
            let value = libm::exp2(f64::from(logarithm) / 65536.0);
            let exact = libm::log2((value as u64) as f64);
            assert!((f64::from(log2(value as u64)) / 65536.0 - exact).abs() < 3e-4, "{value}");
            let found = f64::from(exp2(logarithm));
            assert!((found - value.min(i32::MAX.into())).abs() <= 1.0 + value * 5e-5, "{value}");
        }
        assert_eq!((log2(0), exp2(SILENCE), exp2(0)), (SILENCE, 0, 1));
    }
}
