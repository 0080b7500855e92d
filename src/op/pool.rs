//! int8 pooling. Padding takes no part in a maximum or a mean.

use core::cell::Cell;
use core::num::NonZero;

use crate::kernel::vector::{
    Lanes, Largest, Memory, NARROW_CELLS, Patch, PatchUser, Reducer, Total, reduce, with_lanes,
};
use crate::window::{Axis, Shape, Window};

/// The largest cell of each window over a `HEIGHT x WIDTH x CHANNELS` tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct MaxPool<const HEIGHT: usize, const WIDTH: usize, const CHANNELS: usize>(pub Window);

impl<const H: usize, const W: usize, const C: usize> MaxPool<H, W, C> {
    /// The output may overlap the input if it starts [`pool_output_lead`] bytes below it.
    #[inline(always)]
    pub fn run(&self, arena: &mut [u32], input: usize, output: usize) {
        max_pool(&const { Shape::new(H, W, C) }, &self.0, arena, input, output);
    }
}

/// The mean of each window over a `HEIGHT x WIDTH x CHANNELS` tensor, to nearest with ties away
/// from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct AveragePool<const HEIGHT: usize, const WIDTH: usize, const CHANNELS: usize>(pub Window);

impl<const H: usize, const W: usize, const C: usize> AveragePool<H, W, C> {
    /// The output may overlap the input if it starts [`pool_output_lead`] bytes below it.
    #[inline(always)]
    pub fn run(&self, arena: &mut [u32], input: usize, output: usize) {
        average_pool(&const { Shape::new(H, W, C) }, &self.0, arena, input, output);
    }
}

/// [`MaxPool`] for a shape that is known only at run time.
#[inline(always)]
pub fn max_pool(shape: &Shape, window: &Window, arena: &mut [u32], input: usize, output: usize) {
    pool::<Largest>(shape, window, true, arena, input, output);
}

/// [`AveragePool`] for a shape that is known only at run time.
#[inline(always)]
pub fn average_pool(
    shape: &Shape,
    window: &Window,
    arena: &mut [u32],
    input: usize,
    output: usize,
) {
    if window.rows.size * window.columns.size <= NARROW_CELLS {
        pool::<Average>(shape, window, true, arena, input, output);
    } else {
        pool::<WideAverage>(shape, window, false, arena, input, output);
    }
}

/// How far below its input the output of a pool must start, if the two overlap.
pub fn pool_output_lead(input: Shape, window: Window) -> usize {
    let output = window.output(input, input.channels);
    let ahead = |pixel: usize| {
        let (rows, columns) = (window.rows, window.columns);
        let row = (pixel / output.width * rows.stride).saturating_sub(rows.before);
        let column = (pixel % output.width * columns.stride).saturating_sub(columns.before);
        (pixel + 1).saturating_sub(row * input.width + column)
    };
    (0..output.pixels()).map(ahead).max().unwrap_or(0) * input.channels
}

/// A [`Reducer`] that depends only on the number of cells.
trait Pooling: Reducer {
    fn new(cells: NonZero<usize>) -> Self;
}

impl Pooling for Largest {
    #[inline(always)]
    fn new(_: NonZero<usize>) -> Self {
        Self
    }
}

/// Divides by at most [`NARROW_CELLS`], with a reciprocal that is just too large: enough to push
/// ties away from zero, and too little to move anything else.
#[derive(Clone, Copy)]
struct Average {
    cells: usize,
    reciprocal: i32,
}

impl Pooling for Average {
    #[inline(always)]
    fn new(cells: NonZero<usize>) -> Self {
        Self { cells: cells.get(), reciprocal: ((1 << 24) / cells) as i32 + 1 }
    }
}

impl Total for Average {
    #[inline(always)]
    fn cells(self) -> usize {
        self.cells
    }

    #[inline(always)]
    fn finish(self, sum: i32) -> i8 {
        (sum.wrapping_mul(self.reciprocal).wrapping_add(1 << 23) >> 24) as i8
    }
}

#[derive(Clone, Copy)]
struct WideAverage(NonZero<usize>);

impl Pooling for WideAverage {
    #[inline(always)]
    fn new(cells: NonZero<usize>) -> Self {
        Self(cells)
    }
}

impl Total for WideAverage {
    #[inline(always)]
    fn cells(self) -> usize {
        self.0.get()
    }

    #[inline(always)]
    fn finish(self, sum: i32) -> i8 {
        let magnitude = ((sum.unsigned_abs() as usize + self.cells() / 2) / self.0) as i32;
        (magnitude * sum.signum()) as i8
    }
}

#[inline(always)]
fn pool<R: Pooling>(
    shape: &Shape,
    window: &Window,
    words: bool,
    arena: &mut [u32],
    input: usize,
    output: usize,
) -> Option<()> {
    let memory = Memory::new(arena);
    let (input, output) = (memory.tail(input)?, memory.tail(output)?);
    with_lanes::<R>(shape.channels, words, Slide { shape, window, input, output })
}

/// Cuts the output into runs of pixels whose windows lose the same cells to padding.
struct Slide<'a> {
    shape: &'a Shape,
    window: &'a Window,
    input: &'a [Cell<i8>],
    output: &'a [Cell<i8>],
}

impl<R: Pooling> PatchUser<R> for Slide<'_> {
    #[inline(never)]
    fn run<L: Lanes<R>>(self) -> Option<()> {
        let Self { shape: &Shape { height, width, channels }, window, input, mut output } = self;
        let (down, across) = (window.rows, window.columns);
        let outputs = across.outputs(width);
        let unpadded_end = Axis { after: 0, ..across }.outputs(width);
        let (column_stride, pixel_stride) = (across.dilation * channels, across.stride * channels);
        let row_stride = down.dilation * width * channels;
        // Few divisions are needed, because most runs have as many cells as the one before.
        let (mut cells, mut reducer) = (1, R::new(NonZero::<usize>::MIN));
        for y in 0..down.outputs(height) {
            let taps = down.taps(y, height);
            let (top, rows) = (down.input(y, taps.start), taps.end.wrapping_sub(taps.start));
            let mut x = 0;
            while x < outputs {
                let taps = across.taps(x, width);
                let columns = taps.end.wrapping_sub(taps.start);
                let pixels = if columns == across.size { unpadded_end.wrapping_sub(x) } else { 1 };
                if cells != rows * columns {
                    cells = rows * columns;
                    reducer = R::new(NonZero::new(cells)?);
                }
                let mut patch = Patch {
                    channels,
                    columns,
                    column_stride,
                    rows,
                    row_stride,
                    pixels,
                    pixel_stride,
                };
                if columns * column_stride == row_stride {
                    (patch.columns, patch.rows) = (cells, 1);
                }
                let first = (top * width + across.input(x, taps.start)) * channels;
                reduce::<R, L>(reducer, &patch, input, first, output)?;
                output = output.get(pixels * channels..)?;
                x += pixels;
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reciprocal_divides_every_sum_exactly() {
        for cells in (1..=NARROW_CELLS).filter_map(NonZero::new) {
            let (narrow, wide) = (Average::new(cells), WideAverage::new(cells));
            for sum in -128 * cells.get() as i32..=127 * cells.get() as i32 {
                assert_eq!(narrow.finish(sum), wide.finish(sum), "{sum} / {cells}");
            }
        }
    }
}
