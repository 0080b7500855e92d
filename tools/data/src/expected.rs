//! Gives a model the examples that it expects.

use anyhow::{Context, Result, bail, ensure};
use thumbnet::window::Shape;
use thumbnet_build::graph::Element;
use thumbnet_build::{About, Model, Task};

use crate::dataset::transpose_each;
use crate::read::{self, Raw, Request, list};
use crate::{Dataset, Goal, Source, Targets};

/// What a model reads and answers.
#[derive(Clone, Debug)]
pub struct Expected<'a> {
    /// What its inputs and outputs mean.
    pub about: &'a About,
    /// The axes of its input, without the batch.
    pub axes: &'a [usize],
    /// The type of its input.
    pub element: Element,
    /// The number of values in its first output.
    pub outputs: usize,
}

impl<'a> Expected<'a> {
    /// What `model` expects. It must have one input.
    pub fn of(model: &'a Model) -> Result<Self> {
        let graph = &model.graph;
        let (&[input], &[output, ..]) = (&graph.inputs[..], &graph.outputs[..]) else {
            bail!("the model has {} inputs, and a data file can feed only one", graph.inputs.len());
        };
        let axes = match &graph[input].shape[..] {
            [1, axes @ ..] if !axes.is_empty() => axes,
            axes => axes,
        };
        let (element, outputs) = (graph[input].element, graph[output].values());
        Ok(Self { about: &model.about, axes, element, outputs })
    }

    /// The shape of an example, with its channels last.
    pub fn shape(&self) -> Shape {
        match (self.axes, self.channels_first()) {
            (&[height, width, channels], false) | (&[channels, height, width], true) => {
                Shape::new(height, width, channels)
            }
            (&[width, channels], false) | (&[channels, width], true) => {
                Shape::new(1, width, channels)
            }
            (axes, _) => Shape::flat(axes.iter().product()),
        }
    }

    pub(crate) fn channels_first(&self) -> bool {
        // An ONNX file that was converted from Keras keeps its channels last.
        self.about.channels_first && !matches!(self.axes, [(5..), _, 1..=4])
    }

    /// The values for black and white. Only the range of a quantized input tells them for an
    /// imported model.
    fn levels(&self) -> Result<(f32, f32)> {
        let (quantization, lowest) = match self.element {
            _ if self.about.task != Task::Unknown => return Ok((-1.0, 1.0)),
            Element::I8(quantization) => (quantization, -128),
            Element::U8(quantization) => (quantization, 0),
            _ => bail!(
                "the model does not say what values it takes for black and white; give them with \
                 --pixels, such as --pixels 0,1"
            ),
        };
        let black = quantization.scale * (lowest - quantization.zero_point) as f32;
        Ok((black, black + 255.0 * quantization.scale))
    }
}

impl Source {
    /// Reads examples in the layout of the model's input, as real values that are not yet scaled.
    /// Labels are numbered as the model's outputs are. Data without targets gives
    /// [`Targets::None`].
    pub fn read_for(&self, model: &Model) -> Result<Dataset> {
        self.read_as(&Expected::of(model)?, true)
    }

    /// As [`read_for`](Self::read_for), reading targets only if `labelled`.
    pub fn read_as(&self, model: &Expected, labelled: bool) -> Result<Dataset> {
        self.conform(model, labelled).with_context(|| self.data.display().to_string())
    }

    fn conform(&self, model: &Expected, labelled: bool) -> Result<Dataset> {
        let options = &self.options;
        let raw = read::read(&self.data, &Request { options, model: Some(model), labelled })?;
        let targets = if labelled { self.targets(&raw, model)? } else { Targets::None };
        let levels = match options.pixels {
            Some(levels) => levels,
            None if raw.pixels && !raw.digits => model.levels()?,
            None => (-1.0, 1.0),
        };
        let mut data = raw.into_dataset(targets, levels);

        let wanted = model.shape();
        let series = !data.features.is_empty() && data.shape.channels == wanted.channels;
        let length = series.then_some(wanted.pixels()).filter(|&length| length > 1);
        if let Some(length) = options.window.map(usize::from).or(length) {
            data = self.slide(&data, length)?;
        }
        let found = data.shape;
        let sizes = |shape: Shape| {
            Vec::from_iter(
                [shape.height, shape.width, shape.channels].into_iter().filter(|&n| n > 1),
            )
        };
        let flat = sizes(found).len() <= 1 || sizes(wanted).len() <= 1;
        ensure!(
            found.values() == wanted.values() && (flat || sizes(found) == sizes(wanted)),
            "each example has {} values ({found}), but the model takes {} ({wanted})",
            found.values(),
            wanted.values()
        );
        if model.channels_first() && found.channels > 1 && found.pixels() > 1 {
            transpose_each(&mut data.inputs, found.pixels(), found.channels);
        }
        Ok(data)
    }

    fn targets(&self, raw: &Raw, model: &Expected) -> Result<Targets> {
        let given = &self.options.classes;
        let Some(column) = raw.answers.first() else { return Ok(Targets::None) };
        match &model.about.task {
            Task::Cluster | Task::Anomaly { .. } => Ok(Targets::None),
            Task::Classify(names) => column.classes_among(names.clone()),
            Task::Regress(_) => raw.targets(Goal::Values),
            Task::Unknown if !given.is_empty() => {
                let (count, outputs) = (given.len(), model.outputs);
                ensure!(
                    count == outputs.max(2),
                    "--classes has {count} names for {outputs} outputs"
                );
                column.classes_among(given.clone())
            }
            Task::Unknown if raw.answers.len() > 1 => raw.targets(Goal::Values),
            Task::Unknown => {
                // One output is a regression, or the score of the second of two classes.
                let classes = model.outputs.max(2);
                let goal = if model.outputs == 1 { Goal::Any } else { Goal::Classes };
                let targets = raw.targets(goal)?;
                let Targets::Classes { names, .. } = &targets else { return Ok(targets) };
                let is_index =
                    |name: &String| name.parse().is_ok_and(|index: usize| index < classes);
                if names.iter().all(is_index) {
                    column.classes_among((0..classes).map(|class| class.to_string()).collect())
                } else if names.len() == classes {
                    Ok(targets)
                } else if model.outputs == 1 {
                    raw.targets(Goal::Values)
                } else {
                    bail!(
                        "the model has {classes} outputs but the labels are {}; name the class of \
                         each output with --classes",
                        list(names)
                    )
                }
            }
        }
    }
}
