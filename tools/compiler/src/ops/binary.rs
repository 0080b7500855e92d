//! Arithmetic on two tensors.

use serde::{Deserialize, Serialize};
use thumbnet::int8::{Multiplier, Quantization};
use thumbnet::step::{Arithmetic, Combine, Product, Rescale, Sum, Term};
use thumbnet::unary::Clamp;

use super::operator::*;
use crate::backend::Goal;
use crate::lower::broadcast::Broadcast;
use crate::lower::spell::{Spell, Spelled};
use crate::lower::table::{Table, clamp_output};
use crate::tensor::broadcast;

/// Arithmetic on two tensors, broadcast as in NumPy. Either may be constant.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binary {
    /// Which arithmetic.
    pub kind: BinaryKind,
    /// The fused activation.
    pub clamp: Clamp,
}

/// The kinds of [`Binary`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BinaryKind {
    /// The sum.
    Add,
    /// The first less the second.
    Sub,
    /// The product.
    Mul,
}

impl BinaryKind {
    pub(crate) fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
        }
    }
}

impl Operator for Binary {
    fn name(&self) -> &'static str {
        match self.kind {
            BinaryKind::Add => "add",
            BinaryKind::Sub => "sub",
            BinaryKind::Mul => "mul",
        }
    }

    fn arity(&self) -> RangeInclusive<usize> {
        2..=2
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        Ok(vec![OutputShape::Exactly(broadcast(inputs[0], inputs[1])?)])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        check_clamp(self.clamp)?;
        check_type(inputs, outputs[0], is_activation)
    }

    fn macs(&self, _: &[&Tensor]) -> usize {
        0
    }

    fn needed_range(&self, seen: Seen, _: Range) -> Range {
        seen.values
    }

    fn quantize(&self, inputs: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        inputs.iter_mut().for_each(|input| quantize_constant(input, outputs[0].element));
    }

    fn along(&self, _: &[&Tensor], _: usize) -> Along {
        Along::VALUES
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        let may_repeat = site.target.goal == Goal::Speed;
        let pairs = Broadcast::new([site.inputs[0], site.inputs[1]], may_repeat)?;
        match site.outputs[0].element {
            Element::F32 => self.lower_real(site, &pairs),
            Element::I8(output) => self.lower_int8(site, &pairs, output),
            Element::I16(_) => self.lower_int16(site, &pairs),
            other => Err(no_kernel(other)),
        }
    }
}

impl Binary {
    fn lower_real(&self, site: &Site, pairs: &Broadcast) -> Result<Lowered, String> {
        let function = match (self.kind, pairs.order) {
            (BinaryKind::Add, _) => Arithmetic::Add,
            (BinaryKind::Sub, [0, _]) => Arithmetic::Subtract,
            (BinaryKind::Sub, _) => Arithmetic::SubtractFrom,
            (BinaryKind::Mul, _) => Arithmetic::Multiply,
        };
        let output = site.outputs[0];
        Ok(pairs.lower(function.spell(), output).then(clamp_output(output, self.clamp)?))
    }

    fn lower_int8(
        &self,
        site: &Site,
        pairs: &Broadcast,
        to: Quantization,
    ) -> Result<Lowered, String> {
        let [a, b] = pairs.order.map(|input| site.inputs[input].element.steps());
        let (scale, zero_point) = (f64::from(to.scale), to.zero_point);
        match self.kind {
            BinaryKind::Mul => {
                let factor = f64::from(a.scale) * f64::from(b.scale) / scale;
                let Multiplier { mantissa, exponent } = Multiplier::from_real(factor);
                let output = spell!(Rescale::new(mantissa, exponent, zero_point));
                let zero_points = [a.zero_point, b.zero_point];
                self.lower_pairs(site, pairs, spell!(Product::new(zero_points, output)))
            }
            BinaryKind::Add | BinaryKind::Sub => {
                let common = 2.0 * f64::from(a.scale.max(b.scale));
                let term = |input: usize, steps: Quantization| Term {
                    sign: if self.kind == BinaryKind::Sub && input == 1 { -1 } else { 1 },
                    zero_point: steps.zero_point,
                    multiplier: Multiplier::from_real(f64::from(steps.scale) / common),
                };
                let terms = [term(pairs.order[0], a), term(pairs.order[1], b)];
                let output =
                    Multiplier::from_real(common / (f64::from(1 << Sum::HEADROOM) * scale));
                if output.exponent > 0 {
                    return Err("its output's scale is a million times finer than its inputs'; \
                                calibrate the model again"
                        .into());
                }
                self.lower_pairs(site, pairs, spell!(Sum::new(terms, output, zero_point)))
            }
        }
    }

    /// An int8 function of each pair, which is a table if the second is always the same.
    fn lower_pairs<F>(
        &self,
        site: &Site,
        pairs: &Broadcast,
        function: Spelled<F>,
    ) -> Result<Lowered, String>
    where
        F: Combine<Value = i8> + Send + Sync + 'static,
    {
        let ([first, second], output) = (pairs.order, site.outputs[0]);
        let Some(&[constant]) = site.inputs[second].constant.as_ref().map(|all| all.values())
        else {
            return Ok(pairs.lower(function, output).then(clamp_output(output, self.clamp)?));
        };
        let (min, max) = self.clamp.int8_ends(output.element.steps());
        let table = Table::of_int8(|value| function.value.apply(value, constant).clamp(min, max));
        Ok(table.lower(first, output.values()))
    }
}
