//! int8 pooling. Padding takes no part in a maximum or a mean.

use core::cell::Cell;
use core::num::NonZero;

use crate::kernel::vector::{
    Lanes, LanesUser, Largest, Memory, NARROW_CELLS, Patch, Reducer, Steps, Total, reduce,
    with_lanes,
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
        (if sum < 0 { -magnitude } else { magnitude }) as i8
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

impl<R: Pooling> LanesUser<R> for Slide<'_> {
    #[inline(always)]
    fn run<L: Lanes<R>>(self) -> Option<()> {
        let Self { shape: &Shape { height, width, channels }, window, input, mut output } = self;
        let (down, across) = (Sweep::new(window.rows, height), Sweep::new(window.columns, width));
        let unpadded = down.is_unpadded() && across.is_unpadded();
        // Few divisions are needed, because most runs have as many cells as the one before.
        let mut cells = down.axis.size * across.axis.size;
        let mut reducer = R::new(NonZero::new(cells)?);
        let mut y = 0;
        while y < down.outputs {
            let (top, rows) = down.cells(y, unpadded);
            let mut x = 0;
            while x < across.outputs {
                let (left, columns) = across.cells(x, unpadded);
                let pixels = if columns == across.axis.size { across.whole_end - x } else { 1 };
                if cells != rows * columns {
                    cells = rows * columns;
                    reducer = R::new(NonZero::new(cells)?);
                }
                let mut patch = Patch {
                    channels,
                    columns: Steps { count: columns, stride: across.axis.dilation * channels },
                    rows: Steps { count: rows, stride: down.axis.dilation * width * channels },
                    pixels: Steps { count: pixels, stride: across.axis.stride * channels },
                };
                // One long row is quicker than many short ones.
                if unpadded && columns == 1 {
                    (patch.columns, patch.rows) = (patch.rows, patch.columns);
                } else if unpadded && columns * patch.columns.stride == patch.rows.stride {
                    (patch.columns.count, patch.rows.count) = (cells, 1);
                }
                let first = (top * width + left) * channels;
                reduce::<R, L>(reducer, &patch, unpadded, (input, first), output)?;
                output = output.get(pixels * channels..)?;
                x += pixels;
            }
            // Keeps the optimiser from copying this loop's body for every row.
            y = core::hint::black_box(y + 1);
        }
        Some(())
    }
}

/// A window's travel along one direction.
struct Sweep {
    axis: Axis,
    inputs: usize,
    outputs: usize,
    /// The first output whose window reaches the padding behind the input.
    whole_end: usize,
}

impl Sweep {
    #[inline(always)]
    fn new(axis: Axis, inputs: usize) -> Self {
        let whole_end = Axis { after: 0, ..axis }.outputs(inputs);
        Self { axis, inputs, outputs: axis.outputs(inputs), whole_end }
    }

    #[inline(always)]
    fn is_unpadded(&self) -> bool {
        self.axis.before == 0 && self.whole_end == self.outputs
    }

    /// The first input under an output's window, and how many there are.
    #[inline(always)]
    fn cells(&self, output: usize, unpadded: bool) -> (usize, usize) {
        let taps = if unpadded { 0..self.axis.size } else { self.axis.taps(output, self.inputs) };
        (self.axis.input(output, taps.start), taps.end.wrapping_sub(taps.start))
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
