//! int8 layers with weights, where the target has no kernel of its own for them.

use core::ops::Range;

use super::frame::{Frame, Step};
use crate::int8::{ConvSpec, Placement, QuantizedConv};

/// A [`QuantizedConv`].
///
/// Operands: the input, the weights, the biases, the multipliers, and the output, which is written
/// a pixel at a time.
#[derive(Clone, Copy, Debug)]
pub struct PortableConv {
    /// Sizes, zero points and limits.
    pub spec: ConvSpec,
}

impl Step for PortableConv {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.spec.output().height
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let layer = QuantizedConv {
            spec: self.spec,
            weights: frame.constant(1)?,
            bias: frame.constant(2)?,
            multipliers: bytemuck::try_cast_slice(frame.constant::<u32>(3)?).ok()?,
        };
        let at = Placement { input: frame.offset(0)?, output: frame.offset(4)?, scratch: 0 };
        layer.run_rows(frame.arena, at, rows)
    }
}
