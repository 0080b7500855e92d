//! Reads a model's outputs, and marks them.

use std::fmt;

use anyhow::{Result, bail, ensure};
use thumbnet::classic::metrics::Residuals;
use thumbnet::math::argmax;
use thumbnet_build::Task;

use crate::{Dataset, Targets};

/// How a model chooses among classes, clusters, or normal and anomalous.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    /// The largest output wins.
    Largest,
    /// The smallest output wins.
    Smallest,
    /// The answer is 1 if the only output is above this, else 0.
    Above(f32),
}

impl Answer {
    /// The rule for a model with `width` outputs, given all the `outputs` that it gave.
    pub fn rule(task: &Task, width: usize, outputs: &[f32]) -> Self {
        match task {
            Task::Cluster => Self::Smallest,
            Task::Anomaly { threshold } => Self::Above(*threshold),
            _ if width > 1 => Self::Largest,
            // An imported model's lone output is a probability or a logit.
            _ if outputs.iter().all(|value| (0.0..=1.0).contains(value)) => Self::Above(0.5),
            _ => Self::Above(0.0),
        }
    }

    /// The answer that one example's `output` gives.
    pub fn of(self, output: &[f32]) -> usize {
        match self {
            Self::Largest => argmax(output),
            Self::Smallest => argmax(&Vec::from_iter(output.iter().map(|value| -value))),
            Self::Above(threshold) => usize::from(output[0] > threshold),
        }
    }
}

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
    },
    /// How examples fell into clusters, or into normal and anomalous.
    Groups {
        /// Each group's name and size.
        groups: Vec<(String, usize)>,
        /// The mean anomaly score, or squared distance to the nearest centre.
        mean_score: f32,
        /// Examples.
        total: usize,
    },
}

impl Score {
    /// Marks `outputs`, the real values of a model's first output for each example of `data`.
    pub fn new(task: &Task, data: &Dataset, outputs: &[f32]) -> Result<Self> {
        let total = data.len();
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
            Self::Groups { groups, mean_score: (sum / total as f64) as f32, total }
        };
        Ok(match (task, &data.targets) {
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
                Self::Values {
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
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Classes { correct, total, .. } => {
                write!(f, "{:.2}% ({correct} of {total})", 100.0 * *correct as f64 / *total as f64)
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

/// Shows a number to four significant digits.
#[derive(Clone, Copy, Debug)]
pub struct Figure(pub f32);

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.abs().log10().floor() {
            power @ -4.0..=8.0 => write!(f, "{:.*}", (3.0 - power) as usize, self.0),
            _ if self.0 == 0.0 => write!(f, "0"),
            _ => write!(f, "{:.3e}", self.0),
        }
    }
}
