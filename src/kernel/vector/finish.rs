//! From the sums of a block to its outputs.

use bytemuck::{must_cast, must_cast_ref};

use super::{Block, LANES, Vector};
use crate::int8::{ConvSpec, Multiplier};

/// The type of a layer.
#[derive(Clone, Copy, Debug)]
pub enum Finish {
    /// f32: each sum gains its bias.
    Real,
    /// int8: each sum gains its bias, and is pooled and requantized as this says.
    Int8(ConvSpec),
}

impl Finish {
    /// Writes the outputs of the windows from `first` on, in a layer of `maps` maps.
    #[inline(always)]
    pub(super) fn write<const REAL: bool>(
        &self,
        block: &Block,
        sums: &[Vector],
        (first, maps): (usize, usize),
        output: &mut [u8],
    ) -> Option<()> {
        let at = |pixel: usize| pixel * maps + block.first;
        match self {
            Self::Int8(spec) if !REAL && spec.pool => {
                for (pixel, cells) in (first / 4..).zip(sums.as_chunks::<4>().0) {
                    let [mut largest, b, c, d] = cells.map(|sums| biased(block, &sums));
                    for lane in 0..LANES {
                        largest[lane] = largest[lane].max(b[lane]).max(c[lane].max(d[lane]));
                    }
                    store(&requantize(spec, block, largest), block, output.get_mut(at(pixel)..)?)?;
                }
            }
            Self::Int8(spec) if !REAL => {
                for (pixel, sums) in (first..).zip(sums) {
                    let values = requantize(spec, block, biased(block, sums));
                    store(&values, block, output.get_mut(at(pixel)..)?)?;
                }
            }
            _ => {
                let bias: &[f32; LANES] = must_cast_ref(&block.bias);
                for (pixel, &sums) in (first..).zip(sums) {
                    let mut values: [f32; LANES] = must_cast(sums);
                    values.iter_mut().zip(bias).for_each(|(value, bias)| *value += bias);
                    let values: &[u8; 4 * LANES] = must_cast_ref(&values);
                    store(values, block, output.get_mut(4 * at(pixel)..)?)?;
                }
            }
        }
        Some(())
    }
}

#[inline(always)]
fn biased(block: &Block, sums: &Vector) -> [i32; LANES] {
    let mut biased = [0; LANES];
    for (lane, sum) in biased.iter_mut().enumerate() {
        *sum = sums.0[lane].wrapping_add(block.bias.0[lane]) as i32;
    }
    biased
}

#[inline(always)]
fn requantize(spec: &ConvSpec, block: &Block, sums: [i32; LANES]) -> [u8; LANES] {
    // Limiting first leaves no sum to saturate, which vectors cannot do in one step.
    let zero = i32::from(spec.output_zero_point);
    let (min, max) = (i32::from(spec.min) - zero, i32::from(spec.max) - zero);
    let mut values = [0; LANES];
    for (lane, value) in values.iter_mut().enumerate() {
        let (mantissa, exponent) = (block.mantissa.0[lane] as i32, block.exponent.0[lane] as i32);
        let scaled = Multiplier { mantissa, exponent }.apply(sums[lane]);
        *value = (scaled.max(min).min(max) + zero) as u8;
    }
    values
}

/// Stores the lanes that are maps. A copy of a known length is one instruction, and not a call.
#[inline(always)]
fn store<const BYTES: usize>(lanes: &[u8; BYTES], block: &Block, output: &mut [u8]) -> Option<()> {
    let len = block.maps * (BYTES / LANES);
    if len == BYTES {
        *output.first_chunk_mut()? = *lanes;
    } else if len == BYTES / 2 {
        output.get_mut(..BYTES / 2)?.copy_from_slice(&lanes[..BYTES / 2]);
    } else {
        output.get_mut(..len)?.copy_from_slice(lanes.get(..len)?);
    }
    Some(())
}
