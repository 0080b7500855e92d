//! What quantizing costs a model, where it costs most.

use anyhow::Result;
use thumbnet_build::{Model, Task};
use thumbnet_data::{Answer, Examples, Score, Targets};

use crate::run::all_outputs;

/// How an int8 model compares with the f32 one that it was made from.
#[derive(Clone, Debug)]
pub struct Int8Loss {
    /// The marks of f32 and of int8, if the examples have labels or targets.
    pub scores: Option<[Score; 2]>,
    /// The worst loss in percentage points.
    pub points: f64,
    /// What that is a loss of, such as a class's recall.
    pub measure: String,
}

/// A share that was lost, and of what.
type Loss = (f64, String);

impl Int8Loss {
    /// Runs both models on `examples`.
    pub fn measure(real: &Model, int8: &Model, examples: &Examples) -> Result<Self> {
        let (task, count) = (&real.about.task, examples.len());
        let before = all_outputs(real, examples.batches(), None)?;
        let after = all_outputs(int8, examples.batches(), None)?;
        let is_marked = *examples.targets() != Targets::None || examples.states().is_some();
        let scores = match is_marked {
            true => Some([examples.score(task, &before[0])?, examples.score(task, &after[0])?]),
            false => None,
        };

        let mut losses = first_output(task, examples, [&before[0], &after[0]], scores.as_ref());
        for (index, (before, after)) in before.iter().zip(&after).enumerate().skip(1) {
            let name = format!("output {:?}", real.graph[real.graph.outputs[index]].name);
            losses.extend(unmarked(&name, &[], [before, after], before.len() / count));
        }
        // Of equal losses, the first is the most general.
        let worst = losses.into_iter().rev().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        Ok(Self { scores, points: 100.0 * worst.0, measure: worst.1 })
    }
}

fn first_output(
    task: &Task,
    examples: &Examples,
    outputs: [&[f32]; 2],
    scores: Option<&[Score; 2]>,
) -> Vec<Loss> {
    let width = outputs[0].len() / examples.len();
    let answers = || answers(Answer::rule(task, width, outputs[0]), outputs, width);
    match (task, examples.targets(), scores) {
        (_, Targets::Classes { names, labels }, _) => {
            let [before, after] = answers();
            let right =
                |answers: &[usize]| answers.iter().zip(labels).filter(|(a, b)| a == b).count();
            let lost = (right(&before) as f64 - right(&after) as f64) / labels.len() as f64;
            let recalls = recalls(names, labels, labels, [&before, &after]);
            [(lost, "accuracy".into())].into_iter().chain(recalls).collect()
        }
        (
            _,
            _,
            Some([Score::Values { targets: before, .. }, Score::Values { targets: after, .. }]),
        ) => {
            let lost = before.iter().zip(after).map(|((name, before), (_, after))| {
                (f64::from(before.r2() - after.r2()), format!("the R² of {name:?}"))
            });
            lost.collect()
        }
        // With no right answers, the f32 model's stand in for them.
        (Task::Unknown, ..) => unmarked("the output", &[], outputs, width),
        (Task::Regress(names), ..) => unmarked("the output", names, outputs, width),
        (Task::Classify(names), ..) => agreement(names, answers()),
        (Task::Cluster, ..) => agreement(&numbered(width), answers()),
        (Task::Anomaly { .. }, ..) => {
            // What f32 flags in unlabelled data is mostly false alarms, which are no loss.
            let [before, after] = answers();
            let mut losses = vec![changed(&before, &after)];
            if let Some(states) = examples.states().filter(|states| states.normal.is_some()) {
                let truth = (0..examples.len()).map(|index| states.is_anomalous(index).into());
                let truth = Vec::from_iter(truth);
                losses.extend(recalls(&states.names, &states.labels, &truth, [&before, &after]));
            }
            losses
        }
    }
}

fn answers(rule: Answer, outputs: [&[f32]; 2], width: usize) -> [Vec<usize>; 2] {
    outputs.map(|outputs| outputs.chunks(width).map(|output| rule.of(output)).collect())
}

fn numbered(count: usize) -> Vec<String> {
    (0..count).map(|number| number.to_string()).collect()
}

