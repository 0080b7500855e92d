//! Fits, selects and reports on thumbnet models.
//!
//! A [`Recipe`] is a kind of model with its settings. It [fits](Recipe::fit) a network or a
//! classical model alike, and both become a graph that the rest of thumbnet saves, runs and
//! compiles. [`Selection`] compares recipes, and [`Report`] draws the result.

mod budget;
mod classic;
mod constant;
mod fit;
mod grid;
mod int8_loss;
mod recipe;
pub mod report;
mod run;
mod select;

pub use budget::{Budget, Cost, parse_bytes};
pub use constant::check_beats_a_constant;
pub use fit::Fitted;
pub use grid::Grid;
pub use int8_loss::Int8Loss;
pub use recipe::{Kind, Recipe, Settings};
pub use report::Report;
pub use run::{Trial, all_outputs, outputs, outputs_in_batches, run_raw};
pub use select::{Candidate, Marks, Metric, Selection};
