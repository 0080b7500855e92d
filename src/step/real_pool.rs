//! f32 pooling.

use core::ops::Range;

use super::frame::{Frame, Step};
use crate::kernel::float;
use crate::window::{Shape, Window};

/// The largest cell or the mean of each window, in which padding takes no part.
///
/// Operands: the input, and the output, which must not overlap it.
#[derive(Clone, Copy, Debug)]
pub struct RealPool {
    input: Shape,
    window: Window,
    output: Shape,
    average: bool,
}

impl RealPool {
    /// Slides `window` over a tensor of shape `input`.
    #[inline(always)]
    pub const fn new(input: Shape, window: Window, average: bool) -> Self {
        Self { input, window, output: window.output(input, input.channels), average }
    }

    /// Pools the values from `read` on into those from `written` on.
    #[inline(always)]
    fn pool(&self, frame: Frame, read: usize, written: usize) -> Option<()> {
        let (read, written) =
            (read..read + self.input.values(), written..written + self.output.values());
        let (input, output) = frame.reals_apart((0, read), (1, written))?;
        if self.average {
            float::average_pool(&self.input, &self.window, input, output).ok()
        } else {
            float::max_pool(&self.input, &self.window, input, output).ok()
        }
    }
}

impl Step for RealPool {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.output.height
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let written = rows.start * self.output.width * self.output.channels;
        let (read, input, window) = self.window.band(rows, self.input);
        Self::new(input, window, self.average).pool(frame, read, written)
    }

    #[inline(always)]
    fn run(&self, frame: Frame) -> Option<()> {
        self.pool(frame, 0, 0)
    }
}
