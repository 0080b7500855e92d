//! The product of two tensors of matrices.

use core::cell::Cell;
use core::ops::Range;

use bytemuck::Pod;

use super::arithmetic::Rescale;
use super::frame::{Frame, Step};
use super::walk::{Band, Loop, outer_turns, walk};
use crate::kernel::dot::Rows;
use crate::kernel::memory::Source;
use crate::kernel::{BASELINE, SOFT_FLOAT};

/// Which rows of one tensor meet which rows of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Products<const RANK: usize> {
    /// Values in a row of either.
    pub depth: usize,
    /// The consecutive rows of the second that each row of the first meets.
    pub columns: usize,
    /// The loops over the rows of the first, from the inside out, with the strides of both.
    pub outer: [Loop<2>; RANK],
}

/// One row of the first operand.
struct Row<'a, T> {
    operands: [Source<'a, T>; 2],
    /// Where it starts, and where the rows that it meets do.
    first: [usize; 2],
    output: &'a [Cell<T>],
}

impl<const RANK: usize> Products<RANK> {
    #[inline(always)]
    fn each<T: Pod>(
        &self,
        frame: Frame,
        rows: Range<usize>,
        row: impl Fn(Row<T>) -> Option<()>,
    ) -> Option<()> {
        let (Band { loops, first, skipped }, memory) =
            (Band::new(self.outer, rows), frame.shared());
        let operands = [memory.source(0)?, memory.source(1)?];
        let mut output = memory.tail(2)?.get(skipped * self.columns..)?;
        walk(
            &loops,
            first,
            #[inline(always)]
            |first| {
                row(Row { operands, first, output: output.get(..self.columns)? })?;
                output = output.get(self.columns..)?;
                Some(())
            },
        )
    }
}

/// How one type sums and finishes its products. Closures would not always be inlined.
trait Summing: Copy {
    type Value: Copy;
    type Sum: Copy;

    fn sums<const N: usize>(self, rows: Rows<Self::Value, N>) -> [Self::Sum; N];

    fn finish(self, sum: Self::Sum) -> Self::Value;

    /// Fills the outputs of one row, `N` at a time and then singly.
    #[inline(always)]
    fn fill<const N: usize>(self, row: Row<Self::Value>, depth: usize) -> Option<()> {
        let Row { operands, mut first, output } = row;
        let (groups, rest) = output.as_chunks::<N>();
        for group in groups {
            let sums = self.sums::<N>(Rows::new(operands, first, depth)?);
            for column in 0..N {
                group[column].set(self.finish(sums[column]));
            }
            first[1] += N * depth;
        }
        for value in rest {
            value.set(self.finish(self.sums::<1>(Rows::new(operands, first, depth)?)[0]));
            first[1] += depth;
        }
        Some(())
    }
}

#[derive(Clone, Copy)]
struct Int8<'a> {
    zero_point: i32,
    /// What the second operand's zero point adds to every sum of the row.
    excess: i32,
    output: &'a Rescale,
}

impl Summing for Int8<'_> {
    type Value = i8;
    type Sum = i32;

    // Out of line where registers are few, so that the loop has them all.
    #[cfg_attr(thumb2, inline(always))]
    #[cfg_attr(not(thumb2), inline(never))]
    fn sums<const N: usize>(self, rows: Rows<i8, N>) -> [i32; N] {
        rows.dots(self.zero_point)
    }

    #[inline(always)]
    fn finish(self, sum: i32) -> i8 {
        self.output.apply_to_any(sum.wrapping_sub(self.excess))
    }
}

#[derive(Clone, Copy)]
struct Real;

impl Summing for Real {
    type Value = f32;
    type Sum = f32;

    #[inline(always)]
    fn sums<const N: usize>(self, rows: Rows<f32, N>) -> [f32; N] {
        rows.dots()
    }

    #[inline(always)]
    fn finish(self, sum: f32) -> f32 {
        sum
    }
}

/// As many sums as there are registers for.
const INT8_GROUP: usize = if BASELINE { 2 } else { 4 };
const REAL_GROUP: usize = if SOFT_FLOAT { 1 } else { 4 };

/// int8 matrices times the transposes of others.
///
/// Operands: both inputs, wherever they are, and the output, which must not overlap them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatMul<const RANK: usize> {
    /// Which rows.
    pub over: Products<RANK>,
    /// Those of the inputs.
    pub zero_points: [i32; 2],
    /// From a sum to the output.
    pub output: Rescale,
}

impl<const RANK: usize> Step for MatMul<RANK> {
    #[inline(always)]
    fn rows(&self) -> usize {
        outer_turns(&self.over.outer).unwrap_or(1)
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let (depth, [zero_a, zero_b]) = (self.over.depth, self.zero_points);
        self.over.each::<i8>(
            frame,
            rows,
            #[inline(always)]
            |row| {
                let own = Rows::<_, 1>::new([row.operands[0]; 2], [row.first[0]; 2], depth)?;
                let [total] = own.fold([-zero_a * depth as i32], |sum, a, _| sum + i32::from(a));
                let summing =
                    Int8 { zero_point: zero_a, excess: zero_b * total, output: &self.output };
                summing.fill::<INT8_GROUP>(row, depth)
            },
        )
    }
}

/// [`MatMul`] in f32, with the same operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RealMatMul<const RANK: usize> {
    /// Which rows.
    pub over: Products<RANK>,
}

impl<const RANK: usize> Step for RealMatMul<RANK> {
    #[inline(always)]
    fn rows(&self) -> usize {
        outer_turns(&self.over.outer).unwrap_or(1)
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        self.over.each::<f32>(
            frame,
            rows,
            #[inline(always)]
            |row| Real.fill::<REAL_GROUP>(row, self.over.depth),
        )
    }
}
