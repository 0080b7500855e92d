//! Inner loops of the operators that have no weights.
//!
//! They are unrolled by hand, so their speed does not depend on the opt-level. Each checks its
//! bounds once, and does nothing if they fail.

mod elementwise;
mod memory;
mod patch;
#[cfg_attr(dsp, path = "word/dsp.rs")]
#[cfg_attr(not(dsp), path = "word/portable.rs")]
mod word;

pub use elementwise::Combine;
pub(crate) use elementwise::{combine, copy, lookup};
pub use memory::Aligned;
pub(crate) use memory::{Memory, Source, view, view_mut};
pub(crate) use patch::{
    Lanes, Largest, NARROW_CELLS, Patch, PatchUser, Reducer, Total, reduce, with_lanes,
};
