//! Fits, selects and reports on thumbnet models.

mod run;

pub use run::outputs;
