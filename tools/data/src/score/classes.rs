//! Each class's marks.

/// How a classifier did on one class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClassMarks {
    /// The class.
    pub name: String,
    /// Its examples.
    pub examples: usize,
    /// The times that it was the answer.
    pub answered: usize,
    /// The times that it was the right answer.
    pub right: usize,
}

impl ClassMarks {
    /// The marks in `confusion[label][answer]`.
    pub(super) fn each(names: &[String], confusion: &[Vec<usize>]) -> Vec<Self> {
        let marks = |(class, name): (usize, &String)| Self {
            name: name.clone(),
            examples: confusion[class].iter().sum(),
            answered: confusion.iter().map(|row| row[class]).sum(),
            right: confusion[class][class],
        };
        names.iter().enumerate().map(marks).collect()
    }

    /// The share of its examples that were found, if it has any.
    pub fn recall(&self) -> Option<f64> {
        share(self.right, self.examples)
    }

    /// The share of its answers that were right, if it was ever the answer.
    pub fn precision(&self) -> Option<f64> {
        share(self.right, self.answered)
    }
}

pub(super) fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}
