//! The kernels for int16 activations with int8 weights.

pub mod matrix;

use thumbnet::int8::Multiplier;
use thumbnet::step::{Backend, Finish, Int16Conv, Int16Depthwise, Matrix, Precision};
use thumbnet::window::{Convolution, Shape};

use super::family::{Family, Packed, lower_with};
use super::overlap::lead_by_pixels;
use super::{Goal, Target};
use crate::lower::call::{Call, Lead, Lowered, Place};
use crate::lower::spell::spell;
use matrix::{priced, reach};

/// The largest magnitude of an int16 value.
pub const LARGEST: i64 = 1 << 15;
/// More sums at once would cost RAM, and save next to nothing.
const MOST_BLOCKS: usize = 16;

/// A layer with one filter and one bias for each map.
pub struct Int16Layer<'a> {
    pub geometry: Convolution,
    pub weights: &'a [i8],
    pub bias: Vec<i64>,
    pub multipliers: Vec<Multiplier>,
    /// Whether it rounds as TFLite Micro does with int64 biases, and not with int32 ones.
    pub rounds_once: bool,
    /// The lowest and the highest output.
    pub ends: [i32; 2],
}

impl Target {
    pub fn lower_int16(&self, layer: &Int16Layer) -> Result<Lowered, String> {
        let overflows = |map: &usize| {
            layer.bias[*map].unsigned_abs() >= 1 << 46 || layer.multipliers[*map].exponent > 14
        };
        if let Some(map) = (0..layer.geometry.maps).find(overflows) {
            return Err(format!(
                "the bias or the scale of output channel {map} overflows 64 bits; calibrate the \
                 model again"
            ));
        }
        Ok(lower_with(&Int16 { layer, target: self }).expect("it runs any layer").0)
    }
}

struct Int16<'a> {
    layer: &'a Int16Layer<'a>,
    target: &'a Target,
}

enum Plan {
    Depthwise,
    Matrix { matrix: Matrix, parts: usize, lanes: usize },
}

impl Int16<'_> {
    fn filters(&self) -> std::slice::Chunks<'_, i8> {
        self.layer.weights.chunks(self.layer.geometry.filter_len())
    }

    /// Whether the sums of every `len` weights of a filter fit in 32 bits.
    fn parts_fit(&self, len: usize) -> bool {
        self.filters()
            .flat_map(|filter| filter.chunks(len))
            .all(|part| reach(part, LARGEST) < 1 << 31)
    }

    /// The cheapest exact rounding, its constants, and what each sum starts from.
    fn rounding(&self, parts: usize) -> (Precision, Vec<u32>, Vec<i32>) {
        let Int16Layer { bias, multipliers, rounds_once, .. } = self.layer;
        let is_short = |((filter, bias), multiplier): ((&[i8], &i64), &Multiplier)| {
            let reach = reach(filter, LARGEST) + bias.abs();
            match rounds_once {
                true => reach < 1 << 31 && (multiplier.exponent <= -2 || multiplier.mantissa == 0),
                false => reach <= multiplier.small_limit().into(),
            }
        };
        let is_short = parts == 1 && self.filters().zip(bias).zip(multipliers).all(is_short);
        let precision = match (is_short, rounds_once) {
            (true, true) => Precision::ShortOnce,
            (true, false) => Precision::ShortTwice,
            (false, true) => Precision::LongOnce,
            (false, false) => Precision::LongTwice,
        };
        let terms = multipliers.iter().zip(bias).flat_map(|(multiplier, &bias)| {
            let Multiplier { mantissa, exponent } = *multiplier;
            let first = match precision {
                Precision::ShortOnce => multiplier.short_mantissa() << 16 | (-2 - exponent).max(0),
                _ => mantissa,
            };
            [first, exponent, bias as i32, (bias >> 32) as i32].into_iter().take(precision.words())
        });
        let first_sums = bias.iter().map(|&bias| if is_short { bias as i32 } else { 0 });
        (precision, terms.map(|term| term as u32).collect(), first_sums.collect())
    }

    fn group_maps(&self) -> usize {
        self.layer.geometry.maps / self.layer.geometry.groups
    }

    fn depthwise_weights(&self, first_sums: &[i32]) -> Vec<u32> {
        let (taps, mut words) = (self.layer.geometry.filter_len(), Vec::new());
        for map in 0..self.group_maps() {
            let channels =
                Vec::from_iter(self.filters().zip(first_sums).skip(map).step_by(self.group_maps()));
            for block in channels.chunks(4) {
                words.extend(
                    (0..4).map(|place| block.get(place).map_or(0, |channel| *channel.1 as u32)),
                );
                let byte = |place: usize, tap: usize| {
                    block.get(place).map_or(0, |channel| channel.0[tap] as u8)
                };
                words.extend(
                    (0..taps)
                        .map(|tap| u32::from_le_bytes([0, 1, 2, 3].map(|place| byte(place, tap)))),
                );
            }
        }
        words
    }

    fn matrix_weights(&self, matrix: &Matrix, parts: usize, first_sums: &[i32]) -> Vec<u32> {
        let (all, mut words) = (Vec::from_iter(self.filters().zip(first_sums)), Vec::new());
        for group in all.chunks(self.group_maps()) {
            for part in 0..parts {
                let cut = group.iter().map(|&(filter, &sum)| {
                    (filter.chunks(matrix.inputs()).nth(part).unwrap_or_default(), sum)
                });
                words.extend(matrix::pack(matrix, &Vec::from_iter(cut)));
            }
        }
        words
    }

    /// The cycles of the sums of four maps at one pixel.
    fn block_cycles(&self, plan: &Plan) -> f32 {
        match plan {
            Plan::Depthwise => {
                self.target.slowness(false) * (13 * self.layer.geometry.filter_len() + 30) as f32
            }
            Plan::Matrix { matrix, parts, lanes } => {
                self.target.block_cycles(matrix) * *parts as f32 * [1.0, 0.87][lanes - 1]
            }
        }
    }

    /// The span of `len` channels or maps, each of which gives `each` outputs in a row, and the
    /// cycles of such a row.
    fn row(&self, plan: &Plan, precision: Precision, len: usize, each: usize) -> (usize, f32) {
        let (geometry, slowness) = (&self.layer.geometry, self.target.slowness(false));
        let finish = match precision {
            Precision::ShortOnce => 11,
            Precision::ShortTwice => 36,
            Precision::LongOnce | Precision::LongTwice => 80 + 10 * plan.parts(),
        };
        let block = each as f32 * (self.block_cycles(plan) + slowness * 4.0 * finish as f32);
        let blocks = self.target.per_row(block, len.div_ceil(4).min(MOST_BLOCKS));
        let is_one_run = geometry.groups == 1 && geometry.window.columns.dilation == 1;
        let runs = if is_one_run { geometry.window.rows.size } else { geometry.window.taps() };
        let window = match plan {
            Plan::Depthwise => 0,
            Plan::Matrix { .. } => 5 * plan.parts().min(2) * geometry.filter_len() + 30 * runs,
        };
        (4 * blocks, blocks as f32 * block + slowness * (each * (150 + window)) as f32)
    }
}

