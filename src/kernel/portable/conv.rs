//! int8 convolution, a pixel at a time.

use core::ops::Range;

use crate::int8::{Placement, QuantizedConv};
use crate::window::Sharing;

/// Maps that are summed together, so that each activation is loaded once for all of them.
const BLOCK: usize = 4;

/// The first of some adjacent maps at one position, and the first channel that it reads.
#[derive(Clone, Copy)]
struct Block {
    y: usize,
    x: usize,
    map: usize,
    channel: usize,
}

impl QuantizedConv<'_> {
    /// Computes the output from the input, a pixel at a time, with no scratch space.
    ///
    /// Stops with `None` if the arena or a parameter is too short for the geometry.
    pub fn run(&self, arena: &mut [u32], at: Placement) -> Option<()> {
        self.run_rows(arena, at, 0..self.spec.output().height)
    }

    /// [`run`](Self::run), for some rows of the output.
    pub fn run_rows(&self, arena: &mut [u32], at: Placement, rows: Range<usize>) -> Option<()> {
        let arena: &mut [i8] = bytemuck::must_cast_slice_mut(arena);
        let (geometry, output) = (&self.spec.geometry, self.spec.output());
        // Maps can be summed together if they read the same channels, or one channel each.
        let is_depthwise = geometry.groups == geometry.maps && geometry.group_channels() == 1;
        let group_maps = geometry.maps.checked_div(geometry.groups)?;
        let mut at = at;
        at.output += rows.start * output.width * output.channels;
        for y in rows {
            for x in 0..output.width {
                let (mut map, mut channel, mut group_end) = (0, 0, group_maps);
                while map < geometry.maps {
                    let block = Block { y, x, map, channel };
                    let end = if is_depthwise { geometry.maps } else { group_end };
                    let done = match (end - map >= BLOCK, is_depthwise) {
                        (true, true) => self.write::<BLOCK, true>(arena, at, block)?,
                        (true, false) => self.write::<BLOCK, false>(arena, at, block)?,
                        (false, _) => self.write::<1, false>(arena, at, block)?,
                    };
                    (map, at.output) = (map + done, at.output + done);
                    while group_end <= map && map < geometry.maps {
                        group_end += group_maps;
                        channel += geometry.group_channels();
                    }
                }
            }
        }
        Some(())
    }

    /// Writes `N` outputs of one pixel, and returns `N`.
    #[inline(always)]
    fn write<const N: usize, const DEPTHWISE: bool>(
        &self,
        arena: &mut [i8],
        at: Placement,
        block: Block,
    ) -> Option<usize> {
        // Requantization is monotone, so pooling the sums first changes nothing.
        let (pool, mut largest) = (self.spec.pool_size(), [i32::MIN; N]);
        for cell in 0..pool * pool {
            let (y, x) = (block.y * pool + cell / 2, block.x * pool + cell % 2);
            let sums =
                self.sums::<N, DEPTHWISE>(arena.get(at.input..)?, Block { y, x, ..block })?;
            largest.iter_mut().zip(sums).for_each(|(largest, sum)| *largest = sum.max(*largest));
        }
        let multipliers: &[_; N] = self.multipliers.get(block.map..)?.first_chunk()?;
        let outputs: &mut [_; N] = arena.get_mut(at.output..)?.first_chunk_mut()?;
        for ((output, sum), &multiplier) in outputs.iter_mut().zip(largest).zip(multipliers) {
            *output = self.spec.requantize(sum, multiplier);
        }
        Some(N)
    }

    #[inline(always)]
    fn sums<const N: usize, const DEPTHWISE: bool>(
        &self,
        input: &[i8],
        Block { y, x, map, channel }: Block,
    ) -> Option<[i32; N]> {
        let geometry = &self.spec.geometry;
        let (rows, columns) = (geometry.window.rows, geometry.window.columns);
        let unit = || (y * geometry.output().width + x) * geometry.maps + map;
        let (filter, bias) = match geometry.sharing {
            Sharing::WeightsAndBias => (map, map),
            Sharing::Weights => (map, unit()),
            Sharing::Nothing => (unit(), unit()),
        };
        let (channels, filter_len) = (geometry.group_channels(), geometry.filter_len());
        let filters = self.weights.get(filter * filter_len..)?;
        let mut sums: [i32; N] = *self.bias.get(bias..)?.first_chunk()?;

        let taps = columns.taps(x, geometry.input.width);
        let is_one_run = columns.dilation == 1 && geometry.groups == 1;
        let run_taps = if is_one_run { taps.len().max(1) } else { 1 };
        let real = |value: i8| i32::from(i16::from(value) - i16::from(self.spec.input_zero_point));
        for row in rows.taps(y, geometry.input.height) {
            let mut column = taps.start;
            while column < taps.end {
                let pixel = rows.input(y, row) * geometry.input.width + columns.input(x, column);
                let values = input.get(pixel * geometry.input.channels + channel..)?;
                let first = (row * columns.size + column) * channels;
                if DEPTHWISE {
                    let values: &[i8; N] = values.first_chunk()?;
                    for (index, sum) in sums.iter_mut().enumerate() {
                        let weight = *filters.get(index * filter_len + first)?;
                        *sum = sum.wrapping_add(real(values[index]) * i32::from(weight));
                    }
                } else {
                    let values = values.get(..run_taps * channels)?;
                    let mut runs = [&[][..]; N];
                    for (index, run) in runs.iter_mut().enumerate() {
                        *run = filters.get(index * filter_len + first..)?.get(..values.len())?;
                    }
                    for (at, &value) in values.iter().enumerate() {
                        for (sum, run) in sums.iter_mut().zip(&runs) {
                            *sum = sum.wrapping_add(real(value) * i32::from(*run.get(at)?));
                        }
                    }
                }
                column += run_taps;
            }
        }
        Some(sums)
    }
}
