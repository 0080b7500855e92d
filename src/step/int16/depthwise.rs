//! Depthwise layers with int8 weights.

use core::ops::Range;

use super::conv::taps;
use super::split;
use crate::kernel::int16::depthwise::{self, Overlap};
use crate::kernel::int16::finish::Finish;
use crate::kernel::int16::matrix::BLOCK;
use crate::kernel::keep_rolled;
use crate::step::frame::{Frame, Step};
use crate::window::{Shape, Window};

/// Maps that read one channel each. A row is a span of the channels of one pixel.
///
/// Operands: the input; the weights; the constants of [`Finish`]; the output; and the scratch
/// space. The weights are those of each channel's first map, then of its second, and so on: for
/// each four channels, their biases and a word for each tap.
#[derive(Clone, Copy, Debug)]
pub struct Int16Depthwise {
    /// The shape that it reads.
    pub input: Shape,
    /// Where each unit reads it.
    pub window: Window,
    /// The maps of each channel.
    pub multiplier: usize,
    /// The most channels in a row: a multiple of 4.
    pub span: usize,
    /// From sums to outputs.
    pub finish: Finish,
}

impl Int16Depthwise {
    /// The size of the scratch space: a span of sums, and with several maps their sums in order.
    pub const fn scratch_bytes(&self) -> usize {
        4 * self.span * if self.multiplier == 1 { 1 } else { 1 + self.multiplier }
    }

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
        let Self { input: Shape { height, width, channels }, window, multiplier, span, finish } =
            *self;
        let (weights, terms) = (frame.constant::<u32>(1)?, frame.constant::<u32>(2)?);
        let memory = frame.shared();
        let (input, output) = (memory.tail::<i16>(0)?, memory.tail::<i16>(3)?);
        let (sums, end) = (memory.part::<i32>(4, 0..span)?, self.scratch_bytes() / 4);
        let ordered = memory.part::<i32>(4, end - span * multiplier..end)?;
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
            let count = (channels - first).min(span);
            for map in 0..multiplier {
                let block = map * channels.div_ceil(BLOCK) + first / BLOCK;
                depthwise::sums(
                    &overlap,
                    values,
                    weights.get(block * (BLOCK + window.taps())..)?,
                    sums,
                    count,
                )?;
                for channel in 0..if multiplier == 1 { 0 } else { count } {
                    keep_rolled();
                    ordered.get(channel * multiplier + map)?.set(sums.get(channel)?.get());
                }
            }
            finish.run(
                (ordered, ordered.len()),
                terms.get(first * multiplier * finish.precision.words()..)?,
                output.get((pixel * channels + first) * multiplier..)?.get(..count * multiplier)?,
            )?;
        }
        Some(())
    }
}
