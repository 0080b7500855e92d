//! Inner loops of the operators that have no weights.
//!
//! They are unrolled by hand, so their speed does not depend on the opt-level. Each checks its
//! bounds once, and does nothing if they fail.

mod combine;
mod copy;
mod estimate;
mod lanes;
mod memory;
mod patch;
mod product;
mod scalar;
#[cfg_attr(dsp, path = "word/dsp.rs")]
#[cfg_attr(not(dsp), path = "word/portable.rs")]
mod word;

use super::opaque;
pub use combine::Combine;
pub(crate) use combine::Run;
pub(crate) use copy::{copy, lookup};
pub(crate) use estimate::Estimate;
pub(crate) use lanes::{Lanes, LanesUser, Largest, NARROW_CELLS, Reducer, Total, with_lanes};
pub use memory::Aligned;
pub(crate) use memory::{Memory, Source, view, view_mut};
pub(crate) use patch::{Patch, Steps, reduce};
pub(crate) use product::ShortProduct;
pub(crate) use scalar::{add_high_product, keep_rolled, saturate};

/// Whether this is ARMv6-M, with its eight working registers and 32-bit products.
pub(crate) const BASELINE: bool = cfg!(all(armv6m, not(armv7m)));
