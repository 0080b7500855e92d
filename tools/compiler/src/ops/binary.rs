//! Arithmetic on two tensors.

use serde::{Deserialize, Serialize};
use thumbnet::int8::{Multiplier, Quantization};
use thumbnet::step::{
    Arithmetic, Combine, IndexSum, Maximum, Minimum, Prelu, Product, Quotient, RealMaximum,
    RealMinimum, RealPower, RealPrelu, RealQuotient, RealSquaredDifference, Rescale,
    SquaredDifference, Sum, Swapped, Term,
};
use thumbnet::unary::Clamp;

use super::operator::*;
use crate::backend::Backend;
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
    /// The first over the second.
    Div,
    /// The larger.
    Max,
    /// The smaller.
    Min,
    /// The square of the difference.
    SquaredDifference,
    /// The first, times the second where it is negative.
    Prelu,
    /// The first to the power of the second, in f32 only.
    Pow,
}

impl BinaryKind {
    pub(crate) fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Max => a.max(b),
            Self::Min => a.min(b),
            Self::SquaredDifference => (a - b) * (a - b),
            Self::Prelu => a.max(0.0) + a.min(0.0) * b,
            Self::Pow => a.powf(b),
        }
    }
}

impl Operator for Binary {
    fn name(&self) -> &'static str {
        match self.kind {
            BinaryKind::Add => "add",
            BinaryKind::Sub => "sub",
            BinaryKind::Mul => "mul",
            BinaryKind::Div => "div",
            BinaryKind::Max => "max",
            BinaryKind::Min => "min",
            BinaryKind::SquaredDifference => "squared difference",
            BinaryKind::Prelu => "prelu",
            BinaryKind::Pow => "pow",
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
        match self.kind {
            BinaryKind::Max | BinaryKind::Min => check_same_steps(inputs, outputs[0])?,
            BinaryKind::Add if outputs[0].element == INDEX => {
                return check_same_steps(inputs, outputs[0]);
            }
            BinaryKind::Pow => check_type(inputs, outputs[0], Element::is_real)?,
            _ => {}
        }
        check_type(inputs, outputs[0], is_activation)
    }

    fn macs(&self, _: &[&Tensor]) -> usize {
        0
    }

    fn needed_range(&self, seen: Seen, output: Range) -> Range {
        match self.kind {
            BinaryKind::Max | BinaryKind::Min => output,
            _ => seen.values,
        }
    }

    fn quantize(&self, inputs: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        let element = outputs[0].element;
        match self.kind {
            _ if element == INDEX => {}
            BinaryKind::Max | BinaryKind::Min => {
                inputs.iter_mut().for_each(|input| input.convert(element));
            }
            BinaryKind::Pow => {
                inputs.iter_mut().chain(outputs).for_each(|tensor| tensor.convert(Element::F32));
            }
            _ => {
                if matches!(self.kind, BinaryKind::Add | BinaryKind::Sub) {
                    shorten_masks(inputs, &outputs[0]);
                }
                inputs.iter_mut().for_each(|input| quantize_constant(input, element));
            }
        }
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
            INDEX => {
                let sum = pairs.lower(spell!(IndexSum {}), site.outputs[0]);
                Ok(sum.then(clamp_output(site.outputs[0], self.clamp)?))
            }
            Element::I16(_) => self.lower_int16(site, &pairs),
            other => Err(no_kernel(other)),
        }
    }
}

/// A mask adds a huge constant, which would leave no steps for the rest of a sum. Any that saturates
/// the output does as well.
fn shorten_masks(inputs: &mut [Tensor], output: &Tensor) {
    let reach = |tensor: &Tensor| {
        let (ends, Quantization { scale, zero_point }) =
            (tensor.element.ends(), tensor.element.steps());
        ends.map_or(0.0, |[low, high]| scale * (high - zero_point).max(zero_point - low) as f32)
    };
    let enough: f32 = inputs.iter().chain([output]).map(reach).sum();
    for input in inputs {
        if let Some(values) = input.reals().filter(|all| all.iter().any(|v| v.abs() > 4.0 * enough))
        {
            let values = Vec::from_iter(values.iter().map(|value| value.clamp(-enough, enough)));
            *input = input.clone().holding(&values);
        }
    }
}

/// Scales by `factor`, then adds the zero point of `to`.
pub(super) fn rescale(factor: f64, to: Quantization) -> Spelled<Rescale> {
    let (Multiplier { mantissa, exponent }, zero_point) =
        (Multiplier::from_real(factor), to.zero_point);
    spell!(Rescale::new(mantissa, exponent, zero_point))
}

/// An operand, with `sign`, in steps of `common`.
pub(super) fn term(steps: Quantization, sign: i32, common: f64) -> Term {
    let multiplier = Multiplier::from_real(f64::from(steps.scale) / common);
    Term { sign, zero_point: steps.zero_point, multiplier }
}

