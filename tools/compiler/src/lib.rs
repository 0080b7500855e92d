//! Compiles TFLite, ONNX and thumbnet models into firmware code.

pub mod compile;
pub mod graph;
pub mod import;
mod model;
pub mod pack;
pub mod quantize;

pub use model::{About, Model, Scaling, Task};
