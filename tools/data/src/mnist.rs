//! The built-in digits: 5,000 of MNIST's, cropped and fitted into 16x16 pixels from -1 to 1.
//!
//! MNIST is by Yann LeCun, Corinna Cortes and Christopher Burges, under CC BY-SA 3.0.

use crate::dataset::Dataset;
use crate::options::Goal;
use crate::source::Source;

/// The 4,000 digits to train on, which DATA calls `mnist`. Each run of ten holds every digit.
pub fn train() -> Dataset {
    part("mnist")
}

/// The 1,000 other digits, which DATA calls `mnist-test`.
pub fn test() -> Dataset {
    part("mnist-test")
}

fn part(name: &str) -> Dataset {
    Source::new(name).read(Goal::Classes).expect("the built-in digits are well formed")
}
