//! int8 pooling. Padding takes no part in a maximum or a mean.

use core::cell::Cell;
use core::num::NonZero;

use crate::kernel::vector::{
    Lanes, LanesUser, Largest, Memory, NARROW_CELLS, Patch, Reducer, Steps, Total, reduce,
    with_lanes,
};
use crate::window::{Axis, Shape, Window};

/// The largest cell of each window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct MaxPool(Slide);

impl MaxPool {
    /// Slides `window` over a tensor of shape `input`.
    #[inline(always)]
    pub const fn new(input: Shape, window: Window) -> Self {
        Self(Slide::new(input, window))
    }

    /// The output may overlap the input if it starts [`pool_output_lead`] bytes below it.
    #[inline(always)]
    pub fn run(&self, arena: &mut [u32], input: usize, output: usize) {
        self.0.run::<Largest>(true, arena, input, output);
    }
}

/// The mean of each window, to nearest with ties away from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct AveragePool(Slide);

impl AveragePool {
    /// Slides `window` over a tensor of shape `input`.
    pub const fn new(input: Shape, window: Window) -> Self {
        Self(Slide::new(input, window))
    }

    /// The output may overlap the input if it starts [`pool_output_lead`] bytes below it.
    #[inline(always)]
    pub fn run(&self, arena: &mut [u32], input: usize, output: usize) {
        if self.0.cells() <= NARROW_CELLS {
            self.0.run::<Average>(true, arena, input, output);
        } else {
            self.0.run::<WideAverage>(false, arena, input, output);
        }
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

/// A window's travel over a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
struct Slide {
    down: Sweep,
    across: Sweep,
    /// A line of whole windows.
    patch: Patch,
    /// Where each line starts, if there is no padding.
    lines: Steps,
}

impl Slide {
    #[inline(always)]
    const fn new(Shape { height, width, channels }: Shape, window: Window) -> Self {
        let (down, across) = (Sweep::new(window.rows, height), Sweep::new(window.columns, width));
        let ((rows, mut lines), (columns, pixels)) =
            (down.steps(width * channels), across.steps(channels));
        let mut patch = Patch { channels, columns, rows, pixels };
        if down.is_unpadded() && across.is_unpadded() {
            patch = patch.arranged();
            if pixels.count == 1 {
                (patch.pixels, lines) = (lines, Steps::ONCE);
            }
        }
        Self { down, across, patch, lines }
    }

    #[inline(always)]
    fn cells(&self) -> usize {
        self.patch.rows.count * self.patch.columns.count
    }

    #[inline(always)]
    fn run<R: Pooling>(
        &self,
        words: bool,
        arena: &mut [u32],
        input: usize,
        output: usize,
    ) -> Option<()> {
        let memory = Memory::new(arena);
        let (input, output) = (memory.tail(input)?, memory.tail(output)?);
        with_lanes::<R>(self.patch.channels, words, SlideOver { slide: self, input, output })
    }
}

struct SlideOver<'a> {
    slide: &'a Slide,
    input: &'a [Cell<i8>],
    output: &'a [Cell<i8>],
}

impl<R: Pooling> LanesUser<R> for SlideOver<'_> {
    #[inline(always)]
    fn run<L: Lanes<R>>(self) -> Option<()> {
        let Self { slide, input, mut output } = self;
        let Slide { down, across, patch: whole, lines } = slide;
        let mut cells = slide.cells();
        let mut reducer = R::new(NonZero::new(cells)?);
        if down.is_unpadded() && across.is_unpadded() {
            return reduce::<R, L>(reducer, (whole, whole), *lines, (input, 0), output);
        }
        // Each run of pixels has windows that lose the same cells to padding.
        let mut y = 0;
        while y < down.outputs {
            let (top, rows) = down.cells(y);
            let mut x = 0;
            while x < across.outputs {
                let (left, columns) = across.cells(x);
                let pixels = if columns == across.axis.size { across.whole_end - x } else { 1 };
                // Few divisions are needed, because most runs have as many cells as the last.
                if cells != rows * columns {
                    cells = rows * columns;
                    reducer = R::new(NonZero::new(cells)?);
                }
                let mut patch = *whole;
                (patch.rows.count, patch.columns.count, patch.pixels.count) =
                    (rows, columns, pixels);
                let first = (top * across.inputs + left) * whole.channels;
                reduce::<R, L>(reducer, (&patch, whole), Steps::ONCE, (input, first), output)?;
                output = output.get(pixels * whole.channels..)?;
                x += pixels;
            }
            // Keeps the optimiser from copying this loop's body for every row.
            y = core::hint::black_box(y + 1);
        }
        Some(())
    }
}

/// A window's travel along one direction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
struct Sweep {
    axis: Axis,
    inputs: usize,
    outputs: usize,
    /// The first output whose window reaches the padding behind the input.
    whole_end: usize,
}

impl Sweep {
    #[inline(always)]
    const fn new(axis: Axis, inputs: usize) -> Self {
        let whole_end = Axis { after: 0, ..axis }.outputs(inputs);
        Self { axis, inputs, outputs: axis.outputs(inputs), whole_end }
    }

    #[inline(always)]
    const fn is_unpadded(&self) -> bool {
        self.axis.before == 0 && self.whole_end == self.outputs
    }

    /// The cells of a window, and the windows, if inputs are `bytes` apart.
    #[inline(always)]
    const fn steps(&self, bytes: usize) -> (Steps, Steps) {
        let Axis { size, stride, dilation, .. } = self.axis;
        (
            Steps { count: size, stride: dilation * bytes },
            Steps { count: self.outputs, stride: stride * bytes },
        )
    }

    /// The first input under an output's window, and how many there are.
    #[inline(always)]
    fn cells(&self, output: usize) -> (usize, usize) {
        let taps = self.axis.taps(output, self.inputs);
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
