//! The labels that an anomaly detector is marked against.

use anyhow::{Result, ensure};

use crate::message::{list, quote};

/// What people call data in which nothing is wrong.
const NORMAL: [&str; 9] =
    ["normal", "ok", "okay", "good", "healthy", "nominal", "pass", "none", "benign"];

/// Whether a label says that nothing is wrong.
pub fn is_normal(label: &str) -> bool {
    NORMAL.contains(&&*label.to_lowercase())
}

/// What each example is known to be, such as normal or one of several faults.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct States {
    /// The name of each state.
    pub names: Vec<String>,
    /// Indices into `names`.
    pub labels: Vec<usize>,
    /// Whether each state is normal, if the names or the user say.
    pub normal: Option<Vec<bool>>,
}

impl States {
    /// The states in `column`, of which those that are `given` are normal.
    pub(crate) fn new(
        column: &str,
        names: Vec<String>,
        labels: Vec<usize>,
        given: &[String],
    ) -> Result<Self> {
        for name in given {
            let (shown, all) = (quote(name), list(&names));
            ensure!(names.contains(name), "--normal {shown} is not among the labels, {all}");
        }
        let each = |test: &dyn Fn(&str) -> bool| Vec::from_iter(names.iter().map(|it| test(it)));
        let among = |words: &[&str], name: &str| words.contains(&&*name.to_lowercase());
        let (no, yes) = (["0", "false", "no"], ["1", "true", "yes"]);
        let normal = if !given.is_empty() {
            Some(each(&|name| given.iter().any(|it| it == name)))
        } else if names.iter().all(|name| among(&no, name) || among(&yes, name)) {
            // "Yes" marks an anomaly, unless the column asks whether all is well.
            let asks_if_well = among(&NORMAL, column.trim_start_matches("is_"));
            Some(each(&|name| among(&yes, name) == asks_if_well))
        } else {
            Some(each(&is_normal)).filter(|normal| normal.contains(&true))
        };
        Ok(Self { names, labels, normal })
    }

    /// Whether an example is known to be an anomaly.
    pub fn is_anomalous(&self, index: usize) -> bool {
        self.normal.as_ref().is_some_and(|normal| !normal[self.labels[index]])
    }

    pub(crate) fn subset(&self, indices: &[usize]) -> Self {
        let labels = indices.iter().map(|&index| self.labels[index]).collect();
        Self { names: self.names.clone(), labels, normal: self.normal.clone() }
    }
}
