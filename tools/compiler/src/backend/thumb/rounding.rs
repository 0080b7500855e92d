//! Rewrites TFLite Micro's two roundings as one multiplication and one shift.
//!
//! With multiplier `M` and right shift `s`, it gives `floor((sum * M + 2^30 + 2^(30 + s) - n) /
//! 2^(31 + s))`, where `n` is `2^31` for a negative sum and otherwise 0; if `s` is 0, both of the
//! last terms go. Shifting the sum left by two or more moves every term into the product's high
//! word, so nothing is lost by dropping the low one.

use thumbnet::int8::{ConvSpec, Multiplier, QuantizedConv};
use thumbnet::step::Backend;
use thumbnet::step::thumb::plan::{Method, Packing, Rounding, Tile};

use crate::backend::bounds;

/// What one map's sums can be, and what they are scaled by.
#[derive(Clone, Copy)]
pub enum Map {
    /// Every sum gives this output, so the map is packed with no weights and no bias.
    Constant(i8),
    Scaled {
        multiplier: Multiplier,
        /// Every sum lies within `2^bits` of zero.
        bits: i32,
        can_be_negative: bool,
    },
}

/// The requantization of a layer.
pub struct Maps {
    spec: ConvSpec,
    maps: Vec<Map>,
    uniform: bool,
}

impl Maps {
    pub fn new(layer: &QuantizedConv) -> Self {
        let sums = bounds::sums(layer);
        // No form has room for larger sums, but a map that they saturate needs none.
        let uniform = layer.multipliers.len() > 1
            && layer.multipliers.iter().all(|&other| other == layer.multipliers[0])
            && sums.iter().all(|sums| sums.start().abs().max(sums.end().abs()) < 1 << 28);
        let map =
            |map: usize| match bounds::constant(&layer.spec, &sums[map], layer.multipliers[map]) {
                Some(value) if !uniform => Map::Constant(value),
                _ => {
                    let (low, high) = (*sums[map].start(), *sums[map].end());
                    let bits = (low.abs().max(high.abs()).max(1).ilog2() + 1) as i32;
                    Map::Scaled {
                        multiplier: layer.multipliers[map],
                        bits,
                        can_be_negative: low < 0,
                    }
                }
            };
        let maps = (0..sums.len()).map(map).collect();
        Self { spec: layer.spec, maps, uniform }
    }

    pub fn is_constant(&self, map: usize) -> bool {
        matches!(self.maps[map], Map::Constant(_))
    }

    /// The cheapest form that is exact for every map, if any is.
    pub fn form(&self, tile: &Tile, backend: Backend) -> Option<Rounding> {
        let negatives = self.spec.min < self.spec.output_zero_point
            && self.maps.iter().any(|map| matches!(map, Map::Scaled { can_be_negative: true, .. }));
        let uniform = self.uniform && tile.lanes == 1 && !tile.method.rolls();
        // Layers with equal shifts can share their code, so all start from the same one.
        let shifts = (1..=12).rev().chain(13..=22).chain([0]);
        shifts.map(|shift| Rounding { shift, negatives, uniform }).find(|form| {
            (0..self.maps.len()).all(|map| self.terms(map, form, tile, backend).is_some())
        })
    }

    /// The words of one map, in a form that [`form`](Self::form) gave.
    pub fn words(&self, map: usize, form: &Rounding, tile: &Tile, backend: Backend) -> Vec<u32> {
        let terms = self.terms(map, form, tile, backend).expect("the form suits every map");
        terms[..form.words()].iter().map(|&term| term as u32).collect()
    }

    fn terms(
        &self,
        map: usize,
        form: &Rounding,
        tile: &Tile,
        backend: Backend,
    ) -> Option<[i32; 4]> {
        let geometry = &self.spec.geometry;
        let in_group = map % (geometry.maps / geometry.groups);
        let is_odd_of_pair = backend == Backend::Dsp
            && tile.packing == Packing::Pairs
            && in_group % tile.block % 2 == 1;
        // Some tiles leave a sum already shifted left.
        let (least_left, given) = if tile.method == Method::Winograd { (3, 3) } else { (2, 0) };
        let (multiplier, bits, zero_point) = match self.maps[map] {
            Map::Constant(value) => {
                let shift = form.shift as i32;
                let exponent = if shift == 0 { 0 } else { least_left - 1 - shift };
                (Multiplier { mantissa: 0, exponent }, 0, value)
            }
            Map::Scaled { multiplier, bits, .. } => (multiplier, bits, self.spec.output_zero_point),
        };
        let (gain, right) = (multiplier.exponent.max(0), (-multiplier.exponent).max(0));
        let shift = if form.shift == 0 { right + least_left - 1 } else { form.shift as i32 };
        let extra = shift + 1 - right;
        let left = extra + gain;
        let is_exact = (2..=24).contains(&extra) && left >= least_left && shift <= 30;
        if !is_exact || bits + left > 30 || (is_odd_of_pair && bits > 23) {
            return None;
        }
        // A weight times 2^8 still fits in a halfword.
        if tile.is_prescaled() && left > 8 {
            return None;
        }
        // A rolling tile has no register for the zero point, which must fit in the addend.
        if tile.method.rolls() && shift > 22 {
            return None;
        }
        let first_shift = match is_odd_of_pair && !form.uniform {
            true => u8::try_from(8 - left).ok()?.into(),
            false => left - given,
        };
        let (step, half) = if right > 0 { (1 << (extra - 1), 1 << (shift - 1)) } else { (0, 0) };
        let zero_point = i32::from(zero_point);
        let addend = (1 << (extra - 2)) + half;
        let mantissa = match backend {
            // Its low half is signed, so the high half makes up for it.
            Backend::Armv6m if form.negatives => {
                multiplier.mantissa.wrapping_add((multiplier.mantissa & 0x8000) << 1)
            }
            _ => multiplier.mantissa,
        };
        Some([
            first_shift | step << 8,
            mantissa,
            if form.shift == 0 { addend } else { addend + (zero_point << shift) },
            shift | zero_point << 24,
        ])
    }
}
