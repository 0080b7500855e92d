//! Gathers samples into frames, and turns each into features.

use core::cell::Cell;

use bytemuck::{must_cast_slice, must_cast_slice_mut};

use super::{Audio, Motion, Number};
use crate::kernel::elementwise::copy_bytes;
use crate::kernel::memory::Source;

/// The form of a front end on this target: integers, unless floats are cheap.
#[cfg(any(fpu, not(target_os = "none")))]
pub type Native = f32;
/// The form of a front end on this target: integers, unless floats are cheap.
#[cfg(not(any(fpu, not(target_os = "none"))))]
pub type Native = i32;

/// Samples ahead of a frame: the one that emphasis needs, and one that keeps the frame aligned.
pub(super) const LEAD: usize = 2;

/// What becomes of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transform {
    /// Each sample is a feature, with [`FrontPlan::FRACTION`] fractional bits.
    Samples,
    /// Log-mel levels, or their cepstrum.
    Audio(Audio),
    /// Statistics and band energies of each channel.
    Motion(Motion),
}

/// A front end. Lengths count the samples of all channels, which are interleaved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrontPlan {
    /// The samples in a frame.
    pub frame: usize,
    /// The samples from one frame to the next, which are no more.
    pub hop: usize,
    /// What becomes of each.
    pub transform: Transform,
}

impl FrontPlan {
    /// The fractional bits of a feature that is a sample, or a mean of samples.
    pub const FRACTION: u32 = 8;

    /// The features of a frame.
    pub const fn features(&self) -> usize {
        match &self.transform {
            Transform::Samples => self.frame,
            Transform::Audio(audio) => audio.features(),
            Transform::Motion(motion) => motion.features(),
        }
    }

    /// The size of its memory, which starts as zeros.
    pub const fn words(&self) -> usize {
        let own = match &self.transform {
            Transform::Samples => 0,
            Transform::Audio(audio) => audio.words(),
            Transform::Motion(motion) => motion.words(),
        };
        1 + self.buffer_words() + self.features() + own
    }

    /// Audio is transformed where it lies, so its buffer includes the padding of the FFT.
    const fn buffer_words(&self) -> usize {
        let len = match &self.transform {
            Transform::Audio(audio) => audio.spectrum.size,
            Transform::Samples | Transform::Motion(_) => self.frame,
        };
        (LEAD + len).div_ceil(2)
    }

    /// Takes `samples` until one ends a frame, and gives its features. It leaves the others.
    #[inline(always)]
    pub fn next<'a, N: Number>(
        &self,
        tables: &[u32],
        memory: &'a mut [u32],
        samples: &mut &[i16],
    ) -> Option<&'a [i32]> {
        let (held, mut memory) = memory.split_first_mut()?;
        let pairs = memory.split_off_mut(..self.buffer_words())?;
        let buffer: &mut [i16] = must_cast_slice_mut(pairs);
        let room = buffer.get_mut(LEAD + *held as usize..LEAD + self.frame)?;
        let taken = samples.split_off(..room.len().min(samples.len()))?;
        copy_bytes(
            Source::constant(must_cast_slice(taken)),
            0,
            cells(room.get_mut(..taken.len())?),
        )?;
        *held += taken.len() as u32;
        if *held as usize != self.frame {
            return None;
        }

        let features: &mut [i32] = must_cast_slice_mut(memory.split_off_mut(..self.features())?);
        let frame = must_cast_slice::<_, i16>(pairs).get(LEAD..LEAD + self.frame)?;
        match &self.transform {
            Transform::Samples => {
                features
                    .iter_mut()
                    .zip(frame)
                    .for_each(|(to, &sample)| *to = i32::from(sample) << Self::FRACTION);
            }
            Transform::Audio(audio) => audio.run::<N>(tables, pairs, memory, features)?,
            Transform::Motion(motion) => motion.run::<N>(tables, frame, memory, features)?,
        }
        let (kept, bytes) = (self.frame.checked_sub(self.hop)?, cells(must_cast_slice_mut(pairs)));
        copy_bytes(Source::shared(bytes), 2 * self.hop, bytes.get(..2 * (LEAD + kept))?)?;
        *held = kept as u32;
        Some(features)
    }
}

/// Both forms, compiled with this crate: a host that optimises nothing else still gets them fast.
#[cfg(not(target_os = "none"))]
impl FrontPlan {
    /// [`next`](Self::next), in f32 or in integers.
    #[inline(never)]
    pub fn next_on_host<'a>(
        &self,
        in_integers: bool,
        tables: &[u32],
        memory: &'a mut [u32],
        samples: &mut &[i16],
    ) -> Option<&'a [i32]> {
        match in_integers {
            true => self.next::<i32>(tables, memory, samples),
            false => self.next::<f32>(tables, memory, samples),
        }
    }
}

#[inline(always)]
fn cells(samples: &mut [i16]) -> &[Cell<u8>] {
    Cell::from_mut(must_cast_slice_mut(samples)).as_slice_of_cells()
}
