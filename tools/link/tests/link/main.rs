//! Checkpoints on a mock flash chip, and both ends of the protocol over a mock wire.
//!
//! A workspace build turns `host` on. For this crate alone, pass `--features host`.

#![cfg(feature = "host")]

mod checkpoints;
mod mock;
mod protocol;
