//! The choice that an output stands for.

use thumbnet::math::argmax;
use thumbnet_build::Task;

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
