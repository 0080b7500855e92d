//! Seeded random numbers.

use crate::math;

/// A small generator that gives the same numbers for a seed on every target.
///
/// It is Chris Doty-Humphrey's SFC32, which needs only 32-bit additions and shifts. It is not for
/// cryptography.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Random {
    state: [u32; 3],
    counter: u32,
}

impl Random {
    /// Valid but unmixed, for a static that must stay out of `.data`.
    pub const ZEROED: Self = Self { state: [0; 3], counter: 0 };

    /// The generator for `seed`.
    pub const fn new(seed: u64) -> Self {
        Self::stream(seed, 0)
    }

    /// One of many independent generators for `seed`.
    pub const fn stream(seed: u64, stream: u32) -> Self {
        let mut random = Self { state: [stream, seed as u32, (seed >> 32) as u32], counter: 1 };
        // Near seeds must not start with near numbers.
        while random.counter <= 15 {
            random.next_u32();
        }
        random
    }

    /// 32 random bits.
    #[inline]
    pub const fn next_u32(&mut self) -> u32 {
        let [a, b, c] = self.state;
        let output = a.wrapping_add(b).wrapping_add(self.counter);
        self.counter = self.counter.wrapping_add(1);
        self.state = [b ^ (b >> 9), c.wrapping_add(c << 3), c.rotate_left(21).wrapping_add(output)];
        output
    }

    /// A whole number below `bound`, which is under 2^32. Zero if `bound` is zero.
    #[inline]
    pub const fn below(&mut self, bound: usize) -> usize {
        ((self.next_u32() as u64 * (bound as u32) as u64) >> 32) as usize
    }

    /// Uniform in `0.0..1.0`.
    #[inline]
    pub const fn unit(&mut self) -> f32 {
        (self.next_u32() >> 8) as f32 * (1.0 / (1 << 24) as f32)
    }

    /// Uniform in `-limit..limit`.
    #[inline]
    pub const fn within(&mut self, limit: f32) -> f32 {
        (2.0 * self.unit() - 1.0) * limit
    }

    /// Normal, with mean 0 and variance 1.
    pub fn normal(&mut self) -> f32 {
        let radius = math::sqrt(-2.0 * math::ln(1.0 - self.unit()));
        radius * math::cos(core::f32::consts::TAU * self.unit())
    }

    /// Puts `items` in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}
