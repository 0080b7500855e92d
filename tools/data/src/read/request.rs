//! What a reader is asked for.

use thumbnet_build::Task;

use crate::expected::Expected;
use crate::options::Options;

pub struct Request<'a> {
    pub options: &'a Options,
    /// The model that the examples are for, if it exists yet.
    pub model: Option<&'a Expected<'a>>,
    /// Whether targets are wanted.
    pub labelled: bool,
    /// Whether a table's clock is wanted.
    pub timed: bool,
}

impl Request<'_> {
    /// The input columns that the options or the model name.
    pub fn feature_names(&self) -> &[String] {
        match self.model {
            Some(model) if self.options.features.is_empty() => &model.about.features,
            _ => &self.options.features,
        }
    }

    /// The target columns that the options or the model name.
    pub fn target_names(&self) -> &[String] {
        match self.model.filter(|_| self.options.target.is_empty()).map(|model| model.about) {
            Some(about) => match &about.task {
                Task::Regress(names) => names,
                _ => about.target.as_slice(),
            },
            None => &self.options.target,
        }
    }

    /// The names that mark a target column when none is asked for.
    pub fn usual_targets(&self) -> &'static [&'static str] {
        match self.model.map(|model| &model.about.task) {
            Some(Task::Anomaly { .. }) => {
                &["label", "class", "target", "anomaly", "is_anomaly", "fault"]
            }
            _ => &["label", "class", "target"],
        }
    }
}
