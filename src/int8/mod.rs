//! int8 arithmetic, which rounds exactly as TFLite Micro does.
//!
//! A [`QuantizedConv`] holds plain weights and runs anywhere. For Cortex-M, `thumbnet-build` packs
//! each layer for the core's own kernels.

mod conv;
#[doc(hidden)]
pub mod fixed;
mod multiplier;
mod quantization;
mod root;

pub use conv::{ConvSpec, Placement, QuantizedConv};
pub use multiplier::Multiplier;
pub use quantization::Quantization;
pub(crate) use root::inverse_sqrt;
