//! int8 pooling. Padding takes no part in a maximum or a mean.

use core::cell::Cell;
use core::num::NonZero;
use core::ops::Range;

use super::frame::{Frame, Step};
use crate::kernel::memory::Memory;
use crate::kernel::pool::{
    Lanes, LanesUser, Largest, NARROW_CELLS, Reducer, Steps, Total, Windows, reduce, with_lanes,
};
use crate::window::{Axis, Shape, Window};

/// Declares a pool, whose `run_at` takes the arena and the offsets of the input and the output.
macro_rules! pool {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        ///
        /// Operands: the input, and the output, which is written a pixel at a time.
        #[derive(Clone, Copy, Debug)]
        pub struct $name(Slide);

        impl $name {
            /// Slides `window` over a tensor of shape `input`.
            #[inline(always)]
            pub const fn new(input: Shape, window: Window) -> Self {
                Self(Slide::new(input, window))
            }
        }

        impl Step for $name {
            #[inline(always)]
            fn rows(&self) -> usize {
                self.0.down.outputs
            }

            // One copy for several pools would link the loops for every number of channels.
            #[inline(always)]
            fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
                if self.rows() == 1 {
                    return if rows.is_empty() { Some(()) } else { self.run(frame) };
                }
                let (band, read, written) = self.0.band(rows);
                let (input, output) = (frame.offset(0)? + read, frame.offset(1)? + written);
                Self(band).run_at(frame.arena, input, output)
            }

            #[inline(always)]
            fn run(&self, frame: Frame) -> Option<()> {
                let (input, output) = (frame.offset(0)?, frame.offset(1)?);
                self.run_at(frame.arena, input, output)
            }
        }
    };
}

pool! {
    /// The largest cell of each window.
    MaxPool
}

pool! {
    /// The mean of each window, to nearest with ties away from zero.
    AveragePool
}

impl MaxPool {
    #[inline(always)]
    pub(crate) fn run_at(&self, arena: &mut [u32], input: usize, output: usize) -> Option<()> {
        self.0.run::<Largest>(true, arena, input, output)
    }
}

impl AveragePool {
    #[inline(always)]
    fn run_at(&self, arena: &mut [u32], input: usize, output: usize) -> Option<()> {
        if self.0.cells() <= NARROW_CELLS {
            self.0.run::<Average>(true, arena, input, output)
        } else {
            self.0.run::<WideAverage>(false, arena, input, output)
        }
    }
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
struct Slide {
    down: Sweep,
    across: Sweep,
    /// A line of whole windows.
    windows: Windows,
    /// Where each line starts, if there is no padding.
    lines: Steps,
}

impl Slide {
    #[inline(always)]
    const fn new(Shape { height, width, channels }: Shape, window: Window) -> Self {
        let (down, across) = (Sweep::new(window.rows, height), Sweep::new(window.columns, width));
        let ((rows, mut lines), (columns, pixels)) =
            (down.steps(width * channels), across.steps(channels));
        let mut windows = Windows { channels, columns, rows, pixels };
        if down.is_unpadded() && across.is_unpadded() {
            windows = windows.arranged();
            if pixels.count == 1 {
                (windows.pixels, lines) = (lines, Steps::ONCE);
            }
        }
        Self { down, across, windows, lines }
    }

    /// The slide that gives some rows, and the first values that it reads and writes.
    #[inline(always)]
    fn band(&self, rows: Range<usize>) -> (Self, usize, usize) {
        let Self { down, across, windows: Windows { channels, .. }, .. } = *self;
        let written = rows.start * across.outputs * channels;
        let window = Window { rows: down.axis, columns: across.axis };
        let (read, input, window) =
            window.band(rows, Shape::new(down.inputs, across.inputs, channels));
        (Self::new(input, window), read, written)
    }

    #[inline(always)]
    fn cells(&self) -> usize {
        self.windows.rows.count * self.windows.columns.count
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
        with_lanes::<R>(self.windows.channels, words, SlideOver { slide: self, input, output })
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
        let Slide { down, across, windows: whole, lines } = slide;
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
                let mut windows = *whole;
                (windows.rows.count, windows.columns.count, windows.pixels.count) =
                    (rows, columns, pixels);
                let first = (top * across.inputs + left) * whole.channels;
                reduce::<R, L>(reducer, (&windows, whole), Steps::ONCE, (input, first), output)?;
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
