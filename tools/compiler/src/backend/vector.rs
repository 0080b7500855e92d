//! The host's faster way to run a layer with weights. Firmware never sees it.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use thumbnet::int8::{ConvSpec, Multiplier};
use thumbnet::step::vector::{
    Block, Finish, Instructions, LANES, Layer, REACH, Vector, stage_int8,
};
use thumbnet::step::{Frame, Operand, Step};
use thumbnet::window::{Convolution, Sharing};

use crate::lower::spell::Spelled;

/// A window with a large dilation can span far more padding than it is worth copying.
const MOST_STAGE_BYTES: usize = 1 << 26;

static FASTEST: LazyLock<Option<Instructions>> = LazyLock::new(|| Instructions::available().next());

/// A portable step, which the vector kernel stands in for whenever all its rows are asked for.
///
/// Its operands are the input, the weights, the biases, for int8 the multipliers, and the output.
pub struct Vectorised<S> {
    portable: S,
    geometry: Convolution,
    finish: Finish,
    /// Made by the first run, since most steps are only ever priced or written out.
    packed: OnceLock<Option<Packed>>,
}

impl<S> Vectorised<S> {
    pub fn real(step: Spelled<S>, geometry: Convolution) -> Spelled<Self> {
        Self::new(step, geometry, Finish::Real)
    }

    pub fn int8(step: Spelled<S>, spec: ConvSpec) -> Spelled<Self> {
        Self::new(step, spec.geometry, Finish::Int8(spec))
    }

    fn new(step: Spelled<S>, geometry: Convolution, finish: Finish) -> Spelled<Self> {
        let value = Self { portable: step.value, geometry, finish, packed: OnceLock::new() };
        Spelled { value, source: step.source }
    }
}

impl<S: Step> Step for Vectorised<S> {
    fn rows(&self) -> usize {
        self.portable.rows()
    }

    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        if rows == (0..self.rows()) { self.run(frame) } else { self.portable.run_rows(frame, rows) }
    }

    fn run(&self, frame: Frame) -> Option<()> {
        if let [Operand::InArena(input), constants @ .., Operand::InArena(output)] = frame.operands
            && let Some(packed) =
                self.packed.get_or_init(|| Packed::new(self.geometry, self.finish, constants))
        {
            return packed.run((*FASTEST)?, cast_slice_mut(frame.arena), *input, *output);
        }
        self.portable.run(frame)
    }
}

/// The owner of a [`Layer`].
struct Packed {
    stage: Stage,
    windows: Vec<u32>,
    taps: Vec<u32>,
    depthwise: bool,
    blocks: Vec<Block>,
    weights: Vec<Vector>,
    finish: Finish,
}

/// The input with its padding, in bytes.
struct Stage {
    /// A row of the input, and all of it.
    input_row: usize,
    input: usize,
    /// From one pixel to the next, and from one row to the next.
    pixel: usize,
    row: usize,
    /// Where the input starts.
    start: usize,
    len: usize,
}

/// Where a word of the input lies in a window, and which of a filter's weights meet it.
struct Tap {
    offset: usize,
    weights: Range<usize>,
}

impl Packed {
    /// `None` leaves the layer to the portable kernel.
    fn new(geometry: Convolution, finish: Finish, constants: &[Operand]) -> Option<Self> {
        let Convolution { maps, groups, sharing, window, .. } = geometry;
        let weights: &[u8] = constant(constants, 0)?;
        let bias: &[u32] = constant(constants, 1)?;
        let (size, pool) = match finish {
            Finish::Real if !sums_alike(&geometry, cast_slice(weights), bias) => return None,
            Finish::Real => (4, 1),
            Finish::Int8(spec) => (1, spec.pool_size()),
        };
        let stage = Stage::new(&geometry, size).filter(|_| sharing == Sharing::WeightsAndBias)?;
        let depthwise = groups == maps && groups > 1 && geometry.group_channels() == 1;
        let taps = stage.taps(&geometry, size);
        let filter = |map: usize| {
            let len = geometry.filter_len() * size;
            &weights[map * len..][..len]
        };

        let (mut blocks, mut vectors) = (Vec::new(), Vec::new());
        let group_maps = if depthwise { maps } else { maps / groups };
        for (group, start) in (0..maps).step_by(group_maps).enumerate() {
            for first in (start..start + group_maps).step_by(LANES) {
                let maps = first..(start + group_maps).min(first + LANES);
                let channel = if depthwise { first } else { group * geometry.group_channels() };
                let mut block = Block {
                    first,
                    maps: maps.len(),
                    channel: channel * size,
                    bias: vector(&maps, |map| bias[map]),
                    mantissa: Vector::zeroed(),
                    exponent: Vector::zeroed(),
                };
                if let Finish::Int8(spec) = finish {
                    let multipliers: &[Multiplier] = constant(constants, 2)?;
                    let zero = i32::from(spec.input_zero_point) + 128;
                    block.bias = vector(&maps, |map| {
                        let total: i32 = filter(map).iter().map(|&w| i32::from(w as i8)).sum();
                        bias[map].wrapping_sub(zero.wrapping_mul(total) as u32)
                    });
                    block.mantissa = vector(&maps, |map| multipliers[map].mantissa as u32);
                    block.exponent = vector(&maps, |map| multipliers[map].exponent as u32);
                }
                blocks.push(block);
                vectors.extend(taps.iter().map(|tap| {
                    vector(&maps, |map| {
                        let bytes = filter(map)[tap.weights.clone()].iter().rev();
                        bytes.fold(0, |word, &byte| word << 8 | u32::from(byte))
                    })
                }));
            }
        }

        let (output, mut windows) = (geometry.output(), Vec::new());
        let (height, width) = (output.height / pool, output.width / pool);
        for (pixel, cell) in
            (0..height * width).flat_map(|at| (0..pool * pool).map(move |c| (at, c)))
        {
            let (y, x) = (pixel / width * pool + cell / 2, pixel % width * pool + cell % 2);
            let (y, x) = (y * window.rows.stride, x * window.columns.stride);
            windows.push((y * stage.row + x * stage.pixel) as u32);
        }
        let taps = taps.iter().map(|tap| tap.offset as u32).collect();
        Some(Self { stage, windows, taps, depthwise, blocks, weights: vectors, finish })
    }

