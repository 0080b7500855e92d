//! Plain Rust for any target, and the reference that every other family is tested against.

mod conv;
#[cfg(not(fpu))]
pub mod float;
pub mod matrix;
#[cfg(not(dsp))]
pub mod scalar;
#[cfg(not(dsp))]
pub mod word;
