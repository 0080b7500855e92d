//! Runs the model once, then on each raw input that arrives over the UART.

#![no_std]
#![no_main]

mod board;

use static_cell::ConstStaticCell;
use thumbnet::op::Value;
use thumbnet_board::{OutputPin, Read, Write};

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

/// Prints real values to three places, without the cost of formatting floats.
fn print<W: Write>(serial: &mut W, output: &model::Output) -> Result<(), impl Sized> {
    write!(serial, "output:")?;
    for stored in output {
        let real = stored.to_real(model::OUTPUT.scale, model::OUTPUT.zero_point);
        let (sign, size) = (if real < 0.0 { "-" } else { "" }, real.abs() + 0.0005);
        let whole = size as u32;
        write!(serial, " {sign}{whole}.{:03}", ((size - whole as f32) * 1000.0) as u32)?;
    }
    write!(serial, "\r\n")
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    cortex_m::asm::udf()
}
