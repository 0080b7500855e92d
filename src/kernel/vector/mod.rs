//! Layers with weights for a host, sixteen maps at a time. Results are those of the portable
//! kernels, bit for bit.
//!
//! The caller lays a layer out once as a [`Layer`], and copies each input into a stage that holds
//! its padding. Every kind of window is then a list of offsets.

mod finish;
mod unit;
#[cfg(target_arch = "x86_64")]
mod x86;

use bytemuck::{Pod, Zeroable};

pub use finish::Finish;
use unit::{Plain, Unit};

/// Maps in a [`Block`].
pub const LANES: usize = 16;

/// The bytes that may be read from the start of any tap, and so a stage's margin.
pub const REACH: usize = size_of::<Vector>();

/// A word for each map of a block: an f32, an i32, or four int8 weights.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Vector(pub [u32; LANES]);

/// Up to [`LANES`] adjacent maps.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// The first of them.
    pub first: usize,
    /// How many there are.
    pub maps: usize,
    /// The bytes from the start of a pixel to the first channel that they read.
    pub channel: usize,
    /// For int8, with the share of the stage's zero point taken out.
    pub bias: Vector,
    /// For int8, that of each map's [`Multiplier`](crate::int8::Multiplier).
    pub mantissa: Vector,
    /// Likewise.
    pub exponent: Vector,
}

/// A layer, in terms of its stage. An int8 stage holds each value plus 128.
#[derive(Clone, Copy, Debug)]
pub struct Layer<'a> {
    /// Where each unit's window starts. Units that are pooled together are adjacent.
    pub windows: &'a [u32],
    /// The bytes from the start of a window to each tap.
    pub taps: &'a [u32],
    /// Whether each map reads its own channel at a tap. If not, all read the same word.
    pub depthwise: bool,
    /// The maps, in order.
    pub blocks: &'a [Block],
    /// For each block, a vector for each tap.
    pub weights: &'a [Vector],
    /// The type of the layer, and how its sums become outputs.
    pub finish: Finish,
}

/// Vector instructions that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct Instructions(Kind);

#[derive(Clone, Copy, Debug)]
enum Kind {
    #[cfg(target_arch = "x86_64")]
    Avx512(x86::Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(x86::Avx2),
    Plain,
}

impl Instructions {
    /// All of them, the fastest first. In a virtual machine, asking takes microseconds.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let own = [x86::Avx512::new().map(Kind::Avx512), x86::Avx2::new().map(Kind::Avx2)];
        #[cfg(not(target_arch = "x86_64"))]
        let own = [None];
        own.into_iter().flatten().chain([Kind::Plain]).map(Self)
    }
}

/// Copies int8 rows of `len` values into a stage whose rows are `step` apart.
pub fn stage_int8(input: &[u8], len: usize, stage: &mut [u8], step: usize) {
    super::float::vectorised(
        #[inline(always)]
        move || {
            for (to, from) in stage.chunks_mut(step).zip(input.chunks(len)) {
                to.iter_mut().zip(from).for_each(|(to, from)| *to = from ^ 0x80);
            }
        },
    );
}

impl Layer<'_> {
    /// Computes the whole output. Stops with `None` if a slice is too short.
    pub fn run(&self, with: Instructions, stage: &[u8], output: &mut [u8]) -> Option<()> {
        match with.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512(unit) => unit.run(self, stage, output),
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2(unit) => unit.run(self, stage, output),
            Kind::Plain => self.run_on::<_, 4, 1>(Plain, stage, output),
        }
    }

    /// Runs on a unit whose registers hold the sums of `UNITS` windows for `BLOCKS` blocks.
    #[inline(always)]
    fn run_on<U: Unit, const UNITS: usize, const BLOCKS: usize>(
        &self,
        unit: U,
        stage: &[u8],
        output: &mut [u8],
    ) -> Option<()> {
        let last = |offsets: &[u32]| offsets.iter().fold(0, |last, &at| at.max(last)) as usize;
        let channel = self.blocks.iter().map(|block| block.channel).max()?;
        let room = stage.len().checked_sub(last(self.windows))?.checked_sub(last(self.taps))?;
        room.checked_sub(channel)?.checked_sub(REACH)?;
        let maps = self.blocks.iter().map(|block| block.maps).sum();
        let mut job = Job { layer: self, unit, stage, output, maps };
        match (self.finish, self.depthwise) {
            (Finish::Real, false) => job.run::<true, false, UNITS, BLOCKS>(),
            (Finish::Real, true) => job.run::<true, true, UNITS, 1>(),
            (Finish::Int8(_), false) => job.run::<false, false, UNITS, BLOCKS>(),
            (Finish::Int8(_), true) => job.run::<false, true, UNITS, 1>(),
        }
    }
}

