//! The BBC micro:bit v1: an nRF51822 at 16 MHz.

use nrf51_hal::gpio::{Level, p0};
use nrf51_hal::uart::{Baudrate, Parity, Pins, Uart};
use nrf51_hal::{Clocks, pac};
use thumbnet_board::flash::{Controller, Failed, Flash};
use thumbnet_board::{Board, NorFlash, OutputPin, Read, Sleeping, Write};

/// The UART is the USB serial port. The LED is the top left one of the display.
pub fn init() -> Board<impl Read + Write, impl OutputPin, impl NorFlash> {
    let chip = pac::Peripherals::take().unwrap();
    // The internal oscillator is too rough for a UART.
    Clocks::new(chip.CLOCK).enable_ext_hfosc();

    let port = p0::Parts::new(chip.GPIO);
    let txd = port.p0_24.into_push_pull_output(Level::High).degrade();
    let rxd = port.p0_25.into_floating_input().degrade();
    let pins = Pins { txd, rxd, cts: None, rts: None };
    let uart = Uart::new(chip.UART0, pins, Parity::EXCLUDED, Baudrate::BAUD115200);
    // The HAL primes the transmitter with a byte before it enables the UART, which QEMU drops.
    cortex_m::asm::delay(16_000);
    // SAFETY: `uart` is not in use yet, and any byte may be sent.
    unsafe {
        let registers = &*pac::UART0::ptr();
        registers.intenset.write(|w| w.rxdrdy().set());
        if registers.events_txdrdy.read().bits() == 0 {
            registers.txd.write(|w| w.bits(0));
        }
    }
    let serial = Sleeping { port: uart, interrupt: pac::Interrupt::UART0 };

    let _column = port.p0_04.into_push_pull_output(Level::Low);
    let row = port.p0_13.into_push_pull_output(Level::Low);

    // This core has no cycle counter and no SysTick, but a timer can run at its clock.
    chip.TIMER0.bitmode.write(|w| w.bitmode()._32bit());
    // SAFETY: any prescaler up to 9 is valid, and writing 1 starts a task.
    unsafe {
        chip.TIMER0.prescaler.write(|w| w.bits(0));
        chip.TIMER0.tasks_start.write(|w| w.bits(1));
    }

    Board { serial, led: row, flash: Flash(Nvmc(chip.NVMC)), cycles }
}

fn cycles() -> u32 {
    // SAFETY: `init` has given TIMER0 over to this function, and writing 1 starts a task.
    unsafe {
        let timer = &*pac::TIMER0::ptr();
        timer.tasks_capture[0].write(|w| w.bits(1));
        timer.cc[0].read().bits()
    }
}

struct Nvmc(pac::NVMC);

impl Nvmc {
    fn wait(&self) {
        while self.0.ready.read().ready().is_busy() {}
    }
}

impl Controller for Nvmc {
    const WORD: usize = 4;
    const PAGE: usize = 1024;

    unsafe fn erase(&mut self, address: usize) -> Result<(), Failed> {
        self.0.config.write(|w| w.wen().een());
        self.wait();
        // SAFETY: the caller vouches for the address.
        self.0.erasepage().write(|w| unsafe { w.bits(address as u32) });
        self.wait();
        self.0.config.write(|w| w.wen().ren());
        Ok(())
    }

    unsafe fn write(&mut self, address: usize, bytes: &[u8]) -> Result<(), Failed> {
        self.0.config.write(|w| w.wen().wen());
        self.wait();
        for (index, &word) in bytes.as_chunks().0.iter().enumerate() {
            // SAFETY: the caller vouches for the address.
            unsafe { (address as *mut u32).add(index).write_volatile(u32::from_le_bytes(word)) };
            self.wait();
        }
        self.0.config.write(|w| w.wen().ren());
        Ok(())
    }
}
