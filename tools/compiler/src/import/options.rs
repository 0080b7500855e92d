//! What a model's file leaves open, and its user settles.

use std::collections::BTreeMap;

use serde::Deserialize;

/// Choices for [`Model::open_with`](crate::Model::open_with). Inputs and outputs go by their names
/// in the file, and a name that the file lacks is an error.
///
/// ```no_run
/// use thumbnet_build::{ImportOptions, Model};
///
/// let options = ImportOptions::new().tie("next_h", "h").axis("time", 1);
/// Model::open_with("gru.onnx", &options)?.emit("gru")?;
/// # Ok::<(), thumbnet_build::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ImportOptions {
    pub(crate) ties: Vec<(String, String)>,
    pub(crate) axes: BTreeMap<String, usize>,
    pub(crate) shapes: BTreeMap<String, Vec<usize>>,
    pub(crate) values: BTreeMap<String, Vec<f64>>,
}

impl ImportOptions {
    /// Options that change nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Feeds an output to an input of the next run. The two become a state that starts at zero.
    /// The output also stays an output if the model would otherwise have none.
    pub fn tie(mut self, output: &str, input: &str) -> Self {
        self.ties.push((output.into(), input.into()));
        self
    }

    /// Gives a size to the dynamic axis that an ONNX file calls `name`, in every input.
    pub fn axis(mut self, name: &str, size: usize) -> Self {
        self.axes.insert(name.into(), size);
        self
    }

    /// Gives sizes to all the axes of an input, batch included.
    pub fn input_shape(mut self, input: &str, shape: &[usize]) -> Self {
        self.shapes.insert(input.into(), shape.into());
        self
    }

    /// Makes an input a constant. `values` has all its real values, or one that fills it.
    pub fn input_value(mut self, input: &str, values: &[f64]) -> Self {
        self.values.insert(input.into(), values.into());
        self
    }

    /// Whether anything is set that only the readers of other formats can do.
    pub(crate) fn fixes_inputs(&self) -> bool {
        !(self.axes.is_empty() && self.shapes.is_empty() && self.values.is_empty())
    }
}
