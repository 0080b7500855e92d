//! Reads tables, images and signals for thumbnet's tools.

use thumbnet::window::Shape;

/// Examples of one shape, with what is to be learned from them.
#[derive(Clone, Debug, PartialEq)]
pub struct Dataset {
    /// The shape of one example.
    pub shape: Shape,
    /// The examples, back to back.
    pub inputs: Vec<f32>,
    /// The table column behind each channel; empty for images.
    pub features: Vec<String>,
    /// The right answers.
    pub targets: Targets,
}

/// The right answer for each example.
#[derive(Clone, Debug, PartialEq)]
pub enum Targets {
    /// Unlabelled data.
    None,
    /// One class for each example.
    Classes {
        /// The name of each class.
        names: Vec<String>,
        /// Indices into `names`.
        labels: Vec<usize>,
    },
    /// One or more numbers for each example.
    Values {
        /// The name of each target.
        names: Vec<String>,
        /// `names.len()` values for each example.
        values: Vec<f32>,
    },
}
