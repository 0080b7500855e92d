//! One module for each command.

pub mod bench;
pub mod demo;
pub mod eval;
pub mod export;
pub mod flash;
pub mod inspect;
pub mod new;
pub mod predict;
pub mod pull;
pub mod push;
pub mod quantize;
pub mod run;
pub mod select;
pub mod teach;
pub mod train;
