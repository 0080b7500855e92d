//! Pools and means. Padding takes no part in them.

use core::cell::Cell;
use core::num::NonZero;
use core::ops::Range;

use super::conv::taps;
use super::split;
use crate::int8::Multiplier;
use crate::kernel::int16::{limit, saturate};
use crate::kernel::keep_rolled;
use crate::step::frame::{Frame, Step};
use crate::step::reduce::Reduction;
use crate::step::walk::{Loop, outer_turns, walk};
use crate::window::{Shape, Window};

/// The largest cell of each window, or its mean with ties away from zero. A row is a pixel.
///
/// Operands: the input and the output.
#[derive(Clone, Copy, Debug)]
pub struct Int16Pool {
    /// The shape that it reads.
    pub input: Shape,
    /// The cells of each output; fewer than 2^16.
    pub window: Window,
    /// Whether it takes the mean.
    pub average: bool,
    /// The lowest and the highest output.
    pub ends: [i32; 2],
}

impl Step for Int16Pool {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.window.output(self.input, 1).pixels()
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let Self { input: Shape { height, width, channels }, window, average, ends } = *self;
        let memory = frame.shared();
        for pixel in rows {
            let (y, x) = split(pixel, window.columns.outputs(width))?;
            let (down, across) = (taps(window.rows, y, height), taps(window.columns, x, width));
            let corner =
                window.rows.input(y, down.start) * width + window.columns.input(x, across.start);
            let input = memory.tail(0)?.get(corner * channels..)?;
            let output = memory.part(1, pixel * channels..(pixel + 1) * channels)?;
            let cells = [
                Loop { count: across.len(), strides: [window.columns.dilation * channels] },
                Loop { count: down.len(), strides: [window.rows.dilation * width * channels] },
            ];
            if average {
                let count = NonZero::new((down.len() * across.len()) as u32)?;
                fold(input, cells, output, (0, i32::wrapping_add), |sum| {
                    let magnitude = ((sum.unsigned_abs() + count.get() / 2) / count) as i32;
                    limit(if sum < 0 { -magnitude } else { magnitude }, ends[0], ends[1])
                })?;
            } else {
                fold(input, cells, output, (ends[0], i32::max), |largest| largest.min(ends[1]))?;
            }
        }
        Some(())
    }
}

/// The mean or the sum of fewer than 2^16 values.
///
/// Operands: the input, and the output, which must not overlap it.
#[derive(Clone, Copy, Debug)]
pub struct Int16Mean<const RANK: usize> {
    /// Which values.
    pub over: Reduction<RANK>,
    /// From the sum to the output.
    pub output: Multiplier,
}

impl<const RANK: usize> Step for Int16Mean<RANK> {
    #[inline(always)]
    fn rows(&self) -> usize {
        outer_turns(&self.over.outer).unwrap_or(1)
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let (Reduction { channels, columns, rows, outer }, input, mut output) =
            self.over.band(frame, rows)?;
        walk(
            &outer,
            [0],
            #[inline(always)]
            |[first]| {
                let pixel;
                (pixel, output) = output.split_at_checked(channels)?;
                let finish = |sum| saturate(self.output.apply_saturating(sum));
                fold(input.get(first..)?, [columns, rows], pixel, (0, i32::wrapping_add), finish)
            },
        )
    }
}

/// Makes each channel of one output pixel from a rectangle of cells.
#[inline(always)]
fn fold(
    input: &[Cell<i16>],
    cells: [Loop<1>; 2],
    output: &[Cell<i16>],
    steps: (i32, impl Fn(i32, i32) -> i32 + Copy),
    finish: impl Fn(i32) -> i32 + Copy,
) -> Option<()> {
    let (quads, rest) = output.as_chunks::<4>();
    fold_lanes(input, cells, quads, steps, finish)?;
    fold_lanes::<1>(input.get(4 * quads.len()..)?, cells, rest.as_chunks().0, steps, finish)
}

/// [`fold`], `N` channels at a time.
#[inline(always)]
fn fold_lanes<const N: usize>(
    input: &[Cell<i16>],
    [columns, rows]: [Loop<1>; 2],
    output: &[[Cell<i16>; N]],
    (start, step): (i32, impl Fn(i32, i32) -> i32),
    finish: impl Fn(i32) -> i32,
) -> Option<()> {
    for (index, output) in output.iter().enumerate() {
        let mut results = [start; N];
        for row in 0..rows.count {
            for column in 0..columns.count {
                let at = index * N + row * rows.strides[0] + column * columns.strides[0];
                let values = input.get(at..)?.first_chunk::<N>()?;
                for lane in 0..N {
                    results[lane] = step(results[lane], values[lane].get().into());
                }
            }
        }
        for lane in 0..N {
            output[lane].set(finish(results[lane]) as i16);
        }
        keep_rolled();
    }
    Some(())
}
