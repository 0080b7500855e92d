//! The `CHECKPOINTS` region of `memory.x`, as a [`NorFlash`].

use embedded_storage::nor_flash::{
    ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash, check_erase, check_read, check_write,
};

unsafe extern "C" {
    static _checkpoints_start: u8;
    static _checkpoints_end: u8;
}

/// The flash controller reported a failure.
pub struct Failed;

/// The part of a flash driver that differs between chips.
pub trait Controller {
    /// The bytes in the smallest write.
    const WORD: usize;
    /// The bytes in one erase.
    const PAGE: usize;

    /// Erases a page.
    ///
    /// # Safety
    /// `address` must start a page of flash that holds no part of the program.
    unsafe fn erase(&mut self, address: usize) -> Result<(), Failed>;

    /// Writes whole words.
    ///
    /// # Safety
    /// `address` must start as many words of flash, which hold no part of the program.
    unsafe fn write(&mut self, address: usize, bytes: &[u8]) -> Result<(), Failed>;
}

/// The region, which is read as memory and changed through a [`Controller`].
pub struct Flash<C>(pub C);

fn address(offset: u32) -> usize {
    (&raw const _checkpoints_start).addr() + offset as usize
}

impl<C> ErrorType for Flash<C> {
    type Error = NorFlashErrorKind;
}

impl<C> ReadNorFlash for Flash<C> {
    const READ_SIZE: usize = 1;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        check_read(self, offset, bytes.len())?;
        for (source, byte) in (address(offset)..).zip(bytes) {
            // SAFETY: the check keeps `source` in the region, which is mapped.
            *byte = unsafe { (source as *const u8).read_volatile() };
        }
        Ok(())
    }

    fn capacity(&self) -> usize {
        (&raw const _checkpoints_end).addr() - address(0)
    }
}

impl<C: Controller> NorFlash for Flash<C> {
    const WRITE_SIZE: usize = C::WORD;
    const ERASE_SIZE: usize = C::PAGE;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
        check_erase(self, from, to)?;
        for page in (address(from)..address(to)).step_by(C::PAGE) {
            // SAFETY: the check keeps to whole pages of the region, where the linker puts nothing.
            unsafe { self.0.erase(page) }.map_err(|Failed| NorFlashErrorKind::Other)?;
        }
        Ok(())
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        check_write(self, offset, bytes.len())?;
        // SAFETY: the check keeps to whole words of the region, where the linker puts nothing.
        unsafe { self.0.write(address(offset), bytes) }.map_err(|Failed| NorFlashErrorKind::Other)
    }
}
