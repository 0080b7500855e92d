//! Changes of type and of scale.

use thumbnet::int8::Multiplier;
use thumbnet::step::{Dequantize, Quantize};
use thumbnet::unary::Clamp;

use super::operator::*;
use crate::lower::requantize::{integer, requantize};
use crate::lower::table::Table;

#[derive(Debug)]
pub struct Convert;

impl Operator for Convert {
    fn name(&self) -> &'static str {
        "convert"
    }

    fn arity(&self) -> RangeInclusive<usize> {
        1..=1
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        Ok(vec![OutputShape::Like(inputs[0].to_vec())])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        let (from, to) = (inputs[0].element, outputs[0].element);
        conversion(from, to, 1).map(drop).map_err(|reason| invalid!("{reason}"))
    }

    fn macs(&self, _: &[&Tensor]) -> usize {
        0
    }

    fn needed_range(&self, seen: Seen, _: Range) -> Range {
        seen.values
    }

    fn quantize(&self, inputs: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        // Indices have kernels only to and from f32.
        match (inputs[0].element, outputs[0].element) {
            (INDEX, _) => outputs[0].element = Element::F32,
            (_, INDEX) => inputs[0].element = Element::F32,
            _ => {}
        }
    }

    fn along(&self, _: &[&Tensor], _: usize) -> Along {
        Along::VALUES
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        conversion(site.inputs[0].element, site.outputs[0].element, site.outputs[0].values())
    }
}

fn conversion(from: Element, to: Element, len: usize) -> Result<Lowered, String> {
    use Element::{F32, I8, U8};
    match (from, to) {
        (F32, F32) => Ok(Lowered::unchanged()),
        (F32, _) => {
            let (integer, quantization) = (integer(to)?, to.steps());
            Ok(Lowered::overlapping(
                Call::unary(spell!(Quantize { len, integer, quantization })),
                0,
            ))
        }
        (_, F32) => {
            let (integer, quantization) = (integer(from)?, from.steps());
            let call = Call::unary(spell!(Dequantize { len, integer, quantization }));
            Ok(Lowered::overlapping(call, (4 - from.bytes()) * len))
        }
        (I8(_) | U8(_), I8(_) | U8(_)) => Ok(requantize_bytes(from, to).lower(0, len)),
        _ if from.ends().and(to.ends()).is_some() => {
            let factor = f64::from(from.steps().scale) / f64::from(to.steps().scale);
            requantize([from, to], len, [factor; 2], Clamp::NONE)
        }
        _ => Err(format!("it has no kernel from {} to {}", from.name(), to.name())),
    }
}

/// From one 8-bit type and scale to another.
fn requantize_bytes(from: Element, to: Element) -> Table {
    let (before, after) = (from.steps(), to.steps());
    let multiplier = Multiplier::saturating(f64::from(before.scale) / f64::from(after.scale));
    let [lowest, highest] = to.ends().unwrap_or_default();
    Table(std::array::from_fn(|byte| {
        let value = if matches!(from, Element::U8(_)) { byte as i32 } else { (byte as i8).into() };
        (multiplier.apply(value - before.zero_point) + after.zero_point).clamp(lowest, highest)
            as u8
    }))
}
