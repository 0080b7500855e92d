//! Neural-network inference and training for microcontrollers, with no allocator.
//!
//! | To | Start at |
//! |---|---|
//! | Run a model from Keras, PyTorch or `thumbnet train` | [`include_model!`], with `thumbnet-build` in `build.rs` |
//! | Turn a microphone's or a sensor's samples into events | The generated `Listener`, and [`signal`] |
//! | Declare and train an f32 network | [`network!`] and the [`prelude`] |
//! | Teach a frozen int8 model on the device | [`learn`] |
//! | Fit a line, a curve or clusters | [`classic`] |
//!
//! The feature `defmt` implements `defmt::Format`, `serde` covers the types that a model file
//! holds, and `micromath` replaces libm in the few calls where it is faster.

#![no_std]

pub mod classic;
pub mod int8;
mod kernel;
pub mod layer;
pub mod learn;
pub mod math;
pub mod net;
pub mod op;
pub mod random;
pub mod signal;
#[doc(hidden)]
pub mod step;
pub mod train;
pub mod unary;
pub mod window;

/// What it takes to declare, run and train an f32 network.
pub mod prelude {
    pub use crate::layer::typed::*;
    pub use crate::net::Network;
    pub use crate::network;
    pub use crate::train::{Adam, BatchSgd, Momentum, Sgd};
}

/// Includes the module that `build.rs` emitted under this name.
///
/// After `include_model!("kws")`, `kws::run(&mut kws::Arena::new())` runs the model.
#[macro_export]
macro_rules! include_model {
    ($name:literal) => {
        include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"));
    };
}
