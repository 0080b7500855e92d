//! int8 weights times int16 vectors, four maps at a time.
//!
//! A word of weights is multiplied as it is, and again after a shift has dropped its lowest map.
//! That map's sum is then the first total less 256 times the second. This holds modulo 2^32, so it
//! costs no range. For it to hold, every byte but the highest carries an extra 128, and so its
//! sum an extra 128 times the total of the vector.

use core::cell::Cell;

use crate::kernel::{opaque, portable};

/// Maps whose sums are in registers together.
pub const BLOCK: usize = 4;

/// Which weights share a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interleave {
    /// Four maps at one input.
    FourMaps,
    /// Two maps at one input, then the same two at the next: for the DSP extension.
    TwoByTwo,
    /// One map at four inputs. Each map of a block in turn has eight inputs: for Helium.
    Eights,
    /// The same with 16 inputs, for vectors whose values all fit in int8.
    Sixteens,
}

impl Interleave {
    /// The maps that are multiplied as one number.
    #[inline(always)]
    pub const fn maps(self) -> usize {
        match self {
            Self::FourMaps => 4,
            Self::TwoByTwo => 2,
            Self::Eights | Self::Sixteens => 1,
        }
    }

    /// The words that each map has in turn, where a word has one map.
    #[inline(always)]
    pub const fn run_words(self) -> usize {
        if matches!(self, Self::Sixteens) { 4 } else { 2 }
    }
}

/// How a matrix is stored. Each block is four first sums, then a word for each input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Matrix {
    /// Which weights share a word.
    pub interleave: Interleave,
    /// The inputs in one turn of the inner loop, over four: from 1 to [`Self::MAX_UNROLL`].
    pub unroll: usize,
    /// The turns of that loop.
    pub turns: usize,
}

/// One vector, and the place for its products.
#[derive(Clone, Copy)]
pub struct Lane<'a> {
    /// [`Matrix::inputs`] values, aligned to a word.
    pub vector: &'a [Cell<i16>],
    /// Their sum.
    pub total: i32,
    /// A whole number of blocks.
    pub sums: &'a [Cell<i32>],
}

impl Matrix {
    /// Longer loops would outgrow the cache of a flash with wait states.
    pub const MAX_UNROLL: usize = 8;

    /// The length of a vector, with its padding.
    #[inline(always)]
    pub const fn inputs(&self) -> usize {
        self.turns.saturating_mul(self.unroll).saturating_mul(4)
    }

    /// The words that so many maps take, if they are whole blocks.
    #[inline(always)]
    pub const fn words(&self, maps: usize) -> usize {
        self.inputs().saturating_add(BLOCK).saturating_mul(maps / BLOCK)
    }

    /// Fills the sums of one or two lanes, modulo 2^32.
    #[inline(always)]
    pub(crate) fn multiply<const LANES: usize>(
        &self,
        weights: &[u32],
        lanes: [Lane; LANES],
    ) -> Option<()> {
        let (first, last) = (lanes[0], lanes[LANES - 1]);
        let maps = first.sums.len();
        let weights = weights.get(..self.words(maps))?;
        let suits = |lane: Lane| {
            lane.vector.len() == self.inputs()
                && lane.vector.as_ptr().cast::<u32>().is_aligned()
                && lane.sums.len() == maps
        };
        if LANES > 2 || maps == 0 || maps % BLOCK != 0 || !suits(first) || !suits(last) {
            return None;
        }
        #[cfg(helium)]
        if self.interleave.maps() == 1
            && self.turns > 0
            && self.unroll == self.interleave.run_words()
        {
            use crate::kernel::helium::matrix::multiply;
            unroll!(lane < LANES => {
                // SAFETY: the sizes were checked above.
                unsafe {
                    match self.interleave {
                        Interleave::Sixteens => multiply::<16>(weights, lanes[lane]),
                        _ => multiply::<8>(weights, lanes[lane]),
                    }
                }
            });
            return Some(());
        }
        #[cfg(thumb)]
        if self.interleave == crate::kernel::thumb::matrix::INTERLEAVE && self.turns > 0 {
            // SAFETY: the sizes and the alignment were checked above.
            return unsafe { crate::kernel::thumb::matrix::multiply(self, weights, lanes) };
        }
        lanes
            .into_iter()
            .for_each(|lane| portable::matrix::multiply(self.interleave, weights, lane));
        Some(())
    }
}

/// Copies as many values as both sides have, and returns their sum.
#[inline(always)]
pub fn gather<T: Copy + Into<i32>>(from: &[Cell<T>], to: &[Cell<i16>]) -> i32 {
    let len = if from.len() < to.len() { from.len() } else { to.len() };
    let (mut from, mut to, mut total) = (from.as_ptr().cast::<T>(), to.as_ptr() as *mut i16, 0i32);
    // SAFETY: both pointers advance together, by `len` values in all, and cells may be written.
    unsafe {
        let (quads_end, end) = (from.add(len & !3), from.add(len));
        while from != quads_end {
            let mut values = [0; 4];
            unroll!(index < 4 => { values[index] = (*from.add(index)).into() });
            unroll!(index < 4 => {
                *to.add(index) = values[index] as i16;
                total = total.wrapping_add(values[index]);
            });
            (from, to) = (opaque(from.add(4)), opaque(to.add(4)).cast_mut());
        }
        while from != end {
            let value: i32 = (*from).into();
            (*to, total) = (value as i16, total.wrapping_add(value));
            (from, to) = (opaque(from.add(1)), to.add(1));
        }
    }
    total
}

/// [`gather`], with zeros behind the values.
#[inline(always)]
pub fn load<T: Copy + Into<i32>>(from: &[Cell<T>], to: &[Cell<i16>]) -> Option<i32> {
    clear(to.get(from.len()..)?);
    Some(gather(from, to))
}

/// Fills a few values with zeros, for which a call of `memset` would be slower.
#[inline(always)]
pub fn clear<T: Default>(values: &[Cell<T>]) {
    let mut next = values.as_ptr();
    while next != values.as_ptr_range().end {
        // SAFETY: `next` is one of the cells.
        unsafe { (*next).set(T::default()) };
        next = opaque(next.wrapping_add(1));
    }
}
