//! The fused LSTM.

use serde::{Deserialize, Serialize};
use thumbnet::int8::{Multiplier, Quantization};
use thumbnet::op::I64;
use thumbnet::step::{self, CellScales, RealLstm, Sequence};

use super::operator::*;
use super::recurrent::{
    check_constant, finest_for, first_sum, multiplier, quantize_weights, updating, values,
};
use crate::backend::Target;
use crate::backend::int16::matrix;
use crate::lower::curves::{argument_of_power, power_of_two, segments};
use crate::tensor::count;

/// An LSTM over whole sequences, with no peepholes and no projection.
///
/// Its inputs are the sequences, the hidden state and the cell; then four constants each of weights
/// on the input, weights on the hidden state, and biases, for the input, forget, candidate and
/// output gates. Its outputs are the hidden state at each time, the last one, and the last cell.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lstm {
    /// Whether the sequences are `[time, batch, values]`, and not `[batch, time, values]`.
    pub time_major: bool,
    /// The largest magnitude of a cell.
    pub clip: Option<f32>,
}

const HIDDEN: usize = 1;
const CELL: usize = 2;
/// The first of the four weights on the input, and of those on the hidden state.
const WEIGHTS: [usize; 2] = [3, 7];
const BIASES: usize = 11;

/// The steps of a gate's sum, and of the gate.
const SUM_STEP: f32 = 1.0 / 4096.0;
const GATE_STEP: f64 = 1.0 / 32768.0;
/// More units in a row would cost RAM, and save next to nothing.
const MOST_UNITS: usize = 32;

impl Operator for Lstm {
    fn name(&self) -> &'static str {
        "lstm"
    }

    fn arity(&self) -> RangeInclusive<usize> {
        15..=15
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        let (&[outer, inner, len], &[units, _]) = (inputs[0], inputs[WEIGHTS[0]]) else {
            return Err(invalid!(
                "weights {:?} do not fit sequences {:?}",
                inputs[WEIGHTS[0]],
                inputs[0]
            ));
        };
        let state = vec![if self.time_major { inner } else { outer }, units];
        let expected: [&[usize]; 3] = [&[units, len], &[units, units], &[units]];
        for (found, expected) in
            inputs[WEIGHTS[0]..].iter().zip(expected.iter().flat_map(|shape| [shape; 4]))
        {
            ensure!(
                found == expected,
                "a gate has a constant of shape {found:?}, not {expected:?}"
            );
        }
        for found in [inputs[HIDDEN], inputs[CELL]] {
            ensure!(count(found)? == count(&state)?, "a state has shape {found:?}, not {state:?}");
        }
        Ok(vec![
            OutputShape::Exactly(vec![outer, inner, units]),
            OutputShape::Like(state.clone()),
            OutputShape::Like(state),
        ])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        use Element::{F32, I8, I16, I32};
        const ANY: Quantization = Quantization::UNSCALED;
        ensure!(
            self.clip.is_none_or(|clip| clip > 0.0 && clip.is_finite()),
            "it clips at {:?}",
            self.clip
        );
        ensure!(inputs[0].constant.is_none(), "its input is constant");
        check_type(&inputs[..1], outputs[0], is_activation)?;
        check_same_steps(&[inputs[HIDDEN], outputs[HIDDEN]], outputs[0])?;
        check_same_steps(&[inputs[CELL]], outputs[CELL])?;
        let (cell, weights, bias) = match inputs[0].element {
            F32 => (F32, F32, F32),
            I8(_) => (I16(ANY), I8(ANY), I32(ANY)),
            _ => (I16(ANY), I8(ANY), Element::I64),
        };
        let found = inputs[CELL].element;
        ensure!(found.is_type_of(cell), "its cell is {}, not {}", found.name(), cell.name());
        inputs[WEIGHTS[0]..BIASES].iter().try_for_each(|tensor| check_constant(tensor, weights))?;
        inputs[BIASES..].iter().try_for_each(|tensor| check_constant(tensor, bias))
    }

    fn macs(&self, inputs: &[&Tensor]) -> usize {
        let Sequence { batch, times, inputs, units, .. } = self.sequence(inputs);
        (batch * times).saturating_mul(4 * units * (inputs + units))
    }

    fn needed_range(&self, seen: Seen, _: Range) -> Range {
        seen.values
    }

    fn quantize(&self, inputs: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        let (input, is_int16) = (inputs[0].element, inputs[0].element.bytes() == 2);
        let scale = if is_int16 { GATE_STEP as f32 } else { 1.0 / 128.0 };
        let hidden = input.with_steps(Quantization { scale, zero_point: 0 });
        // Calibration sees the cell only at the end of each sequence, so leave it plenty of room.
        let seen = outputs[CELL].element;
        let reach = seen.steps().scale * if is_int16 { 32768.0 } else { 255.0 };
        let reach = (2.0 * reach).max(16.0).min(self.clip.unwrap_or(f32::MAX)).clamp(1.0, 32768.0);
        let cell = Element::I16(Quantization {
            scale: (reach.log2().ceil() - 15.0).exp2(),
            zero_point: 0,
        });
        inputs[HIDDEN].convert(hidden);
        inputs[CELL].convert(cell);
        outputs
            .iter_mut()
            .zip([hidden, hidden, cell])
            .for_each(|(output, element)| output.element = element);
        for gate in 0..4 {
            let (int8, finest) =
                (Element::I8(Quantization::UNSCALED), finest_for(&inputs[BIASES + gate], input));
            quantize_weights(&mut inputs[WEIGHTS[0] + gate], int8, finest);
            quantize_weights(&mut inputs[WEIGHTS[1] + gate], int8, 0.0);
            let scale = input.steps().scale * inputs[WEIGHTS[0] + gate].element.steps().scale;
            let bias = &mut inputs[BIASES + gate];
            bias.convert(Element::I32(Quantization { scale, zero_point: 0 }));
            if is_int16 {
                let wide =
                    Vec::from_iter(values::<i32>(bias).iter().map(|&value| i64::from(value)));
                *bias = Tensor::new(&bias.name, &bias.shape, Element::I64).holding(&wide);
            }
        }
    }

    fn along(&self, _: &[&Tensor], _: usize) -> Along {
        Along::Whole("it has a state of its own")
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        if site.inputs[0].element.is_real() {
            Ok(self.lower_real(site))
        } else {
            self.lower_integers(site)
        }
    }
}

