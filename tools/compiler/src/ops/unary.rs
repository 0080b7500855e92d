//! Any function of one value. What differs between them is in the core, a file for each.

use thumbnet::unary::{Function, Unary};

use super::operator::*;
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
        check_type(inputs, outputs[0], |element| matches!(element, Element::F32 | Element::I8(_)))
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
            (other, _) => Err(no_kernel(other)),
        }
    }
}
