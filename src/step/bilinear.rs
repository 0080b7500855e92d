//! Bilinear resizing.

use core::cell::Cell;
use core::ops::Range;

use bytemuck::Pod;

use super::frame::{Frame, Step};
use crate::window::Shape;

/// Makes each pixel from the four input pixels round it.
///
/// Operands: the input; a table for the output's rows, and one for its columns; and the output, which
/// must not overlap the input. An entry is three words: where the two neighbours start, in values,
/// and the weight of the second, as an f32 or, for int8, in units of 2^-[`BITS`](Self::BITS).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bilinear {
    /// The shape that is written.
    pub output: Shape,
    /// Whether the values are f32, and not int8.
    pub real: bool,
}

impl Step for Bilinear {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.output.height
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        if self.real {
            self.fill(frame, rows, blend_reals)
        } else {
            self.fill(frame, rows, blend_int8)
        }
    }
}

/// The channels of the pixels above left, above right, below left and below right.
type Corners<'a, T> = [&'a [Cell<T>]; 4];

impl Bilinear {
    /// The bits in the fraction of an int8 position.
    pub const BITS: u32 = 10;

    #[inline(always)]
    fn fill<T: Pod>(
        &self,
        frame: Frame,
        rows: Range<usize>,
        blend: impl Fn(Corners<T>, [u32; 2], &[Cell<T>]) -> Option<()>,
    ) -> Option<()> {
        let Shape { width, channels, .. } = self.output;
        let table = |operand| Some(frame.constant::<u32>(operand)?.as_chunks::<3>().0);
        let (down, across) = (table(1)?.get(rows.clone())?, table(2)?.get(..width)?);
        let memory = frame.shared();
        let input = memory.tail(0)?;
        let mut output = memory.tail(3)?.get(rows.start * width * channels..)?;
        for &[above, below, y] in down {
            let (above, below) = (input.get(above as usize..)?, input.get(below as usize..)?);
            for &[left, right, x] in across {
                let (left, right) = (left as usize, right as usize);
                let corners = [
                    above.get(left..)?,
                    above.get(right..)?,
                    below.get(left..)?,
                    below.get(right..)?,
                ];
                blend(corners, [y, x], output.get(..channels)?)?;
                output = output.get(channels..)?;
            }
        }
        Some(())
    }
}

#[inline(always)]
fn blend<T: Copy>(
    [a, b, c, d]: Corners<T>,
    output: &[Cell<T>],
    mix: impl Fn([T; 4]) -> T,
) -> Option<()> {
    let len = output.len();
    let (a, b, c, d) = (a.get(..len)?, b.get(..len)?, c.get(..len)?, d.get(..len)?);
    for at in 0..len {
        let corners = [a.get(at)?.get(), b.get(at)?.get(), c.get(at)?.get(), d.get(at)?.get()];
        output.get(at)?.set(mix(corners));
    }
    Some(())
}

#[inline(never)]
fn blend_reals(corners: Corners<f32>, [y, x]: [u32; 2], output: &[Cell<f32>]) -> Option<()> {
    let (y, x) = (f32::from_bits(y), f32::from_bits(x));
    blend(corners, output, |[a, b, c, d]| {
        let (above, below) = (a + (b - a) * x, c + (d - c) * x);
        above + (below - above) * y
    })
}

#[inline(never)]
fn blend_int8(corners: Corners<i8>, [y, x]: [u32; 2], output: &[Cell<i8>]) -> Option<()> {
    let between = |a: i32, b: i32, weight: u32| (a << Bilinear::BITS) + (b - a) * weight as i32;
    blend(corners, output, |[a, b, c, d]| {
        let exact = between(between(a.into(), b.into(), x), between(c.into(), d.into(), x), y);
        // Ties go away from zero.
        ((exact + (1 << (2 * Bilinear::BITS - 1)) + (exact >> 31)) >> (2 * Bilinear::BITS)) as i8
    })
}
