//! Neural-network inference and training for microcontrollers.

#![no_std]

pub mod classic;
pub mod int8;
pub mod kernel;
pub mod layer;
pub mod learn;
pub mod math;
pub mod net;
pub mod op;
pub mod random;
pub mod train;
pub mod window;

/// What it takes to declare, run and train an f32 network.
pub mod prelude {
    pub use crate::layer::typed::*;
    pub use crate::net::Network;
    pub use crate::network;
    pub use crate::train::{Adam, BatchSgd, Momentum, Sgd};
}
