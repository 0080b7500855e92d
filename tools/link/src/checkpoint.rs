//! Keeps a block of bytes in NOR flash, so that a power cut leaves the old block or the new.
//!
//! The flash is cut into banks, each erased as one, and a bank into slots that hold a header and a
//! block. Saves go round the slots in turn, which spreads the wear, and never erase the bank with
//! the newest checkpoint. The header goes in last.

use core::ops::Range;

use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut};
use embedded_storage::nor_flash::NorFlash;

use crate::CRC;

const MAGIC: [u8; 4] = *b"TNCP";
const VERSION: u32 = 1;
const ERASED: u8 = 0xFF;
/// Bytes in one read or write.
const PIECE: usize = 256;

/// Some flash drivers want their buffers aligned.
type Buffer = [u32; PIECE / 4];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 4],
    version: u32,
    id: u32,
    sequence: u32,
    /// The block's length, or zero for a record that says there is no checkpoint.
    len: u32,
    block_crc: u32,
    header_crc: u32,
}

impl Header {
    fn crc(&self) -> u32 {
        CRC.checksum(&bytes_of(self)[..size_of::<Self>() - 4])
    }
}

#[derive(Clone, Copy)]
struct Record {
    slot: usize,
    header: Header,
}

impl Record {
    fn age(&self) -> (u32, usize) {
        (self.header.sequence, self.slot)
    }
}

/// Why a checkpoint could not be saved or loaded. The last one saved is unharmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error<E> {
    /// The flash driver failed.
    #[error("the flash driver failed: {0:?}")]
    Flash(E),
    /// The range is outside the flash, or does not start and end on erase boundaries.
    #[error("the range is not whole erase pages of the flash")]
    Range,
    /// The range cannot hold two checkpoints in separate erase pages.
    #[error("the flash cannot hold two checkpoints")]
    TooSmall,
    /// The block is empty, or not the length that the store was made for.
    #[error("the block has the wrong length")]
    Length,
    /// No slot read back what was written to it, or there have been 2^32 saves.
    #[error("the flash does not keep what is written")]
    Worn,
}

/// Checkpoints of one kind and length.
///
/// ```
/// use embedded_storage::nor_flash::NorFlash;
/// use thumbnet_link::checkpoint::{Checkpoints, Error};
///
/// fn count_boots<F: NorFlash>(flash: F) -> Result<u32, Error<F::Error>> {
///     let mut store = Checkpoints::new(flash, u32::from_le_bytes(*b"BOOT"), 4)?;
///     let mut bytes = [0; 4]; // stays as it is if there is no checkpoint
///     store.load(&mut bytes)?;
///     let boots = u32::from_le_bytes(bytes) + 1;
///     store.save(&boots.to_le_bytes())?;
///     Ok(boots)
/// }
/// ```
pub struct Checkpoints<F> {
    flash: F,
    id: u32,
    len: usize,
    start: usize,
    slot_bytes: usize,
    bank_bytes: usize,
    slots_in_bank: usize,
    slots: usize,
}

impl<F: NorFlash> Checkpoints<F> {
    const UNIT: usize = {
        assert!(
            PIECE.is_multiple_of(F::WRITE_SIZE) && PIECE.is_multiple_of(F::READ_SIZE),
            "unusual flash word"
        );
        if F::WRITE_SIZE > F::READ_SIZE { F::WRITE_SIZE } else { F::READ_SIZE }
    };
    const HEADER_BYTES: usize = size_of::<Header>().next_multiple_of(Self::UNIT);

    /// A store over all of `flash`, for blocks of `len` bytes.
    ///
    /// `id` names what the bytes mean. A checkpoint saved under another is never loaded.
    pub fn new(flash: F, id: u32, len: usize) -> Result<Self, Error<F::Error>> {
        let all = 0..flash.capacity();
        Self::within(flash, all, id, len)
    }

    /// As [`new`](Self::new), but touches only `range` of the flash.
    pub fn within(
        flash: F,
        range: Range<usize>,
        id: u32,
        len: usize,
    ) -> Result<Self, Error<F::Error>> {
        let aligned =
            range.start.is_multiple_of(F::ERASE_SIZE) && range.end.is_multiple_of(F::ERASE_SIZE);
        if !aligned || range.end > flash.capacity() {
            return Err(Error::Range);
        }
        if len == 0 {
            return Err(Error::Length);
        }
        let slot_bytes = Self::HEADER_BYTES + len.min(range.len()).next_multiple_of(Self::UNIT);
        let bank_bytes = slot_bytes.next_multiple_of(F::ERASE_SIZE);
        let (banks, slots_in_bank) = (range.len() / bank_bytes, bank_bytes / slot_bytes);
        if banks < 2 {
            return Err(Error::TooSmall);
        }
        let (start, slots) = (range.start, banks * slots_in_bank);
        Ok(Self { flash, id, len, start, slot_bytes, bank_bytes, slots_in_bank, slots })
    }

    /// Fills `block` from the newest whole checkpoint. If there is none, leaves it alone and
    /// returns false.
    pub fn load(&mut self, block: &mut [u8]) -> Result<bool, Error<F::Error>> {
        if block.len() != self.len {
            return Err(Error::Length);
        }
        let Some(record) = self.newest_whole()?.filter(|record| record.header.len > 0) else {
            return Ok(false);
        };
        let mut pieces = block.chunks_mut(PIECE);
        self.read(self.address(record.slot) + Self::HEADER_BYTES, self.len, |piece| {
            pieces.next().into_iter().for_each(|target| target.copy_from_slice(piece));
        })?;
        Ok(true)
    }

