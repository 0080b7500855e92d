//! Part of one axis.

use serde::{Deserialize, Serialize};
use thumbnet::step::Loop;
use thumbnet::window::Axis;

use super::operator::*;
use crate::lower::copy::copy_values;
use crate::lower::loops::{merge, strides};

/// Keeps evenly spaced indices of one axis.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slice {
    /// The axis that shrinks.
    pub axis: usize,
    /// The first index.
    pub start: usize,
    /// From one index to the next; at least 1.
    pub step: usize,
    /// How many are kept.
    pub len: usize,
}

impl Operator for Slice {
    fn name(&self) -> &'static str {
        "slice"
    }

    fn arity(&self) -> RangeInclusive<usize> {
        1..=1
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        let (Self { axis, start, step, len }, mut shape) = (*self, inputs[0].to_vec());
        let last = step.saturating_mul(len.wrapping_sub(1)).saturating_add(start);
        let inside = shape.get(axis).is_some_and(|&size| last < size && step <= size);
        ensure!(inside && step > 0, "the slice does not fit shape {shape:?}");
        shape[axis] = len;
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
        outputs[0].element = inputs[0].element;
    }

    fn along(&self, inputs: &[&Tensor], rows: usize) -> Along {
        let (slice, shape) = (*self, &inputs[0].shape);
        if shape[self.axis] != rows || shape[..self.axis].iter().any(|&size| size > 1) {
            return Along::Within(self.axis);
        }
        let banded =
            move |rows, axis: Axis| Op::Slice(Self { start: 0, len: axis.outputs(rows), ..slice });
        Along::Window(RowWindow {
            axis: Axis::valid(1, self.step),
            skipped: self.start,
            outputs: self.len,
            padding: None,
            banded: Box::new(banded),
        })
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        let (Self { axis, start, step, len }, input) = (*self, site.inputs[0]);
        let offset = start * input.bytes() / input.shape[axis];
        let is_one_run =
            input.shape[..axis].iter().all(|&size| size == 1) && (step == 1 || len == 1);
        if is_one_run && offset.is_multiple_of(4) {
            return Ok(Lowered::new(Vec::new(), Reuse::Part(offset)).reaching_state());
        }
        let (mut shape, mut sources) = (input.shape.clone(), strides(&input.shape));
        let start = [start * sources[axis], 0];
        (shape[axis], sources[axis]) = (len, step * sources[axis]);
        let axes = shape.iter().zip(sources).zip(strides(&shape));
        let loops = merge(axes.map(|((&count, from), to)| Loop { count, strides: [from, to] }));
        let call =
            copy_values([Place::Input(0), Place::Output(0)], input.element.bytes(), start, loops);
        Ok(Lowered::new(vec![call], Reuse::Never).reaching_state())
    }
}
