//! What a model's inputs and outputs mean.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::error::ensure;
use crate::graph::Graph;
use crate::signal::{Events, Front};

/// What a model's inputs and outputs mean. An imported model says little.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct About {
    /// How to read the first output.
    pub task: Task,
    /// The table columns that feed the input's channels, in order; empty for images.
    pub features: Vec<String>,
    /// The table column that a classifier was fitted to, or that held a detector's labels.
    pub target: Option<String>,
    /// The table column of takes or subjects, which no window spans.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    /// The lowest and highest real value of each channel in training; empty if unknown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ranges: Vec<[f32; 2]>,
    /// Takes real inputs to the values that the graph reads.
    pub scaling: Option<Scaling>,
    /// The text that `thumbnet train` built it from, such as a list of layers.
    pub architecture: Option<String>,
    /// Whether an input of three or more axes has its channels on the second, as in ONNX.
    pub channels_first: bool,
    /// Whether it was trained on light shapes on a dark ground.
    pub dark_background: bool,
    /// How an imported file stored weights that now run, and take flash, as f32.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expanded_weights: Option<String>,
    /// What makes the rows of its input from a sensor's samples.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub front: Option<Front>,
    /// When its answers make an event, if it has a front end. Without this, the defaults hold.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub events: Option<Events>,
}

/// How to read a model's first output.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    /// One for each channel.
    pub offset: Vec<f32>,
    /// One for each channel.
    pub gain: Vec<f32>,
}

impl About {
    /// Checks that this fits a valid `graph`.
    pub(crate) fn validate(&self, graph: &Graph) -> Result<()> {
        let (inputs, outputs) = (graph[graph.inputs[0]].values(), graph[graph.outputs[0]].values());
        if let Some(Scaling { offset, gain }) = &self.scaling {
            ensure!(
                offset.len() == gain.len() && inputs.is_multiple_of(gain.len()),
                "{} offsets and {} gains cannot scale {inputs} inputs",
                offset.len(),
                gain.len()
            );
            let finite = offset.iter().chain(gain).all(|value| value.is_finite());
            ensure!(finite, "the input scaling is not finite");
        }
        let is_range = |[low, high]: &[f32; 2]| low <= high && (high - low).is_finite();
        ensure!(self.ranges.iter().all(is_range), "a trained range is not finite, or is reversed");
        ensure!(
            self.ranges.is_empty() || inputs.is_multiple_of(self.ranges.len()),
            "{} trained ranges cannot describe {inputs} inputs",
            self.ranges.len()
        );
        match &self.task {
            // One score can tell two classes apart.
            Task::Classify(names) if names.len() == 2 && outputs == 1 => {}
            Task::Classify(names) | Task::Regress(names) => {
                ensure!(names.len() == outputs, "{} names for {outputs} outputs", names.len());
            }
            Task::Anomaly { threshold } => {
                ensure!(threshold.is_finite(), "the anomaly threshold is {threshold}");
            }
            Task::Unknown | Task::Cluster => {}
        }
        if let Some(front) = &self.front {
            front.validate()?;
            front.check_feeds(
                graph,
                self.scaling.as_ref().map_or(1, |scaling| scaling.gain.len()),
            )?;
        }
        self.events.as_ref().map_or(Ok(()), |events| events.validate(&self.task))
    }
}
