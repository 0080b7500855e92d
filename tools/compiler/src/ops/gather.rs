//! Picking by a list of indices.

use serde::{Deserialize, Serialize};
use thumbnet::step::{self, Loop, Move};

use super::operator::*;
use crate::lower::copy::haste;
use crate::lower::loops::around;

/// Picks along an axis of the first input, which may be a constant table, by the indices in the
/// second. A negative index counts from the end, and one out of range takes the nearest end.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gather {
    /// The axis that is indexed.
    pub axis: usize,
}

impl Operator for Gather {
    fn name(&self) -> &'static str {
        "gather"
    }

    fn arity(&self) -> RangeInclusive<usize> {
        2..=2
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        let (axis, mut shape) = (self.axis, inputs[0].to_vec());
        ensure!(axis < shape.len(), "shape {shape:?} has no axis {axis}");
        shape[axis] = inputs[1].iter().product();
        Ok(vec![OutputShape::Exactly(shape)])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        let indices = inputs[1].element;
        let are_whole = matches!(indices, Element::I32(_) | Element::I64);
        ensure!(are_whole, "its indices are {}; give them as int32 or int64", indices.name());
        check_same_steps(&inputs[..1], outputs[0])
    }

    fn macs(&self, _: &[&Tensor]) -> usize {
        0
    }

    fn needed_range(&self, _: Seen, output: Range) -> Range {
        output
    }

    fn quantize(&self, inputs: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        quantize_constant(&mut inputs[0], outputs[0].element);
        outputs[0].element = inputs[0].element;
    }

    fn along(&self, inputs: &[&Tensor], _: usize) -> Along {
        if inputs[1].constant.is_some() { Along::Within(self.axis) } else { Along::MIXES_ROWS }
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        use step::Gather;
        let (input, indices) = (site.inputs[0], site.inputs[1].values());
        let [rows, len, values] = around(&input.shape, self.axis);
        let bytes = values * input.element.bytes();
        let width = 1usize << bytes.trailing_zeros().min(2);
        let stride = bytes / width;
        let mut loops = [
            Loop { count: stride, strides: [1, 1] },
            Loop { count: rows, strides: [len * stride, indices * stride] },
        ];
        loops.sort_by_key(|outer| haste(outer, width));
        let (start, outer, inner) = ([0usize; 2], [loops[0]], loops[1]);
        let (slice, words) =
            (spell!(Move { width, start, inner, outer }), site.inputs[1].element.bytes() / 4);
        let operands = [Place::Input(0), Place::Output(0), Place::Input(1)];
        let call = Call::new(spell!(Gather { slice, stride, len, indices, words }), operands);
        Ok(Lowered::new(vec![call], Reuse::Never).reaching_state())
    }
}
