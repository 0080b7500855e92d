//! A layer's weights and rounding terms, in the order in which its kernel reads them.

use thumbnet::int8::{ConvSpec, Multiplier, QuantizedConv};
use thumbnet::step::helium::plan::{CHUNK, Form, Plan, QUAD};
use thumbnet::window::Sharing;

use crate::backend::bounds;

/// One map, as the kernels see it.
pub struct Map {
    filter: Vec<i8>,
    /// Its bias less the input's zero point times its weights, its mantissa, and its right shift
    /// as a factor.
    terms: [i32; 3],
}

impl Map {
    /// The taps of a depthwise filter as they are stored: any odd one, and then pairs.
    fn stored_taps(&self) -> Vec<i8> {
        let mut taps = self.filter.clone();
        if taps.len() % 2 == 1 {
            taps.resize(taps.len().max(3), 0);
            taps[..3].rotate_right(1);
        }
        taps
    }

    /// Whether the two products of each pair of taps can be added in 16 bits.
    pub fn pairs_fit(&self) -> bool {
        !self.stored_taps().rchunks(2).any(|pair| pair == [i8::MIN; 2])
    }
}

/// Whether an output can lie below the zero point.
pub fn has_negatives(spec: &ConvSpec) -> bool {
    spec.min < spec.output_zero_point
}

/// The maps of a layer, if each has one bias and a multiplier that the kernels apply exactly.
pub fn maps(layer: &QuantizedConv) -> Option<Vec<Map>> {
    let spec = &layer.spec;
    if spec.geometry.sharing != Sharing::WeightsAndBias {
        return None;
    }
    let map = |(index, constant): (usize, Option<i8>)| {
        let filter = bounds::filter(layer, index).to_vec();
        let Multiplier { mantissa, exponent } = layer.multipliers[index];
        let power = match (exponent, constant) {
            (..0, _) => 1 << (31 + exponent),
            // As near to one as changes no value that is not saturated.
            (0, _) if !has_negatives(spec) => i32::MAX,
            (_, Some(output)) => {
                let steps = i32::from(output) - i32::from(spec.output_zero_point);
                let terms = [4 * steps, 1 << 30, 1 << 30];
                return Some(Map { filter: vec![0; filter.len()], terms });
            }
            (_, None) => return None,
        };
        let total = filter.iter().map(|&weight| i32::from(weight)).sum::<i32>();
        let bias = layer.bias[index].wrapping_sub(total.wrapping_mul(spec.input_zero_point.into()));
        Some(Map { filter, terms: [bias, mantissa, power] })
    };
    bounds::constant_maps(layer).into_iter().enumerate().map(map).collect()
}

/// The header, and then each block.
pub fn pack(plan: &Plan, spec: &ConvSpec, maps: &[Map]) -> Vec<i32> {
    let header = [spec.output_zero_point, spec.min, spec.max, spec.input_zero_point];
    let mut words = header.map(i32::from).to_vec();
    for group in maps.chunks(plan.group_maps()) {
        for first in (0..group.len()).step_by(plan.block()) {
            let block = &group[first.min(group.len() - plan.block())..][..plan.block()];
            let weights = match plan.form {
                Form::Channelwise => by_taps(plan, block),
                _ => by_chunks(plan, block),
            };
            let word = |bytes: &[i8; 4]| i32::from_le_bytes(bytes.map(i8::cast_unsigned));
            words.extend(weights.as_chunks().0.iter().map(word));
            for (quad, term) in block.chunks(QUAD).flat_map(|quad| [0, 1, 2].map(|t| (quad, t))) {
                words.extend((0..QUAD).map(|lane| quad.get(lane).map_or(0, |map| map.terms[term])));
            }
        }
    }
    words
}

/// For each tap, the weights of eight channels.
fn by_taps(plan: &Plan, block: &[Map]) -> Vec<i8> {
    let filters: Vec<_> = block.iter().map(Map::stored_taps).collect();
    let weight = |tap: usize, lane: usize| filters.get(lane).map_or(0, |filter| filter[tap]);
    (0..plan.stored_taps())
        .flat_map(|tap| (0..2 * QUAD).map(move |lane| weight(tap, lane)))
        .collect()
}

/// For each chunk, the weights of each map. Zeros meet the values that are read twice, or that are
/// not of the window.
fn by_chunks(plan: &Plan, block: &[Map]) -> Vec<i8> {
    let (walk, mut weights) = (plan.walk(), Vec::new());
    for run in (0..plan.geometry.filter_len()).step_by(walk.run) {
        for start in (0..walk.run).step_by(CHUNK) {
            let len = CHUNK.min(walk.run - start);
            let ahead = if len < CHUNK { walk.overlap() } else { 0 };
            for map in block {
                let mut chunk = [0; CHUNK];
                chunk[ahead..][..len].copy_from_slice(&map.filter[run + start..][..len]);
                weights.extend(chunk);
            }
        }
    }
    weights
}
