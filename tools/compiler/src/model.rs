//! A graph together with what its inputs and outputs mean.

use crate::graph::Graph;

/// A model, whichever file it came from.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    /// What it computes.
    pub graph: Graph,
    /// What its inputs and outputs mean.
    pub about: About,
}

/// What a model's inputs and outputs mean. An imported model has the default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct About {
    /// How to read the first output.
    pub task: Task,
    /// The table columns that feed the input's channels, in order; empty for images.
    pub features: Vec<String>,
    /// The table column that a classifier was fitted to.
    pub target: Option<String>,
    /// Takes real inputs to the values that the graph reads.
    pub scaling: Option<Scaling>,
    /// The text that `thumbnet train` built it from, such as a list of layers.
    pub architecture: Option<String>,
}

/// How to read a model's first output.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Task {
    /// The file does not say.
    #[default]
    Unknown,
    /// One score for each of these classes; the largest wins.
    Classify(Vec<String>),
    /// One value for each of these targets, in their own units.
    Regress(Vec<String>),
    /// The squared distance to each centre; the smallest wins.
    Cluster,
    /// One score, which is anomalous above the threshold.
    Anomaly {
        /// The largest normal score.
        threshold: f32,
    },
}

/// Standardisation: value `i` becomes `(value - offset[i % n]) * gain[i % n]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    /// One for each channel.
    pub offset: Vec<f32>,
    /// One for each channel.
    pub gain: Vec<f32>,
}
