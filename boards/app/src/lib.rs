//! The application that every board runs.
//!
//! It reads a few built-in digits, logs its answers through defmt, and lights the LED if they are
//! all right. Then it serves `thumbnet_link`'s protocol, and the LED changes with each request.
//! `build.rs` chooses the model, and how it learns.

#![no_std]
#![warn(missing_docs, clippy::undocumented_unsafe_blocks)]

mod log;
#[cfg_attr(learning = "nothing", path = "frozen.rs")]
#[cfg_attr(learning = "head", path = "head.rs")]
#[cfg_attr(learning = "network", path = "network.rs")]
mod model;

use cortex_m::peripheral::SCB;
use thumbnet_board::{Board, NorFlash, OutputPin, Read, Write};
use thumbnet_link::device::{Model, Server};
use thumbnet_link::protocol::{Firmware, Learning};

// Defines `FIRMWARE` and `SAMPLES`.
include!(concat!(env!("OUT_DIR"), "/firmware.rs"));

/// Runs the application.
pub fn serve(board: Board<impl Read + Write, impl OutputPin, impl NorFlash>) -> ! {
    let Board { mut serial, mut led, flash, cycles } = board;
    let mut server = Server::new(model::take(), flash, cycles);
    let learned = server.has_learned();
    defmt::info!("model {=u32:#x}, learned weights: {=bool}", FIRMWARE.model, learned);
    log::flush(&mut serial);

    let mut lit = true;
    for &(label, sample) in SAMPLES {
        let model = server.model();
        model.inputs(|input| input.copy_from_slice(sample));
        let start = cycles();
        model.run(learned);
        let took = cycles().wrapping_sub(start);
        let answer = model.winner(learned);
        defmt::info!("a {=usize} read as {=usize} in {=u32} cycles", label, answer, took);
        log::flush(&mut serial);
        lit &= answer == label;
    }

    // A failed read or write spoils one frame, which the other end sends again.
    loop {
        let _ = led.set_state(lit.into());
        let reset = loop {
            let mut byte = [0];
            if let Ok(1) = serial.read(&mut byte)
                && let Some(response) = server.receive(byte[0])
            {
                let _ = serial.write_all(response.bytes);
                break response.reset;
            }
        };
        if reset {
            // Some UARTs call themselves flushed while their last byte is still going out.
            let _ = serial.write_all(&[0; 2]).and_then(|()| serial.flush());
            SCB::sys_reset();
        }
        lit = !lit;
    }
}

// After a restart the board answers again, and tells the other end what happened.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    SCB::sys_reset()
}

// SAFETY: the handler touches no shared state and never returns.
#[cortex_m_rt::exception]
unsafe fn HardFault(_: &cortex_m_rt::ExceptionFrame) -> ! {
    SCB::sys_reset()
}
