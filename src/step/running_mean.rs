//! A mean over the rows of a stream, as a running sum. Integers make it exact.

use core::cell::Cell;
use core::ops::Range;

use super::arithmetic::Rescale;
use super::frame::{Frame, Step};

/// The int8 mean or sum of each channel, over a ring of pixels and some others.
///
/// Operands: its state, the fresh pixels, the `edges` pixels, and the output. The state has a word
/// for the slot that is next and one for the oldest pixel, then for each slot its sums, and then
/// their rings. It may start as zeros, and needs no reset.
#[derive(Clone, Copy, Debug)]
pub struct RunningMean {
    /// The values in a pixel.
    pub channels: usize,
    /// The pixels in a ring.
    pub kept: usize,
    /// The pixels that replace the oldest in each call.
    pub fresh: usize,
    /// The pixels that count for this call alone.
    pub edges: usize,
    /// The rings, which take turns.
    pub slots: usize,
    /// What the input's zero point adds to a sum.
    pub excess: i32,
    /// From the sum to the output.
    pub output: Rescale,
}

impl RunningMean {
    /// The size of the state for rings of `kept` pixels.
    pub const fn state_bytes(channels: usize, kept: usize, slots: usize) -> usize {
        8 + slots * channels * (4 + kept)
    }
}

impl Step for RunningMean {
    // A call that stopped half way would leave sums that differ from their ring.
    #[inline(always)]
    fn rows(&self) -> usize {
        1
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, _: Range<usize>) -> Option<()> {
        let (Self { channels, kept, slots, .. }, memory) = (*self, frame.shared());
        let ([slot, oldest], sums) = memory.tail::<u32>(0)?.split_first_chunk()?;
        let (turn, mut at) =
            (if slots > 1 { slot.get() as usize } else { 0 }, oldest.get() as usize);
        let sums = sums.get(turn.wrapping_mul(channels)..)?.get(..channels)?;
        let rings = memory.tail::<i8>(0)?.get(Self::state_bytes(channels, 0, slots)..)?;
        let ring = rings.get(turn.wrapping_mul(kept * channels)..)?;
        for index in 0..self.fresh {
            let new = memory.part(1, index * channels..(index + 1) * channels)?;
            replace(sums, ring.get(at.wrapping_mul(channels)..)?, new);
            at = if at.wrapping_add(1) < kept { at + 1 } else { 0 };
        }
        // Every ring moves on from the same pixel.
        let is_last = turn.wrapping_add(1) >= slots;
        slot.set(if is_last { 0 } else { turn as u32 + 1 });
        if is_last {
            oldest.set(at as u32);
        }

        let edges = memory.part::<i8>(2, 0..self.edges * channels)?;
        for (channel, (sum, output)) in sums.iter().zip(memory.tail::<i8>(3)?).enumerate() {
            let edge = |pixel| {
                edges.get(pixel * channels + channel).map_or(0, |v: &Cell<i8>| i32::from(v.get()))
            };
            let sum = (0..self.edges).map(edge).fold(sum.get() as i32, i32::wrapping_add);
            output.set(finish(&self.output, sum.wrapping_sub(self.excess)));
        }
        Some(())
    }
}

/// Puts a `new` pixel in the place of an `old` one, in a ring and in its sums.
#[inline(never)]
fn replace(sums: &[Cell<u32>], old: &[Cell<i8>], new: &[Cell<i8>]) {
    for channel in 0..sums.len().min(old.len()).min(new.len()) {
        let value = new[channel].get();
        let change = i32::from(value) - i32::from(old[channel].replace(value));
        sums[channel].set(sums[channel].get().wrapping_add_signed(change));
    }
}

#[inline(never)]
fn finish(output: &Rescale, sum: i32) -> i8 {
    output.apply(sum)
}
