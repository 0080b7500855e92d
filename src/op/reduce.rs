//! Steps that collapse axes.

use core::cell::Cell;

use super::arithmetic::Rescale;
use super::walk::{Loop, walk};
use crate::kernel::vector::{
    Lanes, LanesUser, Memory, NARROW_CELLS, Patch, Steps, Total, reduce, with_lanes,
};
use crate::math;

/// Which values of a tensor go into each output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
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
}

/// The mean of int8 values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Mean<const RANK: usize> {
    /// Which values.
    pub over: Reduction<RANK>,
    /// The input's zero point.
    pub zero_point: i32,
    /// From the sum to the output.
    pub output: Rescale,
}

impl<const RANK: usize> Mean<RANK> {
    /// The output must not overlap the input.
    #[inline(always)]
    pub fn run(&self, arena: &mut [u32], input: usize, output: usize) {
        let memory = Memory::new(arena);
        if let (Some(input), Some(output)) = (memory.tail(input), memory.tail(output)) {
            let words = self.over.cells() <= NARROW_CELLS;
            with_lanes(self.over.channels, words, MeanOf { mean: self, input, output });
        }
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
        let patch = Patch {
            channels: over.channels,
            columns: Steps { count: over.columns.count, stride: over.columns.strides[0] },
            rows: Steps { count: over.rows.count, stride: over.rows.strides[0] },
            pixels: Steps::ONCE,
        }
        .arranged();
        walk(
            &over.outer,
            #[inline(always)]
            |[first]| {
                reduce::<_, L>(total, (&patch, &patch), Steps::ONCE, (input, first), output)?;
                output = output.get(over.channels..)?;
                Some(())
            },
        )
    }
}

/// How [`RealReduce`] combines values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Fold {
    /// The mean.
    Mean,
    /// The sum.
    Sum,
    /// The logarithm of the sum of the exponentials.
    LogSumExp,
}

/// A mean, sum or log-sum-exp of f32 values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct RealReduce<const RANK: usize> {
    /// Which values.
    pub over: Reduction<RANK>,
    /// How they are combined.
    pub fold: Fold,
}

impl<const RANK: usize> RealReduce<RANK> {
    /// The output must not overlap the input.
    #[inline(always)]
    pub fn run(&self, arena: &mut [u32], input: usize, output: usize) {
        let memory = Memory::new(arena);
        let (Some(input), Some(output)) = (memory.tail(input), memory.tail::<f32>(output)) else {
            return;
        };
        let mut outputs = output.iter();
        walk(
            &self.over.outer,
            #[inline(always)]
            |[first]| {
                for channel in 0..self.over.channels {
                    outputs.next()?.set(self.one(input.get(first + channel..)?)?);
                }
                Some(())
            },
        );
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
