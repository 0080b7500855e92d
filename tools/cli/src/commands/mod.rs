//! One module for each command, and `delivery`, which two of them share.

pub mod attach;
pub mod bench;
mod delivery;
pub mod demo;
pub mod eval;
pub mod export;
pub mod flash;
pub mod inspect;
pub mod listen;
pub mod new;
pub mod predict;
pub mod pull;
pub mod push;
pub mod quantize;
pub mod run;
pub mod select;
pub mod teach;
pub mod train;
