//! A DATA argument and its options.

use std::path::{Path, PathBuf};

use anstream::eprintln;
use anyhow::{Context, Result, ensure};
use thumbnet_build::graph::Element;
use thumbnet_build::{Model, Task};

use crate::dataset::{Dataset, Targets};
use crate::examples::Examples;
use crate::expected::Expected;
use crate::message::quote;
use crate::options::{Goal, Options};
use crate::read::{self, Request};
use crate::takes::{Found, Learners};
use crate::{clocks, precision, targets};

/// Where data is, and how to read it.
#[derive(Clone, Debug, clap::Args)]
pub struct Source {
    /// A folder with a folder of WAV files, CSV files or pictures for each class; one recording or
    /// picture; or a CSV, TSV, zip-digits, IDX or .npy file (gzipped or not); `mnist` and `mnist-test` are built in
    #[arg(value_name = "DATA")]
    pub data: PathBuf,
    /// How to read it.
    #[command(flatten)]
    pub options: Options,
}

impl Source {
    /// The data at `path`, with the default options.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { data: path.into(), options: Options::default() }
    }

    /// Other data with its own `labels`, to be read in the same way.
    pub fn beside(&self, path: impl Into<PathBuf>, labels: Option<PathBuf>) -> Self {
        Self { data: path.into(), options: Options { labels, ..self.options.clone() } }
    }

    /// The files and folders that reading would open.
    pub fn paths(&self) -> Vec<PathBuf> {
        read::paths(&self.data, &self.options)
    }

    /// Whether a file of this name can lie in a folder of pictures without being read as one.
    pub fn passes_over(file: &Path) -> bool {
        read::passes_over(file)
    }

    /// Reads examples to fit a new model to.
    pub fn read(&self, goal: Goal) -> Result<Dataset> {
        self.read_to_fit(goal, &Learners { convolve: true, ..Learners::default() })
    }

    /// As [`read`](Self::read), with recordings through a front end that suits the `learners`.
    pub fn read_to_fit(&self, goal: Goal, learners: &Learners) -> Result<Dataset> {
        self.named(self.read_new(goal, learners))
    }

    /// Reads examples in the layout of the model's input, as real values that are not yet scaled.
    /// Labels are numbered as the model's outputs are. Data without targets gives
    /// [`Targets::None`].
    pub fn read_for(&self, model: &Model) -> Result<Dataset> {
        self.read_as(&Expected::of(model)?, true)
    }

    /// As [`read_for`](Self::read_for), reading targets only if `labelled`.
    pub fn read_as(&self, model: &Expected, labelled: bool) -> Result<Dataset> {
        self.named(self.conform(model, labelled).and_then(Examples::into_dataset))
    }

    /// As [`read_as`](Self::read_as), without a copy of each window.
    pub fn examples_for(&self, model: &Expected, labelled: bool) -> Result<Examples> {
        self.named(self.conform(model, labelled))
    }

    /// Reads test data for any model that will be fitted to `training`.
    pub fn read_like(&self, training: &Dataset) -> Result<Dataset> {
        let (mut about, shape) = (training.about(), training.shape);
        if about.task == Task::Unknown {
            about.task = Task::Anomaly { threshold: 0.0 };
        }
        let axes = &[shape.height, shape.width, shape.channels];
        let model =
            Expected { about: &about, axes, element: Element::F32, outputs: 0, has_state: false };
        let mut test = self.read_as(&model, true)?;
        if let Some((test, training)) = test.takes.as_mut().zip(training.takes.as_ref()) {
            test.other_front.clone_from(&training.other_front);
        }
        Ok(test)
    }

    /// The rows in a window of a table that has no rate.
    fn window(&self) -> Result<Option<usize>> {
        self.options.window.map(|window| window.readings(None)).transpose()
    }

    fn named<T>(&self, result: Result<T>) -> Result<T> {
        result.with_context(|| self.data.display().to_string())
    }

    fn read_new(&self, goal: Goal, learners: &Learners) -> Result<Dataset> {
        let options = &self.options;
        ensure!(
            options.pixels.is_none() && options.classes.is_empty(),
            "--pixels and --classes are for imported models; a new model takes pixels from -1 to \
             1, and its classes from the data"
        );
        if let Some(found) = Found::at(&self.data, options, learners.front.as_ref())? {
            return found.read_new(goal, learners, options);
        }
        ensure!(
            learners.front.is_none(),
            "--front is for recordings of its own kind, and this is other data"
        );
        let request =
            Request { options, model: None, labelled: goal != Goal::Unlabelled, timed: false };
        let mut raw = read::read(&self.data, &request)?;
        let (targets, mut exact) = (targets::for_goal(&raw, goal)?, std::mem::take(&mut raw.exact));
        let mut rows = raw.into_dataset(targets, (-1.0, 1.0));
        if let (Goal::Unlabelled, Some(name)) = (goal, &rows.class_column) {
            eprintln!(
                "Left out {}: this model learns from every row, without labels.",
                quote(name)
            );
        }
        if options.features.is_empty() && !rows.features.is_empty() {
            clocks::remove(&mut rows, &mut exact, &options.keep, None, options.window.is_some())?;
        }
        let channels = rows.shape.channels;
        for channel in 0..channels.min(exact.len()) {
            let name = || match rows.features.get(channel) {
                Some(name) => format!("column {}", quote(name)),
                None => format!("channel {}", channel + 1),
            };
            precision::check(exact[channel..].iter().step_by(channels).copied(), name)?;
        }
        drop(exact);

        let mut data = Examples::new(rows, self.window()?, options)?.into_dataset()?;
        if let Some(shape) = options.shape {
            let found = data.shape.values();
            ensure!(
                shape.values() == found,
                "each example has {found} values, which is not {shape}"
            );
            (data.shape, data.features) = (shape, vec![]);
        }
        data.notice_pictures();
        Ok(data)
    }

    fn conform(&self, model: &Expected, labelled: bool) -> Result<Examples> {
        let options = &self.options;
        if let Some(found) = Found::at(&self.data, options, model.about.front.as_ref())? {
            let examples = found.read_for(model, labelled, options)?;
            if !options.extrapolate && !model.is_detector() {
                examples.check_range(model)?;
            }
            return Ok(examples);
        }
        let request = Request { options, model: Some(model), labelled, timed: false };
        let mut raw = read::read(&self.data, &request)?;
        let targets =
            if labelled { targets::for_model(&raw, model, options)? } else { Targets::None };
        if labelled && matches!(model.about.task, Task::Anomaly { .. }) {
            raw.data.states = targets::states(&raw, options)?;
        }
        let levels = match options.pixels {
            Some(levels) => levels,
            None if raw.pixels && !raw.digits => model.levels()?,
            None => (-1.0, 1.0),
        };
        let mut rows = raw.into_dataset(targets, levels);
        rows.notice_pictures();

        let wanted = model.shape();
        let series = !rows.features.is_empty() && rows.shape.channels == wanted.channels;
        let length = series.then_some(wanted.pixels()).filter(|&length| length > 1);
        let length = self.window()?.or(length);
        let examples = Examples::new(rows, length, options)?.arranged_for(model)?;
        if !options.extrapolate && !model.is_detector() {
            examples.check_range(model)?;
        }
        Ok(examples)
    }
}
