//! Steps that collapse axes.

use core::cell::Cell;
use core::ops::Range;

use bytemuck::Pod;

use super::arithmetic::Rescale;
use super::frame::{Frame, Step};
use super::walk::{Band, Loop, outer_turns, walk};
use crate::kernel::pool::{
    Lanes, LanesUser, NARROW_CELLS, Steps, Total, Windows, reduce, with_lanes,
};
use crate::math;

/// The values from the start of a tensor on.
type Tail<'a, T> = &'a [Cell<T>];

/// Which values of a tensor go into each output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reduction<const RANK: usize> {
    /// Values along the last axes, if they are kept; otherwise 1.
    pub channels: usize,
    /// The inner run of axes that collapse.
    pub columns: Loop<1>,
    /// The outer run of axes that collapse.
    pub rows: Loop<1>,
    /// The other axes that are kept, from the inside out.
    pub outer: [Loop<1>; RANK],
}

impl<const RANK: usize> Reduction<RANK> {
    /// The values that go into one output.
    #[inline(always)]
    pub const fn cells(&self) -> usize {
        self.rows.count * self.columns.count
    }

    /// The reduction that gives some rows, and where its input and output start.
    #[inline(always)]
    pub(super) fn band<'a, T: Pod>(
        &self,
        frame: Frame<'a>,
        rows: Range<usize>,
    ) -> Option<(Self, Tail<'a, T>, Tail<'a, T>)> {
        let (Band { loops, first: [first], skipped }, memory) =
            (Band::new(self.outer, rows), frame.shared());
        let output = memory.tail(1)?.get(skipped * self.channels..)?;
        Some((Self { outer: loops, ..*self }, memory.tail(0)?.get(first..)?, output))
    }
}

/// The mean or the sum of int8 values.
///
/// Operands: the input, and the output, which must not overlap it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mean<const RANK: usize> {
    /// Which values.
    pub over: Reduction<RANK>,
    /// The input's zero point.
    pub zero_point: i32,
    /// From the sum to the output.
    pub output: Rescale,
}

impl<const RANK: usize> Step for Mean<RANK> {
    #[inline(always)]
    fn rows(&self) -> usize {
        outer_turns(&self.over.outer).unwrap_or(1)
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let (over, input, output) = self.over.band(frame, rows)?;
        Self { over, ..*self }.reduce(input, output)
    }

    #[inline(always)]
    fn run(&self, frame: Frame) -> Option<()> {
        let memory = frame.shared();
        self.reduce(memory.tail(0)?, memory.tail(1)?)
    }
}

impl<const RANK: usize> Mean<RANK> {
    #[inline(always)]
    fn reduce(&self, input: &[Cell<i8>], output: &[Cell<i8>]) -> Option<()> {
        let words = self.over.cells() <= NARROW_CELLS;
        with_lanes(self.over.channels, words, MeanOf { mean: self, input, output })
    }
}

struct MeanOf<'a, const RANK: usize> {
    mean: &'a Mean<RANK>,
    input: &'a [Cell<i8>],
    output: &'a [Cell<i8>],
}

#[derive(Clone, Copy)]
struct Scaled<'a> {
    cells: usize,
    offset: i32,
    output: &'a Rescale,
}

impl Total for Scaled<'_> {
    #[inline(always)]
    fn cells(self) -> usize {
        self.cells
    }

    #[inline(never)]
    fn finish(self, sum: i32) -> i8 {
        self.output.apply(sum.wrapping_sub(self.offset))
    }
}

impl<'a, const RANK: usize> LanesUser<Scaled<'a>> for MeanOf<'a, RANK> {
    #[inline(always)]
    fn run<L: Lanes<Scaled<'a>>>(self) -> Option<()> {
        let Self { mean: Mean { over, zero_point, output: rescale }, input, mut output } = self;
        let cells = over.cells();
        let total =
            Scaled { cells, offset: zero_point.wrapping_mul(cells as i32), output: rescale };
        let windows = Windows {
            channels: over.channels,
            columns: Steps { count: over.columns.count, stride: over.columns.strides[0] },
            rows: Steps { count: over.rows.count, stride: over.rows.strides[0] },
            pixels: Steps::ONCE,
        }
        .arranged();
        walk(
            &over.outer,
            [0],
            #[inline(always)]
            |[first]| {
                reduce::<_, L>(total, (&windows, &windows), Steps::ONCE, (input, first), output)?;
                output = output.get(over.channels..)?;
                Some(())
            },
        )
    }
}

/// How [`RealReduce`] combines values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    /// The mean.
    Mean,
    /// The sum.
    Sum,
    /// The logarithm of the sum of the exponentials.
    LogSumExp,
}

/// A mean, sum or log-sum-exp of f32 values.
///
/// Operands: the input, and the output, which must not overlap it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RealReduce<const RANK: usize> {
    /// Which values.
    pub over: Reduction<RANK>,
    /// How they are combined.
    pub fold: Fold,
}

impl<const RANK: usize> Step for RealReduce<RANK> {
    #[inline(always)]
    fn rows(&self) -> usize {
        outer_turns(&self.over.outer).unwrap_or(1)
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let (over, input, output) = self.over.band(frame, rows)?;
        Self { over, ..*self }.reduce(input, output)
    }

    #[inline(always)]
    fn run(&self, frame: Frame) -> Option<()> {
        let memory = frame.shared();
        self.reduce(memory.tail(0)?, memory.tail(1)?)
    }
}

impl<const RANK: usize> RealReduce<RANK> {
    #[inline(always)]
    fn reduce(&self, input: &[Cell<f32>], output: &[Cell<f32>]) -> Option<()> {
        let mut outputs = output.iter();
        walk(
            &self.over.outer,
            [0],
            #[inline(always)]
            |[first]| {
                for channel in 0..self.over.channels {
                    outputs.next()?.set(self.one(input.get(first + channel..)?)?);
                }
                Some(())
            },
        )
    }

    #[inline(always)]
    fn one(&self, input: &[Cell<f32>]) -> Option<f32> {
        let sum = |sum, value| sum + value;
        Some(match self.fold {
            Fold::Mean => self.over.fold(input, 0.0, sum)? / self.over.cells() as f32,
            Fold::Sum => self.over.fold(input, 0.0, sum)?,
            Fold::LogSumExp => {
                let largest = self.over.fold(input, f32::MIN, |a, b| if b > a { b } else { a })?;
                let sum = self.over.fold(input, 0.0, |sum, value| sum + math::exp(value - largest));
                largest + math::ln(sum?)
            }
        })
    }
}

impl<const RANK: usize> Reduction<RANK> {
    #[inline(always)]
    fn fold(&self, input: &[Cell<f32>], start: f32, step: impl Fn(f32, f32) -> f32) -> Option<f32> {
        let mut result = start;
        for row in 0..self.rows.count {
            for column in 0..self.columns.count {
                let at = row * self.rows.strides[0] + column * self.columns.strides[0];
                result = step(result, input.get(at)?.get());
            }
        }
        Some(result)
    }
}
