//! Plain Rust for any target, and the reference that every other family is tested against.

mod conv;
#[cfg(not(fpu))]
pub mod float;
#[cfg(not(dsp))]
pub mod scalar;
#[cfg(not(dsp))]
pub mod word;
