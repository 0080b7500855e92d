//! f32 layers with weights, on the kernels that training uses too.

use core::ops::Range;

use super::frame::{Frame, Step};
use crate::kernel::float;
use crate::window::{Convolution, Shape, Sharing};

/// A fully connected layer, whose rows are a few units each.
///
/// Operands: the input, the weights, the biases, and the output, which must not overlap the input.
#[derive(Clone, Copy, Debug)]
pub struct RealDense {
    /// Values that it reads.
    pub inputs: usize,
    /// Values that it writes.
    pub units: usize,
}

impl RealDense {
    /// Enough units for the kernel to share each load of the input among several.
    const ROW: usize = 8;
}

impl Step for RealDense {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.units.div_ceil(Self::ROW)
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let units = rows.start * Self::ROW..self.units.min(rows.end * Self::ROW);
        let weights = frame.constant(1)?.get(units.start * self.inputs..units.end * self.inputs)?;
        let bias = frame.constant(2)?.get(units.clone())?;
        let (input, output) = frame.reals_apart((0, 0..self.inputs), (3, units))?;
        float::dense(weights, bias, input, output).ok()
    }
}

/// A convolution, depthwise or locally connected layer. Operands: as [`RealDense`].
#[derive(Clone, Copy, Debug)]
pub struct RealConv {
    geometry: Convolution,
    output: Shape,
}

impl RealConv {
    /// The step for a layer.
    #[inline(always)]
    pub const fn new(geometry: Convolution) -> Self {
        Self { geometry, output: geometry.output() }
    }
}

impl Step for RealConv {
    #[inline(always)]
    fn rows(&self) -> usize {
        // The kernel needs some input, which a row that lies wholly on padding would not give it.
        let rows = self.geometry.window.rows;
        if rows.before.max(rows.after) < rows.span() { self.output.height } else { 1 }
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        if self.rows() == 1 {
            return self.run(frame);
        }
        let row = self.output.width * self.output.channels;
        let units = rows.start * row..rows.end * row;
        let (read, input, window) = self.geometry.window.band(rows, self.geometry.input);
        let band = Convolution { input, window, ..self.geometry };
        let (mut weights, mut bias) = (frame.constant(1)?, frame.constant(2)?);
        if band.sharing != Sharing::WeightsAndBias {
            bias = bias.get(units.clone())?;
        }
        if band.sharing == Sharing::Nothing {
            weights =
                weights.get(units.start * band.filter_len()..units.end * band.filter_len())?;
        }
        let (input, output) = frame.reals_apart((0, read..read + input.values()), (3, units))?;
        float::convolve(&band, weights, bias, input, output).ok()
    }

    #[inline(always)]
    fn run(&self, frame: Frame) -> Option<()> {
        let (weights, bias) = (frame.constant(1)?, frame.constant(2)?);
        let (read, written) = (0..self.geometry.input.values(), 0..self.output.values());
        let (input, output) = frame.reals_apart((0, read), (3, written))?;
        float::convolve(&self.geometry, weights, bias, input, output).ok()
    }
}
