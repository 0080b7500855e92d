//! Runs the model once, then on each raw input that arrives over the UART.

#![no_std]
#![no_main]

mod board;
mod print;

use print::print;
use static_cell::ConstStaticCell;
use thumbnet_board::{OutputPin, Read};

thumbnet::include_model!("model");

static ARENA: ConstStaticCell<model::Arena> = ConstStaticCell::new(model::Arena::new());

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut board = board::init();
    let arena = ARENA.take();
    loop {
        board.led.set_high().ok();
        let output = model::run(arena);
        board.led.set_low().ok();
        print(&mut board.serial, output).ok();

        // Read your sensor here. `arena.set_input(&values)` takes real values and scales them.
        arena.inputs_mut(|bytes| while board.serial.read_exact(bytes).is_err() {});
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    cortex_m::asm::udf()
}
