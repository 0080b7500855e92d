//! The singular value decomposition filter of keyword spotters.

use serde::{Deserialize, Serialize};
use thumbnet::int8::Quantization;
use thumbnet::step::{self, FilterBank, RealSvdf};

use super::operator::*;
use super::recurrent::{
    check_constant, finest_for, first_sum, multiplier, quantize_weights, updating, values,
};
use crate::backend::int16::matrix;
use crate::tensor::count;

/// A dense layer, then a filter over the recent values of each of its outputs.
///
/// Its inputs are `[batch, values]`; the history, `[batch, filters, memory]` with the oldest first;
/// and the constants: weights `[filters, values]`, weights `[filters, memory]`, and a bias for each
/// unit. Its outputs are `[batch, units]` and the new history.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Svdf {
    /// The filters that add up to one unit.
    pub rank: usize,
}

const HISTORY: usize = 1;
const WEIGHTS: usize = 2;
const TAPS: usize = 3;
const BIAS: usize = 4;

/// More blocks of four units in a row would cost RAM, and save next to nothing.
const MOST_BLOCKS: usize = 16;

impl Operator for Svdf {
    fn name(&self) -> &'static str {
        "svdf"
    }

    fn arity(&self) -> RangeInclusive<usize> {
        5..=5
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        let misfit = || invalid!("rank {} does not fit the shapes {inputs:?}", self.rank);
        let &[&[batch, len], history, weights, &[filters, memory], &[units]] = inputs else {
            return Err(misfit());
        };
        let expected = vec![batch, filters, memory];
        if weights != [filters, len]
            || units.checked_mul(self.rank) != Some(filters)
            || count(history)? != count(&expected)?
        {
            return Err(misfit());
        }
        Ok(vec![OutputShape::Exactly(vec![batch, units]), OutputShape::Like(expected)])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        ensure!(inputs[0].constant.is_none(), "its input is constant");
        check_type(&inputs[..1], outputs[0], |element| {
            matches!(element, Element::F32 | Element::I8(_))
        })?;
        check_same_steps(&[inputs[HISTORY]], outputs[HISTORY])?;
        let (input, history) = (inputs[0].element, inputs[HISTORY].element);
        let bias = match (input, history) {
            (Element::F32, Element::F32) => Element::F32,
            (Element::I8(_), Element::I8(_) | Element::I16(_)) => {
                Element::I32(Quantization::UNSCALED)
            }
            _ => {
                return Err(invalid!(
                    "its input is {} and its history {}",
                    input.name(),
                    history.name()
                ));
            }
        };
        inputs[WEIGHTS..]
            .iter()
            .zip([input, history, bias])
            .try_for_each(|(tensor, like)| check_constant(tensor, like))
    }

    fn macs(&self, inputs: &[&Tensor]) -> usize {
        inputs[0].shape[0].saturating_mul(inputs[WEIGHTS].values() + inputs[TAPS].values())
    }

    fn needed_range(&self, seen: Seen, _: Range) -> Range {
        seen.values
    }

    fn quantize(&self, inputs: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        // Both factors get ten bits or so, and the sum of their products fits in 30.
        let terms = (self.rank * inputs[TAPS].shape[1]) as f32;
        let steps = (2f32.powi(29) / terms).sqrt();
        let seen = outputs[HISTORY].element.steps();
        let reach = seen.scale * (128 + seen.zero_point.abs()) as f32;
        let history = Element::I16(Quantization { scale: reach / steps, zero_point: 0 });
        inputs[HISTORY].convert(history);
        outputs[HISTORY].element = history;
        let finest = finest_for(&inputs[BIAS], history)
            .max(Range::of(values(&inputs[TAPS])).magnitude() / steps);
        quantize_weights(&mut inputs[WEIGHTS], Element::I8(Quantization::UNSCALED), 0.0);
        quantize_weights(&mut inputs[TAPS], history, finest);
        let scale = history.steps().scale * inputs[TAPS].element.steps().scale;
        inputs[BIAS].convert(Element::I32(Quantization { scale, zero_point: 0 }));
    }

    fn along(&self, _: &[&Tensor], _: usize) -> Along {
        Along::Whole("it has a state of its own")
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        let [input, history, weights, taps, bias] =
            [0, HISTORY, WEIGHTS, TAPS, BIAS].map(|index| site.inputs[index]);
        let (batch, inputs, units, rank, memory) =
            (input.shape[0], input.shape[1], bias.values(), self.rank, taps.shape[1]);
        let matrix = site.target.int8_matrix(inputs);
        let slowness = site.target.slowness(input.element.is_real());
        let products = if input.element.is_real() {
            slowness * (16 * inputs) as f32
        } else {
            site.target.block_cycles(&matrix)
        };
        let cycles = rank as f32 * (products + slowness * (28 * memory + 200) as f32);
        let span = 4 * site.target.per_row(cycles, units.div_ceil(4).min(MOST_BLOCKS));
        let bank = FilterBank { batch, inputs, units, rank, memory, span };
        let operands = |weights, bias| {
            vec![
                Place::Input(0),
                weights,
                Place::Input(TAPS),
                bias,
                Place::Output(HISTORY),
                Place::Output(0),
                Place::Scratch,
            ]
        };
        if input.element.is_real() {
            let mut operands = operands(Place::Input(WEIGHTS), Place::Input(BIAS));
            operands.push(Place::flash(&vec![0f32; span * rank]));
            return Ok(updating(
                Call::new(spell!(RealSvdf { bank }), operands),
                &[HISTORY],
                4 * (inputs + span * rank),
            ));
        }

        let (stored, output) = (history.element.steps(), site.outputs[0].element.steps());
        let multipliers = [
            multiplier(input.element, weights.element, stored.scale),
            multiplier(history.element, taps.element, output.scale),
        ];
        let map = |filter| {
            Ok((filter, first_sum(filter, 0, input.element, multipliers[0].small_limit())?))
        };
        let maps =
            values::<i8>(weights).chunks(inputs).map(map).collect::<Result<Vec<_>, String>>()?;
        let is_int16 = history.element.bytes() == 2;
        let taps: Vec<i32> = match is_int16 {
            true => values::<i16>(taps).iter().map(|&tap| tap.into()).collect(),
            false => values::<i8>(taps).iter().map(|&tap| tap.into()).collect(),
        };
        // The history's zero point goes into the biases. Like TFLite Micro's, these sums may wrap.
        let centred = |(taps, &bias): (&[i32], &i32)| {
            taps.iter().fold(bias, |bias, tap| bias.wrapping_sub(tap * stored.zero_point))
        };
        let bias = Vec::from_iter(taps.chunks(rank * memory).zip(values(bias)).map(centred));
        let operands = operands(Place::flash(&matrix::pack(&matrix, &maps)), Place::flash(&bias));
        let zero_points = [stored.zero_point, output.zero_point];
        use step::Svdf;
        let step = spell!(Svdf { bank, is_int16, matrix, multipliers, zero_points });
        let scratch_bytes = step.value.scratch_bytes();
        let cycles = (span / 4) as f32 * cycles + slowness * (5 * inputs + 150) as f32;
        Ok(updating(
            matrix::priced(Call::new(step, operands), cycles, 1000.0),
            &[HISTORY],
            scratch_bytes,
        ))
    }
}