/// Evaluates `$lower` with `$it` bound to a function, swapped if `$pairs` swaps its operands.
macro_rules! in_order {
    ($pairs:expr, $function:expr, $it:ident => $lower:expr) => {{
        let function = $function;
        if $pairs.order[0] == 0 {
            let $it = function;
            $lower
        } else {
            let $it = spell!(Swapped { function });
            $lower
        }
    }};
}

impl Binary {
    fn lower_real(&self, site: &Site, pairs: &Broadcast) -> Result<Lowered, String> {
        let output = site.outputs[0];
        let lowered = match (self.kind, pairs.order) {
            (BinaryKind::Add, _) => pairs.lower(Arithmetic::Add.spell(), output),
            (BinaryKind::Sub, [0, _]) => pairs.lower(Arithmetic::Subtract.spell(), output),
            (BinaryKind::Sub, _) => pairs.lower(Arithmetic::SubtractFrom.spell(), output),
            (BinaryKind::Mul, _) => pairs.lower(Arithmetic::Multiply.spell(), output),
            (BinaryKind::Max, _) => pairs.lower(spell!(RealMaximum {}), output),
            (BinaryKind::Min, _) => pairs.lower(spell!(RealMinimum {}), output),
            (BinaryKind::SquaredDifference, _) => {
                pairs.lower(spell!(RealSquaredDifference {}), output)
            }
            (BinaryKind::Div, _) => {
                in_order!(pairs, spell!(RealQuotient {}), it => pairs.lower(it, output))
            }
            (BinaryKind::Prelu, _) => {
                in_order!(pairs, spell!(RealPrelu {}), it => pairs.lower(it, output))
            }
            (BinaryKind::Pow, _) => {
                in_order!(pairs, spell!(RealPower {}), it => pairs.lower(it, output))
            }
        };
        Ok(lowered.then(clamp_output(output, self.clamp)?))
    }

    fn lower_int8(
        &self,
        site: &Site,
        pairs: &Broadcast,
        to: Quantization,
    ) -> Result<Lowered, String> {
        let [a, b] = pairs.order.map(|input| site.inputs[input].element.steps());
        let (scale, zero_point) = (f64::from(to.scale), to.zero_point);
        let [first, second] = [0, 1].map(|input| site.inputs[input].element.steps());
        let product = f64::from(a.scale) * f64::from(b.scale) / scale;
        let common = 2.0 * f64::from(a.scale.max(b.scale));
        match self.kind {
            BinaryKind::Mul => {
                let (zero_points, output) = ([a.zero_point, b.zero_point], rescale(product, to));
                let (product, output) =
                    (spell!(Product::new(zero_points, output)), site.outputs[0]);
                match pairs.scale_channels(product.clone(), output) {
                    Some(lowered)
                        if matches!(site.target.backend, Backend::Armv7m | Backend::Dsp) =>
                    {
                        Ok(lowered.then(clamp_output(output, self.clamp)?))
                    }
                    _ => self.lower_pairs(site, pairs, product),
                }
            }
            BinaryKind::Max => self.lower_pairs(site, pairs, spell!(Maximum {})),
            BinaryKind::Min => self.lower_pairs(site, pairs, spell!(Minimum {})),
            BinaryKind::Div => {
                let zero_points = [first.zero_point, second.zero_point];
                let output =
                    Multiplier::from_real((first.scale / (second.scale * to.scale)).into());
                let quotient = spell!(Quotient { zero_points, output, zero_point });
                in_order!(pairs, quotient, it => self.lower_pairs(site, pairs, it))
            }
            BinaryKind::Prelu => {
                let zero_points = [first.zero_point, second.zero_point];
                let (positive, negative) =
                    (rescale(f64::from(first.scale) / scale, to), rescale(product, to));
                let prelu = spell!(Prelu::new(zero_points, positive, negative));
                in_order!(pairs, prelu, it => self.lower_pairs(site, pairs, it))
            }
            BinaryKind::SquaredDifference => {
                let terms = [term(a, 1, common), term(b, -1, common)];
                let unit = common / f64::from(1 << SquaredDifference::HEADROOM);
                let output = rescale(unit * unit / scale, to);
                self.lower_pairs(site, pairs, spell!(SquaredDifference { terms, output }))
            }
            BinaryKind::Pow => Err(no_kernel(site.outputs[0].element)),
            BinaryKind::Add | BinaryKind::Sub => {
                let sign = |input| if self.kind == BinaryKind::Sub && input == 1 { -1 } else { 1 };
                let terms =
                    [term(a, sign(pairs.order[0]), common), term(b, sign(pairs.order[1]), common)];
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
