//! Layer, RMS and L2 normalisation.

use serde::{Deserialize, Serialize};
use thumbnet::int8::{Multiplier, Quantization};
use thumbnet::step::{L2Normalize, LayerNormalize, RealNormalize};

use super::operator::*;

/// The longest int8 row whose squares a sum of 32 bits has room for.
const MAX_LEN: usize = 1 << 15;
/// The only int8 output that TFLite Micro gives an L2 normalisation.
const L2_STEPS: Quantization = Quantization { scale: 1.0 / 128.0, zero_point: 0 };

/// Brings each row of the last axis to a standard size. Any gain and offset are nodes of their own.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Normalize {
    /// Which size.
    pub kind: NormalizeKind,
    /// What is added to a mean square, or the least length that is divided by.
    pub epsilon: f32,
}

/// The kinds of [`Normalize`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NormalizeKind {
    /// A mean of 0 and a variance of 1.
    Layer,
    /// A mean square of 1.
    Rms,
    /// A length of 1.
    L2,
}

impl Operator for Normalize {
    fn name(&self) -> &'static str {
        match self.kind {
            NormalizeKind::Layer => "layer norm",
            NormalizeKind::Rms => "rms norm",
            NormalizeKind::L2 => "l2 norm",
        }
    }

    fn arity(&self) -> RangeInclusive<usize> {
        1..=1
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        ensure!(!inputs[0].is_empty(), "its input has no axis");
        Ok(vec![OutputShape::Exactly(inputs[0].to_vec())])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        ensure!((0.0..f32::INFINITY).contains(&self.epsilon), "its epsilon is {}", self.epsilon);
        if let (NormalizeKind::L2, Element::I8(steps)) = (self.kind, outputs[0].element) {
            ensure!(steps == L2_STEPS, "its output's scale is not 1/128; convert the model again");
        }
        check_type(inputs, outputs[0], is_f32_or_int8)
    }

    fn macs(&self, _: &[&Tensor]) -> usize {
        0
    }

    fn needed_range(&self, seen: Seen, _: Range) -> Range {
        seen.values
    }

    fn quantize(&self, _: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        if self.kind == NormalizeKind::L2 {
            outputs[0].element = outputs[0].element.with_steps(L2_STEPS);
        }
    }

    fn along(&self, inputs: &[&Tensor], _: usize) -> Along {
        Along::Within(inputs[0].shape.len() - 1)
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        let input = site.inputs[0];
        let len = input.shape[input.shape.len() - 1];
        let (rows, centre) = (input.values() / len, self.kind == NormalizeKind::Layer);
        let call = match (input.element, self.kind) {
            (Element::F32, kind) => {
                let (gain, epsilon, floor) = match kind {
                    NormalizeKind::L2 => (1.0, 0.0, self.epsilon),
                    _ => (1.0 / len as f32, self.epsilon, 0.0),
                };
                let step = spell!(RealNormalize { rows, len, centre, gain, epsilon, floor });
                return Ok(Lowered::new(
                    vec![Call::new(step, [Place::Output(0)])],
                    Reuse::InPlace(0),
                ));
            }
            (Element::I8(_), _) if len > MAX_LEN => {
                return Err("its sum could overflow 32 bits; normalise shorter rows".into());
            }
            (Element::I8(Quantization { zero_point, .. }), NormalizeKind::L2) => {
                Call::unary(spell!(L2Normalize { rows, len, zero_point }))
            }
            (Element::I8(from), _) => {
                let to = site.outputs[0].element.steps();
                let unit = len as f64 / f64::from(from.scale);
                let epsilon = ((f64::from(self.epsilon) * unit * unit).round() as u64).min(1 << 62);
                let output = Multiplier::from_real(1.0 / f64::from(to.scale));
                let zero_points = [from.zero_point, to.zero_point];
                Call::unary(spell!(LayerNormalize {
                    rows,
                    len,
                    centre,
                    epsilon,
                    output,
                    zero_points
                }))
            }
            (other, _) => return Err(no_kernel(other)),
        };
        Ok(Lowered::overlapping(call, 0))
    }
}
