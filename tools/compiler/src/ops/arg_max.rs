//! The place of the largest or smallest value.

use serde::{Deserialize, Serialize};
use thumbnet::step::{self, Relation};

use super::operator::*;
use crate::lower::loops::around;

/// The index of the winner along an axis, which stays with size 1, as int32 or int64.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArgMax {
    /// The axis that is searched.
    pub axis: usize,
    /// Whether the smallest value wins.
    pub smallest: bool,
    /// Whether a tie goes to the last, and not the first.
    pub last: bool,
}

impl Operator for ArgMax {
    fn name(&self) -> &'static str {
        if self.smallest { "arg min" } else { "arg max" }
    }

    fn arity(&self) -> RangeInclusive<usize> {
        1..=1
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        let (axis, mut shape) = (self.axis, inputs[0].to_vec());
        ensure!(axis < shape.len(), "shape {shape:?} has no axis {axis}");
        shape[axis] = 1;
        Ok(vec![OutputShape::Like(shape)])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        ensure!(is_f32_or_int8(inputs[0].element), "{}", no_kernel(inputs[0].element));
        let to = outputs[0].element;
        ensure!(matches!(to, Element::I32(_) | Element::I64), "its index is {}", to.name());
        Ok(())
    }

    fn macs(&self, _: &[&Tensor]) -> usize {
        0
    }

    fn needed_range(&self, seen: Seen, _: Range) -> Range {
        seen.values
    }

    fn quantize(&self, _: &mut Vec<Tensor>, _: &mut [Tensor]) {}

    fn along(&self, _: &[&Tensor], _: usize) -> Along {
        Along::Within(self.axis)
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        use step::ArgMax;
        let (input, smallest) = (site.inputs[0], self.smallest);
        let [rows, len, inner] = around(&input.shape, self.axis);
        let loses = if self.last { Relation::LessOrEqual } else { Relation::Less };
        let (real, words) = (input.element.is_real(), site.outputs[0].element.bytes() / 4);
        let step = spell!(ArgMax { rows, len, inner, real, smallest, loses, words });
        Ok(Lowered::new(vec![Call::unary(step)], Reuse::Never))
    }
}
