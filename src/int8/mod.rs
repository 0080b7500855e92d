//! int8 layers, which round exactly as TFLite Micro does and use no floats.
//!
//! A [`Layer`] holds plain weights and runs anywhere. On Cortex-M, `thumbnet-build` packs each
//! layer for the core's own kernels and names it with the const-generic [`types`].

mod layer;
mod multiplier;
pub mod plan;
mod portable;
pub mod types;

#[cfg(armv6m)]
pub use crate::kernel::conv::Tiled;
pub use layer::{Layer, Placement, Spec};
pub use multiplier::Multiplier;
pub use portable::Portable;

/// The names that the source of a compiled layer uses.
pub mod prelude {
    pub use super::types::*;
    pub use super::{Placement, Spec};
    pub use crate::window::{Axis, Convolution, Shape, Sharing, Window};
}
