//! Listens to the 16-bit samples that arrive over the UART, and prints what it hears.

#![no_std]
#![no_main]

mod board;
mod print;

use print::print;
use static_cell::ConstStaticCell;
use thumbnet_board::{OutputPin, Read, Write};

thumbnet::include_model!("model");

static LISTENER: ConstStaticCell<model::Listener> = ConstStaticCell::new(model::Listener::new());

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut board = board::init();
    let listener = LISTENER.take();
    board.serial.write_all(b"listening\r\n").ok();
    loop {
        // Read your sensor here. Any number of samples will do, as DMA hands them over.
        let mut bytes = [0; 2];
        while board.serial.read_exact(&mut bytes).is_err() {}
        let mut samples = &[i16::from_le_bytes(bytes)][..];
        board.led.set_high().ok();
        while listener.next(&mut samples).is_some() {
            REPORT
        }
        board.led.set_low().ok();
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    cortex_m::asm::udf()
}
