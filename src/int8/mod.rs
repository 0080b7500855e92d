//! int8 layers, which round exactly as TFLite Micro does and use no floats.

mod layer;
mod multiplier;
mod portable;

pub use layer::{Layer, Placement, Spec};
pub use multiplier::Multiplier;
pub use portable::Portable;

/// The names that the source of a compiled layer uses.
pub mod prelude {
    pub use super::{Placement, Spec};
    pub use crate::window::{Axis, Convolution, Shape, Sharing, Window};
}
