//! Reads a model's outputs, and marks them.

mod answer;
mod classes;
mod detection;
mod events;

use std::fmt;

use anyhow::{Result, bail, ensure};
use thumbnet::classic::metrics::Residuals;
use thumbnet::classic::scaling::Moments;
use thumbnet_build::Task;

pub use self::answer::Answer;
pub use self::classes::ClassMarks;
pub use self::detection::Detection;
pub use self::events::EventMarks;
use crate::dataset::{Dataset, Targets};
use crate::message::{Figure, Percent};
use crate::states::States;

/// How well a model did.
#[derive(Clone, Debug, PartialEq)]
pub enum Score {
    /// A classifier's marks.
    Classes {
        /// Right answers.
        correct: usize,
        /// Examples.
        total: usize,
        /// The name of each class.
        names: Vec<String>,
        /// `confusion[label][answer]`.
        confusion: Vec<Vec<usize>>,
    },
    /// A regression's errors.
    Values {
        /// The root of the mean squared error, over all targets.
        rmse: f32,
        /// The mean of each target's R².
        r2: f32,
        /// Examples.
        total: usize,
        /// Each target's name and errors.
        targets: Vec<(String, Residuals)>,
        /// The RMSE of always answering each target's mean.
        baseline_rmse: f32,
    },
    /// How examples fell into clusters, or into normal and anomalous.
    Groups {
        /// Each group's name and size.
        groups: Vec<(String, usize)>,
        /// The mean anomaly score, or squared distance to the nearest centre.
        mean_score: f32,
        /// A detector's marks, if the examples have labels.
        detection: Option<Detection>,
        /// Examples.
        total: usize,
    },
}

impl Score {
    /// Marks `outputs`, the real values of a model's first output for each example of `data`.
    pub fn new(task: &Task, data: &Dataset, outputs: &[f32]) -> Result<Self> {
        Self::of(task, data.len(), &data.targets, data.states.as_ref(), outputs)
    }

    /// Marks the `outputs` for `total` examples.
    pub(crate) fn of(
        task: &Task,
        total: usize,
        targets: &Targets,
        states: Option<&States>,
        outputs: &[f32],
    ) -> Result<Self> {
        ensure!(total > 0 && !outputs.is_empty(), "there are no examples to score");
        let width = outputs.len() / total;
        if let Some(index) = outputs.iter().position(|value| value.is_nan()) {
            bail!("the model's output for example {} is not a number", index / width + 1);
        }
        let rule = Answer::rule(task, width, outputs);
        let answers = outputs.chunks_exact(width).map(|output| rule.of(output));
        let groups = |names: Vec<String>| {
            let mut groups: Vec<_> = names.into_iter().map(|name| (name, 0)).collect();
            answers.clone().for_each(|answer| groups[answer].1 += 1);
            let least = |output: &[f32]| f64::from(output.iter().copied().fold(f32::MAX, f32::min));
            let sum: f64 = outputs.chunks_exact(width).map(least).sum();
            let detection = match (states, rule) {
                (Some(states), Answer::Above(limit)) => {
                    Some(Detection::new(states, outputs, limit))
                }
                _ => None,
            };
            Self::Groups { groups, mean_score: (sum / total as f64) as f32, detection, total }
        };
        Ok(match (task, targets) {
            (Task::Cluster, _) => groups((0..width).map(|n| format!("cluster {n}")).collect()),
            (Task::Anomaly { .. }, _) => groups(vec!["normal".into(), "anomalous".into()]),
            (_, Targets::None) => {
                bail!("there are no targets to score on; use --target or --labels")
            }
            (_, Targets::Classes { names, labels }) => {
                let classes = names.len();
                ensure!(classes == width.max(2), "{width} outputs cannot score {classes} classes");
                let mut confusion = vec![vec![0; classes]; classes];
                labels
                    .iter()
                    .zip(answers)
                    .for_each(|(&label, answer)| confusion[label][answer] += 1);
                let correct = (0..classes).map(|class| confusion[class][class]).sum();
                Self::Classes { correct, total, names: names.clone(), confusion }
            }
            (_, Targets::Values { names, values }) => {
                ensure!(
                    names.len() == width,
                    "{width} outputs cannot score {} targets",
                    names.len()
                );
                let mut errors = vec![Residuals::EMPTY; width];
                for (index, (&truth, &output)) in values.iter().zip(outputs).enumerate() {
                    errors[index % width].add(truth, output);
                }
                let mean =
                    |of: fn(&Residuals) -> f32| errors.iter().map(of).sum::<f32>() / width as f32;
                let (rmse, r2) = (mean(Residuals::mse).sqrt(), mean(Residuals::r2));
                let variance = |target: usize| {
                    Moments::from_iter(values[target..].iter().step_by(width).copied()).variance()
                };
                Self::Values {
                    baseline_rmse: Moments::from_iter((0..width).map(variance)).mean().sqrt(),
                    rmse,
                    r2,
                    total,
                    targets: names.iter().cloned().zip(errors).collect(),
                }
            }
        })
    }

    /// The share of right answers, from 0 to 1, for a classifier.
    pub fn accuracy(&self) -> Option<f64> {
        match *self {
            Self::Classes { correct, total, .. } => Some(correct as f64 / total as f64),
            _ => None,
        }
    }

    /// The marks of each of a classifier's classes.
    pub fn classes(&self) -> Vec<ClassMarks> {
        match self {
            Self::Classes { names, confusion, .. } => ClassMarks::each(names, confusion),
            _ => vec![],
        }
    }

    /// The mean recall of the classes that have examples. A rare class counts as much as any.
    pub fn balanced_accuracy(&self) -> Option<f64> {
        let recalls = Vec::from_iter(self.classes().iter().filter_map(ClassMarks::recall));
        (!recalls.is_empty()).then(|| recalls.iter().sum::<f64>() / recalls.len() as f64)
    }

    /// The commonest class, and the accuracy of always answering it.
    pub fn baseline(&self) -> Option<(String, f64)> {
        let Self::Classes { total, .. } = *self else { return None };
        let commonest = self.classes().into_iter().rev().max_by_key(|class| class.examples)?;
        Some((commonest.name, commonest.examples as f64 / total as f64))
    }
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Classes { correct, total, .. } => {
                write!(f, "{} ({correct} of {total})", Percent(self.accuracy()))
            }
            Self::Values { rmse, r2, total, .. } => {
                write!(f, "RMSE {}, R² {r2:.4} ({total} examples)", Figure(*rmse))
            }
            Self::Groups { groups, mean_score, .. } => {
                groups.iter().try_for_each(|(name, size)| write!(f, "{name}: {size}, "))?;
                write!(f, "mean score {}", Figure(*mean_score))
            }
        }
    }
}
