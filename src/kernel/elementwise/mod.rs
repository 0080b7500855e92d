//! Loops that make each output from one value of each input.

mod combine;
mod copy;
mod estimate;
mod product;

pub use combine::{Combine, Run};
pub use copy::{copy, copy_bytes, lookup};
pub use estimate::Estimate;
pub use product::ShortProduct;
