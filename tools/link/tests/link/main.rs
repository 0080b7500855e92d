//! Checkpoints on a mock flash chip, and both ends of the protocol over a mock wire.

mod checkpoints;
mod mock;
mod protocol;
