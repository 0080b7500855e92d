//! Compiles TFLite, ONNX and thumbnet models into firmware code.
//!
//! A firmware's `build.rs` calls [`Model::open`], then `emit`. In between, a model is a
//! [`Graph`](graph::Graph), whichever file it came from.

mod about;
mod atomic;
mod backend;
pub mod compile;
mod emit;
mod error;
mod file;
pub mod graph;
mod import;
pub mod learn;
mod lower;
mod memory;
mod model;
pub mod network;
mod ops;
mod options;
mod passes;
mod program;
mod range;
mod search;
pub mod signal;
mod tensor;

pub use about::{About, Scaling, Task};
pub use atomic::write_atomically;
pub use error::{Error, Refusal, Result};
pub use import::ImportOptions;
pub use model::{Format, Model};
pub use passes::quantize;
