//! The power spectrum of real samples: a complex FFT of half the size, on pairs of them.
//!
//! It decimates in time. The first pass applies the window and scatters its results, so the later
//! passes, of radix 4, work in place and leave the bins in order.

use super::number::{Complex, Number};
use crate::kernel::keep_rolled;

#[inline(always)]
fn plus<N: Number>(a: Complex<N>, b: Complex<N>) -> Complex<N> {
    [a[0].plus(b[0]), a[1].plus(b[1])]
}

#[inline(always)]
fn minus<N: Number>(a: Complex<N>, b: Complex<N>) -> Complex<N> {
    [a[0].minus(b[0]), a[1].minus(b[1])]
}

/// `a - i b` and `a + i b`.
#[inline(always)]
fn quarter_turns<N: Number>(a: Complex<N>, b: Complex<N>) -> [Complex<N>; 2] {
    [[a[0].plus(b[1]), a[1].minus(b[0])], [a[0].minus(b[1]), a[1].plus(b[0])]]
}

/// The transform of four values, which are given as the first, third, second and fourth.
#[inline(always)]
fn butterfly<N: Number>([a, b, c, d]: [Complex<N>; 4]) -> [Complex<N>; 4] {
    let (even, odd) = (plus(a, b), plus(c, d));
    let [second, fourth] = quarter_turns(minus(a, b), minus(c, d));
    [plus(even, odd), second, minus(even, odd), fourth]
}

/// The value, an eighth of a turn back.
#[inline(always)]
fn eighth_turn<N: Number>([re, im]: Complex<N>) -> Complex<N> {
    [re.plus(im).times(N::ROOT_HALF), im.minus(re).times(N::ROOT_HALF)]
}

/// Two samples under their taps.
///
/// # Safety
/// They and the sample before them must be readable, as must two taps, or four with `EMPHASIS`.
#[inline(always)]
unsafe fn windowed<N: Number, const EMPHASIS: bool>(
    samples: *const i16,
    taps: *const i16,
    shift: u32,
) -> Complex<N> {
    // SAFETY: the caller's promise.
    let [re, im] = unsafe {
        let (first, second) = (*samples as i32, *samples.add(1) as i32);
        match EMPHASIS {
            true => [
                (*samples.sub(1) as i32 * *taps as i32).wrapping_add(first * *taps.add(1) as i32),
                (first * *taps.add(2) as i32).wrapping_add(second * *taps.add(3) as i32),
            ],
            false => [first * *taps as i32, second * *taps.add(1) as i32],
        }
    };
    [N::windowed(re, shift), N::windowed(im, shift)]
}

/// Windows `2 * points` samples, and transforms them in groups of `RADIX`: 4 or 8.
///
/// With `EMPHASIS`, each sample has two taps: one for the sample before it, and its own.
///
/// # Safety
/// `points` is a power of two, and above `RADIX`. The samples and the one before them must be
/// readable, as must their taps, and `points` values must be writable at `work`.
#[inline(never)]
pub unsafe fn first_pass<N: Number, const RADIX: usize, const EMPHASIS: bool>(
    (mut samples, mut taps): (*const i16, *const i16),
    shift: u32,
    work: *mut Complex<N>,
    points: usize,
) {
    let (groups, taps_each) = (points / RADIX, 1 + EMPHASIS as usize);
    let unused_bits = groups.leading_zeros() + 1;
    for group in 0..groups {
        // SAFETY: a group reads pairs `group + n * groups` for `n` below `RADIX`, and writes
        // `RADIX` values from a multiple of that below `points`.
        unsafe {
            // A macro, since a closure need not be inlined.
            macro_rules! pair {
                ($n:literal) => {
                    windowed::<N, EMPHASIS>(
                        samples.add(2 * groups * $n),
                        taps.add(2 * groups * taps_each * $n),
                        shift,
                    )
                };
            }
            let to = work.add(RADIX * (group.reverse_bits() >> unused_bits));
            if RADIX == 4 {
                let out = butterfly([pair!(0), pair!(2), pair!(1), pair!(3)]);
                unroll!(index < 4 => { *to.add(index) = out[index] });
            } else {
                let even = butterfly([pair!(0), pair!(4), pair!(2), pair!(6)]);
                let odd = butterfly([pair!(1), pair!(5), pair!(3), pair!(7)]);
                let (second, fourth) = (eighth_turn(odd[1]), eighth_turn(odd[3]));
                [*to, *to.add(4)] = [plus(even[0], odd[0]), minus(even[0], odd[0])];
                [*to.add(1), *to.add(5)] = [plus(even[1], second), minus(even[1], second)];
                [*to.add(2), *to.add(6)] = quarter_turns(even[2], odd[2]);
                [*to.add(3), *to.add(7)] = quarter_turns(even[3], fourth);
            }
            (samples, taps) = (samples.add(2), taps.add(2 * taps_each));
        }
        keep_rolled();
    }
}

/// Joins the four transforms of `quarter` values each at `work`.
///
/// # Safety
/// `quarter` is even and not zero. Four times as many values must be writable at `work`, and three
/// times as many readable at `twiddles`.
#[inline(always)]
pub unsafe fn join<N: Number>(
    mut work: *mut Complex<N>,
    mut twiddles: *const Complex<N>,
    quarter: usize,
) {
    #[cfg(fpu)]
    if N::IS_REAL {
        // SAFETY: the caller's promise, and `N` is f32.
        return unsafe { crate::kernel::vfp::fft::join(work.cast(), twiddles.cast(), quarter) };
    }
    // SAFETY: the caller's promise.
    unsafe {
        let end = work.add(quarter);
        while work != end {
            let b = N::turned(*work.add(quarter), *twiddles);
            let c = N::turned(*work.add(2 * quarter), *twiddles.add(1));
            let d = N::turned(*work.add(3 * quarter), *twiddles.add(2));
            let out = butterfly([*work, b, c, d]);
            unroll!(index < 4 => { *work.add(index * quarter) = out[index] });
            (work, twiddles) = (work.add(1), twiddles.add(3));
            keep_rolled();
        }
    }
}

/// Parts the transforms of the even and the odd samples, and [keeps](Number::keep) twice the value
/// of each bin from 1 to below `points`.
///
/// # Safety
/// `points` is a multiple of four and not zero. As many values must be writable at `work`, and half
/// as many readable at `twiddles`.
#[inline(never)]
pub unsafe fn untangle<N: Number>(
    work: *mut Complex<N>,
    mut twiddles: *const Complex<N>,
    points: usize,
) {
    #[cfg(fpu)]
    if N::IS_REAL {
        // SAFETY: the caller's promise, and `N` is f32.
        return unsafe { crate::kernel::vfp::fft::untangle(work.cast(), twiddles.cast(), points) };
    }
    // SAFETY: the two bins walk in from the ends until they have met.
    unsafe {
        let (mut low, mut high) = (work.add(1), work.add(points - 1));
        while low <= high {
            let (a, b) = (*low, *high);
            let even = [a[0].plus(b[0]), a[1].minus(b[1])];
            let odd = N::turned([a[0].minus(b[0]), a[1].plus(b[1])], *twiddles);
            N::keep(plus(even, odd), &mut *low);
            N::keep(minus(even, odd), &mut *high);
            (low, high, twiddles) = (low.add(1), high.sub(1), twiddles.add(1));
            keep_rolled();
        }
    }
}
