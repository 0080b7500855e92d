//! The Raspberry Pi Pico: an RP2040 at 125 MHz, from a 12 MHz crystal.

use rp2040_hal::fugit::RateExtU32;
use rp2040_hal::uart::{DataBits, StopBits, UartConfig, UartPeripheral};
use rp2040_hal::{self as hal, Clock, pac, rom_data};
use thumbnet_board::rp::{Rom, Routines};
use thumbnet_board::{BAUD, Board, NorFlash, OutputPin, Read, Write, flash::Flash};

/// Sets up the Pico's flash chip. The boot ROM runs it first.
#[unsafe(link_section = ".boot2")]
#[used]
static BOOT2: [u8; 256] = rp2040_boot2::BOOT_LOADER_W25Q080;

/// The UART is UART0, with TX on GP0 and RX on GP1. The LED is on GP25.
pub fn init() -> Board<impl Read + Write, impl OutputPin, impl NorFlash> {
    let mut chip = pac::Peripherals::take().unwrap();
    let resets = &mut chip.RESETS;
    let clocks = hal::clocks::init_clocks_and_plls(
        12_000_000,
        chip.XOSC,
        chip.CLOCKS,
        chip.PLL_SYS,
        chip.PLL_USB,
        resets,
        &mut hal::Watchdog::new(chip.WATCHDOG),
    )
    .unwrap();
    hal::Timer::new(chip.TIMER, resets, &clocks);

    let bank = hal::Sio::new(chip.SIO).gpio_bank0;
    let pins = hal::gpio::Pins::new(chip.IO_BANK0, chip.PADS_BANK0, bank, resets);
    let uart = (pins.gpio0.into_function(), pins.gpio1.into_pull_up_input().into_function());
    let format = UartConfig::new(BAUD.Hz(), DataBits::Eight, None, StopBits::One);
    let serial = UartPeripheral::new(chip.UART0, uart, resets);

    let routines = Routines {
        connect: rom_data::connect_internal_flash::ptr(),
        exit_xip: rom_data::flash_exit_xip::ptr(),
        erase: rom_data::flash_range_erase::ptr(),
        program: rom_data::flash_range_program::ptr(),
        flush_cache: rom_data::flash_flush_cache::ptr(),
        xip_setup: 0x1000_0000 as _, // BOOT2
    };

    Board {
        serial: serial.enable(format, clocks.peripheral_clock.freq()).unwrap(),
        led: pins.gpio25.into_push_pull_output(),
        // SAFETY: these are the chip's own routines, and this firmware uses one core and no DMA.
        flash: Flash(unsafe { Rom::new(routines) }),
        cycles,
    }
}

/// This core has no cycle counter, so a timer gives the count to the nearest microsecond.
fn cycles() -> u32 {
    // SAFETY: reading this register changes nothing.
    unsafe { &*pac::TIMER::ptr() }.timerawl().read().bits().wrapping_mul(125)
}
