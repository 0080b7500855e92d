//! The integer kernels for Cortex-M.
//!
//! For a convolution, the compiler picks a [`plan`] and spells it with the [`types`]. Rust then
//! walks the layer's patches, and the assembly in `asm/` computes each.

#[cfg(thumb)]
pub mod channels;
#[cfg(dsp)]
pub mod dsp;
#[cfg(all(thumb, not(thumb2)))]
pub mod fft;
#[cfg(thumb)]
pub mod matrix;
#[cfg(thumb)]
mod patches;
pub mod plan;
#[cfg(thumb)]
pub mod stage;
#[cfg(thumb2)]
pub mod thumb2;
#[cfg(thumb)]
mod tile;
#[cfg(thumb)]
pub mod tiled;
pub mod types;
