//! Layers that update a state where it lies.

mod lstm;
mod real_lstm;
mod real_svdf;
mod sequence;
mod svdf;

pub use lstm::{CellScales, Lstm};
pub use real_lstm::RealLstm;
pub use real_svdf::RealSvdf;
pub use sequence::Sequence;
pub use svdf::{FilterBank, Svdf};
