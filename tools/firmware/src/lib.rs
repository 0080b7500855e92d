//! Builds, emulates and measures thumbnet firmware.
//!
//! A [`Runner`] links any number of [`Subject`]s into one small firmware, feeds it cases in QEMU,
//! and reports outputs, stack and [`Cycles`]. Firmware is built by cargo, from sources embedded
//! in this library, in the user's cache folder or the one that `THUMBNET_CACHE` names.

mod board;
mod cpu;
mod cycles;
mod elf;
mod error;
mod export;
mod listen;
mod measure;
mod project;
mod qemu;
mod runner;
mod workshop;

pub use board::{Board, build_board};
pub use cpu::Cpu;
pub use cycles::Cycles;
pub use elf::Elf;
pub use error::{Error, Result};
pub use export::{CLibrary, FloatAbi};
pub use listen::listen;
pub use measure::{Measurement, StepCost, Work, run, run_with};
pub use project::{Footprint, Project};
pub use qemu::{qemu, require_qemu};
pub use runner::{Firmware, OptLevel, Outcome, Runner, Subject};
pub use workshop::{Files, require_target};
