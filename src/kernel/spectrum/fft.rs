//! The power spectrum of real samples: a complex FFT of half the size, on pairs of them.
//!
//! It decimates in time. The first pass applies the window and scatters its results, so the later
//! passes, of radix 4, work in place and leave the bins in order.

use super::number::{Complex, Number};
use crate::kernel::{keep_rolled, opaque};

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

/// The two samples in a word, under their taps.
///
/// # Safety
/// The word and the one before it must be readable, as must a word of taps, or two with `EMPHASIS`.
#[inline(always)]
unsafe fn windowed<const EMPHASIS: bool>(samples: *const i32, taps: *const i32) -> [i32; 2] {
    // SAFETY: the caller's promise.
    unsafe {
        let ([first, second], [tap, next_tap]) = (halves(*samples), halves(*taps));
        if !EMPHASIS {
            return [first * tap, second * next_tap];
        }
        let ([_, before], later_taps) = (halves(*samples.sub(1)), halves(*taps.add(1)));
        [
            (before * tap).wrapping_add(first * next_tap),
            (first * later_taps[0]).wrapping_add(second * later_taps[1]),
        ]
    }
}

#[inline(always)]
fn halves(word: i32) -> [i32; 2] {
    [word as i16 as i32, word >> 16]
}

/// The transform of four windowed pairs, given as for [`butterfly`].
#[inline(always)]
fn opening<N: Number>([a, b, c, d]: [[i32; 2]; 4], shift: u32) -> [Complex<N>; 4] {
    let mut values = [[N::zeroed(); 2]; 4];
    unroll!(index < 4 => {
        let [re, im] = [a, b, c, d][index];
        values[index] = [N::windowed(re, shift), N::windowed(im, shift)];
    });
    butterfly(values)
}

/// Windows `points` pairs of samples, and transforms them in groups of `RADIX`: 4 or 8.
///
/// With `EMPHASIS`, each sample has two taps: one for the sample before it, and its own.
///
/// # Safety
/// `points` is a power of two, and above `RADIX`. The pairs and the one before them must be
/// readable, as must their taps, and `points` values must be writable at `work`.
#[inline(never)]
pub unsafe fn first_pass<N: Number, const RADIX: usize, const EMPHASIS: bool>(
    (mut samples, mut taps): (*const i32, *const i32),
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
            macro_rules! pairs {
                ($($n:literal),+) => {
                    [$(windowed::<EMPHASIS>(samples.add(groups * $n), taps.add(groups * taps_each * $n))),+]
                };
            }
            let to = work.add(RADIX * (group.reverse_bits() >> unused_bits));
            if RADIX == 4 {
                store_opening(pairs!(0, 2, 1, 3), shift, to);
            } else {
                let even = opening::<N>(pairs!(0, 4, 2, 6), shift);
                let odd = opening::<N>(pairs!(1, 5, 3, 7), shift);
                let (second, fourth) = (eighth_turn(odd[1]), eighth_turn(odd[3]));
                [*to, *to.add(4)] = [plus(even[0], odd[0]), minus(even[0], odd[0])];
                [*to.add(1), *to.add(5)] = [plus(even[1], second), minus(even[1], second)];
                [*to.add(2), *to.add(6)] = quarter_turns(even[2], odd[2]);
                [*to.add(3), *to.add(7)] = quarter_turns(even[3], fourth);
            }
            (samples, taps) = (opaque(samples.add(1)), opaque(taps.add(taps_each)));
        }
        keep_rolled();
    }
}

/// # Safety
/// Four values must be writable at `to`.
#[inline(always)]
unsafe fn store_opening<N: Number>(pairs: [[i32; 2]; 4], shift: u32, to: *mut Complex<N>) {
    #[cfg(fpu)]
    if N::IS_REAL {
        // SAFETY: the caller's promise, and `N` is f32.
        return unsafe { crate::kernel::vfp::fft::store_opening(pairs, to.cast()) };
    }
    let values = opening(pairs, shift);
    // SAFETY: the caller's promise.
    unroll!(index < 4 => { unsafe { *to.add(index) = values[index] } });
}

/// Joins the four transforms of `quarter` values each at `work`.
///
/// # Safety
/// `quarter` is even and not zero. Four times as many values must be writable at `work`, and three
/// times as many readable at `twiddles`.
#[inline(always)]
pub unsafe fn join<N: Number>(work: *mut Complex<N>, twiddles: *const Complex<N>, quarter: usize) {
    #[cfg(fpu)]
    if N::IS_REAL {
        // SAFETY: the caller's promise, and `N` is f32.
        return unsafe { crate::kernel::vfp::fft::join(work.cast(), twiddles.cast(), quarter) };
    }
    // SAFETY: the caller's promise.
    unsafe {
        // Two short loops, because one would not fit the registers of the smallest cores. The first
        // twiddle of each quarter is one.
        for part in 1..4 {
            let (first, end) = (work.add(part * quarter + 1), work.add((part + 1) * quarter));
            turn(first, end, twiddles.add(3 + part - 1));
            keep_rolled();
        }
        butterflies(work, quarter);
    }
}

/// Transforms each value of the first quarter with its twins in the other three.
///
/// # Safety
/// `quarter` is not zero, and four times as many values must be writable at `work`.
#[inline(always)]
unsafe fn butterflies<N: Number>(mut work: *mut Complex<N>, quarter: usize) {
    #[cfg(all(thumb, not(thumb2)))]
    if !N::IS_REAL {
        // SAFETY: the caller's promise, and `N` is i32.
        return unsafe { crate::kernel::thumb::fft::butterflies(work.cast(), quarter) };
    }
    // SAFETY: the caller's promise.
    unsafe {
        let end = work.add(quarter);
        while work != end {
            let out = butterfly([
                *work,
                *work.add(quarter),
                *work.add(2 * quarter),
                *work.add(3 * quarter),
            ]);
            unroll!(index < 4 => { *work.add(index * quarter) = out[index] });
            work = opaque(work.add(1)).cast_mut();
        }
    }
}

/// Multiplies the values up to `end` by every third twiddle.
///
/// # Safety
/// There is at least one value. They must be writable, and their twiddles readable.
#[inline(always)]
unsafe fn turn<N: Number>(
    mut value: *mut Complex<N>,
    end: *mut Complex<N>,
    mut twiddle: *const Complex<N>,
) {
    #[cfg(all(thumb, not(thumb2)))]
    if !N::IS_REAL {
        // SAFETY: the caller's promise, and `N` is i32.
        return unsafe {
            crate::kernel::thumb::fft::turn(value.cast(), end.cast(), twiddle.cast())
        };
    }
    while value != end {
        // SAFETY: the caller's promise.
        unsafe {
            *value = N::turned(*value, *twiddle);
            (value, twiddle) = (opaque(value.add(1)).cast_mut(), twiddle.wrapping_add(3));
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
