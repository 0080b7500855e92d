//! A defmt logger whose frames wait in RAM until the application sends them down the UART.

use core::cell::RefCell;

use critical_section::Mutex;
use thumbnet_board::Write;

struct Queue {
    encoder: defmt::Encoder,
    bytes: heapless::Vec<u8, 48>,
}

static QUEUE: Mutex<RefCell<Queue>> =
    Mutex::new(RefCell::new(Queue { encoder: defmt::Encoder::new(), bytes: heapless::Vec::new() }));

/// Sends what has been logged. The queue holds one or two messages, and drops the rest.
pub fn flush(serial: &mut impl Write) {
    let bytes = critical_section::with(|cs| core::mem::take(&mut QUEUE.borrow_ref_mut(cs).bytes));
    // A UART that fails has nowhere to report it.
    let _ = serial.write_all(&bytes);
}

fn encode(step: impl FnOnce(&mut defmt::Encoder, &mut dyn FnMut(&[u8]))) {
    critical_section::with(|cs| {
        let Queue { encoder, bytes } = &mut *QUEUE.borrow_ref_mut(cs);
        step(encoder, &mut |encoded| {
            let _ = bytes.extend_from_slice(encoded);
        });
    });
}

#[defmt::global_logger]
struct Logger;

// SAFETY: the application enables no interrupt and uses one core, so messages never interleave.
unsafe impl defmt::Logger for Logger {
    fn acquire() {
        encode(|encoder, output| encoder.start_frame(output));
    }

    unsafe fn write(bytes: &[u8]) {
        encode(|encoder, output| encoder.write(bytes, output));
    }

    unsafe fn release() {
        encode(|encoder, output| encoder.end_frame(output));
    }

    unsafe fn flush() {}
}
