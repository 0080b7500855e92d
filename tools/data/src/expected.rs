//! What a model expects of its examples.

use anyhow::{Context, Result, bail};
use thumbnet::window::Shape;
use thumbnet_build::graph::Element;
use thumbnet_build::{About, Model, Task};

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
    /// Whether it remembers its earlier inputs.
    pub has_state: bool,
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
        Ok(Self {
            about: &model.about,
            axes,
            element,
            outputs,
            has_state: !graph.states.is_empty(),
        })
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

    /// The lowest and highest values that the input can hold, if it is quantized.
    pub(crate) fn quantized_range(&self) -> Option<[f32; 2]> {
        let steps = self.element.quantization()?;
        let real = |stored: i32| steps.scale * (stored as f32 - steps.zero_point as f32);
        Some(self.element.ends()?.map(real))
    }

    /// The values for black and white. Only the range of a quantized input tells them for an
    /// imported model.
    pub(crate) fn levels(&self) -> Result<(f32, f32)> {
        if self.about.task != Task::Unknown {
            return Ok((-1.0, 1.0));
        }
        self.quantized_range().map(Into::into).context(
            "the model does not say what values it takes for black and white; give them with \
             --pixels, such as --pixels 0,1",
        )
    }

    /// Whether its job is to notice unusual examples: by a score, or by a distance to its centres.
    pub fn is_detector(&self) -> bool {
        matches!(self.about.task, Task::Anomaly { .. } | Task::Cluster)
    }
}
