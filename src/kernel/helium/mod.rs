//! The kernels for Helium, the vector extension of the Cortex-M52, M55 and M85.
//!
//! A vector instruction holds one of three pipes for two cycles: load and store, multiply, or other
//! integer work. So the assembly takes the pipes in turn, and each instruction overlaps the last.
//!
//! Each block names its `.cpu`, because link-time optimisation assembles without the target's. And
//! it clobbers D registers, because a Q register is ignored where the compiler knows of none.

#[cfg(helium)]
pub mod elementwise;
#[cfg(helium_float)]
pub mod float;
#[cfg(helium)]
pub mod layer;
#[cfg(helium)]
pub mod matrix;
#[cfg(helium)]
mod patch;
pub mod plan;
#[cfg(helium)]
pub mod pool;
#[cfg(helium)]
mod stage;
pub mod types;
