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

/// Fills groups of `N` outputs from the `sums` that start at `first`, and gives the next start.
#[inline(always)]
fn fill<T, S: Copy, const N: usize>(
    (mut first, depth): ([usize; 2], usize),
    output: &[[Cell<T>; N]],
    sums: impl Fn([usize; 2]) -> Option<[S; N]>,
    finish: impl Fn(S) -> T,
) -> Option<[usize; 2]> {
    for group in output {
        let sums = sums(first)?;
        for column in 0..N {
            group[column].set(finish(sums[column]));
        }
        first[1] += N * depth;
    }
    Some(first)
}

/// As many sums as there are registers for.
const INT8_GROUP: usize = if BASELINE { 2 } else { 4 };
const REAL_GROUP: usize = if SOFT_FLOAT { 1 } else { 4 };

/// Out of line, so that the loop has every register.
#[inline(never)]
fn int8_sums<const N: usize>(
    operands: [Source<i8>; 2],
    first: [usize; 2],
    depth: usize,
    zero_point: i32,
) -> Option<[i32; N]> {
    Some(Rows::new(operands, first, depth)?.dots(zero_point))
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
                let row = Rows::<_, 1>::new([operands[0]; 2], [first[0]; 2], depth)?;
                let [total] = row.fold([-zero_a * depth as i32], |sum, a, _| sum + i32::from(a));
                let finish = |sum: i32| self.output.apply_to_any(sum - zero_b * total);
                let (groups, rest) = output.as_chunks::<INT8_GROUP>();
                let sums = |first| int8_sums(operands, first, depth, zero_a);
                let first = fill((first, depth), groups, sums, finish)?;
                let sum = |first| int8_sums::<1>(operands, first, depth, zero_a);
                fill((first, depth), rest.as_chunks().0, sum, finish).map(drop)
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
                let (depth, add) = (self.over.depth, |sum: f32, a, b| sum + a * b);
                let (groups, rest) = output.as_chunks::<REAL_GROUP>();
                let sums = |first| Some(Rows::new(operands, first, depth)?.fold([0.0; _], add));
                let first = fill((first, depth), groups, sums, |sum| sum)?;
                let sum = |first| Some(Rows::new(operands, first, depth)?.fold([0.0], add));
                fill((first, depth), rest.as_chunks().0, sum, |sum| sum).map(drop)
            },
        )
    }
}
