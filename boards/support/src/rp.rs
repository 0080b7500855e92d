//! The flash controller of the RP2040 and RP2350, which is a set of routines in their boot ROMs.
//!
//! Nothing can be fetched from flash while it changes, so the second core and DMA must be idle.

use crate::flash::{Controller, Failed};

const FLASH_START: usize = 0x1000_0000;
const WORD: usize = 256;
const PAGE: usize = 4096;

/// The boot ROM's routines, found while the flash can still be read.
#[derive(Clone, Copy)]
pub struct Routines {
    /// `connect_internal_flash`.
    pub connect: unsafe extern "C" fn(),
    /// `flash_exit_xip`.
    pub exit_xip: unsafe extern "C" fn(),
    /// `flash_range_erase`.
    pub erase: unsafe extern "C" fn(u32, usize, u32, u8),
    /// `flash_range_program`.
    pub program: unsafe extern "C" fn(u32, *const u8, usize),
    /// `flash_flush_cache`.
    pub flush_cache: unsafe extern "C" fn(),
    /// The 256 bytes of code that set up fast execution from flash at boot.
    pub xip_setup: *const [u32; 64],
}

/// The controller.
pub struct Rom(Routines);

impl Rom {
    /// The controller that calls `routines`.
    ///
    /// # Safety
    /// Each pointer must be what its name says on this chip, because a write or an erase executes
    /// them all. The second core and DMA must stay away from flash during those.
    pub const unsafe fn new(routines: Routines) -> Self {
        Self(routines)
    }

    /// Writes `word` at `address`, or erases the page there.
    unsafe fn change(&self, address: usize, word: Option<&[u8; WORD]>) {
        // SAFETY: the caller vouches for the address. The set-up code is position independent
        // Thumb code that returns, and what `in_ram` uses is on the stack or in ROM.
        cortex_m::interrupt::free(|_| unsafe {
            let setup = self.0.xip_setup.read_volatile();
            let enter_xip = core::mem::transmute::<*const u8, unsafe extern "C" fn()>(
                setup.as_ptr().cast::<u8>().add(1),
            );
            let rom = core::hint::black_box(self.0);
            core::hint::black_box(&setup);
            cortex_m::asm::dsb();
            cortex_m::asm::isb();
            in_ram(&rom, (address - FLASH_START) as u32, word, enter_xip);
        });
    }
}

/// Calls only through pointers, since any other function may be in flash.
#[inline(never)]
#[unsafe(link_section = ".data.change_flash")]
unsafe fn in_ram(
    rom: &Routines,
    offset: u32,
    word: Option<&[u8; WORD]>,
    enter_xip: unsafe extern "C" fn(),
) {
    const BLOCK: u32 = 1 << 16;
    const ERASE_BLOCK: u8 = 0xD8;
    // SAFETY: this is the sequence that the Pico SDK uses, with interrupts off.
    unsafe {
        (rom.connect)();
        (rom.exit_xip)();
        match word {
            Some(word) => (rom.program)(offset, word as *const [u8; WORD] as *const u8, WORD),
            None => (rom.erase)(offset, PAGE, BLOCK, ERASE_BLOCK),
        }
        (rom.flush_cache)();
        enter_xip();
    }
}

impl Controller for Rom {
    const WORD: usize = WORD;
    const PAGE: usize = PAGE;

    unsafe fn erase(&mut self, address: usize) -> Result<(), Failed> {
        // SAFETY: the caller vouches for the address.
        unsafe { self.change(address, None) };
        Ok(())
    }

    unsafe fn write(&mut self, address: usize, bytes: &[u8]) -> Result<(), Failed> {
        for (index, &word) in bytes.as_chunks().0.iter().enumerate() {
            // The bytes may be in flash themselves, so the copy on the stack must really be made.
            let word = core::hint::black_box(word);
            // SAFETY: the caller vouches for the address.
            unsafe { self.change(address + index * WORD, Some(&word)) };
        }
        Ok(())
    }
}
