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
