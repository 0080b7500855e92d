//! The kernel for any target, and the reference that every other kernel is tested against.

use super::{Layer, Placement, Spec};
use crate::window::Sharing;

/// A layer of a compiled model whose arena has `ARENA` words, run by the portable kernel.
pub struct Portable<const ARENA: usize> {
    spec: Spec,
    at: Placement,
    constants: &'static [u32],
}

impl<const ARENA: usize> Portable<ARENA> {
    /// `constants` holds the multipliers, then the biases, then the weights.
    pub const fn new(spec: Spec, at: Placement, constants: &'static [u32]) -> Self {
        Self { spec, at, constants }
    }

    /// Computes the output from the input.
    pub fn run(&self, arena: &mut [u32; ARENA]) {
        if let Some(layer) = Layer::from_words(self.spec, self.constants) {
            layer.run(arena, self.at);
        }
    }
}

impl<'a> Layer<'a> {
    /// Views `words` as the multipliers, then the biases, then the weights.
    pub fn from_words(spec: Spec, words: &'a [u32]) -> Option<Self> {
        let (multipliers, words) = words.split_at_checked(2 * spec.geometry.maps)?;
        let (bias, weights) = words.split_at_checked(spec.geometry.biases())?;
        Some(Self {
            spec,
            weights: bytemuck::must_cast_slice(weights),
            bias: bytemuck::must_cast_slice(bias),
            multipliers: bytemuck::try_cast_slice(multipliers).ok()?,
        })
    }

    /// Computes the output from the input, a pixel at a time, with no scratch space.
    ///
    /// Stops with `None` if the arena or a parameter is too short for the geometry.
    pub fn run(&self, arena: &mut [u32], at: Placement) -> Option<()> {
        let arena: &mut [i8] = bytemuck::must_cast_slice_mut(arena);
        let (output, pool) = (self.spec.output(), self.spec.pool_size());
        let mut destination = at.output;
        for y in 0..output.height {
            for x in 0..output.width {
                for map in 0..output.channels {
                    // Requantization is monotone, so pooling the sums first changes nothing.
                    let mut largest = i32::MIN;
                    for row in y * pool..(y + 1) * pool {
                        for column in x * pool..(x + 1) * pool {
                            let sum = self.sum(arena.get(at.input..)?, row, column, map)?;
                            largest = largest.max(sum);
                        }
                    }
                    let value = self.spec.requantize(largest, *self.multipliers.get(map)?);
                    *arena.get_mut(destination)? = value;
                    destination += 1;
                }
            }
        }
        Some(())
    }

    fn sum(&self, input: &[i8], y: usize, x: usize, map: usize) -> Option<i32> {
        let geometry = &self.spec.geometry;
        let (rows, columns) = (geometry.window.rows, geometry.window.columns);
        let unit = (y * geometry.output().width + x) * geometry.maps + map;
        let (filter, bias) = match geometry.sharing {
            Sharing::WeightsAndBias => (map, map),
            Sharing::Weights => (map, unit),
            Sharing::Nothing => (unit, unit),
        };
        let channels = geometry.group_channels();
        let group = (map * geometry.groups).checked_div(geometry.maps)?;
        let mut sum = *self.bias.get(bias)?;
        for row in rows.taps(y, geometry.input.height) {
            for column in columns.taps(x, geometry.input.width) {
                let pixel = rows.input(y, row) * geometry.input.width + columns.input(x, column);
                let values = input.get(pixel * geometry.input.channels + group * channels..)?;
                let tap = (filter * rows.size + row) * columns.size + column;
                let weights = self.weights.get(tap * channels..)?.get(..channels)?;
                for (&weight, &value) in weights.iter().zip(values) {
                    let value = i16::from(value) - i16::from(self.spec.input_zero_point);
                    sum = sum.wrapping_add(i32::from(value) * i32::from(weight));
                }
            }
        }
        Some(sum)
    }
}
