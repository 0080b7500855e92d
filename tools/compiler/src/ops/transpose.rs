//! Reordering axes.

use serde::{Deserialize, Serialize};

use super::operator::*;
use crate::lower::copy::insert;
use crate::lower::loops::strides;

/// Output axis `i` is input axis `permutation[i]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transpose {
    /// The new order of the axes.
    pub permutation: Vec<usize>,
}

impl Operator for Transpose {
    fn name(&self) -> &'static str {
        "transpose"
    }

    fn arity(&self) -> RangeInclusive<usize> {
        1..=1
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        let (permutation, shape, rank) = (&self.permutation, inputs[0], inputs[0].len());
        let valid = permutation.len() == rank && (0..rank).all(|axis| permutation.contains(&axis));
        ensure!(valid, "{permutation:?} is not an order for the axes of {shape:?}");
        Ok(vec![OutputShape::Exactly(permutation.iter().map(|&axis| shape[axis]).collect())])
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
        outputs[0].element = inputs[0].element;
    }

    fn along(&self, inputs: &[&Tensor], _: usize) -> Along {
        let long = |axis: &usize| inputs[0].shape[*axis] > 1;
        let first = (0..self.permutation.len()).find(long);
        let stays = first.is_some_and(|first| self.permutation[first] == first)
            && self.permutation.iter().copied().find(long) == first;
        if stays { Along::VALUES } else { Along::MIXES_ROWS }
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        let (permutation, input) = (&self.permutation, site.inputs[0]);
        if permutation.iter().filter(|&&axis| input.shape[axis] > 1).is_sorted() {
            return Ok(Lowered::unchanged());
        }
        let shape: Vec<usize> = permutation.iter().map(|&axis| input.shape[axis]).collect();
        let mut targets = vec![0; shape.len()];
        permutation.iter().zip(strides(&shape)).for_each(|(&axis, stride)| targets[axis] = stride);
        Ok(Lowered::new(vec![insert((0, input), &targets, 0)], Reuse::Never).reaching_state())
    }
}
