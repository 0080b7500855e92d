//! The two things that become of a program: Rust source, and a runner on the host.

mod calls;
mod front;
mod host;
mod interface;
mod listener;
mod rust;

pub use host::{Runner, Tracer};
