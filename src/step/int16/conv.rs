//! Dense layers and convolutions with int8 weights.

use core::cell::Cell;
use core::ops::Range;

use super::split;
use crate::kernel::int16::finish::Finish;
use crate::kernel::int16::matrix::{BLOCK, Lane, Matrix, clear, gather};
use crate::step::frame::{Frame, Step};
use crate::window::{Axis, Convolution, Shape};

/// Copies each window into a vector, and multiplies that by a [`Matrix`]. A row is a span of the
/// maps of one group, at one or two pixels.
///
/// Operands: the input; for each group and each part, a matrix; the constants of [`Finish`]; the
/// output; and the scratch space.
#[derive(Clone, Copy, Debug)]
pub struct Int16Conv {
    /// Sizes.
    pub geometry: Convolution,
    /// How each part of the filters is stored.
    pub matrix: Matrix,
    /// The parts that a filter is cut into, so that each one's sum fits in 32 bits.
    pub parts: usize,
    /// The pixels that share each load of weights: 1 or 2.
    pub lanes: usize,
    /// The most maps in a row: a multiple of 4.
    pub span: usize,
    /// From sums to outputs.
    pub finish: Finish,
}

impl Step for Int16Conv {
    #[inline(always)]
    fn rows(&self) -> usize {
        let tiles = self.geometry.output().pixels().div_ceil(self.lanes.max(1));
        tiles * self.geometry.groups * self.spans()
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        if self.lanes == 2 {
            self.run_lanes::<2>(frame, rows)
        } else {
            self.run_lanes::<1>(frame, rows)
        }
    }
}

impl Int16Conv {
    /// The size of the scratch space: for each part of each lane, a vector, its total and its sums.
    pub const fn scratch_bytes(&self) -> usize {
        self.lanes * self.parts * (2 * self.matrix.inputs() + 4 + 4 * self.span)
    }

    #[inline(always)]
    fn group_maps(&self) -> usize {
        self.geometry.maps / self.geometry.groups.max(1)
    }

    #[inline(always)]
    fn spans(&self) -> usize {
        self.group_maps().div_ceil(self.span.max(1))
    }

    #[inline(always)]
    fn run_lanes<const LANES: usize>(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let Self { geometry, matrix, parts, span, finish, .. } = self;
        let (weights, terms) = (frame.constant::<u32>(1)?, frame.constant::<u32>(2)?);
        let (memory, shape, part_len) = (frame.shared(), geometry.output(), matrix.inputs());
        let (input, output) = (memory.tail::<i16>(0)?, memory.tail::<i16>(3)?);
        let (len, group_maps) = (parts * part_len, self.group_maps());
        let vectors = memory.part::<i16>(4, 0..LANES * len)?;
        let words = memory.part::<i32>(4, LANES * len / 2..self.scratch_bytes() / 4)?;
        let (totals, sums) = words.split_at_checked(LANES * parts)?;
        for row in rows {
            let (rest, first) = split(row, self.spans())?;
            let (tile, group) = split(rest, geometry.groups)?;
            // An odd last pixel leaves its partner's vector as it was, and drops those sums.
            let pixels = tile * LANES..shape.pixels().min((tile + 1) * LANES);
            if first == 0 {
                for (lane, pixel) in pixels.clone().enumerate() {
                    let vector = vectors.get(lane * len..)?.get(..len)?;
                    let total = self.gather(input, split(pixel, shape.width)?, group, vector)?;
                    for part in 0..*parts {
                        let values = vector.get(part * part_len..)?.get(..part_len)?;
                        let total = if *parts == 1 { total } else { gather(values, values) };
                        totals.get(lane * parts + part)?.set(total);
                    }
                }
            }
            let (first, stored_maps) = (first * span, group_maps.next_multiple_of(BLOCK));
            let maps = (group_maps - first).min(*span);
            for part in 0..*parts {
                let mut lanes = [Lane { vector: &[], total: 0, sums: &[] }; LANES];
                for (lane, place) in lanes.iter_mut().enumerate() {
                    let index = lane * parts + part;
                    *place = Lane {
                        vector: vectors.get(index * part_len..)?.get(..part_len)?,
                        total: totals.get(index)?.get(),
                        sums: sums.get(index * span..)?.get(..maps.next_multiple_of(BLOCK))?,
                    };
                }
                let start = matrix.words((group * parts + part) * stored_maps + first);
                matrix.multiply(weights.get(start..)?, lanes)?;
            }
            let map = group * group_maps + first;
            for (lane, pixel) in pixels.enumerate() {
                finish.run(
                    (sums.get(lane * parts * span..)?.get(..parts * span)?, *span),
                    terms.get(map * finish.precision.words()..)?,
                    output.get(pixel * shape.channels + map..)?.get(..maps)?,
                )?;
            }
        }
        Some(())
    }

    /// Copies the window of a group at one pixel, with zeros for padding, and returns its sum.
    #[inline(always)]
    fn gather(
        &self,
        input: &[Cell<i16>],
        (y, x): (usize, usize),
        group: usize,
        vector: &[Cell<i16>],
    ) -> Option<i32> {
        let Convolution { input: Shape { height, width, channels }, window, groups, .. } =
            self.geometry;
        let (rows, columns) = (taps(window.rows, y, height), taps(window.columns, x, width));
        let is_whole = rows.len() * columns.len() == window.taps();
        clear(vector.get(if is_whole { self.geometry.filter_len() } else { 0 }..)?);
        let depth = self.geometry.group_channels();
        let run = if window.columns.dilation == 1 && groups == 1 { columns.len() } else { 1 };
        let mut total = 0i32;
        for row in rows {
            let mut column = columns.start;
            while column < columns.end {
                let pixel = window.rows.input(y, row) * width + window.columns.input(x, column);
                let from = input.get(pixel * channels + group * depth..)?.get(..run * depth)?;
                let to = vector.get((row * window.columns.size + column) * depth..)?;
                (total, column) = (total.wrapping_add(gather(from, to)), column + run);
            }
        }
        Some(total)
    }
}

/// [`Axis::taps`], which is known at build time for an axis with no padding.
#[inline(always)]
pub(super) fn taps(axis: Axis, output: usize, inputs: usize) -> Range<usize> {
    if axis.before + axis.after == 0 { 0..axis.size } else { axis.taps(output, inputs) }
}
