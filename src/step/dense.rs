//! A dense int8 layer that reads its weights as they are, so that others can share them.

use core::cell::Cell;
use core::ops::Range;

use super::frame::{Frame, Step};
use crate::int8::{ConvSpec, Multiplier};
use crate::kernel::dot::Rows;
use crate::kernel::memory::Source;

/// The units in a row.
const UNITS: usize = 4;

/// A [`QuantizedConv`](crate::int8::QuantizedConv) with one pixel.
///
/// Operands: the input, the weights, the biases, the multipliers, and the output.
#[derive(Clone, Copy, Debug)]
pub struct PlainDense {
    /// Sizes, zero points and limits.
    pub spec: ConvSpec,
}

impl Step for PlainDense {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.spec.geometry.maps.div_ceil(UNITS)
    }

    // One copy serves every layer.
    #[inline(never)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let (bias, multipliers) = (frame.constant(2)?, frame.constant::<u32>(3)?);
        let (multipliers, memory) = (bytemuck::try_cast_slice(multipliers).ok()?, frame.shared());
        let operands = [memory.source(0)?, memory.source(1)?];
        let layer =
            Layer { spec: &self.spec, operands, bias, multipliers, output: memory.tail(4)? };
        let (mut unit, end) = (UNITS * rows.start, self.spec.geometry.maps.min(UNITS * rows.end));
        while unit < end {
            unit += if end - unit >= UNITS {
                layer.units::<UNITS>(unit)?
            } else {
                layer.units::<1>(unit)?
            };
        }
        Some(())
    }
}

struct Layer<'a> {
    spec: &'a ConvSpec,
    /// The input and the weights.
    operands: [Source<'a, i8>; 2],
    bias: &'a [i32],
    multipliers: &'a [Multiplier],
    output: &'a [Cell<i8>],
}

impl Layer<'_> {
    /// Computes `N` units, and says how many that is.
    #[inline(never)]
    fn units<const N: usize>(&self, first: usize) -> Option<usize> {
        let inputs = self.spec.geometry.input.channels;
        let rows = Rows::<i8, N>::new(self.operands, [0, first * inputs], inputs)?;
        for (unit, sum) in (first..).zip(rows.dots(self.spec.input_zero_point.into())) {
            let sum = sum.wrapping_add(*self.bias.get(unit)?);
            self.output.get(unit)?.set(self.spec.requantize(sum, *self.multipliers.get(unit)?));
        }
        Some(N)
    }
}
