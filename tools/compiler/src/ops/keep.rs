//! What a stream keeps rows with. Only `passes::stream` makes these, and no file holds them.
//!
//! Unlike other operators they overwrite their first input, which nothing else may read.

use thumbnet::op::Scaling;
use thumbnet::step::{Blank, RunningMean, Sweep};

use super::ReduceKind;
use super::operator::*;
use crate::backend::Expense;
use crate::lower::copy::copy_run;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keep {
    /// Drops the oldest rows of a history to make room for the second input, and gives the history.
    Shift,
    /// Gives the rows that it saved `slots` calls ago, then the second input, and saves as many
    /// from the end of that. The first input holds the slots, oldest first.
    Delay { slots: usize },
    /// Sets the rows that lie outside a sequence in this turn to the real value `padding`.
    Blank { sequence: usize, start: isize, stride: isize, padding: f32 },
    /// Gives the mean of `slots` hops ago, with the second input in place of the oldest of its `kept`
    /// pixels, and with any third input as well.
    Mean { kind: ReduceKind, kept: usize, slots: usize },
}

impl Operator for Keep {
    fn name(&self) -> &'static str {
        match self {
            Self::Shift | Self::Delay { .. } => "keep rows",
            Self::Blank { .. } => "pad rows",
            Self::Mean { .. } => "running mean",
        }
    }

    fn arity(&self) -> RangeInclusive<usize> {
        1..=3
    }

    fn shapes(&self, _: &[&[usize]]) -> Result<Vec<OutputShape>> {
        Err(invalid!("it belongs to a compiled stream"))
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        check_type(inputs, outputs[0], |_| true)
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
        Along::MIXES_ROWS
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        use Place::{Input, Output};
        let (first, output) = (site.inputs[0].bytes(), site.outputs[0]);
        Ok(match *self {
            Self::Shift => {
                let fresh = site.inputs[1].bytes();
                let calls = vec![
                    copy_run([Input(0), Input(0)], [fresh, 0], first - fresh),
                    copy_run([Input(1), Input(0)], [0, first - fresh], fresh),
                ];
                Lowered::new(calls, Reuse::Unchanged(0))
            }
            Self::Delay { slots } => {
                let (slot, fresh) = (first / slots, site.inputs[1].bytes());
                let mut calls = vec![
                    copy_run([Input(0), Output(0)], [0, 0], slot),
                    copy_run([Input(1), Output(0)], [0, slot], fresh),
                ];
                calls.extend(
                    (slots > 1).then(|| copy_run([Input(0), Input(0)], [slot, 0], first - slot)),
                );
                calls.push(copy_run([Output(0), Input(0)], [fresh, first - slot], slot));
                Lowered::new(calls, Reuse::Below { inputs: vec![1], lead: slot.into() })
            }
            Self::Blank { sequence, start, stride, padding } => {
                let value = output.element.store(&[padding], Scaling::NONE);
                let sweep = Sweep { sequence, part: first, start, stride };
                let sizes = sequence | first | start.unsigned_abs() | stride.unsigned_abs();
                let width = if sizes.is_multiple_of(4) { 4 } else { value.len() };
                let operands = [Output(0), Place::flash(&value.repeat(4 / value.len()))];
                let call = Call::new(spell!(Blank { sweep, width }), operands);
                // Most turns have nothing to fill.
                let cost = Expense { cycles: 50.0, ..Expense::sweep(sweep) };
                Lowered::new(vec![call.costing(cost)], Reuse::InPlace(0))
            }
            Self::Mean { kind, kept, slots } => {
                let channels = output.values();
                let [fresh, edges] = [1, 2]
                    .map(|input| site.inputs.get(input).map_or(0, |rows| rows.values() / channels));
                let output = kind.rescale(site, kept + edges)?;
                let excess = (kept + edges) as i32 * site.inputs[1].element.steps().zero_point;
                let step =
                    spell!(RunningMean { channels, kept, fresh, edges, slots, excess, output });
                let operands = [Input(0), Input(1), Input(site.inputs.len() - 1), Output(0)];
                let cycles = (channels * (12 * fresh + 5 * edges + 40)) as f32;
                let cost = Expense { cycles, most_cycles: 4.0 * cycles, code_bytes: 600.0 };
                Lowered::new(vec![Call::new(step, operands).costing(cost)], Reuse::Never)
            }
        })
    }
}
