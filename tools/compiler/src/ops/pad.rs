//! Padding with a constant.

use serde::{Deserialize, Serialize};
use thumbnet::op::Scaling;

use super::operator::*;
use crate::lower::copy::{fill, insert};
use crate::lower::loops::strides;
use crate::tensor::check_finite;

/// Surrounds the input with a constant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pad {
    /// The padding before and after, for each axis.
    pub padding: Vec<(usize, usize)>,
    /// The real value of the padding.
    pub value: f32,
}

impl Operator for Pad {
    fn name(&self) -> &'static str {
        "pad"
    }

    fn arity(&self) -> RangeInclusive<usize> {
        1..=1
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        let (padding, mut shape) = (&self.padding, inputs[0].to_vec());
        ensure!(padding.len() == shape.len(), "padding {padding:?} does not fit {shape:?}");
        for (size, &(before, after)) in shape.iter_mut().zip(padding) {
            *size = size.saturating_add(before).saturating_add(after);
        }
        Ok(vec![OutputShape::Exactly(shape)])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        check_finite(&[self.value], "the padding")?;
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
        self.padding.iter().position(|&ends| ends != (0, 0)).map_or(Along::VALUES, Along::Within)
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        let input = site.inputs[0];
        let value = input.element.store(&[self.value], Scaling::NONE);
        let padded =
            input.shape.iter().zip(&self.padding).map(|(size, ends)| ends.0 + size + ends.1);
        let targets = strides(&padded.collect::<Vec<_>>());
        let start = self.padding.iter().zip(&targets).map(|(ends, stride)| ends.0 * stride).sum();
        let calls = vec![
            fill(&value, site.outputs[0].bytes(), Place::Output(0)),
            insert((0, input), &targets, start),
        ];
        Ok(Lowered::new(calls, Reuse::Never).reaching_state())
    }
}
