//! Between f32 and stored integers, inside a model.

use core::cell::Cell;
use core::ops::Range;

use bytemuck::Pod;

use super::frame::{Frame, Step, flat_rows, flat_values};
use crate::int8::Quantization;
use crate::op::Value;

/// The types that quantized tensors hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "each is the Rust type of its name")]
pub enum Integer {
    I8,
    U8,
    I16,
    I32,
}

/// From f32 to integers.
///
/// Operands: the input and the output, which may start at or below it.
#[derive(Clone, Copy, Debug)]
pub struct Quantize {
    /// Values in the tensor.
    pub len: usize,
    /// The output's type.
    pub integer: Integer,
    /// The output's scale and zero point.
    pub quantization: Quantization,
}

impl Step for Quantize {
    #[inline(always)]
    fn rows(&self) -> usize {
        flat_rows(self.len)
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let (memory, values) = (frame.shared(), flat_values(self.len, rows));
        let steps = self.quantization;
        match self.integer {
            #[cfg(fpu)]
            Integer::I8 => quantize_by_estimates(
                memory.part(0, values.clone())?,
                memory.part(1, values)?,
                steps,
            ),
            #[cfg(not(fpu))]
            Integer::I8 => {
                quantize::<i8>(memory.part(0, values.clone())?, memory.part(1, values)?, steps)
            }
            Integer::U8 => {
                quantize::<u8>(memory.part(0, values.clone())?, memory.part(1, values)?, steps)
            }
            Integer::I16 => {
                quantize::<i16>(memory.part(0, values.clone())?, memory.part(1, values)?, steps)
            }
            Integer::I32 => {
                quantize::<i32>(memory.part(0, values.clone())?, memory.part(1, values)?, steps)
            }
        }
    }
}

/// From integers to f32.
///
/// Operands: the input and the output, which may overlap it if it ends at or below its end.
#[derive(Clone, Copy, Debug)]
pub struct Dequantize {
    /// Values in the tensor.
    pub len: usize,
    /// The input's type.
    pub integer: Integer,
    /// The input's scale and zero point.
    pub quantization: Quantization,
}

impl Step for Dequantize {
    #[inline(always)]
    fn rows(&self) -> usize {
        flat_rows(self.len)
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let (memory, values) = (frame.shared(), flat_values(self.len, rows));
        let steps = self.quantization;
        match self.integer {
            Integer::I8 => {
                dequantize::<i8>(memory.part(0, values.clone())?, memory.part(1, values)?, steps)
            }
            Integer::U8 => {
                dequantize::<u8>(memory.part(0, values.clone())?, memory.part(1, values)?, steps)
            }
            Integer::I16 => {
                dequantize::<i16>(memory.part(0, values.clone())?, memory.part(1, values)?, steps)
            }
            Integer::I32 => {
                dequantize::<i32>(memory.part(0, values.clone())?, memory.part(1, values)?, steps)
            }
        }
    }
}

#[inline(never)]
fn quantize<T: Value>(input: &[Cell<f32>], output: &[Cell<T>], to: Quantization) -> Option<()> {
    map(
        input,
        output,
        #[inline(always)]
        |real| T::from_real(real, to.scale, to.zero_point).0,
    )
}

#[cfg(fpu)]
#[inline(never)]
fn quantize_by_estimates(input: &[Cell<f32>], output: &[Cell<i8>], to: Quantization) -> Option<()> {
    crate::kernel::quantize(input, output, to, |real| {
        i8::from_real(real, to.scale, to.zero_point).0
    })
}

#[inline(never)]
fn dequantize<T: Value>(input: &[Cell<T>], output: &[Cell<f32>], from: Quantization) -> Option<()> {
    map(input, output, |stored| stored.to_real(from.scale, from.zero_point))
}

/// Applies `function` to each value, from the first to the last.
#[inline(always)]
fn map<I: Pod, O: Pod>(
    input: &[Cell<I>],
    output: &[Cell<O>],
    function: impl Fn(I) -> O,
) -> Option<()> {
    let mut index = 0;
    // With an FPU, the loop itself would be much of the work at opt-level `s`.
    while cfg!(fpu)
        && let Some([a, b, c, d, ..]) = input.get(index..)
        && let Some([w, x, y, z, ..]) = output.get(index..)
    {
        let (a, b, c, d) = (a.get(), b.get(), c.get(), d.get());
        w.set(function(a));
        x.set(function(b));
        y.set(function(c));
        z.set(function(d));
        index += 4;
    }
    while index < input.len() {
        output.get(index)?.set(function(input.get(index)?.get()));
        index += 1;
    }
    Some(())
}