impl Lstm {
    /// Its sizes, with all the units in one row.
    fn sequence(&self, tensors: &[&Tensor]) -> Sequence {
        let (shape, units, time_major) =
            (&tensors[0].shape, tensors[BIASES].values(), self.time_major);
        let (batch, times) = if time_major { (shape[1], shape[0]) } else { (shape[0], shape[1]) };
        Sequence { batch, times, time_major, inputs: shape[2], units, span: units }
    }

    fn lower_real(&self, site: &Site) -> Lowered {
        let whole @ Sequence { inputs, units, .. } = self.sequence(&site.inputs);
        let unit_cycles = site.target.slowness(true) * (16 * (inputs + units) + 400) as f32;
        let span = site.target.per_row(unit_cycles, units.min(MOST_UNITS));
        let (mut weights, mut bias) = (Vec::<f32>::new(), Vec::<f32>::new());
        for first in (0..units).step_by(span) {
            for gate in [0, 1, 3, 2] {
                for unit in first..units.min(first + span) {
                    for (side, len) in WEIGHTS.into_iter().zip([inputs, units]) {
                        weights
                            .extend(&values::<f32>(site.inputs[side + gate])[unit * len..][..len]);
                    }
                    bias.push(values(site.inputs[BIASES + gate])[unit]);
                }
            }
        }
        let (sequence, clip) = (Sequence { span, ..whole }, self.clip.unwrap_or(f32::MAX));
        let step = spell!(RealLstm { sequence, clip });
        let scratch_bytes = step.value.scratch_bytes();
        updating(
            Call::new(step, operands([Place::flash(&weights), Place::flash(&bias)])),
            &[HIDDEN, CELL],
            scratch_bytes,
        )
    }

