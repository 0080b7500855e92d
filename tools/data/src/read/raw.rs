//! What a reader gives.

use super::column::Column;
use crate::dataset::{Dataset, Targets};

/// Examples whose targets are still text.
pub struct Raw {
    /// The examples, with no targets.
    pub data: Dataset,
    /// The inputs before they were rounded to f32. They are kept only for a new model, and only
    /// from tables and from arrays of a wider type.
    pub exact: Vec<f64>,
    /// The target columns.
    pub answers: Vec<Column>,
    /// The first column that is named like a clock, if it was asked for.
    pub clock: Option<Column>,
    /// Whether the values are pixels from 0 to 255.
    pub pixels: bool,
    /// Whether these are the built-in digits, which run from -1 to 1 like the zip digits.
    pub digits: bool,
}

impl Raw {
    pub fn new(data: Dataset, answers: Vec<Column>) -> Self {
        Self { data, exact: vec![], answers, clock: None, pixels: false, digits: false }
    }

    /// The examples, with pixels spread from `black` to `white`.
    pub fn into_dataset(self, targets: Targets, (black, white): (f32, f32)) -> Dataset {
        let classes = !matches!(targets, Targets::Values { .. }) && !self.data.origins.is_empty();
        let class_column = self.answers.into_iter().next().filter(|_| classes);
        let mut data =
            Dataset { targets, class_column: class_column.map(|it| it.name), ..self.data };
        if self.pixels {
            data.inputs
                .iter_mut()
                .for_each(|level| *level = black + *level / 255.0 * (white - black));
        }
        data
    }
}
