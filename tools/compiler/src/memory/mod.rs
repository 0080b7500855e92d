//! Where tensors lie: how long each lives, and then its place in the arena or the state.

mod lifetimes;
mod placement;
mod program;

pub use lifetimes::{Feeding, Schedule};
