//! What the boards have in common. Each board's `init` returns a [`Board`].

#![no_std]
#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

pub mod flash;
pub mod rp;
mod serial;

pub use embedded_hal::digital::OutputPin;
pub use embedded_io::{Read, Write};
pub use embedded_storage::nor_flash::NorFlash;
pub use serial::{Blocking, Sleeping};

/// The speed of the UART, with 8 data bits, no parity and 1 stop bit.
pub const BAUD: u32 = 115_200;

/// A board with its clocks running.
pub struct Board<S, L, F> {
    /// The UART.
    pub serial: S,
    /// Lit when high.
    pub led: L,
    /// The `CHECKPOINTS` region of `memory.x`.
    pub flash: F,
    /// Reads a count of the processor's cycles, which wraps. It means nothing in an emulator.
    pub cycles: fn() -> u32,
}

/// Starts the cycle counter of a Cortex-M3 or later, and returns the function that reads it.
#[cfg(target_has_atomic = "32")]
pub fn start_cycle_counter(mut core: cortex_m::Peripherals) -> fn() -> u32 {
    core.DCB.enable_trace();
    core.DWT.enable_cycle_counter();
    cortex_m::peripheral::DWT::cycle_count
}
