//! From a layer's sums to its int16 outputs.

use core::cell::Cell;

use super::{limit, saturate};
use crate::int8::Multiplier;
use crate::kernel::{BASELINE, opaque};

/// How wide the sums are, and how they round. TFLite Micro rounds once if a layer's biases are
/// int64, and twice if they are int32.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Sums of 32 bits. A map's word holds its 15-bit mantissa in the top half, and in the lowest
    /// byte what is left of its shift after 17 bits.
    ShortOnce,
    /// Sums of 31 bits, and a [`Multiplier`] for each map.
    ShortTwice,
    /// Sums in parts. Each map has a [`Multiplier`], then a 64-bit bias.
    LongOnce,
    /// As `LongOnce`.
    LongTwice,
}

impl Precision {
    /// The words of constants for each map.
    #[inline(always)]
    pub const fn words(self) -> usize {
        match self {
            Self::ShortOnce => 1,
            Self::ShortTwice => 2,
            Self::LongOnce | Self::LongTwice => 4,
        }
    }
}

/// Scales sums, and keeps them within limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Finish {
    /// How they are scaled.
    pub precision: Precision,
    /// The lowest and the highest output.
    pub ends: [i32; 2],
}

impl Finish {
    /// Fills `output`. The parts of a long sum are `stride` apart, up to the end of `sums`.
    #[inline(always)]
    pub(crate) fn run(
        &self,
        (sums, stride): (&[Cell<i32>], usize),
        terms: &[u32],
        output: &[Cell<i16>],
    ) -> Option<()> {
        // The usual limits are one instruction.
        match (self.precision, self.ends) {
            (Precision::LongOnce | Precision::LongTwice, _) => {
                self.long(sums, stride, terms, output)
            }
            (_, [-32768, 32767]) => self.short(sums, terms, output, saturate),
            (_, [0, 32767]) => self.short(sums, terms, output, |value| limit(value, 0, 32767)),
            (_, [min, max]) => self.short(sums, terms, output, move |value| limit(value, min, max)),
        }
    }

    #[inline(always)]
    fn short(
        &self,
        sums: &[Cell<i32>],
        terms: &[u32],
        output: &[Cell<i16>],
        limit: impl Fn(i32) -> i32,
    ) -> Option<()> {
        if self.precision == Precision::ShortOnce {
            each(
                sums,
                terms,
                output,
                #[inline(always)]
                move |sum, [term]| limit(once(sum, term)),
            )
        } else {
            each(
                sums,
                terms,
                output,
                #[inline(always)]
                move |sum, terms: [u32; 2]| {
                    limit(bytemuck::must_cast::<_, Multiplier>(terms).apply_small(sum))
                },
            )
        }
    }

    #[inline(never)]
    fn long(
        &self,
        sums: &[Cell<i32>],
        stride: usize,
        terms: &[u32],
        output: &[Cell<i16>],
    ) -> Option<()> {
        for (map, output) in output.iter().enumerate() {
            let &[mantissa, exponent, low, high] = terms.as_chunks().0.get(map)?;
            let (mut sum, mut part) = (i64::from(high) << 32 | i64::from(low), map);
            while let Some(term) = sums.get(part).filter(|_| stride > 0) {
                (sum, part) = (sum.wrapping_add(term.get().into()), part + stride);
            }
            let multiplier: Multiplier = bytemuck::must_cast([mantissa, exponent]);
            let scaled = if self.precision == Precision::LongOnce {
                multiplier.apply_long(sum)
            } else {
                multiplier.apply_saturating(sum.clamp(i32::MIN.into(), i32::MAX.into()) as i32)
            };
            output.set(limit(scaled, self.ends[0], self.ends[1]) as i16);
        }
        Some(())
    }
}

/// A sum under [`Precision::ShortOnce`].
#[inline(always)]
fn once(sum: i32, term: u32) -> i32 {
    let mantissa = term as i32 >> 16;
    let high = if BASELINE {
        (sum >> 16) * mantissa + (((sum & 0xffff) * mantissa) >> 16)
    } else {
        ((sum as i64 * mantissa as i64) >> 16) as i32
    };
    (high.wrapping_shr(term) + 1) >> 1
}

/// Makes each output from its sum and its `N` words of constants.
#[inline(never)]
fn each<const N: usize>(
    sums: &[Cell<i32>],
    terms: &[u32],
    output: &[Cell<i16>],
    scale: impl Fn(i32, [u32; N]) -> i32,
) -> Option<()> {
    let len = output.len();
    let mut sum = sums.get(..len)?.as_ptr().cast::<i32>();
    let mut term = terms.as_chunks::<N>().0.get(..len)?.as_ptr();
    let mut to = output.as_ptr() as *mut i16;
    // SAFETY: the three pointers advance together, by `len` values in all, and cells may be written.
    unsafe {
        let (quads_end, end) = (sum.add(len & !3), sum.add(len));
        while !BASELINE && N == 1 && sum != quads_end {
            let (sums, terms) = (*sum.cast::<[i32; 4]>(), *term.cast::<[[u32; N]; 4]>());
            unroll!(index < 4 => { *to.add(index) = scale(sums[index], terms[index]) as i16 });
            (sum, term, to) =
                (opaque(sum.add(4)), opaque(term.add(4)), opaque(to.add(4)).cast_mut());
        }
        while sum != end {
            *to = scale(*sum, *term) as i16;
            (sum, term, to) = (opaque(sum.add(1)), term.add(1), to.add(1));
        }
    }
    Some(())
}
