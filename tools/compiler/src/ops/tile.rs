//! Repeating a tensor.

use serde::{Deserialize, Serialize};
use thumbnet::step::Loop;

use super::operator::*;
use crate::lower::copy::copy_values;
use crate::lower::loops::{merge, strides};
use crate::tensor::MAX_RANK;

/// Lays copies of the input side by side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tile {
    /// How many, along each axis.
    pub copies: Vec<usize>,
}

impl Tile {
    /// Whether one step has enough loops for it: one for each axis, and one for each repetition.
    pub(crate) fn is_one_step(&self, shape: &[usize]) -> bool {
        shape.iter().chain(&self.copies).filter(|&&count| count > 1).count() <= MAX_RANK + 1
    }

    fn tiled(&self, shape: &[usize]) -> Vec<usize> {
        shape.iter().zip(&self.copies).map(|(size, &copies)| size.saturating_mul(copies)).collect()
    }
}

impl Operator for Tile {
    fn name(&self) -> &'static str {
        "tile"
    }

    fn arity(&self) -> RangeInclusive<usize> {
        1..=1
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        let (copies, shape) = (&self.copies, inputs[0]);
        let fits = copies.len() == shape.len() && self.is_one_step(shape);
        ensure!(fits, "cannot tile shape {shape:?} by {copies:?}");
        Ok(vec![OutputShape::Exactly(self.tiled(shape))])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        check_type(inputs, outputs[0], |element| element.bytes() <= 4)?;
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

    fn along(&self, _: &[&Tensor], _: usize) -> Along {
        self.copies.iter().position(|&copies| copies > 1).map_or(Along::VALUES, Along::Within)
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        let Tensor { shape, element, .. } = site.inputs[0];
        let (from, to) = (strides(shape), strides(&self.tiled(shape)));
        let loops = (0..shape.len()).flat_map(|axis| {
            [
                Loop { count: self.copies[axis], strides: [0, shape[axis] * to[axis]] },
                Loop { count: shape[axis], strides: [from[axis], to[axis]] },
            ]
        });
        let ends = [Place::Input(0), Place::Output(0)];
        let call = copy_values(ends, element.bytes(), [0, 0], merge(loops));
        Ok(Lowered::new(vec![call], Reuse::Never).reaching_state())
    }
}