    /// Runs between two offsets in `memory`, which may overlap.
    fn run(
        &self,
        with: Instructions,
        memory: &mut [u8],
        input: usize,
        output: usize,
    ) -> Option<()> {
        let Self { stage, windows, taps, blocks, weights, .. } = self;
        let input = memory.get(input..)?.get(..stage.input)?;
        // Rows with no padding between them are one long row.
        let (len, step) = match stage.row == stage.input_row {
            true => (stage.input, stage.input),
            false => (stage.input_row, stage.row),
        };
        let mut staged;
        if let Finish::Int8(spec) = self.finish {
            staged = vec![spec.input_zero_point as u8 ^ 0x80; stage.len];
            stage_int8(input, len, &mut staged[stage.start..], step);
        } else {
            staged = vec![0; stage.len];
            let rows = staged[stage.start..].chunks_mut(step).zip(input.chunks(len));
            rows.for_each(|(to, from)| to[..len].copy_from_slice(from));
        }
        let (depthwise, finish) = (self.depthwise, self.finish);
        let layer = Layer { windows, taps, depthwise, blocks, weights, finish };
        layer.run(with, &staged, memory.get_mut(output..)?)
    }
}

impl Stage {
    /// For values of `size` bytes.
    fn new(Convolution { input, window, .. }: &Convolution, size: usize) -> Option<Self> {
        let (rows, columns, pixel) = (window.rows, window.columns, input.channels * size);
        let row = (columns.before + input.width + columns.after).checked_mul(pixel)?;
        let len = (rows.before + input.height + rows.after).checked_mul(row)?;
        (len <= MOST_STAGE_BYTES).then(|| Self {
            input_row: input.width * pixel,
            input: input.pixels() * pixel,
            pixel,
            row,
            start: rows.before * row + columns.before * pixel,
            len: len + REACH,
        })
    }

    /// The words of a window, in the order of a filter. One that ends a run may be partly unused.
    fn taps(&self, geometry: &Convolution, size: usize) -> Vec<Tap> {
        let (rows, columns) = (geometry.window.rows, geometry.window.columns);
        let runs = if has_runs(geometry) { 1 } else { columns.size };
        let len = columns.size / runs * geometry.group_channels() * size;
        let words = (0..rows.size * runs).flat_map(|run| {
            let (y, x) = (run / runs * rows.dilation, run % runs * columns.dilation);
            (0..len).step_by(4).map(move |at| Tap {
                offset: y * self.row + x * self.pixel + at,
                weights: run * len + at..run * len + len.min(at + 4),
            })
        });
        words.collect()
    }
}

/// Whether each row of a window is one run of adjacent values.
fn has_runs(geometry: &Convolution) -> bool {
    let columns = geometry.window.columns;
    columns.size == 1 || (columns.dilation == 1 && geometry.groups == 1)
}

/// Whether one sum over the whole padded window, added to the bias, has the portable kernel's
/// bits. That kernel skips padding, and rounds after each row of a window that has gaps.
fn sums_alike(geometry: &Convolution, weights: &[f32], bias: &[u32]) -> bool {
    (has_runs(geometry) || geometry.group_channels() == 1 || geometry.window.rows.size == 1)
        && weights.iter().all(|weight| weight.is_finite())
        && !(bias.contains(&(-0f32).to_bits()) && can_miss_the_input(geometry))
}

