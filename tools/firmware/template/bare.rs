//! Greets on the UART, then echoes it.

#![no_std]
#![no_main]

mod board;

use thumbnet_board::{Read, Write};

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut board = board::init();
    write!(board.serial, "hello\r\n").ok();
    loop {
        let mut byte = [0];
        if board.serial.read_exact(&mut byte).is_ok() {
            board.serial.write_all(&byte).ok();
        }
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    cortex_m::asm::udf()
}
