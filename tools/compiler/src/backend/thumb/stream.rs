//! Lays out a layer's constants in the order in which its tiles read them.

use std::ops::Range;

use thumbnet::int8::QuantizedConv;
use thumbnet::step::Backend;
use thumbnet::step::thumb::plan::{Method, Packing, Plan};
use thumbnet::window::Sharing;

use super::rounding::Maps;
use crate::backend::bounds;

/// Winograd's filter transform for F(4, 3), times 24.
const WINOGRAD: [[i32; 3]; 6] =
    [[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]];

pub struct Packer<'a> {
    pub layer: &'a QuantizedConv<'a>,
    pub maps: &'a Maps,
    pub plan: &'a Plan,
    pub backend: Backend,
}

impl Packer<'_> {
    pub fn constants(&self) -> Vec<u32> {
        let plan = self.plan;
        let mut words = Vec::new();
        let sharing = plan.geometry.sharing;
        if sharing != Sharing::Nothing {
            self.blocks().for_each(|maps| self.push_block(&mut words, 0, maps));
        }
        if sharing != Sharing::WeightsAndBias {
            for pixels in self.tiles() {
                for maps in self.blocks() {
                    if sharing == Sharing::Nothing {
                        self.push_block(&mut words, pixels[0], maps);
                    } else {
                        let lanes: Vec<_> =
                            pixels.iter().map(|&pixel| self.biases(pixel, maps.clone())).collect();
                        words.extend((0..maps.len()).flat_map(|i| lanes.iter().map(move |l| l[i])));
                    }
                }
            }
        }
        words
    }

    /// The pixel of each lane of each tile.
    fn tiles(&self) -> impl Iterator<Item = Vec<usize>> {
        let (plan, width) = (self.plan, self.plan.geometry.output().width);
        (0..plan.patches()).flat_map(move |patch| {
            let (top, left) = plan.origin(patch);
            let pixel = move |(y, x): (usize, usize)| (top + y) * width + left + x;
            (0..plan.tiles()).map(move |tile| {
                (0..plan.tile.lanes).map(|lane| pixel(plan.lane(tile, lane))).collect()
            })
        })
    }

    fn blocks(&self) -> impl Iterator<Item = Range<usize>> {
        let (maps, block) = (self.plan.group_maps(), self.plan.tile.block);
        (0..self.plan.geometry.groups).flat_map(move |group| {
            let end = (group + 1) * maps;
            (group * maps..end).step_by(block).map(move |first| first..end.min(first + block))
        })
    }

    fn push_block(&self, words: &mut Vec<u32>, pixel: usize, maps: Range<usize>) {
        let Plan { tile, rounding, geometry, .. } = self.plan;
        if tile.method.rolls() {
            return self.push_rolling(words, maps.start);
        }
        let filters: Vec<_> = maps.clone().map(|map| self.filter(pixel, map)).collect();
        let biases = self.biases(pixel, maps.clone());
        let round = |map| self.maps.words(map, rounding, tile, self.backend);
        if tile.method == Method::Winograd {
            self.push_transformed(words, &filters);
            for (map, bias) in maps.zip(biases) {
                words.push(bias);
                words.extend(round(map));
            }
            return;
        }
        if geometry.sharing != Sharing::Weights {
            words.extend(biases);
        }
        match (tile.method, tile.packing) {
            (Method::Slide | Method::SlideDown, _) => self.push_rows(words, &filters[0]),
            (_, Packing::Bytes) => {
                for input in 0..geometry.filter_len() {
                    let word = |four: &[Vec<i32>]| bytes(four.iter().map(|w| w[input] + 128));
                    words.extend(filters.chunks(4).map(word));
                }
            }
            _ => self.push_pairs(words, &filters),
        }
        words.extend(maps.take(if rounding.uniform { 1 } else { tile.block }).flat_map(round));
    }

    /// A unit's weights, with any prescaling.
    pub(super) fn filter(&self, pixel: usize, map: usize) -> Vec<i32> {
        let weights = bounds::filter(self.layer, pixel * self.plan.geometry.maps + map);
        let gain = if self.maps.is_constant(map) { 0 } else { 1 << self.prescale(map) };
        weights.iter().map(|&weight| gain * i32::from(weight)).collect()
    }

    /// What the sums of a block start from. Tiles multiply stored values, so the zero point's
    /// share is taken out here.
    fn biases(&self, pixel: usize, maps: Range<usize>) -> Vec<u32> {
        let (tile, all_maps) = (&self.plan.tile, self.plan.geometry.maps);
        let adds_128 = matches!(
            (tile.method, tile.packing),
            (Method::Winograd, _) | (Method::Wide, Packing::Bytes)
        );
        let zero = i32::from(self.layer.spec.input_zero_point) + if adds_128 { 128 } else { 0 };
        let bias = |map: usize| {
            if self.maps.is_constant(map) {
                return 0;
            }
            let unit = pixel * all_maps + map;
            let total: i32 = bounds::filter(self.layer, unit).iter().map(|&w| i32::from(w)).sum();
            let bias = self.layer.bias[unit % self.layer.bias.len()];
            (bias.wrapping_sub(zero.wrapping_mul(total)) as u32) << self.prescale(map)
        };
        let mut biases: Vec<u32> = maps.map(bias).collect();
        let plus_256_times = |low: u32, high: u32| low.wrapping_add(high << 8);
        match (self.backend, tile.method, tile.packing) {
            (_, Method::Slide | Method::SlideDown, _) => {}
            (_, Method::Winograd, _) => biases.iter_mut().for_each(|bias| *bias <<= 3),
            (Backend::Armv7m, ..) => biases.iter_mut().for_each(|bias| *bias = *bias << 2 | 3),
            (Backend::Dsp, _, Packing::Pairs) => {
                for pair in biases.chunks_exact_mut(2) {
                    pair[1] = plus_256_times(pair[0], pair[1]);
                }
            }
            (_, _, Packing::Bytes) => {
                for four in biases.chunks_mut(4) {
                    for i in (1..four.len()).rev() {
                        four[i - 1] = plus_256_times(four[i - 1], four[i]);
                    }
                }
            }
            _ => {}
        }
        biases
    }

    /// The left shift that a map's weights and biases carry.
    pub(super) fn prescale(&self, map: usize) -> u32 {
        let Plan { tile, rounding, .. } = self.plan;
        if tile.is_prescaled() {
            self.maps.words(map, rounding, tile, self.backend)[0] & 0xff
        } else {
            0
        }
    }

    /// A sliding tile reads each row of its window a channel at a time.
    fn push_rows(&self, words: &mut Vec<u32>, filter: &[i32]) {
        let (plan, window) = (self.plan, self.plan.window());
        let channels = plan.geometry.group_channels();
        let (row_step, tap_step) = match plan.tile.method {
            Method::SlideDown => (1, window.rows.size),
            _ => (window.columns.size, 1),
        };
        let lines = (0..window.rows.size * channels).map(|line| -> Vec<i32> {
            let (row, channel) = (line / channels, line % channels);
            let weight = |tap| filter[(row * row_step + tap * tap_step) * channels + channel];
            (0..window.columns.size).map(weight).collect()
        });
        if plan.tile.is_prescaled() {
            for line in lines {
                for taps in line.chunks(3) {
                    let pair = |i: usize| [taps[i], taps.get(i + 1).copied().unwrap_or(0)];
                    words.extend((0..taps.len().div_ceil(2)).map(|i| self.word(pair(i), None)));
                }
            }
        } else {
            let weights: Vec<i32> = lines.flatten().collect();
            words.extend(weights.chunks(4).map(|four| bytes(four.iter().copied())));
        }
    }

    fn push_transformed(&self, words: &mut Vec<u32>, filters: &[Vec<i32>]) {
        let run = self.plan.run();
        for factors in WINOGRAD {
            let transform = |filter: &Vec<i32>| -> Vec<i32> {
                let mix = |i: usize| (0..3).map(|row| factors[row] * filter[row * run + i]).sum();
                (0..run).map(mix).collect()
            };
            self.push_pairs(words, &filters.iter().map(transform).collect::<Vec<_>>());
        }
    }

    /// Four values of a run widen into the pairs (0, 2) and (1, 3). The last few pair up in order.
    fn push_pairs(&self, words: &mut Vec<u32>, filters: &[Vec<i32>]) {
        let run = self.plan.run();
        for start in (0..filters[0].len()).step_by(run) {
            for quad in (0..run).step_by(4) {
                let order: &[[usize; 2]] = match run - quad {
                    1 | 2 => &[[0, 1]],
                    3 => &[[0, 1], [2, 3]],
                    _ => &[[0, 2], [1, 3]],
                };
                for inputs in order {
                    let pair = |filter: &Vec<i32>| {
                        inputs.map(|i| if quad + i < run { filter[start + quad + i] } else { 0 })
                    };
                    let maps = filters.chunks(self.plan.tile.packing.maps_per_word());
                    words.extend(maps.map(|maps| self.word(pair(&maps[0]), maps.get(1).map(pair))));
                }
            }
        }
    }

    /// The weights of one or two maps for a pair of inputs.
    fn word(&self, even: [i32; 2], odd: Option<[i32; 2]>) -> u32 {
        match (self.backend, odd) {
            (Backend::Dsp, odd) => {
                let odd = odd.unwrap_or_default();
                let half = |i: usize| u32::from((256 * odd[i] + even[i]) as u16);
                half(0) | half(1) << 16
            }
            (_, None) => (even[1] + (even[0] << 16)) as u32,
            (_, Some(odd)) => bytes([even[1], odd[1], even[0], odd[0]].map(|w| w + 128)),
        }
    }
}

/// Up to four bytes as a little-endian word.
fn bytes(values: impl IntoIterator<Item = i32>) -> u32 {
    values.into_iter().zip([0, 8, 16, 24]).map(|(value, at)| u32::from(value as u8) << at).sum()
}
