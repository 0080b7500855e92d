//! Sliding windows over the rows of a table.

use anyhow::{Result, bail, ensure};
use thumbnet::window::Shape;

use crate::read::MAX_VALUES;
use crate::{Dataset, Origin};

impl Dataset {
    /// Windows of `length` rows, `stride` apart, each with the target of its last row. None spans
    /// two classes or two groups.
    pub(crate) fn windows(&self, length: usize, stride: usize) -> Result<Self> {
        let kind = |row: usize| (self.labels().map(|labels| labels[row]), self.origins[row].group);
        let rows = Vec::from_iter(0..self.len());
        let runs = rows.chunk_by(|&a, &b| kind(a) == kind(b));
        let lasts: Vec<_> =
            runs.flat_map(|run| run.iter().copied().skip(length - 1).step_by(stride)).collect();

        let mut missing = vec![false; self.class_names().len()];
        if let Some(labels) = self.labels() {
            labels.iter().for_each(|&label| missing[label] = true);
            lasts.iter().for_each(|&row| missing[labels[row]] = false);
        }
        if let Some(class) = missing.iter().position(|&missing| missing) {
            let name = &self.class_names()[class];
            bail!("class {name:?} never lasts for {length} rows, the length of a window");
        }
        ensure!(!lasts.is_empty(), "no recording has {length} rows, the length of a window");
        let channels = self.shape.channels;
        ensure!(
            lasts.len() * length * channels <= MAX_VALUES,
            "the windows hold more than {MAX_VALUES} values; use a longer --stride"
        );

        let window =
            |&last: &usize| &self.inputs[(last + 1 - length) * channels..][..length * channels];
        let origin = |&last: &usize| Origin {
            first: self.origins[last + 1 - length].first,
            ..self.origins[last]
        };
        Ok(Self {
            shape: Shape::new(1, length, channels),
            inputs: lasts.iter().flat_map(window).copied().collect(),
            features: self.features.clone(),
            targets: self.targets.subset(&lasts),
            class_column: self.class_column.clone(),
            origins: lasts.iter().map(origin).collect(),
            picked: vec![],
        })
    }

    /// Removes the columns that keep rising, such as a timestamp or a counter, and returns their
    /// names. A model would learn from them when each class was recorded, and nothing else.
    pub(crate) fn remove_clocks(&mut self) -> Vec<String> {
        let channels = self.shape.channels;
        let is_clock = |channel: usize| {
            let column = self.inputs.iter().skip(channel).step_by(channels);
            let steps = column.clone().zip(column.skip(1));
            let falls = steps.clone().filter(|(before, after)| after < before).count();
            steps.filter(|(before, after)| after > before).count() > 8 * falls
        };
        let clocks: Vec<bool> = (0..channels).map(is_clock).collect();
        if !clocks.contains(&false) {
            return vec![];
        }
        let mut flags = clocks.iter().cycle();
        self.inputs.retain(|_| flags.next() == Some(&false));
        let mut flags = clocks.iter();
        let names: Vec<_> = self.features.extract_if(.., |_| flags.next() == Some(&true)).collect();
        self.shape = Shape::flat(self.features.len());
        names
    }
}
