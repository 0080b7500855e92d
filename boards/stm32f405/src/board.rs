//! The Adafruit Feather STM32F405: an STM32F405RG at 168 MHz, from a 12 MHz crystal.

use stm32f4xx_hal::flash::{FlashExt, flash_sectors};
use stm32f4xx_hal::{pac, prelude::*, rcc::Config, serial::Event};
use thumbnet_board::flash::{Controller, Failed, Flash};
use thumbnet_board::{BAUD, Blocking, Board, NorFlash, OutputPin, Read, Sleeping, Write};

/// The UART is USART3, on the pins marked TX (PB10) and RX (PB11). The LED is the red one, on PC1.
pub fn init() -> Board<impl Read + Write, impl OutputPin, impl NorFlash> {
    let chip = pac::Peripherals::take().unwrap();

    // The chip starts on its internal oscillator, which is therefore ready. QEMU's clock
    // registers read zero, and would never report a locked PLL.
    let on_silicon = chip.RCC.cr().read().hsirdy().bit_is_set();
    let clocks = if on_silicon { Config::hse(12.MHz()).sysclk(168.MHz()) } else { Config::hsi() };
    let mut rcc = chip.RCC.freeze(clocks);

    let (b, c) = (chip.GPIOB.split(&mut rcc), chip.GPIOC.split(&mut rcc));
    let pins = (b.pb10, b.pb11.into_alternate().internal_pull_up(true));
    let mut uart = chip.USART3.serial::<u8>(pins, BAUD.bps(), &mut rcc).unwrap();
    uart.listen(Event::RxNotEmpty);
    Board {
        serial: Sleeping { port: Blocking::new(uart), interrupt: pac::Interrupt::USART3 },
        led: c.pc1.into_push_pull_output(),
        flash: Flash(Sectors(chip.FLASH)),
        cycles: thumbnet_board::start_cycle_counter(cortex_m::Peripherals::take().unwrap()),
    }
}

struct Sectors(pac::FLASH);

impl Controller for Sectors {
    const WORD: usize = 1;
    const PAGE: usize = 128 << 10;

    unsafe fn erase(&mut self, address: usize) -> Result<(), Failed> {
        let offset = address - self.0.address();
        let sector = flash_sectors(1 << 20, false).find(|sector| sector.contains(offset));
        let erased = self.0.unlocked().erase(sector.ok_or(Failed)?.number);
        // An erase leaves the sector's old contents in the data cache.
        self.0.acr().modify(|_, w| w.dcen().clear_bit());
        self.0.acr().modify(|_, w| w.dcrst().set_bit());
        self.0.acr().modify(|_, w| w.dcrst().clear_bit());
        self.0.acr().modify(|_, w| w.dcen().set_bit());
        erased.map_err(|_| Failed)
    }

    unsafe fn write(&mut self, address: usize, bytes: &[u8]) -> Result<(), Failed> {
        let offset = address - self.0.address();
        self.0.unlocked().program(offset, bytes.iter()).map_err(|_| Failed)
    }
}
