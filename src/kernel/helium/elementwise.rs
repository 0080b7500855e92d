//! Exact int8 sums and products, four values at a time. `asm/finish.s` explains the rounding.

use core::arch::naked_asm;

use crate::int8::Multiplier;
use crate::step::{Sum, Term};

/// Fewer values than this do not repay the saving of the vector registers.
const FEWEST_VALUES: usize = 12;

/// The constants of a sum or a product, in the order in which the assembly loads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Lanewise {
    /// Each operand is first multiplied by its gain, and its offset added.
    gains: [i32; 2],
    /// The output's right shift, as a factor.
    power: i32,
    offsets: [i32; 2],
    mantissa: i32,
    zero_point: i32,
    /// For the second operand of a sum: its mantissa, 1 if it is shifted, its exponent, its sign.
    second: [i32; 4],
    /// Whether the operands change places.
    is_swapped: bool,
}

impl Lanewise {
    /// A product, if it is scaled by less than a half.
    pub const fn product(
        zero_points: [i32; 2],
        output: Multiplier,
        zero_point: i32,
    ) -> Option<Self> {
        if output.exponent >= 0 {
            return None;
        }
        Some(Self {
            gains: [1, 1],
            power: 1 << (31 + output.exponent),
            offsets: [-zero_points[0], -zero_points[1]],
            mantissa: output.mantissa,
            zero_point,
            second: [0; 4],
            is_swapped: false,
        })
    }

    /// A sum, if the term with the larger scale is halved, as in TFLite. That needs no rounding.
    pub const fn sum([a, b]: [Term; 2], output: Multiplier, zero_point: i32) -> Option<Self> {
        const fn is_halved(term: Term) -> bool {
            term.multiplier.mantissa == 1 << 30 && term.multiplier.exponent == 0
        }
        let (first, second) = if is_halved(a) { (a, b) } else { (b, a) };
        let (true, Some(scaled)) = (is_halved(first), Self::product([0; 2], output, zero_point))
        else {
            return None;
        };
        let gains = [first.sign << (Sum::HEADROOM - 1), 1 << Sum::HEADROOM];
        let Multiplier { mantissa, exponent } = second.multiplier;
        Some(Self {
            gains,
            offsets: [-first.zero_point * gains[0], -second.zero_point * gains[1]],
            second: [mantissa, (exponent != 0) as i32, -exponent.abs(), second.sign],
            is_swapped: !is_halved(a),
            ..scaled
        })
    }

    /// Writes as many of `len` outputs as are worth doing in whole vectors, and says how many that is.
    ///
    /// # Safety
    /// `len` values must be writable at `to`, and as many readable at `a`, and `STEP` apart at `b`.
    #[inline(always)]
    pub(in crate::kernel) unsafe fn fill<const IS_SUM: bool, const STEP: usize>(
        &self,
        (a, b, to): (*const i8, *const i8, *mut i8),
        len: usize,
    ) -> usize {
        if len < FEWEST_VALUES {
            return 0;
        }
        // SAFETY: the caller's. An operand that does not advance is read from four copies.
        unsafe {
            let copies = [*b; 4];
            let b = if STEP == 0 { copies.as_ptr() } else { b };
            match IS_SUM && self.is_swapped {
                false => quads::<IS_SUM, 1, STEP>(b, a, to, len / 4, self),
                true => quads::<IS_SUM, STEP, 1>(a, b, to, len / 4, self),
            }
        }
        len & !3
    }
}

/// Each four outputs are limited and stored while the next four are scaled.
///
/// # Safety
/// `count` must not be zero. Four times as many values must be writable at `to`, and readable in
/// each operand whose step is 1. One whose step is 0 must have four.
#[unsafe(naked)]
unsafe extern "C" fn quads<
    const IS_SUM: bool,
    const FIRST_STEP: usize,
    const SECOND_STEP: usize,
>(
    second: *const i8,
    first: *const i8,
    to: *mut i8,
    count: usize,
    constants: &Lanewise,
) {
    naked_asm!(
        ".cpu cortex-m55",
        include_str!("asm/elementwise.s"),
        is_sum = const IS_SUM as usize,
        first_step = const 4 * FIRST_STEP,
        second_step = const 4 * SECOND_STEP,
    );
}
