//! The two ends of a loop. The nodes between them run once in each turn.
//!
//! A loop carries some values from each turn to the next, takes a part of each of some sequences,
//! and stacks its results into others. Parts follow each other as they are stored.

use serde::{Deserialize, Serialize};
use thumbnet::step::{Put, Sweep, Take};
use thumbnet::window::MAX_VALUES;

use super::operator::*;
use crate::backend::Expense;
use crate::lower::copy::duplicate;
use crate::tensor::count;

/// Its inputs are the first values to carry, then the sequences. Its outputs are the values that a
/// turn is handed, then a part of each sequence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoopStart {
    /// How often the loop runs.
    pub turns: usize,
    /// How many values it carries; at least one.
    pub carried: usize,
    /// The values that a turn takes of each sequence.
    pub parts: Vec<usize>,
    /// The values of the first part that lie ahead of its sequence, and so mean nothing.
    #[serde(default)]
    pub skipped: usize,
    /// Whether it starts with the last parts.
    pub backwards: bool,
}

impl Operator for LoopStart {
    fn name(&self) -> &'static str {
        "loop"
    }

    fn arity(&self) -> RangeInclusive<usize> {
        let inputs = self.carried.saturating_add(self.parts.len());
        inputs.max(1)..=inputs.max(1)
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        ensure!(
            self.carried > 0 && (1..=MAX_VALUES).contains(&self.turns),
            "it cannot carry {} values through {} turns",
            self.carried,
            self.turns
        );
        let carried = inputs[..self.carried].iter().map(|shape| shape.to_vec());
        Ok(carried
            .chain(self.parts.iter().map(|&part| vec![part]))
            .map(OutputShape::Like)
            .collect())
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        for (sequence, part) in inputs.iter().zip(outputs).skip(self.carried) {
            count(&[self.turns.div_ceil(4), part.values()])?;
            ensure!(self.skipped < part.values(), "its first part lies ahead of its sequence");
            ensure!(
                !self.backwards || self.turns * part.values() == sequence.values(),
                "its parts do not make up its sequence"
            );
        }
        inputs
            .iter()
            .zip(outputs)
            .try_for_each(|(input, output)| check_same_steps(&[input], output))
    }

    fn macs(&self, _: &[&Tensor]) -> usize {
        0
    }

    fn needed_range(&self, seen: Seen, _: Range) -> Range {
        seen.values
    }

    fn quantize(&self, inputs: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        for (index, (input, output)) in inputs.iter_mut().zip(outputs).enumerate() {
            if index < self.carried {
                input.convert(output.element);
            } else {
                quantize_constant(input, output.element);
                output.element = input.element;
            }
        }
    }

    fn along(&self, _: &[&Tensor], _: usize) -> Along {
        Along::Whole("a loop starts afresh in each window")
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        let take = |index: usize| {
            let sweep =
                sweep(site.inputs[index], site.outputs[index], self.skipped, self.backwards);
            Call::new(spell!(Take { sweep }), [Place::Input(index), Place::Output(index)])
                .costing(Expense::sweep(sweep))
        };
        let reuse = |index| if index < self.carried { Reuse::InPlace(index) } else { Reuse::Never };
        let calls = (self.carried..site.inputs.len()).map(take).collect();
        Ok(Lowered {
            reuse: (0..site.outputs.len()).map(reuse).collect(),
            ..Lowered::new(calls, Reuse::Never)
        })
    }
}

/// Its inputs are the values that the turn was handed, those for the next turn, then the parts to
/// stack. Its outputs are the last values carried, then the sequences.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoopEnd {
    /// How many values the loop carries.
    pub carried: usize,
    /// The sequences that it makes.
    pub stacks: Vec<Stack>,
    /// Whether it starts with the last parts.
    pub backwards: bool,
}

/// A sequence that a loop makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stack {
    /// Its values. Any that the loop makes after them are dropped.
    pub values: usize,
    /// The values that are dropped before its first.
    pub skipped: usize,
}

impl Operator for LoopEnd {
    fn name(&self) -> &'static str {
        "end of loop"
    }

    fn arity(&self) -> RangeInclusive<usize> {
        let inputs = self.carried.saturating_mul(2).saturating_add(self.stacks.len());
        inputs.max(1)..=inputs.max(1)
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        let carried = inputs[..self.carried].iter().map(|shape| shape.to_vec());
        Ok(carried
            .chain(self.stacks.iter().map(|stack| vec![stack.values]))
            .map(OutputShape::Like)
            .collect())
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        for (handed, next) in inputs[..self.carried].iter().zip(&inputs[self.carried..]) {
            ensure!(handed.values() == next.values(), "a carried value changes its size");
            check_same_steps(&[handed], next)?;
        }
        inputs[self.carried..]
            .iter()
            .zip(outputs)
            .try_for_each(|(input, output)| check_same_steps(&[input], output))
    }

    fn macs(&self, _: &[&Tensor]) -> usize {
        0
    }

    fn needed_range(&self, seen: Seen, _: Range) -> Range {
        seen.values
    }

    fn quantize(&self, inputs: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        let (handed, results) = inputs.split_at_mut(self.carried);
        results.iter_mut().zip(handed).for_each(|(next, handed)| next.convert(handed.element));
        outputs
            .iter_mut()
            .zip(results)
            .for_each(|(output, result)| output.element = result.element);
    }

    fn along(&self, _: &[&Tensor], _: usize) -> Along {
        Along::Whole("a loop starts afresh in each window")
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        let carried = self.carried;
        let put = |(index, stack): (usize, &Stack)| {
            let sweep = sweep(
                site.outputs[index],
                site.inputs[carried + index],
                stack.skipped,
                self.backwards,
            );
            Call::new(spell!(Put { sweep }), [Place::Input(carried + index), Place::Output(index)])
                .costing(Expense::sweep(sweep))
        };
        let carry = |index| {
            duplicate(site.outputs[index], [Place::Input(carried + index), Place::Output(index)])
        };
        let reuse = |index| if index < carried { Reuse::Unchanged(index) } else { Reuse::Never };
        // A part may be a value that was handed in, so it goes before that is replaced.
        let changes =
            |&index: &usize| !std::ptr::eq(site.inputs[index], site.inputs[carried + index]);
        let carries = (0..carried).filter(changes).map(carry);
        let calls = (carried..).zip(&self.stacks).map(put).chain(carries).collect();
        Ok(Lowered {
            reuse: (0..site.outputs.len()).map(reuse).collect(),
            ..Lowered::new(calls, Reuse::Never)
        })
    }
}

fn sweep(sequence: &Tensor, part: &Tensor, skipped: usize, backwards: bool) -> Sweep {
    let (skipped, sequence, part) =
        (skipped * part.element.bytes(), sequence.bytes(), part.bytes());
    let (start, stride) = match backwards {
        true => (sequence as isize - part as isize, -(part as isize)),
        false => (-(skipped as isize), part as isize),
    };
    Sweep { sequence, part, start, stride }
}
