//! Pooling.

use serde::{Deserialize, Serialize};
use thumbnet::step::{AveragePool, Int16Pool, MaxPool, RealPool};
use thumbnet::unary::Clamp;
use thumbnet::window::{Axis, Shape, Window};

use super::operator::*;
use crate::backend::lead_by_pixels;
use crate::lower::requantize::stored_ends;
use crate::lower::table::clamp_output;

/// The largest or the mean of the cells of a window that are not padding.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pool {
    /// Which of the two.
    pub kind: PoolKind,
    /// How to read the input tensor.
    pub input: Shape,
    /// The cells of each output.
    pub window: Window,
    /// The fused activation.
    pub clamp: Clamp,
}

/// The kinds of [`Pool`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PoolKind {
    /// The largest cell.
    Max,
    /// The mean of the cells.
    Average,
}

impl Operator for Pool {
    fn name(&self) -> &'static str {
        match self.kind {
            PoolKind::Max => "max pool",
            PoolKind::Average => "average pool",
        }
    }

    fn arity(&self) -> RangeInclusive<usize> {
        1..=1
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        let Self { input, window, .. } = *self;
        let shape = window_output(inputs[0], input, window.check(input, input.channels))?;
        let touches = |axis: Axis, inputs| {
            let ends = [0, axis.outputs(inputs) - 1];
            (axis.dilation <= inputs || axis.size == 1)
                && ends.iter().all(|&end| !axis.taps(end, inputs).is_empty())
        };
        let (rows, columns) = (window.rows, window.columns);
        let covered = touches(rows, input.height) && touches(columns, input.width);
        ensure!(covered, "a window lies wholly on padding");
        Ok(vec![shape])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        check_clamp(self.clamp)?;
        check_type(inputs, outputs[0], is_activation)?;
        check_same_steps(inputs, outputs[0])
    }

    fn macs(&self, _: &[&Tensor]) -> usize {
        0
    }

    fn needed_range(&self, seen: Seen, output: Range) -> Range {
        match self.kind {
            PoolKind::Max => output,
            PoolKind::Average => seen.values.union(output),
        }
    }

    fn quantize(&self, inputs: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        outputs[0].element = inputs[0].element;
    }

    fn along(&self, _: &[&Tensor], rows: usize) -> Along {
        // A mean leaves padding out of its count, which no value can imitate.
        let (pool, padding) = (*self, (self.kind == PoolKind::Max).then_some(f32::MIN));
        let remake = move |input, window| Op::Pool(Self { input, window, ..pool });
        Along::sliding((self.input, self.window), rows, padding, remake)
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        let Self { kind, input, window, clamp } = *self;
        let lead = lead_by_pixels(input, window, window.output(input, input.channels), 1);
        let lowered = match (site.outputs[0].element, kind) {
            (Element::F32, _) => {
                let average = kind == PoolKind::Average;
                Lowered::new(
                    vec![Call::unary(spell!(RealPool::new(input, window, average)))],
                    Reuse::Never,
                )
            }
            (Element::I8(_), PoolKind::Max) => {
                Lowered::overlapping(Call::unary(spell!(MaxPool::new(input, window))), lead)
            }
            (Element::I8(_), PoolKind::Average) => {
                Lowered::overlapping(Call::unary(spell!(AveragePool::new(input, window))), lead)
            }
            (element @ Element::I16(_), _) if window.taps() < 1 << 16 => {
                let (average, ends) = (kind == PoolKind::Average, stored_ends(clamp, element));
                let call = Call::unary(spell!(Int16Pool { input, window, average, ends }));
                return Ok(Lowered::overlapping(call, 2 * lead));
            }
            (other, _) => return Err(no_kernel(other)),
        };
        Ok(lowered.then(clamp_output(site.outputs[0], clamp)?))
    }
}
