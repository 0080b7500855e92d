//! Softmax and its logarithm.

use serde::{Deserialize, Serialize};
use thumbnet::int8::fixed::{exp, radius};
use thumbnet::int8::{Multiplier, Quantization};
use thumbnet::step::{self, Int16Softmax, RealSoftmax, SoftmaxToInt16};

use super::operator::*;
use crate::lower::curves::softmax_tables;

/// `exp(beta * x)`, normalised along the last axis.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Softmax {
    /// The inverse temperature.
    pub beta: f32,
}

impl Softmax {
    /// This far below the largest of its row, a score's int8 probability is zero.
    pub(crate) const FLAT: f32 = 8.0;
    const STEPS: Quantization = Quantization { scale: 1.0 / 256.0, zero_point: -128 };
    const INT16_STEPS: Quantization = Quantization { scale: 1.0 / 32768.0, zero_point: 0 };
    /// Of int16 probabilities from int8 scores.
    const WIDENED_STEPS: Quantization = Quantization { scale: 1.0 / 65536.0, zero_point: -32768 };
}

impl Operator for Softmax {
    fn name(&self) -> &'static str {
        "softmax"
    }

    fn arity(&self) -> RangeInclusive<usize> {
        1..=1
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        ensure!(!inputs[0].is_empty(), "its input has no axis");
        Ok(vec![OutputShape::Exactly(inputs[0].to_vec())])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        ensure!(self.beta.is_finite() && self.beta > 0.0, "beta is {}", self.beta);
        match (inputs[0].element, outputs[0].element) {
            (Element::I8(_), Element::I16(_)) => Ok(()),
            _ => check_type(inputs, outputs[0], is_activation),
        }
    }

    fn macs(&self, _: &[&Tensor]) -> usize {
        0
    }

    fn needed_range(&self, seen: Seen, _: Range) -> Range {
        seen.contenders(Self::FLAT / self.beta)
    }

    fn quantize(&self, inputs: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        outputs[0].element = match inputs[0].element {
            Element::I16(_) => Element::I16(Self::INT16_STEPS),
            _ => Element::I8(Self::STEPS),
        };
    }

    fn along(&self, inputs: &[&Tensor], _: usize) -> Along {
        Along::Within(inputs[0].shape.len().saturating_sub(1))
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        use step::Softmax;
        let (rows, classes) = rows_and_classes(site);
        let softmax = spell!(Softmax { rows, classes });
        let table = |steps| {
            let (_, mut table) = exponentials(site, self.beta, steps)?;
            // Anything smaller rounds to nothing, in the sum and in the output.
            table.truncate(table.iter().rposition(|&e| e >= 1 << 11).map_or(1, |last| last + 1));
            Ok::<_, String>(operands(&table))
        };
        match (site.inputs[0].element, site.outputs[0].element) {
            (_, Element::F32) => Ok(real(site, self.beta, false)),
            (_, Element::I8(found)) => {
                Ok(Lowered::overlapping(Call::new(softmax, table([found, Self::STEPS])?), 0))
            }
            (Element::I8(_), Element::I16(found)) => {
                let call = Call::new(
                    spell!(SoftmaxToInt16 { softmax }),
                    table([found, Self::WIDENED_STEPS])?,
                );
                Ok(Lowered::new(vec![call], Reuse::Never))
            }
            (Element::I16(from), Element::I16(found)) if classes < 1 << 16 => {
                check_steps([found, Self::INT16_STEPS])?;
                let factor = f64::from(from.scale) * f64::from(self.beta) / (10.0 / 65535.0);
                let multiplier = Multiplier::from_real(factor);
                let [exponentials, reciprocals] =
                    softmax_tables().map(|table| Place::flash(&table));
                let operands = [Place::Input(0), exponentials, reciprocals, Place::Output(0)];
                Ok(Lowered::overlapping(
                    Call::new(spell!(Int16Softmax { rows, classes, multiplier }), operands),
                    0,
                ))
            }
            (_, other) => Err(no_kernel(other)),
        }
    }
}

#[derive(Debug)]
pub struct LogSoftmax;

impl LogSoftmax {
    /// This far below the largest of its row, a score's int8 result is at its limit.
    const FLAT: f32 = 16.0;
    const STEPS: Quantization = Quantization { scale: 1.0 / 16.0, zero_point: 127 };
}

impl Operator for LogSoftmax {
    fn name(&self) -> &'static str {
        "log-softmax"
    }

    fn arity(&self) -> RangeInclusive<usize> {
        1..=1
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        ensure!(!inputs[0].is_empty(), "its input has no axis");
        Ok(vec![OutputShape::Exactly(inputs[0].to_vec())])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        check_type(inputs, outputs[0], |element| matches!(element, Element::F32 | Element::I8(_)))
    }

    fn macs(&self, _: &[&Tensor]) -> usize {
        0
    }

    fn needed_range(&self, seen: Seen, _: Range) -> Range {
        seen.contenders(Self::FLAT)
    }

    fn quantize(&self, _: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        outputs[0].element = Element::I8(Self::STEPS);
    }

    fn along(&self, inputs: &[&Tensor], _: usize) -> Along {
        Along::Within(inputs[0].shape.len().saturating_sub(1))
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        let (rows, classes) = rows_and_classes(site);
        match site.outputs[0].element {
            Element::F32 => Ok(real(site, 1.0, true)),
            Element::I8(found) => {
                use step::{LogSoftmax, Softmax};
                let (multiplier, table) = exponentials(site, 1.0, [found, Self::STEPS])?;
                let softmax = spell!(Softmax { rows, classes });
                Ok(Lowered::overlapping(
                    Call::new(spell!(LogSoftmax { softmax, multiplier }), operands(&table)),
                    0,
                ))
            }
            other => Err(no_kernel(other)),
        }
    }
}

fn rows_and_classes(site: &Site) -> (usize, usize) {
    let classes = site.inputs[0].shape.last().copied().unwrap_or(1);
    (site.inputs[0].values() / classes, classes)
}

fn real(site: &Site, beta: f32, log: bool) -> Lowered {
    let (rows, classes) = rows_and_classes(site);
    let call = Call::new(spell!(RealSoftmax { rows, classes, beta, log }), [Place::Output(0)]);
    Lowered::new(vec![call], Reuse::InPlace(0))
}

fn operands(table: &[i32]) -> [Place; 3] {
    [Place::Input(0), Place::flash(table), Place::Output(0)]
}

fn check_steps([found, needed]: [Quantization; 2]) -> Result<(), String> {
    if (found.scale / needed.scale - 1.0).abs() > 1e-3 || found.zero_point != needed.zero_point {
        return Err(format!(
            "its output must have scale 1/{} and zero point {}, not {} and {}; convert the model \
             again",
            needed.scale.recip(),
            needed.zero_point,
            found.scale,
            found.zero_point
        ));
    }
    Ok(())
}

/// The multiplier from steps of the input to `Q5`, and the exponential of each number of steps
/// below the largest score.
fn exponentials(
    site: &Site,
    beta: f32,
    steps: [Quantization; 2],
) -> Result<(Multiplier, Vec<i32>), String> {
    check_steps(steps)?;
    let step = f64::from(beta) * f64::from(site.inputs[0].element.steps().scale);
    let multiplier = Multiplier::from_real(step * f64::from(1 << 26));
    if multiplier.exponent < 1 {
        return Err(format!(
            "its input's step of {step:e} is too small; calibrate the model again"
        ));
    }
    let within = 0..=radius(5, multiplier).min(255);
    Ok((multiplier, within.map(|steps| exp(multiplier.apply(-steps), 5)).collect()))
}
