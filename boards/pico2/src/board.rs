//! The Raspberry Pi Pico 2: an RP2350's Cortex-M33 at 150 MHz, from a 12 MHz crystal.

use rp235x_hal::fugit::RateExtU32;
use rp235x_hal::uart::{DataBits, StopBits, UartConfig, UartPeripheral};
use rp235x_hal::{self as hal, Clock, block::ImageDef, pac, rom_data};
use thumbnet_board::rp::{Rom, Routines};
use thumbnet_board::{BAUD, Board, NorFlash, OutputPin, Read, Write, flash::Flash};

/// Tells the boot ROM that this is a program for the Arm cores.
#[unsafe(link_section = ".start_block")]
#[used]
static IMAGE: ImageDef = ImageDef::secure_exe();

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
        xip_setup: 0x400E_0000 as _, // where the boot ROM leaves it, in boot RAM
    };

    Board {
        serial: serial.enable(format, clocks.peripheral_clock.freq()).unwrap(),
        led: pins.gpio25.into_push_pull_output(),
        // SAFETY: these are the chip's own routines, and this firmware uses one core and no DMA.
        flash: Flash(unsafe { Rom::new(routines) }),
        cycles: thumbnet_board::start_cycle_counter(cortex_m::Peripherals::take().unwrap()),
    }
}
