//! What the kernel needs of a processor's vector unit.

use bytemuck::must_cast;

use super::{LANES, REACH, Vector};

/// A value of this type is proof that the processor has the unit.
pub trait Unit: Copy {
    /// [`LANES`] words, in registers.
    type Words: Copy;

    /// Adds to each sum four products, of the unsigned bytes of a value and the signed ones of a
    /// weight.
    fn add_byte_products(
        self,
        sums: Self::Words,
        values: Self::Words,
        weights: Self::Words,
    ) -> Self::Words;

    /// Adds to each f32 sum a product that is rounded first.
    fn add_real_product(
        self,
        sums: Self::Words,
        values: Self::Words,
        weights: Self::Words,
    ) -> Self::Words;

    /// A byte in each word.
    fn widen(self, bytes: &[u8; LANES]) -> Self::Words;

    /// The same word in every lane.
    fn splat(self, word: u32) -> Self::Words;

    fn load(self, bytes: &[u8; REACH]) -> Self::Words;

    fn store(self, words: Self::Words) -> Vector;
}

/// Loops over arrays, for the compiler to vectorise.
#[derive(Clone, Copy)]
pub struct Plain;

type Words = [u32; LANES];

impl Unit for Plain {
    type Words = Words;

    #[inline(always)]
    fn add_byte_products(self, mut sums: Words, values: Words, weights: Words) -> Words {
        // A product fits in 16 bits, and every vector unit multiplies those.
        let [values, weights]: [[i16; 2 * LANES]; 2] = must_cast([values, weights]);
        let (mut low, mut high) = ([0i16; 2 * LANES], [0i16; 2 * LANES]);
        for half in 0..2 * LANES {
            low[half] = (values[half] & 0xff) * (weights[half] << 8 >> 8);
            high[half] = (values[half] as u16 >> 8) as i16 * (weights[half] >> 8);
        }
        let [low, high]: [[i32; LANES]; 2] = must_cast([low, high]);
        let both_halves = |word: i32| (word >> 16) + (word << 16 >> 16);
        for (lane, sum) in sums.iter_mut().enumerate() {
            *sum = sum.wrapping_add_signed(both_halves(low[lane]) + both_halves(high[lane]));
        }
        sums
    }

    #[inline(always)]
    fn add_real_product(self, sums: Words, values: Words, weights: Words) -> Words {
        let [mut sums, values, weights]: [[f32; LANES]; 3] = must_cast([sums, values, weights]);
        for (lane, sum) in sums.iter_mut().enumerate() {
            *sum += values[lane] * weights[lane];
        }
        must_cast(sums)
    }

    #[inline(always)]
    fn widen(self, bytes: &[u8; LANES]) -> Words {
        bytes.map(u32::from)
    }

    #[inline(always)]
    fn splat(self, word: u32) -> Words {
        [word; LANES]
    }

    #[inline(always)]
    fn load(self, bytes: &[u8; REACH]) -> Words {
        must_cast(*bytes)
    }

    #[inline(always)]
    fn store(self, words: Words) -> Vector {
        must_cast(words)
    }
}