    fn lower_integers(&self, site: &Site) -> Result<Lowered, String> {
        site.require_symmetric()?;
        let whole @ Sequence { inputs, units, .. } = self.sequence(&site.inputs);
        let (is_int16, scales) = (site.inputs[0].element.bytes() == 2, self.cell_scales(site)?);
        let matrix = if is_int16 { Target::matrix } else { Target::int8_matrix };
        let matrices = [inputs, units].map(|len| matrix(site.target, len));
        let pack = |side: usize| {
            let (len, source) = ([inputs, units][side], site.inputs[[0, HIDDEN][side]].element);
            let map = |index: usize| {
                let (unit, gate) = (index / 4, index % 4);
                let filter = &values::<i8>(site.inputs[WEIGHTS[side] + gate])[unit * len..][..len];
                let bias = match side {
                    0 if is_int16 => values::<I64>(site.inputs[BIASES + gate])[unit].0,
                    0 => values::<i32>(site.inputs[BIASES + gate])[unit].into(),
                    _ => 0,
                };
                let limit =
                    if is_int16 { i32::MAX } else { scales.gates[gate][side].small_limit() };
                Ok((filter, first_sum(filter, bias, source, limit)?))
            };
            let maps = (0..4 * units).map(map).collect::<Result<Vec<_>, String>>()?;
            Ok::<_, String>(Place::flash(&matrix::pack(&matrices[side], &maps)))
        };
        let constants = [pack(0)?, pack(1)?, Place::flash(&segments())];
        let slowness = site.target.slowness(false);
        let products: f32 = matrices.iter().map(|matrix| site.target.block_cycles(matrix)).sum();
        let unit_cycles = products + slowness * if is_int16 { 450.0 } else { 250.0 };
        let sequence =
            Sequence { span: site.target.per_row(unit_cycles, units.min(MOST_UNITS)), ..whole };
        use step::Lstm;
        let step = spell!(Lstm { sequence, is_int16, matrices, scales });
        let scratch_bytes = step.value.scratch_bytes();
        let cycles =
            sequence.span as f32 * unit_cycles + slowness * (5 * (inputs + units) + 150) as f32;
        let call = matrix::priced(Call::new(step, operands(constants)), cycles, 2200.0);
        Ok(updating(call, &[HIDDEN, CELL], scratch_bytes))
    }

    fn cell_scales(&self, site: &Site) -> Result<CellScales, String> {
        let element = |input: usize| site.inputs[input].element;
        let (hidden, cell) = (element(HIDDEN).steps(), element(CELL).steps().scale);
        let from_cell = power_of_two(cell).and_then(argument_of_power).ok_or(format!(
            "its cell's scale of {cell} is not a power of two; convert the model again"
        ))?;
        let gate = |gate: usize| {
            [(0, WEIGHTS[0]), (HIDDEN, WEIGHTS[1])].map(|(source, weights)| {
                multiplier(element(source), element(weights + gate), SUM_STEP)
            })
        };
        let gates = [0, 1, 2, 3].map(gate);
        let [to_cell, to_hidden] = [cell, hidden.scale]
            .map(|scale| Multiplier::from_real(GATE_STEP * GATE_STEP / f64::from(scale)));
        if to_cell.exponent.max(to_hidden.exponent) > 0
            || gates.as_flattened().iter().any(|gate| gate.exponent > 14)
        {
            return Err(
                "its scales are too far apart for 32 bits; calibrate the model again".into()
            );
        }
        let cell_ends = match self.clip {
            Some(clip) => {
                [-1, 1].map(|sign| sign * (f64::from(clip) / f64::from(cell)).min(32767.0) as i32)
            }
            None => [-32768, 32767],
        };
        Ok(CellScales {
            gates,
            to_cell,
            cell_ends,
            from_cell,
            to_hidden,
            zero_point: hidden.zero_point,
        })
    }
}

fn operands<const N: usize>(constants: [Place; N]) -> Vec<Place> {
    let results = [Place::Output(HIDDEN), Place::Output(CELL), Place::Output(0), Place::Scratch];
    [Place::Input(0)].into_iter().chain(constants).chain(results).collect()
}
