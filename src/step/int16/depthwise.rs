//! Depthwise layers with int8 weights.

use core::ops::Range;

use super::conv::taps;
use super::split;
use crate::kernel::int16::depthwise::{self, Overlap};
use crate::kernel::int16::finish::Finish;
use crate::kernel::int16::matrix::BLOCK;
use crate::step::frame::{Frame, Step};
use crate::window::{Shape, Window};

/// One map for each channel. A row is a span of the channels of one pixel.
///
/// Operands: the input; for each four channels, their biases and a word for each tap; the
/// constants of [`Finish`]; the output; and scratch space for a span of sums.
#[derive(Clone, Copy, Debug)]
pub struct Int16Depthwise {
    /// The shape that it reads.
    pub input: Shape,
    /// Where each unit reads it.
    pub window: Window,
    /// The most channels in a row: a multiple of 4.
    pub span: usize,
    /// From sums to outputs.
    pub finish: Finish,
}

impl Int16Depthwise {
    #[inline(always)]
    fn spans(&self) -> usize {
        self.input.channels.div_ceil(self.span.max(1))
    }
}

impl Step for Int16Depthwise {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.window.output(self.input, 1).pixels() * self.spans()
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let Self { input: Shape { height, width, channels }, window, span, finish } = *self;
        let (weights, terms) = (frame.constant::<u32>(1)?, frame.constant::<u32>(2)?);
        let memory = frame.shared();
        let (input, output) = (memory.tail::<i16>(0)?, memory.tail::<i16>(3)?);
        for row in rows {
            let (pixel, first) = split(row, self.spans())?;
            let ((y, x), first) = (split(pixel, window.columns.outputs(width))?, first * span);
            let (down, across) = (taps(window.rows, y, height), taps(window.columns, x, width));
            let overlap = Overlap {
                rows: down.len(),
                columns: across.len(),
                row_stride: window.rows.dilation * width * channels,
                column_stride: window.columns.dilation * channels,
                first_tap: down.start * window.columns.size + across.start,
                width: window.columns.size,
                taps: window.taps(),
            };
            let (overlap, values) = if down.is_empty() || across.is_empty() {
                (Overlap { first_tap: 0, ..overlap }, input)
            } else {
                let corner = window.rows.input(y, down.start) * width
                    + window.columns.input(x, across.start);
                (overlap, input.get(corner * channels + first..)?)
            };
            let sums = memory.part(4, 0..(channels - first).min(span))?;
            depthwise::sums(
                &overlap,
                values,
                weights.get(first / BLOCK * (BLOCK + window.taps())..)?,
                sums,
            )?;
            finish.run(
                (sums, span),
                terms.get(first * finish.precision.words()..)?,
                output.get(pixel * channels + first..)?.get(..sums.len())?,
            )?;
        }
        Some(())
    }
}
