//! Examples whose values are copied out only as they are needed.

use anyhow::{Result, ensure};
use thumbnet_build::Task;
use thumbnet_build::signal::Front;

use crate::dataset::{Dataset, MAX_VALUES, Origin, Targets, transpose_each};
use crate::expected::Expected;
use crate::options::Options;
use crate::range;
use crate::score::Score;
use crate::states::States;
use crate::takes::Takes;
use crate::window::Windows;

/// The values in one batch, which takes 64 MiB.
const BATCH_VALUES: usize = 1 << 24;

/// Examples for a model to answer. Overlapping windows share their rows here, where a [`Dataset`]
/// would hold each row many times.
#[derive(Clone, Debug)]
pub struct Examples {
    /// All but the inputs.
    outline: Dataset,
    values: Vec<f32>,
    /// Where each example starts in `values`.
    starts: Vec<usize>,
    /// Whether each example is handed out with its channels first.
    transposed: bool,
}

impl From<Dataset> for Examples {
    fn from(mut data: Dataset) -> Self {
        let starts = (0..data.inputs.len()).step_by(data.shape.values()).collect();
        Self { values: std::mem::take(&mut data.inputs), starts, outline: data, transposed: false }
    }
}

impl Examples {
    /// Windows of `length` rows, or else the rows themselves.
    pub(crate) fn new(rows: Dataset, length: Option<usize>, options: &Options) -> Result<Self> {
        let Some(length) = length else { return Ok(rows.into()) };
        let Windows { mut starts, outline } = Windows::over(&rows, length, options)?;
        starts.iter_mut().for_each(|start| *start *= rows.shape.channels);
        Ok(Self { outline, values: rows.inputs, starts, transposed: false })
    }

    /// The examples that `outline` describes, which begin at these `starts` of `values`.
    pub(crate) fn at(outline: Dataset, values: Vec<f32>, starts: Vec<usize>) -> Self {
        Self { outline, values, starts, transposed: false }
    }

    /// All that is known of them but their values.
    pub fn outline(&self) -> &Dataset {
        &self.outline
    }

    /// The examples at `indices`.
    pub fn subset(self, indices: &[usize]) -> Self {
        let starts = indices.iter().map(|&index| self.starts[index]).collect();
        Self { outline: self.outline.without_inputs(indices), starts, ..self }
    }

    /// The same examples in the layout of `model`'s input.
    pub(crate) fn arranged_for(self, model: &Expected) -> Result<Self> {
        let (found, wanted) = (self.outline.shape, model.shape());
        let [found_sizes, wanted_sizes] = [found, wanted].map(|shape| {
            Vec::from_iter(
                [shape.height, shape.width, shape.channels].into_iter().filter(|&n| n > 1),
            )
        });
        let flat = found_sizes.len() <= 1 || wanted_sizes.len() <= 1;
        ensure!(
            found.values() == wanted.values() && (flat || found_sizes == wanted_sizes),
            "each example has {} values ({found}), but the model takes {} ({wanted})",
            found.values(),
            wanted.values()
        );
        let transposed = model.channels_first() && found.channels > 1 && found.pixels() > 1;
        Ok(Self { transposed, ..self })
    }

    /// The number of examples.
    pub fn len(&self) -> usize {
        self.starts.len()
    }

    /// Whether there are no examples.
    pub fn is_empty(&self) -> bool {
        self.starts.is_empty()
    }

    /// The right answers.
    pub fn targets(&self) -> &Targets {
        &self.outline.targets
    }

    /// The labels, if the model is an anomaly detector.
    pub fn states(&self) -> Option<&States> {
        self.outline.states.as_ref()
    }

    /// Where in a table each example came from; empty for images.
    pub fn origins(&self) -> &[Origin] {
        &self.outline.origins
    }

    /// The file that each example came from, if each has its own.
    pub fn files(&self) -> &[String] {
        &self.outline.files
    }

    /// The values of all the examples, some at a time.
    pub fn batches(&self) -> impl Iterator<Item = Vec<f32>> {
        let size = BATCH_VALUES.div_ceil(self.outline.shape.values());
        self.starts.chunks(size).map(|starts| self.copy(starts.iter()))
    }

    /// The values of at most `count` examples, from all through the data.
    pub fn sample(&self, count: usize) -> Vec<f32> {
        self.copy(self.starts.iter().step_by(self.len().div_ceil(count).max(1)))
    }

    fn copy<'a>(&self, starts: impl ExactSizeIterator<Item = &'a usize>) -> Vec<f32> {
        let shape = self.outline.shape;
        let mut values = Vec::with_capacity(starts.len() * shape.values());
        starts.for_each(|&start| values.extend_from_slice(&self.values[start..][..shape.values()]));
        if self.transposed {
            transpose_each(&mut values, shape.pixels(), shape.channels);
        }
        values
    }

    /// All the examples at once.
    pub fn into_dataset(self) -> Result<Dataset> {
        let values = self.len().saturating_mul(self.outline.shape.values());
        ensure!(
            values <= MAX_VALUES,
            "the windows hold more than {MAX_VALUES} values; use a longer --stride"
        );
        let back_to_back = self.outline.origins.iter().all(|origin| origin.first == origin.last)
            && values == self.values.len();
        let inputs = if back_to_back && !self.transposed {
            self.values
        } else {
            self.copy(self.starts.iter())
        };
        Ok(Dataset { inputs, ..self.outline })
    }

    /// Marks `outputs`, the real values of a model's first output for each example.
    pub fn score(&self, task: &Task, outputs: &[f32]) -> Result<Score> {
        Score::of(task, self.len(), self.targets(), self.states(), outputs)
    }

    /// Refuses examples that are far from the range that `model` was made for, or that its input
    /// would mostly clip.
    pub fn check_range(&self, model: &Expected) -> Result<()> {
        // A WAV file has no units to mistake.
        if let Some(Takes { front: Front::Audio(_), .. }) = self.outline.takes {
            return Ok(());
        }
        let length = self.outline.shape.values();
        let sample = self.sample((BATCH_VALUES / 4 / length).clamp(range::ENOUGH * 2, 5000));
        range::check(model, &sample, &self.outline)
    }
}