    /// Makes `block` the newest checkpoint, and reads it back.
    pub fn save(&mut self, block: &[u8]) -> Result<(), Error<F::Error>> {
        if block.len() == self.len { self.append(block) } else { Err(Error::Length) }
    }

    /// Makes [`load`](Self::load) find nothing.
    pub fn clear(&mut self) -> Result<(), Error<F::Error>> {
        match self.newest_whole()? {
            Some(record) if record.header.len > 0 => self.append(&[]),
            _ => Ok(()),
        }
    }

    fn append(&mut self, block: &[u8]) -> Result<(), Error<F::Error>> {
        let last = self.newest_before(None)?.map(|record| record.header.sequence);
        let mut header = Header {
            magic: MAGIC,
            version: VERSION,
            id: self.id,
            sequence: last.map_or(Some(0), |last| last.checked_add(1)).ok_or(Error::Worn)?,
            len: block.len() as u32,
            block_crc: CRC.checksum(block),
            header_crc: 0,
        };
        header.header_crc = header.crc();

        let current = self.newest_whole()?.map(|record| record.slot);
        let first = current.map_or(0, |slot| slot + 1);
        for slot in (first..self.slots).chain(0..first) {
            let address = self.address(slot);
            if slot % self.slots_in_bank == 0 {
                if current.is_some_and(|kept| (slot..slot + self.slots_in_bank).contains(&kept)) {
                    break;
                }
                let end = address + self.bank_bytes;
                self.flash.erase(address as u32, end as u32).map_err(Error::Flash)?;
            }
            // A slot that an interrupted save has touched waits for its bank's next erase.
            let mut blank = true;
            self.read(address, self.slot_bytes, |piece| {
                blank &= piece.iter().all(|&byte| byte == ERASED);
            })?;
            if blank {
                self.write(address + Self::HEADER_BYTES, block)?;
                self.write(address, bytes_of(&header))?;
                if self.record(slot)?.is_some() && self.is_whole(Record { slot, header })? {
                    return Ok(());
                }
            }
        }
        Err(Error::Worn)
    }

    fn newest_whole(&mut self) -> Result<Option<Record>, Error<F::Error>> {
        let mut candidate = self.newest_before(None)?;
        while let Some(record) = candidate
            && !self.is_whole(record)?
        {
            candidate = self.newest_before(candidate)?;
        }
        Ok(candidate)
    }

    fn newest_before(&mut self, limit: Option<Record>) -> Result<Option<Record>, Error<F::Error>> {
        let mut newest: Option<Record> = None;
        for slot in 0..self.slots {
            if let Some(record) = self.record(slot)?
                && limit.is_none_or(|limit| record.age() < limit.age())
                && newest.is_none_or(|newest| record.age() > newest.age())
            {
                newest = Some(record);
            }
        }
        Ok(newest)
    }

    /// The slot's record, if its header is sound and one of this store's.
    fn record(&mut self, slot: usize) -> Result<Option<Record>, Error<F::Error>> {
        let mut header = Header::zeroed();
        self.read(self.address(slot), size_of::<Header>(), |piece| {
            bytes_of_mut(&mut header).copy_from_slice(piece);
        })?;
        let ours = (header.magic, header.version, header.id) == (MAGIC, VERSION, self.id)
            && [0, self.len].contains(&(header.len as usize))
            && header.header_crc == header.crc();
        Ok(ours.then_some(Record { slot, header }))
    }

    fn is_whole(&mut self, Record { slot, header }: Record) -> Result<bool, Error<F::Error>> {
        let mut digest = CRC.digest();
        let block = self.address(slot) + Self::HEADER_BYTES;
        self.read(block, header.len as usize, |piece| digest.update(piece))?;
        Ok(digest.finalize() == header.block_crc)
    }

    fn address(&self, slot: usize) -> usize {
        let (bank, place) = (slot / self.slots_in_bank, slot % self.slots_in_bank);
        self.start + bank * self.bank_bytes + place * self.slot_bytes
    }

    fn read(
        &mut self,
        address: usize,
        len: usize,
        mut take: impl FnMut(&[u8]),
    ) -> Result<(), Error<F::Error>> {
        let mut buffer = Buffer::zeroed();
        for offset in (0..len).step_by(PIECE) {
            let wanted = PIECE.min(len - offset);
            let words = &mut bytes_of_mut(&mut buffer)[..wanted.next_multiple_of(Self::UNIT)];
            self.flash.read((address + offset) as u32, words).map_err(Error::Flash)?;
            take(&words[..wanted]);
        }
        Ok(())
    }

    fn write(&mut self, address: usize, bytes: &[u8]) -> Result<(), Error<F::Error>> {
        let mut buffer = Buffer::zeroed();
        for (index, piece) in bytes.chunks(PIECE).enumerate() {
            let words = &mut bytes_of_mut(&mut buffer)[..piece.len().next_multiple_of(Self::UNIT)];
            words.fill(ERASED);
            words[..piece.len()].copy_from_slice(piece);
            self.flash.write((address + index * PIECE) as u32, words).map_err(Error::Flash)?;
        }
        Ok(())
    }
}
