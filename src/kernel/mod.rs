//! Inner loops: a portable version of each, and one for each core that can do better.

#![allow(unsafe_code)]

#[cfg(armv6m)]
pub mod conv;
pub mod float;
pub mod vector;
