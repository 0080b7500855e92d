//! Dot products of two tensors that are both computed, so that neither can be packed ahead.

use core::marker::PhantomData;

use super::memory::Source;
use super::{SOFT_FLOAT, opaque};

/// One row of a tensor, and `N` consecutive rows of another.
pub struct Rows<'a, T, const N: usize> {
    /// The ends of the one row and of the first of the others.
    ends: [*const T; 2],
    /// The values of each that are still to be read.
    left: usize,
    depth: usize,
    borrow: PhantomData<Source<'a, T>>,
}

impl<'a, T: Copy, const N: usize> Rows<'a, T, N> {
    /// Rows of `depth` values, from `first` in each operand.
    #[inline(always)]
    pub fn new([a, b]: [Source<'a, T>; 2], first: [usize; 2], depth: usize) -> Option<Self> {
        const { assert!(N <= 4) };
        let (a, b) = (a.span(first[0], depth)?, b.span(first[1], depth.checked_mul(N)?)?);
        let ends = [a.wrapping_add(depth), b.wrapping_add(depth)];
        Some(Self { ends, left: depth, depth, borrow: PhantomData })
    }

    /// Where the values that are left start, in the one row and in the first of the others.
    #[inline(always)]
    fn starts(&self) -> (*const T, *const T) {
        (self.ends[0].wrapping_sub(self.left), self.ends[1].wrapping_sub(self.left))
    }

    /// Folds each value of the one row with that of each other row.
    #[inline(always)]
    pub fn fold<S: Copy>(self, mut sums: [S; N], add: impl Fn(S, T, T) -> S) -> [S; N] {
        if self.left == 0 {
            return sums;
        }
        let (a, mut others) = (self.ends[0], [self.ends[1]; N]);
        unroll!(row < N => { others[row] = opaque(others[row].wrapping_add(row * self.depth)); });
        // One index, which counts up to zero, serves every row and ends the loop.
        let mut at = (self.left as isize).wrapping_neg();
        while at != 0 {
            // SAFETY: `new` checked that each row has `depth` values, and `left` is at most that.
            unsafe {
                let value = *a.offset(at);
                unroll!(row < N => { sums[row] = add(sums[row], value, *others[row].offset(at)); });
            }
            at = opaque(core::ptr::without_provenance::<u8>((at + 1) as usize)).addr() as isize;
        }
        sums
    }
}

impl<const N: usize> Rows<'_, f32, N> {
    /// The sum of the products with each other row.
    #[inline(always)]
    pub fn dots(self) -> [f32; N] {
        let (mut a, mut b) = self.starts();
        let (end, mut sums) = (a.wrapping_add(self.left & !3), [0.0; N]);
        // An FPU loads only from fixed offsets, so four values share each move of the pointers.
        while a != end && !SOFT_FLOAT {
            // SAFETY: four values of each row are left.
            unsafe {
                unroll!(row < N => {
                    let other = b.add(row * self.depth);
                    unroll!(at < 4 => { sums[row] += *a.add(at) * *other.add(at); });
                });
                (a, b) = (opaque(a.add(4)), opaque(b.add(4)));
            }
        }
        let left = if SOFT_FLOAT { self.left } else { self.left & 3 };
        Self { left, ..self }.fold(sums, |sum, a, b| sum + a * b)
    }
}

impl<const N: usize> Rows<'_, i8, N> {
    /// The sum of the products with each other row, once the one row has lost `zero_point`.
    #[inline(always)]
    pub fn dots(self, zero_point: i32) -> [i32; N] {
        #[cfg(helium)]
        let (rest, sums) = self.vectors(zero_point);
        #[cfg(all(dsp, not(helium)))]
        let (rest, sums) = self.words(zero_point);
        #[cfg(not(dsp))]
        let (rest, sums) = (self, [0; N]);
        rest.fold(sums, |sum, a, b| sum + (i32::from(a) - zero_point) * i32::from(b))
    }

    /// Sums 16 values at a time, and leaves none.
    #[cfg(helium)]
    #[inline(always)]
    fn vectors(self, zero_point: i32) -> (Self, [i32; N]) {
        let ((a, b), mut sums) = (self.starts(), [0; N]);
        unroll!(row < N => {
            // SAFETY: so many values of each row are left.
            sums[row] = unsafe {
                super::helium::matrix::dot(a, b.add(row * self.depth), self.left, zero_point)
            };
        });
        (Self { left: 0, ..self }, sums)
    }

    /// Sums four values at a time, and leaves the few that fill no word.
    #[cfg(all(dsp, not(helium)))]
    #[inline(always)]
    fn words(self, zero_point: i32) -> (Self, [i32; N]) {
        use core::arch::asm;
        let (mut a, mut b) = self.starts();
        let (end, mut sums) = (a.wrapping_add(self.left & !3), [0; N]);
        let offsets = u32::from(zero_point.wrapping_neg() as u16) * 0x1_0001;
        while a != end {
            let (even, odd): (u32, u32);
            // SAFETY: a whole word of each row is left, and the rest is arithmetic on registers.
            unsafe {
                asm!(
                    "sxtab16 {even}, {offsets}, {word}",
                    "sxtab16 {word}, {offsets}, {word}, ror #8",
                    even = out(reg) even,
                    word = inout(reg) a.cast::<u32>().read_unaligned() => odd,
                    offsets = in(reg) offsets,
                    options(pure, nomem, nostack, preserves_flags),
                );
                unroll!(row < N => {
                    asm!(
                        "sxtb16 {half}, {word}",
                        "sxtb16 {word}, {word}, ror #8",
                        "smlad {sum}, {half}, {even}, {sum}",
                        "smlad {sum}, {word}, {odd}, {sum}",
                        half = out(reg) _,
                        word = inout(reg) b.add(row * self.depth).cast::<u32>().read_unaligned() => _,
                        sum = inout(reg) sums[row],
                        even = in(reg) even,
                        odd = in(reg) odd,
                        options(pure, nomem, nostack),
                    );
                });
                (a, b) = (opaque(a.add(4)), opaque(b.add(4)));
            }
        }
        (Self { left: self.left & 3, ..self }, sums)
    }
}
