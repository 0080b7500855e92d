//! The product of two tensors of matrices.

use core::cell::Cell;
use core::ops::Range;

use bytemuck::Pod;

use super::arithmetic::Rescale;
use super::frame::{Frame, Step};
use super::walk::{Band, Loop, outer_turns, walk};
use crate::kernel::dot::dots;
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

impl<const RANK: usize> Products<RANK> {
    /// Calls `row` with both operands, where it starts in each, and the outputs that it gives.
    #[inline(always)]
    fn each<T: Pod>(
        &self,
        frame: Frame,
        rows: Range<usize>,
        row: impl Fn([Source<T>; 2], [usize; 2], &[Cell<T>]) -> Option<()>,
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
                row(operands, first, output.get(..self.columns)?)?;
                output = output.get(self.columns..)?;
                Some(())
            },
        )
    }
}

/// Fills `output` with the products of one row and consecutive others, `N` at a time.
#[inline(always)]
fn fill<T: Copy, S: Copy + Default, const N: usize>(
    (operands, mut first, depth): ([Source<T>; 2], [usize; 2], usize),
    output: &[Cell<T>],
    add: impl Fn(S, T, T) -> S + Copy,
    finish: impl Fn(S) -> T,
) -> Option<()> {
    let (groups, rest) = output.as_chunks::<N>();
    for group in groups {
        let sums = dots::<T, S, N>(operands, first, depth, add)?;
        for column in 0..N {
            group[column].set(finish(sums[column]));
        }
        first[1] += N * depth;
    }
    for value in rest {
        value.set(finish(dots::<T, S, 1>(operands, first, depth, add)?[0]));
        first[1] += depth;
    }
    Some(())
}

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
            |operands, first, output| {
                // The second zero point takes the same from every sum of the row.
                let total = |sum: i32, a, _| sum + i32::from(a) - zero_a;
                let offset = zero_b * dots::<i8, i32, 1>(operands, first, depth, total)?[0];
                let add = move |sum: i32, a, b| sum + (i32::from(a) - zero_a) * i32::from(b);
                let finish = |sum: i32| self.output.apply_to_any(sum - offset);
                if BASELINE {
                    fill::<_, _, 2>((operands, first, depth), output, add, finish)
                } else {
                    fill::<_, _, 4>((operands, first, depth), output, add, finish)
                }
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
            |operands, first, output| {
                let (row, add) = ((operands, first, self.over.depth), |sum: f32, a, b| sum + a * b);
                if SOFT_FLOAT {
                    fill::<f32, _, 1>(row, output, add, |sum| sum)
                } else {
                    fill::<f32, _, 4>(row, output, add, |sum| sum)
                }
            },
        )
    }
}
