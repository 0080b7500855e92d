//! Four int8 values or two int16 values in a word, with plain 32-bit arithmetic.

const SIGNS: u32 = 0x8080_8080;
const EVEN_BYTES: u32 = 0x00ff_00ff;

/// The larger of each pair of values.
#[inline(always)]
pub fn max(a: u32, b: u32) -> u32 {
    // `a` wins where it holds the highest bit that differs. Then, and only then, its share of
    // those bits exceeds half of them all, and the subtraction borrows the byte's top bit.
    let differ = a ^ b;
    let b_wins = ((differ >> 1) | SIGNS).wrapping_sub(differ & (a ^ SIGNS)) & SIGNS;
    a ^ (differ & (b_wins << 1).wrapping_sub(b_wins >> 7))
}

/// Four 16-bit sums: of bytes 0 and 2, then of bytes 1 and 3. Each value counts 128 too much,
/// so that no sum borrows from its neighbour.
#[derive(Clone, Copy)]
pub struct Sums(u32, u32);

impl Sums {
    #[inline(always)]
    pub fn new(word: u32) -> Self {
        Self(0, 0).add(word)
    }

    #[inline(always)]
    pub fn add(self, word: u32) -> Self {
        let word = word ^ SIGNS;
        Self(self.0 + (word & EVEN_BYTES), self.1 + ((word >> 8) & EVEN_BYTES))
    }

    /// The four sums of this many words.
    #[inline(always)]
    pub fn split(self, words: usize) -> [i32; 4] {
        let (Self(even, odd), excess) = (self, 128 * words as i32);
        let (a, b, c, d) = (even & 0xffff, odd & 0xffff, even >> 16, odd >> 16);
        [a as i32 - excess, b as i32 - excess, c as i32 - excess, d as i32 - excess]
    }
}

/// `sum`, plus the products of the low halves and of the high halves.
#[inline(always)]
pub fn add_dot(sum: i32, a: u32, b: u32) -> i32 {
    let (low, high) = (a as i16 as i32 * b as i16 as i32, (a as i32 >> 16) * (b as i32 >> 16));
    sum.wrapping_add(low).wrapping_add(high)
}
