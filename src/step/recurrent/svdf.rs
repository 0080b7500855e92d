//! The integer SVDF: a dense layer, then a filter over the history of each of its outputs.

use core::cell::Cell;
use core::ops::Range;

use crate::int8::Multiplier;
use crate::kernel::history::{Slot, advance};
use crate::kernel::int16::limit;
use crate::kernel::int16::matrix::{BLOCK, Lane, Matrix, load};
use crate::kernel::{keep_rolled, saturate};
use crate::step::frame::{Frame, Step};
use crate::step::int16::split;

/// The sizes of an SVDF. A row is a span of its units, for one input of the batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FilterBank {
    /// Separate inputs, each with a history of its own.
    pub batch: usize,
    /// Values in each input.
    pub inputs: usize,
    /// Values in each output.
    pub units: usize,
    /// The filters that add up to one unit.
    pub rank: usize,
    /// The values in each filter's history, oldest first.
    pub memory: usize,
    /// The most units in a row: a multiple of 4.
    pub span: usize,
}

impl FilterBank {
    #[inline(always)]
    fn spans(&self) -> usize {
        self.units.div_ceil(self.span.max(1))
    }

    #[inline(always)]
    pub(super) fn rows(&self) -> usize {
        self.batch * self.spans()
    }

    /// Which input of the batch a row belongs to, and its units.
    #[inline(always)]
    pub(super) fn row(&self, row: usize) -> Option<(usize, Range<usize>)> {
        let (item, span) = split(row, self.spans())?;
        Some((item, span * self.span..self.units.min((span + 1) * self.span)))
    }

    /// Adds the `features` of some units to their histories, and gives `finish` each unit's sum.
    /// Each `S` is one of `slots` in a filter.
    #[inline(always)]
    pub(super) fn filter<S: Slot>(
        &self,
        (history, weights, slots): (&[Cell<S>], &[S], usize),
        (item, units): (usize, Range<usize>),
        features: impl Fn(usize) -> Option<S>,
        mut finish: impl FnMut(usize, S::Sum) -> Option<()>,
    ) -> Option<()> {
        let (unit_slots, len) = (self.rank * slots, units.len() * self.rank * slots);
        let mut history =
            history.get((item * self.units + units.start) * unit_slots..)?.get(..len)?;
        let mut weights = weights.get(units.start * unit_slots..)?.get(..len)?;
        for index in 0..units.len() {
            keep_rolled();
            let mut sum = S::Sum::default();
            for part in 0..self.rank {
                let (own, taps);
                (own, history) = history.split_at_checked(slots)?;
                (taps, weights) = weights.split_at_checked(slots)?;
                sum = advance(own, taps, features(index * self.rank + part)?, sum);
            }
            finish(units.start + index, sum)?;
        }
        Some(())
    }
}

/// An SVDF on int8 values, with an int8 or int16 history.
///
/// Operands: the input; the matrix; the weights over time; the biases; the history, which it
/// updates; the output; and the scratch space.
#[derive(Clone, Copy, Debug)]
pub struct Svdf {
    /// Sizes.
    pub bank: FilterBank,
    /// Whether the history and its weights are int16.
    pub is_int16: bool,
    /// The weights on the input.
    pub matrix: Matrix,
    /// From a sum to the history, and from a sum to the output.
    pub multipliers: [Multiplier; 2],
    /// Of the history and the output.
    pub zero_points: [i32; 2],
}

impl Step for Svdf {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.bank.rows()
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        match (self.is_int16, self.bank.memory) {
            (false, memory) => self.run_as(frame, rows, memory, |value| value as i8),
            (true, memory) if memory % 2 == 1 => {
                self.run_as(frame, rows, memory, |value| value as i16)
            }
            (true, memory) => self.run_as(frame, rows, memory / 2, |value| value as u32),
        }
    }
}

impl Svdf {
    /// The size of the scratch space: a vector, its total, and the sums of a span's filters.
    pub const fn scratch_bytes(&self) -> usize {
        2 * self.matrix.inputs() + 4 + 4 * self.bank.span * self.bank.rank
    }

    #[inline(always)]
    fn run_as<S: Slot<Sum = i32>>(
        &self,
        frame: Frame,
        rows: Range<usize>,
        slots: usize,
        narrow: impl Fn(i32) -> S,
    ) -> Option<()> {
        let Self { bank, matrix, multipliers: [to_history, to_output], zero_points, .. } = self;
        let (weights, taps) = (frame.constant::<u32>(1)?, frame.constant::<S>(2)?);
        let (bias, memory) = (frame.constant::<i32>(3)?, frame.shared());
        let vector = memory.part::<i16>(6, 0..matrix.inputs())?;
        let (total, sums) =
            memory.part::<i32>(6, vector.len() / 2..self.scratch_bytes() / 4)?.split_first()?;
        let highest = if self.is_int16 { 32767 } else { 127 };
        for row in rows {
            let (item, units) = bank.row(row)?;
            if units.start == 0 {
                total.set(load(
                    memory.part::<i8>(0, item * bank.inputs..(item + 1) * bank.inputs)?,
                    vector,
                )?);
            }
            let sums = sums.get(..(units.len() * bank.rank).next_multiple_of(BLOCK))?;
            let weights = weights.get(matrix.words(units.start * bank.rank)..)?;
            matrix.multiply(weights, [Lane { vector, total: total.get(), sums }])?;
            let output = memory.part::<i8>(5, item * bank.units..(item + 1) * bank.units)?;
            bank.filter(
                (memory.tail(4)?, taps, slots),
                (item, units),
                #[inline(always)]
                |filter| {
                    // As in TFLite Micro, the zero point comes after the limits, and may wrap.
                    let feature = to_history.apply_small(sums.get(filter)?.get());
                    Some(narrow(limit(feature, -highest - 1, highest) + zero_points[0]))
                },
                #[inline(always)]
                |unit, sum| {
                    let scaled = to_output.apply_saturating(sum.wrapping_add(*bias.get(unit)?));
                    output.get(unit)?.set(saturate(scaled.saturating_add(zero_points[1])));
                    Some(())
                },
            )?;
        }
        Some(())
    }
}
