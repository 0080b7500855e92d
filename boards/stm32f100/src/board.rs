//! The STM32VLDISCOVERY: an STM32F100RB at 24 MHz, from an 8 MHz crystal.

use stm32f1xx_hal::flash::{self, FLASH_START, FlashSize, FlashWriter, SectorSize};
use stm32f1xx_hal::{pac, prelude::*, rcc::Config};
use thumbnet_board::flash::{Controller, Failed, Flash};
use thumbnet_board::{BAUD, Blocking, Board, NorFlash, OutputPin, Read, Sleeping, Write};

/// The UART is USART1, with TX on PA9 and RX on PA10. The LED is the green LD3, on PC9.
pub fn init() -> Board<impl Read + Write, impl OutputPin, impl NorFlash> {
    let chip = pac::Peripherals::take().unwrap();
    let mut flash = chip.FLASH.constrain();

    // The chip starts on its internal oscillator, which is therefore ready. QEMU's clock
    // registers read zero, and would never report a locked PLL.
    let on_silicon = chip.RCC.cr().read().hsirdy().bit_is_set();
    let clocks = if on_silicon { Config::hse(8.MHz()).sysclk(24.MHz()) } else { Config::hsi() };
    let mut rcc = chip.RCC.freeze(clocks, &mut flash.acr);

    let (mut a, mut c) = (chip.GPIOA.split(&mut rcc), chip.GPIOC.split(&mut rcc));
    let pins = (a.pa9.into_alternate_push_pull(&mut a.crh), a.pa10.into_pull_up_input(&mut a.crh));
    let mut uart = chip.USART1.serial(pins, BAUD.bps(), &mut rcc);
    uart.rx.listen();
    Board {
        serial: Sleeping { port: Blocking::new(uart), interrupt: pac::Interrupt::USART1 },
        led: c.pc9.into_push_pull_output(&mut c.crh),
        flash: Flash(Pages(flash)),
        cycles: thumbnet_board::start_cycle_counter(cortex_m::Peripherals::take().unwrap()),
    }
}

struct Pages(flash::Parts);

impl Pages {
    fn writer(&mut self) -> FlashWriter<'_> {
        self.0.writer(SectorSize::Sz1K, FlashSize::Sz128K)
    }
}

impl Controller for Pages {
    const WORD: usize = 2;
    const PAGE: usize = 1024;

    unsafe fn erase(&mut self, address: usize) -> Result<(), Failed> {
        self.writer().page_erase(address as u32 - FLASH_START).map_err(|_| Failed)
    }

    unsafe fn write(&mut self, address: usize, bytes: &[u8]) -> Result<(), Failed> {
        self.writer().write(address as u32 - FLASH_START, bytes).map_err(|_| Failed)
    }
}
