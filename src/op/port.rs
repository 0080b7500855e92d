//! A model's inputs and outputs, and the conversions between real and stored values.

use core::marker::PhantomData;

use bytemuck::Pod;

use super::scale::Scale;
use crate::kernel::vector::{Memory, view, view_mut};

/// A type that a tensor holds: `i8`, `u8` or `f32`.
///
/// A scale is positive and normal, and a zero point is a value of the type.
pub trait Value: Pod {
    /// The nearest stored value to `real`, and whether it saturated. Ties go away from zero.
    fn from_real(real: f32, scale: f32, zero_point: i32) -> (Self, bool);

    /// The real value that this stands for.
    fn to_real(self, scale: f32, zero_point: i32) -> f32;
}

macro_rules! quantized {
    ($($type:ty),+) => {$(
        impl Value for $type {
            #[inline(always)]
            fn from_real(real: f32, scale: f32, zero_point: i32) -> (Self, bool) {
                let wanted = Scale::new(scale).steps(real).saturating_add(zero_point);
                let stored = wanted.max(Self::MIN as i32).min(Self::MAX as i32);
                // Without an FPU, `is_nan` would be a call.
                let is_nan = real.to_bits() << 1 > f32::INFINITY.to_bits() << 1;
                (stored as Self, stored != wanted || is_nan)
            }

            #[inline(always)]
            fn to_real(self, scale: f32, zero_point: i32) -> f32 {
                Scale::new(scale).real((self as i32).wrapping_sub(zero_point))
            }
        }
    )+};
}

quantized!(i8, u8);

impl Value for f32 {
    #[inline(always)]
    fn from_real(real: f32, _: f32, _: i32) -> (Self, bool) {
        (real, !real.is_finite())
    }

    #[inline(always)]
    fn to_real(self, _: f32, _: i32) -> f32 {
        self
    }
}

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
/// A stored value `q` stands for `scale * (q - zero_point)`.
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

/// From f32 to `i8` or `u8`, inside a model.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Quantize {
    /// Values in the tensor.
    pub len: usize,
    /// The output's step.
    pub scale: f32,
    /// The output's zero point.
    pub zero_point: i32,
}

impl Quantize {
    /// The output may start at or below the input.
    #[inline(never)]
    pub fn run<T: Value>(&self, arena: &mut [u32], input: usize, output: usize) {
        let Self { len, scale, zero_point } = *self;
        map(
            arena,
            input,
            output,
            len,
            #[inline(always)]
            |real| T::from_real(real, scale, zero_point).0,
        );
    }
}

/// From `i8` or `u8` to f32, inside a model.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Dequantize {
    /// Values in the tensor.
    pub len: usize,
    /// The input's step.
    pub scale: f32,
    /// The input's zero point.
    pub zero_point: i32,
}

impl Dequantize {
    /// The output may overlap the input if it starts `3 * len` bytes below it.
    #[inline(never)]
    pub fn run<T: Value>(&self, arena: &mut [u32], input: usize, output: usize) {
        let Self { len, scale, zero_point } = *self;
        map(arena, input, output, len, |stored: T| stored.to_real(scale, zero_point));
    }
}

/// Applies `function` to `len` values, from the first to the last.
#[inline(always)]
fn map<I: Pod, O: Pod>(
    arena: &mut [u32],
    input: usize,
    output: usize,
    len: usize,
    function: impl Fn(I) -> O,
) -> Option<()> {
    let memory = Memory::new(arena);
    let (input, output) = (memory.tensor(input, len)?, memory.tensor(output, len)?);
    let mut index = 0;
    // With an FPU, the loop itself would be much of the work at opt-level `s`.
    while cfg!(fpu)
        && let Some([a, b, c, d, ..]) = input.get(index..)
        && let Some([w, x, y, z, ..]) = output.get(index..)
    {
        let (a, b, c, d) = (a.get(), b.get(), c.get(), d.get());
        w.set(function(a));
        x.set(function(b));
        y.set(function(c));
        z.set(function(d));
        index += 4;
    }
    while index < len {
        output.get(index)?.set(function(input.get(index)?.get()));
        index += 1;
    }
    Some(())
}
