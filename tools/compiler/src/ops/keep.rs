//! What a stream keeps rows with. Only `passes::stream` makes these, and no file holds them.
//!
//! Unlike other operators they overwrite their first input, which nothing else may read.

use thumbnet::op::Scaling;
use thumbnet::step::{Blank, Sweep};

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
}

impl Operator for Keep {
    fn name(&self) -> &'static str {
        match self {
            Self::Shift | Self::Delay { .. } => "keep rows",
            Self::Blank { .. } => "pad rows",
        }
    }

    fn arity(&self) -> RangeInclusive<usize> {
        1..=2
    }

    fn shapes(&self, _: &[&[usize]]) -> Result<Vec<OutputShape>> {
        Err(invalid!("it belongs to a compiled stream"))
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
                Lowered::new(calls, Reuse::Below { inputs: vec![1], lead: slot })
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
        })
    }
}
