//! A flash chip and a model to test with. The fuzz targets use them too.

use std::sync::{Arc, Mutex, MutexGuard};

use embedded_storage::nor_flash::{
    ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash, check_erase, check_read, check_write,
};
use thumbnet_link::device::Model;
use thumbnet_link::protocol::{Firmware, Learning, Lesson, Refusal};

pub struct Chip {
    pub bytes: Vec<u8>,
    pub erases: Vec<usize>,
    /// Words written and pages erased before the power fails in the middle of the next.
    pub power: Option<usize>,
    /// Bytes that no write changes.
    pub worn: std::ops::Range<usize>,
    pub random: fastrand::Rng,
}

/// A handle on a chip, which outlives the firmware that uses it.
#[derive(Clone)]
pub struct Flash<const WORD: usize = 4, const PAGE: usize = 1024>(Arc<Mutex<Chip>>);

impl<const WORD: usize, const PAGE: usize> Flash<WORD, PAGE> {
    pub fn new(bytes: Vec<u8>) -> Self {
        let (erases, random) = (vec![0; bytes.len() / PAGE], fastrand::Rng::with_seed(1));
        Self(Arc::new(Mutex::new(Chip { bytes, erases, power: None, worn: 0..0, random })))
    }

    pub fn chip(&self) -> MutexGuard<'_, Chip> {
        self.0.lock().unwrap()
    }
}

impl Chip {
    /// Moves bytes to their targets. If the power fails, only some of their bits get there.
    fn change(&mut self, start: usize, targets: &[u8]) -> Result<(), NorFlashErrorKind> {
        let torn = self.power == Some(0);
        self.power = self.power.map(|left| left.saturating_sub(1));
        let share = self.random.u8(..);
        for (byte, target) in self.bytes[start..].iter_mut().zip(targets) {
            let stuck = if torn && self.random.u8(..) < share { self.random.u8(..) } else { 0 };
            *byte = (*byte & stuck) | (target & !stuck);
        }
        if torn { Err(NorFlashErrorKind::Other) } else { Ok(()) }
    }
}

impl<const WORD: usize, const PAGE: usize> ErrorType for Flash<WORD, PAGE> {
    type Error = NorFlashErrorKind;
}

impl<const WORD: usize, const PAGE: usize> ReadNorFlash for Flash<WORD, PAGE> {
    const READ_SIZE: usize = WORD;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        check_read(self, offset, bytes.len()).unwrap();
        bytes.copy_from_slice(&self.chip().bytes[offset as usize..][..bytes.len()]);
        Ok(())
    }

    fn capacity(&self) -> usize {
        self.chip().bytes.len()
    }
}

impl<const WORD: usize, const PAGE: usize> NorFlash for Flash<WORD, PAGE> {
    const WRITE_SIZE: usize = WORD;
    const ERASE_SIZE: usize = PAGE;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
        check_erase(self, from, to).unwrap();
        let mut chip = self.chip();
        (from as usize..to as usize).step_by(PAGE).try_for_each(|page| {
            chip.erases[page / PAGE] += 1;
            chip.change(page, &[0xFF; PAGE])
        })
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        check_write(self, offset, bytes.len()).unwrap();
        let mut chip = self.chip();
        for (start, word) in (offset as usize..).step_by(WORD).zip(bytes.chunks(WORD)) {
            assert_eq!(chip.bytes[start..][..WORD], [0xFF; WORD], "a word was written twice");
            if !chip.worn.contains(&start) {
                chip.change(start, word)?;
            }
        }
        Ok(())
    }
}

pub const SIZE: usize = 600;

/// Adds its weights to its input. A lesson adds one to every weight, and no weight may be 255.
pub struct Adder {
    values: [u8; SIZE],
    weights: [u8; SIZE],
}

pub const ADDER: Adder = Adder { values: [0; SIZE], weights: [0; SIZE] };

impl Model for Adder {
    const FIRMWARE: Firmware =
        Firmware { architecture: 1, model: 2, learning: Learning::Network, replay: 0 };

    fn inputs(&mut self, visit: impl FnMut(&mut [u8])) {
        self.values.chunks_mut(270).for_each(visit);
    }

    fn run(&mut self, _: bool) {
        self.values = std::array::from_fn(|i| self.values[i].wrapping_add(self.weights[i]));
    }

    fn outputs(&mut self, _: bool, visit: impl FnMut(&[u8])) {
        self.values.chunks(170).for_each(visit);
    }

    fn weights(&mut self) -> &mut [u8] {
        &mut self.weights
    }

    fn weights_are_valid(&mut self) -> bool {
        !self.weights.contains(&255)
    }

    fn forget(&mut self) {
        self.weights = [1; SIZE];
    }

    fn randomize(&mut self, seed: u32) -> Result<(), Refusal> {
        self.weights = [(seed % 255) as u8; SIZE];
        Ok(())
    }

    fn learn(&mut self, _: Lesson) -> Result<[u8; 4], Refusal> {
        self.weights = self.weights.map(|weight| (weight + 1) % 255);
        Ok([self.weights[0]; 4])
    }
}