/// A layer at work, on a stage that holds [`REACH`] bytes at every tap of every window and block.
struct Job<'a, U> {
    layer: &'a Layer<'a>,
    unit: U,
    stage: &'a [u8],
    output: &'a mut [u8],
    maps: usize,
}

impl<U: Unit> Job<'_, U> {
    #[inline(always)]
    fn run<const REAL: bool, const DEPTHWISE: bool, const UNITS: usize, const BLOCKS: usize>(
        &mut self,
    ) -> Option<()> {
        let Layer { blocks, windows, .. } = *self.layer;
        let mut done = 0;
        while done < blocks.len() {
            let share_input = |count: usize| {
                let next = blocks[done..].get(..count);
                next.is_some_and(|next| next.iter().all(|it| it.channel == next[0].channel))
            };
            // A lone window has only its blocks to keep the multipliers busy.
            done += match windows.len() {
                1 if !DEPTHWISE && share_input(4) => self.strip::<REAL, false, 1, 4>(done)?,
                1 => self.strip::<REAL, DEPTHWISE, 1, 1>(done)?,
                _ if share_input(BLOCKS) => self.strip::<REAL, DEPTHWISE, UNITS, BLOCKS>(done)?,
                _ => self.strip::<REAL, DEPTHWISE, UNITS, 1>(done)?,
            };
        }
        Some(())
    }

    /// Computes `BLOCKS` blocks for every window, from block `first` on, and returns `BLOCKS`.
    #[inline(always)]
    fn strip<const REAL: bool, const DEPTHWISE: bool, const UNITS: usize, const BLOCKS: usize>(
        &mut self,
        first: usize,
    ) -> Option<usize> {
        let (&Layer { windows, taps, weights, finish, .. }, unit) = (self.layer, self.unit);
        let blocks: &[Block; BLOCKS] = self.layer.blocks.get(first..)?.first_chunk()?;
        let weights = weights.get(first * taps.len()..(first + BLOCKS) * taps.len())?;
        for (tile, windows) in windows.chunks(UNITS).enumerate() {
            let mut starts = [self.stage.as_ptr().wrapping_add(blocks[0].channel); UNITS];
            for (index, start) in starts.iter_mut().enumerate() {
                *start = start.wrapping_add(*windows.get(index).unwrap_or(&0) as usize);
            }
            let mut sums = [[unit.splat(0); UNITS]; BLOCKS];
            for (index, &tap) in taps.iter().enumerate() {
                unroll!(@each window < UNITS => {
                    // SAFETY: `run_on` checked that the stage reaches this far.
                    let bytes: &[u8; REACH] = unsafe { &*starts[window].add(tap as usize).cast() };
                    let values = match (DEPTHWISE, REAL) {
                        (false, _) => unit.splat(u32::from_le_bytes(*bytes.first_chunk()?)),
                        (true, false) => unit.widen(bytes.first_chunk()?),
                        (true, true) => unit.load(bytes),
                    };
                    unroll!(block < BLOCKS => {
                        // SAFETY: `weights` has a vector for each tap of each of these blocks.
                        let weights = unsafe { weights.get_unchecked(block * taps.len() + index) };
                        let weights = unit.load(bytemuck::must_cast_ref(weights));
                        let sum = &mut sums[block][window];
                        *sum = match REAL {
                            true => unit.add_real_product(*sum, values, weights),
                            false => unit.add_byte_products(*sum, values, weights),
                        };
                    });
                }, 0 1 2 3 4 5 6 7);
            }
            let mut stored = [[Vector::zeroed(); UNITS]; BLOCKS];
            unroll!(block < BLOCKS => {
                unroll!(@each window < UNITS => {
                    stored[block][window] = unit.store(sums[block][window]);
                }, 0 1 2 3 4 5 6 7);
            });
            for (block, sums) in blocks.iter().zip(&stored) {
                let sums = sums.get(..windows.len())?;
                finish.write::<REAL>(block, sums, (tile * UNITS, self.maps), self.output)?;
            }
        }
        Some(BLOCKS)
    }
}
