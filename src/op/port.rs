//! An input or output in the arena, and how real values get there.

use core::marker::PhantomData;

use super::value::Value;
use crate::kernel::memory::{view, view_mut};

/// Standardisation of real inputs: value `i` becomes `(value - offset[i % n]) * gain[i % n]`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Scaling<'a> {
    /// One for each channel.
    pub offset: &'a [f32],
    /// One for each channel.
    pub gain: &'a [f32],
}

impl Scaling<'_> {
    /// Leaves values as they are.
    pub const NONE: Self = Self { offset: &[], gain: &[] };
}

/// Standardises and stores real values. Returns how many saturated or were not finite.
#[doc(hidden)]
pub fn encode<T: Value>(
    real: &[f32],
    scaling: Scaling,
    (scale, zero_point): (f32, i32),
    stored: &mut [T],
) -> usize {
    let (mut channel, mut saturated) = (0, 0);
    for index in 0..real.len().min(stored.len()) {
        let mut value = real[index];
        if let (Some(offset), Some(gain)) = (scaling.offset.get(channel), scaling.gain.get(channel))
        {
            value = (value - offset) * gain;
            channel = if channel + 1 == scaling.offset.len() { 0 } else { channel + 1 };
        }
        let clipped;
        (stored[index], clipped) = T::from_real(value, scale, zero_point);
        saturated += clipped as usize;
    }
    saturated
}

/// An input or output of `LEN` values, at byte `OFFSET` of an arena.
///
/// A stored value `q` stands for `scale * (q - zero_point)`, after any [`Scaling`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Port<T, const LEN: usize, const OFFSET: usize> {
    /// The size of one step; 1 for `f32`.
    pub scale: f32,
    /// The stored value that stands for zero.
    pub zero_point: i32,
    value: PhantomData<T>,
}

impl<T: Value, const LEN: usize, const OFFSET: usize> Port<T, LEN, OFFSET> {
    /// A port with this quantization.
    pub const fn new(scale: f32, zero_point: i32) -> Self {
        Self { scale, zero_point, value: PhantomData }
    }

    /// The stored values.
    #[inline(always)]
    pub fn values<'a, const WORDS: usize>(&self, arena: &'a [u32; WORDS]) -> &'a [T; LEN] {
        view::<T, LEN, OFFSET, WORDS>(arena)
    }

    /// The stored values, to be written.
    #[inline(always)]
    pub fn values_mut<'a, const WORDS: usize>(
        &self,
        arena: &'a mut [u32; WORDS],
    ) -> &'a mut [T; LEN] {
        view_mut::<T, LEN, OFFSET, WORDS>(arena)
    }

    /// The bytes of the stored values.
    #[inline(always)]
    pub fn bytes<'a, const WORDS: usize>(&self, arena: &'a [u32; WORDS]) -> &'a [u8] {
        bytemuck::must_cast_slice(self.values(arena))
    }

    /// The bytes of the stored values, to be written.
    #[inline(always)]
    pub fn bytes_mut<'a, const WORDS: usize>(&self, arena: &'a mut [u32; WORDS]) -> &'a mut [u8] {
        bytemuck::must_cast_slice_mut(self.values_mut(arena))
    }

    /// Standardises and stores real values. Returns how many saturated or were not finite.
    #[inline]
    pub fn write<const WORDS: usize>(
        &self,
        arena: &mut [u32; WORDS],
        real: &[f32; LEN],
        scaling: Scaling,
    ) -> usize {
        encode(real, scaling, (self.scale, self.zero_point), self.values_mut(arena))
    }

    /// Gives the real values that the stored ones stand for.
    #[inline]
    pub fn read<const WORDS: usize>(&self, arena: &[u32; WORDS], real: &mut [f32; LEN]) {
        let stored = self.values(arena);
        for index in 0..LEN {
            real[index] = stored[index].to_real(self.scale, self.zero_point);
        }
    }
}