/// Whether some window may lie wholly on padding.
fn can_miss_the_input(Convolution { window, .. }: &Convolution) -> bool {
    [window.rows, window.columns]
        .iter()
        .any(|axis| axis.before.max(axis.after) >= if axis.dilation == 1 { axis.size } else { 1 })
}

fn constant<'a, T: Pod>(operands: &[Operand<'a>], index: usize) -> Option<&'a [T]> {
    let Operand::Flash(words) = *operands.get(index)? else { return None };
    bytemuck::try_cast_slice(words).ok()
}

/// A word for each of these maps, and zeros after them.
fn vector(maps: &Range<usize>, word: impl Fn(usize) -> u32) -> Vector {
    let mut vector = Vector::zeroed();
    vector.0.iter_mut().zip(maps.clone()).for_each(|(lane, map)| *lane = word(map));
    vector
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use thumbnet::step::{PortableConv, RealConv};
    use thumbnet::window::{Axis, Shape, Window};

    use super::*;

    fn random_geometry(rng: &mut Rng) -> Convolution {
        let mut axis = || Axis {
            size: rng.usize(1..4),
            stride: rng.usize(1..3),
            dilation: rng.usize(1..4).div_ceil(2),
            before: rng.usize(..3),
            after: rng.usize(..3),
        };
        let window = Window { rows: axis(), columns: axis() };
        let (groups, channels, maps) = match rng.u8(..4) {
            0 => (rng.usize(2..40), 1, 1),
            1 => (rng.usize(2..4), rng.usize(1..6), rng.usize(1..36)),
            2 => return Convolution::dense(rng.usize(1..70), rng.usize(1..100)),
            _ => (1, rng.usize(1..10), rng.usize(1..60)),
        };
        let input = Shape::new(rng.usize(5..9), rng.usize(5..9), groups * channels);
        Convolution { input, window, maps: groups * maps, groups, sharing: Sharing::WeightsAndBias }
    }

    /// Compares every unit with `portable`, and says whether the layer was one for them.
    fn check(portable: impl Step, packed: (Convolution, Finish), tensors: &[Vec<u32>]) -> bool {
        let (geometry, finish) = packed;
        let (input, constants) = tensors.split_first().unwrap();
        let constants = Vec::from_iter(constants.iter().map(|words| Operand::Flash(words)));
        let Some(packed) = Packed::new(geometry, finish, &constants) else { return false };
        let output = 4 * input.len();
        let operands = [&[Operand::InArena(0)], &constants[..], &[Operand::InArena(output)]];
        let before = [&input[..], &vec![7; geometry.output().values() + LANES]].concat();
        let mut expected = before.clone();
        let operands = &operands.concat();
        portable.run(Frame { arena: &mut expected, state: &mut [], operands, turn: 0 }).unwrap();
        for with in Instructions::available() {
            let mut arena = before.clone();
            packed.run(with, cast_slice_mut(&mut arena), 0, output).unwrap();
            assert!(arena == expected, "{with:?} differs on {geometry:?}, {finish:?}");
        }
        true
    }

    #[test]
    fn every_unit_gives_the_portable_int8_values() {
        for seed in 0..300 {
            let rng = &mut Rng::with_seed(seed);
            let geometry = random_geometry(rng);
            let Shape { height, width, .. } = geometry.output();
            let spec = ConvSpec {
                geometry,
                input_zero_point: rng.i8(..),
                output_zero_point: rng.i8(..),
                min: rng.i8(..-100),
                max: rng.i8(100..),
                pool: height.min(width) > 1 && rng.bool(),
            };
            let mut bytes = |len: usize| Vec::from_iter((0..len.div_ceil(4)).map(|_| rng.u32(..)));
            let (input, weights) = (bytes(geometry.input.values()), bytes(geometry.weights()));
            let bias = (0..geometry.maps).map(|_| rng.i32(-9999..9999) as u32).collect();
            let factor = |_| Multiplier::from_real((2.0 - 16.0 * rng.f64()).exp2());
            let multipliers = Vec::from_iter((0..geometry.maps).map(factor));
            let tensors = [input, weights, bias, cast_slice(&multipliers).to_vec()];
            assert!(check(PortableConv { spec }, (geometry, Finish::Int8(spec)), &tensors));
        }
    }

    #[test]
    fn every_unit_gives_the_portable_f32_bits() {
        let is_taken = |&seed: &u64| {
            let rng = &mut Rng::with_seed(seed);
            let geometry = random_geometry(rng);
            let tensors = [geometry.input.values(), geometry.weights(), geometry.maps].map(|len| {
                let real = |_| if rng.u8(..200) == 0 { -0.0 } else { rng.f32() - 0.5 };
                (0..len).map(real).map(f32::to_bits).collect()
            });
            check(RealConv::new(geometry), (geometry, Finish::Real), &tensors)
        };
        assert!((0..300).filter(is_taken).count() > 200);
    }
}
