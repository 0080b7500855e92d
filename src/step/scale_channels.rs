//! A picture or a signal times one value for each channel, as in a squeeze-and-excite block.

use core::ops::Range;

use super::Product;
use super::frame::{Frame, Step};

/// A [`Product`] that goes a channel at a time, so that half its work is done once for each.
///
/// Operands: the tensor, the factors, and the output, which may start a whole number of pixels
/// below the tensor.
#[derive(Clone, Copy, Debug)]
pub struct ScaleChannels {
    /// It must be [short](Product::is_short).
    pub product: Product,
    /// Pixels in the tensor.
    pub pixels: usize,
    /// Values in a pixel.
    pub channels: usize,
}

impl ScaleChannels {
    /// The pixels in a row, and the fewest that are worth the work for each channel.
    pub const ROW: usize = 8;

    #[inline(always)]
    fn scale(&self, frame: Frame, pixels: Range<usize>) -> Option<()> {
        let (memory, values) =
            (frame.shared(), pixels.start * self.channels..pixels.end * self.channels);
        let (input, factors) = (memory.source(0)?, memory.source(1)?);
        let (first, output) = (values.start, memory.part(2, values)?);
        self.product.short()?.scale_channels((input, first), (factors, self.channels), output)
    }
}

impl Step for ScaleChannels {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.pixels.div_ceil(Self::ROW)
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        self.scale(frame, rows.start * Self::ROW..self.pixels.min(rows.end * Self::ROW))
    }

    #[inline(always)]
    fn run(&self, frame: Frame) -> Option<()> {
        self.scale(frame, 0..self.pixels)
    }
}
