//! Pushes each raw row that arrives over the UART into the model, and prints its answers.

#![no_std]
#![no_main]

mod board;
mod print;

use print::print;
use static_cell::ConstStaticCell;
use thumbnet_board::{OutputPin, Read};

thumbnet::include_model!("model");

static STREAM: ConstStaticCell<model::Stream> = ConstStaticCell::new(model::Stream::new());

#[cortex_m_rt::entry]
fn main() -> ! {
    let mut board = board::init();
    let stream = STREAM.take();
    loop {
        // Read your sensor here. `model::encode_row` takes real values and scales them.
        let row: model::Row = core::array::from_fn(|_| {
            let mut bytes = [0; size_of::<model::Row>() / model::INPUT_LEN];
            while board.serial.read_exact(&mut bytes).is_err() {}
            VALUE::from_le_bytes(bytes)
        });
        board.led.set_high().ok();
        let answer = stream.push(&row);
        board.led.set_low().ok();
        if let Some(output) = answer {
            print(&mut board.serial, output).ok();
        }
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    cortex_m::asm::udf()
}
