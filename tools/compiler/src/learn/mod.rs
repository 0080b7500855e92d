//! Cuts an int8 classifier before its last layer, for a [`Head`](thumbnet::learn::Head) to take
//! that layer's place, and puts learned weights back.
//!
//! ```no_run
//! // build.rs
//! thumbnet_build::Model::open("digits.safetensors")?.split()?.emit("digits")?;
//! # Ok::<(), thumbnet_build::Error>(())
//! ```

mod fingerprint;
mod split;

pub use split::Split;
