//! A filter over recent values, which it moves along as it reads them.

use core::cell::Cell;

use bytemuck::Pod;

use super::{keep_rolled, word};

/// One or two values of a history.
pub trait Slot: Pod {
    type Sum: Copy + Default;

    /// What it holds once everything has moved one place, given the slot after it.
    #[inline(always)]
    fn shifted(self, newer: Self) -> Self {
        newer
    }

    fn add_product(self, weight: Self, sum: Self::Sum) -> Self::Sum;
}

macro_rules! single_slots {
    ($($type:ty),+) => {$(
        impl Slot for $type {
            type Sum = i32;

            #[inline(always)]
            fn add_product(self, weight: Self, sum: i32) -> i32 {
                sum.wrapping_add(self as i32 * weight as i32)
            }
        }
    )+};
}

single_slots!(i8, i16);

/// Two int16 values.
impl Slot for u32 {
    type Sum = i32;

    #[inline(always)]
    fn shifted(self, newer: Self) -> Self {
        self >> 16 | newer << 16
    }

    #[inline(always)]
    fn add_product(self, weight: Self, sum: i32) -> i32 {
        word::add_dot(sum, self, weight)
    }
}

impl Slot for f32 {
    type Sum = f32;

    #[inline(always)]
    fn add_product(self, weight: Self, sum: f32) -> f32 {
        sum + self * weight
    }
}

/// Drops the first value of `history`, appends `newest`, and adds the products with `taps` to `sum`.
#[inline(always)]
pub fn advance<S: Slot>(history: &[Cell<S>], taps: &[S], newest: S, sum: S::Sum) -> S::Sum {
    let mut left = if history.len() < taps.len() { history.len() } else { taps.len() };
    let (history, taps, mut carried) = (history.as_ptr() as *mut S, taps.as_ptr(), (newest, sum));
    let odd = left % 4;
    // SAFETY: each call takes the last slots of the `left` that both sides still have.
    unsafe {
        unroll!(index < 3 => {
            if index < odd {
                left -= 1;
                carried = slots::<S, 1>(history.add(left), taps.add(left), carried);
            }
        });
        while left > 0 {
            keep_rolled();
            left -= 4;
            carried = slots::<S, 4>(history.add(left), taps.add(left), carried);
        }
    }
    carried.1
}

/// Moves `N` slots, given the one after them. Returns what was the first, and the sum.
///
/// # Safety
/// `N` slots must be writable at `history`, and readable at `taps`.
#[inline(always)]
unsafe fn slots<S: Slot, const N: usize>(
    history: *mut S,
    taps: *const S,
    (mut newer, mut sum): (S, S::Sum),
) -> (S, S::Sum) {
    let (mut old, mut weights) = ([newer; N], [newer; N]);
    // SAFETY: the caller's promise.
    unsafe {
        // Loads that are side by side overlap.
        unroll!(index < N => { (old[index], weights[index]) = (*history.add(index), *taps.add(index)) });
        unroll!(back < N => {
            let index = N - 1 - back;
            let new = old[index].shifted(newer);
            *history.add(index) = new;
            (sum, newer) = (new.add_product(weights[index], sum), old[index]);
        });
    }
    (newer, sum)
}