impl Family for Int16<'_> {
    type Plan = Plan;

    const CLAMPS: bool = true;

    fn candidates(&self) -> Vec<Plan> {
        let geometry = &self.layer.geometry;
        let len = geometry.filter_len();
        // With many maps for each channel, or few channels, copying the window pays.
        let is_narrow = self.group_maps() <= geometry.groups.min(8);
        if geometry.group_channels() == 1 && is_narrow && self.parts_fit(len) {
            return vec![Plan::Depthwise];
        }
        let mut parts = 1;
        let matrix = loop {
            let matrix = self.target.matrix(len.div_ceil(parts));
            if self.parts_fit(matrix.inputs()) {
                break matrix;
            }
            parts += 1 + parts / 4;
        };
        let has_registers = matches!(self.target.backend.scalar(), Backend::Dsp | Backend::Armv7m);
        let most_lanes = if has_registers && self.target.goal == Goal::Speed { 2 } else { 1 };
        (1..=most_lanes)
            .map(|lanes| Plan::Matrix { matrix, parts: len.div_ceil(matrix.inputs()), lanes })
            .collect()
    }

    fn cost(&self, plan: &Plan) -> f32 {
        let pixels = self.layer.geometry.output().pixels().next_multiple_of(plan.lanes());
        (pixels * self.layer.geometry.maps.div_ceil(4)) as f32 * self.block_cycles(plan)
    }

    fn pack(&self, plan: &Plan) -> Packed {
        let Int16Layer {
            geometry: geometry @ Convolution { input, window, maps, groups, .. },
            ends,
            ..
        } = *self.layer;
        let (precision, terms, first_sums) = self.rounding(plan.parts());
        let finish = spell!(Finish { precision, ends });
        let operands = |weights: Vec<u32>| {
            [
                Place::Input(0),
                Place::flash(&weights),
                Place::flash(&terms),
                Place::Output(0),
                Place::Scratch,
            ]
        };
        let (call, kernel, scratch_bytes) = match *plan {
            Plan::Depthwise => {
                let (multiplier, weights) =
                    (self.group_maps(), self.depthwise_weights(&first_sums));
                let (span, cycles) = self.row(plan, precision, groups, multiplier);
                let step = spell!(Int16Depthwise { input, window, multiplier, span, finish });
                let scratch_bytes = step.value.scratch_bytes();
                (
                    priced(Call::new(step, operands(weights)), cycles, 900.0),
                    "channels",
                    scratch_bytes,
                )
            }
            Plan::Matrix { matrix, parts, lanes } => {
                let weights = self.matrix_weights(&matrix, parts, &first_sums);
                let (span, cycles) = self.row(plan, precision, maps / groups, lanes);
                let step = spell!(Int16Conv { geometry, matrix, parts, lanes, span, finish });
                let (scratch_bytes, code_bytes) =
                    (step.value.scratch_bytes(), 700 + 100 * matrix.unroll);
                (
                    priced(Call::new(step, operands(weights)), cycles, code_bytes as f32),
                    "matrix",
                    scratch_bytes,
                )
            }
        };
        Packed { cycles: Some(call.expense().cycles as u64), call, kernel, scratch_bytes }
    }

    fn lead(&self, plan: &Plan) -> Lead {
        let geometry = &self.layer.geometry;
        let [input, output] = [geometry.input, geometry.output()].map(in_bytes);
        // A second lane writes a pixel ahead.
        let ahead = (plan.lanes() - 1) * output.channels;
        (lead_by_pixels(input, geometry.window, output, 1) + ahead).into()
    }
}

impl Plan {
    fn parts(&self) -> usize {
        if let Self::Matrix { parts, .. } = *self { parts } else { 1 }
    }

    fn lanes(&self) -> usize {
        if let Self::Matrix { lanes, .. } = *self { lanes } else { 1 }
    }
}

/// The shape of an int16 tensor's bytes.
fn in_bytes(shape: Shape) -> Shape {
    Shape { channels: 2 * shape.channels, ..shape }
}
