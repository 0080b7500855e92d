//! Joining tensors.

use serde::{Deserialize, Serialize};

use super::operator::*;
use crate::lower::copy::insert;
use crate::lower::loops::strides;

/// Joins its inputs, any of which may be constant.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Concat {
    /// The axis that grows.
    pub axis: usize,
}

impl Operator for Concat {
    fn name(&self) -> &'static str {
        "concat"
    }

    fn arity(&self) -> RangeInclusive<usize> {
        1..=usize::MAX
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        let (axis, mut shape) = (self.axis, inputs[0].to_vec());
        let rank = shape.len();
        ensure!(axis < rank, "shape {shape:?} has no axis {axis}");
        for other in inputs {
            let agree = |i| i == axis || other[i] == shape[i];
            let joins = other.len() == rank && (0..rank).all(agree);
            ensure!(joins, "cannot join shapes {shape:?} and {other:?} on axis {axis}");
        }
        shape[axis] = inputs.iter().map(|input| input[axis]).sum();
        Ok(vec![OutputShape::Exactly(shape)])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        check_same_steps(inputs, outputs[0])
    }

    fn macs(&self, _: &[&Tensor]) -> usize {
        0
    }

    fn needed_range(&self, _: Seen, output: Range) -> Range {
        output
    }

    fn quantize(&self, inputs: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        inputs.iter_mut().for_each(|input| input.convert(outputs[0].element));
    }

    fn along(&self, _: &[&Tensor], _: usize) -> Along {
        Along::Within(self.axis)
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        let mut joined = site.inputs[0].shape.clone();
        joined[self.axis] = site.inputs.iter().map(|input| input.shape[self.axis]).sum();
        let (targets, mut start) = (strides(&joined), 0);
        let part = |(index, input): (usize, &&Tensor)| {
            let call = insert((index, input), &targets, start);
            start += input.shape[self.axis] * targets[self.axis];
            call
        };
        Ok(Lowered::new(site.inputs.iter().enumerate().map(part).collect(), Reuse::Never)
            .reaching_state())
    }
}