fn changed(before: &[usize], after: &[usize]) -> Loss {
    let changed = before.iter().zip(after).filter(|(before, after)| before != after).count();
    (changed as f64 / before.len() as f64, "f32's answers".into())
}

/// The answers that changed, and how much less often each class is now the answer.
fn agreement(names: &[String], [before, after]: [Vec<usize>; 2]) -> Vec<Loss> {
    let mut shifts = vec![Shift::default(); names.len()];
    for (&before, &after) in before.iter().zip(&after) {
        shifts[before].add(true, after == before);
        shifts[after].won += usize::from(after != before);
    }
    let lost = |(shift, name): (&Shift, _)| (shift.loss(), format!("f32's answers of {name:?}"));
    [changed(&before, &after)].into_iter().chain(shifts.iter().zip(names).map(lost)).collect()
}

/// The recall that each class loses, given each example's class and its right answer.
fn recalls(
    names: &[String],
    labels: &[usize],
    truth: &[usize],
    answers: [&[usize]; 2],
) -> Vec<Loss> {
    let mut shifts = vec![Shift::default(); names.len()];
    for (index, (&label, &truth)) in labels.iter().zip(truth).enumerate() {
        shifts[label].add(answers[0][index] == truth, answers[1][index] == truth);
    }
    let lost = |(shift, name): (&Shift, _)| (shift.loss(), format!("the recall of {name:?}"));
    shifts.iter().zip(names).map(lost).collect()
}

/// How the examples of one class fared.
#[derive(Clone, Default)]
struct Shift {
    examples: usize,
    found_before: usize,
    lost: usize,
    won: usize,
}

impl Shift {
    fn add(&mut self, found_before: bool, found_after: bool) {
        self.examples += 1;
        self.found_before += usize::from(found_before);
        self.lost += usize::from(found_before && !found_after);
        self.won += usize::from(!found_before && found_after);
    }

    /// The share of the class that is lost. Rounding tips examples on a border either way, so a
    /// loss counts only beyond what chance explains, unless it is half of all that was found.
    fn loss(&self) -> f64 {
        let net = self.lost.saturating_sub(self.won);
        let is_gross = net >= 2 && 2 * net >= self.found_before;
        let chance = if is_gross { 0.0 } else { 1.5 * ((self.lost + self.won) as f64).sqrt() };
        (self.lost as f64 - self.won as f64 - chance) / self.examples.max(1) as f64
    }
}

/// The losses in an output of `width` values whose meaning is unknown, or whose targets are.
fn unmarked(
    output: &str,
    names: &[String],
    [before, after]: [&[f32]; 2],
    width: usize,
) -> Vec<Loss> {
    let errors = (0..width).map(|column| {
        let [before, after] = [before, after]
            .map(|values| values[column..].iter().step_by(width).map(|&value| f64::from(value)));
        let (count, sum) = (before.len() as f64, before.clone().sum::<f64>());
        let error: f64 = before.clone().zip(after).map(|(a, b)| (a - b).powi(2)).sum();
        let variation: f64 = before.map(|value| (value - sum / count).powi(2)).sum();
        // A value that never varies is judged by its size.
        (error, if variation > 0.0 { variation } else { sum * sum / count })
    });
    let share =
        |(error, variation): (f64, f64)| (error / variation.max(f64::MIN_POSITIVE)).min(1.0);
    let are_probabilities = |row: &[f32]| {
        row.iter().all(|&value| value >= 0.0) && (row.iter().sum::<f32>() - 1.0).abs() < 1e-3
    };
    if width > 1 && names.is_empty() && before.chunks(width).all(are_probabilities) {
        // The probability of a class that never comes up is all rounding, and harms nothing.
        let pooled = errors.fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        let mut losses =
            agreement(&numbered(width), answers(Answer::Largest, [before, after], width));
        losses[0] = (share(pooled), format!("the variance of {output}"));
        return losses;
    }
    let name = |column: usize| match names.get(column) {
        Some(name) => format!("{name:?}"),
        None if width == 1 => output.into(),
        None => format!("value {column} of {output}"),
    };
    let lost = |(column, errors)| (share(errors), format!("the variance of {}", name(column)));
    errors.enumerate().map(lost).collect()
}
