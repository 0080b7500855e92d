//! Any function of one value. What differs between them is in the core, a file for each.

use thumbnet::int8::Quantization;
use thumbnet::step::Squash;
use thumbnet::unary::{Clamp, Function, Unary};

use super::operator::*;
use crate::lower::curves::{argument, power_of_two, segments};
use crate::lower::requantize::requantize;
use crate::lower::table::{Table, map};

impl Operator for Unary {
    fn name(&self) -> &'static str {
        Function::name(*self)
    }

    fn arity(&self) -> RangeInclusive<usize> {
        1..=1
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        Ok(vec![OutputShape::Like(inputs[0].to_vec())])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        ensure!(self.is_valid(), "it cannot be {self:?}");
        check_type(inputs, outputs[0], is_activation)
    }

    fn macs(&self, _: &[&Tensor]) -> usize {
        0
    }

    fn needed_range(&self, seen: Seen, output: Range) -> Range {
        match self {
            // A clip passes on what it keeps, so its readers decide.
            Self::Clamp(_) => output,
            _ => seen.values.clamp(self.varies_within()),
        }
    }

    fn quantize(&self, _: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        if let (Element::I8(steps), Some(fixed)) = (&mut outputs[0].element, self.int8_output()) {
            *steps = fixed;
        }
        if let (Element::I16(steps), Self::Sigmoid | Self::Tanh) = (&mut outputs[0].element, self) {
            *steps = Quantization { scale: 1.0 / 32768.0, zero_point: 0 };
        }
    }

    fn along(&self, _: &[&Tensor], _: usize) -> Along {
        Along::VALUES
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        let output = site.outputs[0];
        match (site.inputs[0].element, output.element) {
            (Element::F32, Element::F32) => {
                Ok(Lowered::new(vec![map(output, *self)], Reuse::InPlace(0)))
            }
            (Element::I8(from), Element::I8(to)) => {
                Ok(Table::of_int8(|value| self.of_int8(value, from, to)).lower(0, output.values()))
            }
            (Element::I16(_), Element::I16(_)) => lower_int16(*self, site),
            (other, _) => Err(no_kernel(other)),
        }
    }
}

fn lower_int16(function: Unary, site: &Site) -> Result<Lowered, String> {
    let (elements, len) =
        ([site.inputs[0].element, site.outputs[0].element], site.outputs[0].values());
    let [from, to] = elements.map(|element| element.steps().scale);
    match function {
        Unary::Clamp(clamp) => requantize(elements, len, [(from / to).into(); 2], clamp),
        Unary::LeakyRelu(slope) => {
            requantize(elements, len, [from * slope / to, from / to].map(f64::from), Clamp::NONE)
        }
        Unary::Sigmoid | Unary::Tanh => {
            site.require_symmetric()?;
            let is_tanh = function == Unary::Tanh;
            let argument = argument(from, is_tanh).filter(|_| power_of_two(to) == Some(-15)).ok_or(format!(
                "it needs an input scale below 5 and an output scale of 1/32768, not {from} and \
                 {to}; convert the model again"
            ))?;
            let operands = [Place::Input(0), Place::flash(&segments()), Place::Output(0)];
            Ok(Lowered::overlapping(
                Call::new(spell!(Squash { len, is_tanh, argument }), operands),
                0,
            ))
        }
        _ => Err(no_kernel(elements[0])),
    }
}
