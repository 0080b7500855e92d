//! The integer LSTM.

use core::ops::Range;

use bytemuck::Pod;

use super::sequence::Sequence;
use crate::int8::Multiplier;
use crate::kernel::int16::curve::{ONE, Segments, segments, sigmoid, tanh};
use crate::kernel::int16::matrix::{Lane, Matrix, load};
use crate::kernel::int16::saturate;
use crate::kernel::keep_rolled;
use crate::step::frame::{Frame, Step};
use crate::step::int16::Argument;

/// An LSTM on int8 or int16 values, with an int16 cell. The four maps of a block are the input,
/// forget, candidate and output gates of one unit.
///
/// Operands: the input; the two matrices; the [`Segments`]; the hidden state and the cell, which it
/// updates; the output; and the scratch space.
#[derive(Clone, Copy, Debug)]
pub struct Lstm {
    /// Sizes.
    pub sequence: Sequence,
    /// Whether the input, the hidden state and the output are int16.
    pub is_int16: bool,
    /// The weights on the input, and on the hidden state.
    pub matrices: [Matrix; 2],
    /// The arithmetic of a unit.
    pub scales: CellScales,
}

/// The arithmetic of one unit of an [`Lstm`]. Gates are in steps of 2^-15.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CellScales {
    /// For each gate, from its two sums to steps of 2^-12.
    pub gates: [[Multiplier; 2]; 4],
    /// From a product of two gates to the cell.
    pub to_cell: Multiplier,
    /// The lowest and the highest cell.
    pub cell_ends: [i32; 2],
    /// From the cell to the argument of tanh.
    pub from_cell: Argument,
    /// From a product of two gates to the hidden state.
    pub to_hidden: Multiplier,
    /// The hidden state's zero point.
    pub zero_point: i32,
}

impl Step for Lstm {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.sequence.rows()
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        if self.is_int16 {
            self.run_as(
                frame,
                rows,
                #[inline(always)]
                |hidden| saturate(hidden) as i16,
            )
        } else {
            self.run_as(frame, rows, crate::kernel::saturate)
        }
    }
}

impl Lstm {
    /// The size of the scratch space: for each matrix, a vector, its total and a span of sums.
    pub const fn scratch_bytes(&self) -> usize {
        2 * (self.matrices[0].inputs() + self.matrices[1].inputs()) + 8 + 32 * self.sequence.span
    }

    #[inline(always)]
    fn run_as<T: Pod + Into<i32>>(
        &self,
        frame: Frame,
        rows: Range<usize>,
        store: impl Fn(i32) -> T,
    ) -> Option<()> {
        let weights = [frame.constant::<u32>(1)?, frame.constant::<u32>(2)?];
        let (table, memory) = (segments(frame.constant(3)?)?, frame.shared());
        let [on_input, on_hidden] = &self.matrices;
        let len = on_input.inputs() + on_hidden.inputs();
        let (x, h) = memory.part::<i16>(7, 0..len)?.split_at_checked(on_input.inputs())?;
        let words = memory.part::<i32>(7, len / 2..self.scratch_bytes() / 4)?;
        let ([x_total, h_total], sums) = words.split_first_chunk()?;
        let (x_sums, h_sums) = sums.split_at_checked(4 * self.sequence.span)?;
        for row in rows {
            let row = self.sequence.row(row)?;
            // With the old hidden state copied, the new one can overwrite it.
            if row.units.start == 0 {
                x_total.set(load(memory.part::<T>(0, row.input)?, x)?);
                h_total.set(load(memory.part::<T>(4, row.state)?, h)?);
            }
            let (first, units) = (4 * row.units.start, row.units.len());
            let (x_sums, h_sums) = (x_sums.get(..4 * units)?, h_sums.get(..4 * units)?);
            let lane = Lane { vector: x, total: x_total.get(), sums: x_sums };
            on_input.multiply(weights[0].get(on_input.words(first)..)?, [lane])?;
            let lane = Lane { vector: h, total: h_total.get(), sums: h_sums };
            on_hidden.multiply(weights[1].get(on_hidden.words(first)..)?, [lane])?;

            let (hidden, cells) =
                (memory.part::<T>(4, row.updated.clone())?, memory.part::<i16>(5, row.updated)?);
            let output = memory.part::<T>(6, row.output)?;
            let (x_sums, h_sums) = (x_sums.as_chunks::<4>().0, h_sums.as_chunks::<4>().0);
            let places = cells.iter().zip(hidden).zip(output);
            for ((x_sums, h_sums), ((cell, hidden), output)) in
                x_sums.iter().zip(h_sums).zip(places)
            {
                let (new_cell, new_hidden) = self.scales.update(
                    table,
                    cell.get().into(),
                    #[inline(always)]
                    |gate| {
                        // Loading the next sums any sooner would spill them.
                        keep_rolled();
                        let [on_input, on_hidden] = self.scales.gates[gate];
                        let sum = self.term(on_input, x_sums[gate].get())
                            + self.term(on_hidden, h_sums[gate].get());
                        // tanh levels off well before the sum saturates.
                        (if gate == 2 { sum } else { saturate(sum) }) * (ONE >> 12)
                    },
                );
                let new_hidden = store(new_hidden);
                cell.set(new_cell as i16);
                hidden.set(new_hidden);
                output.set(new_hidden);
            }
        }
        Some(())
    }

    /// One of a gate's two sums, which saturates before they are added.
    #[inline(always)]
    fn term(&self, multiplier: Multiplier, sum: i32) -> i32 {
        saturate(if self.is_int16 {
            multiplier.apply_long(sum.into())
        } else {
            multiplier.apply_small(sum)
        })
    }
}

impl CellScales {
    /// The next cell and hidden state, from the argument of each gate.
    #[inline(always)]
    fn update(&self, table: &Segments, cell: i32, gate: impl Fn(usize) -> i32) -> (i32, i32) {
        const FORGET: Multiplier = Multiplier { mantissa: 1 << 30, exponent: -14 };
        let added =
            saturate(self.to_cell.apply_small(sigmoid(table, gate(0)) * tanh(table, gate(2))));
        let kept = FORGET.apply_small(sigmoid(table, gate(1)) * cell);
        let (mut cell, [min, max]) = (kept + added, self.cell_ends);
        if cell.wrapping_sub(min) as u32 > max.wrapping_sub(min) as u32 {
            // A branch that is seldom taken is cheaper than two selections.
            keep_rolled();
            cell = if cell < 0 { min } else { max };
        }
        let shown = tanh(table, self.from_cell.of(cell)) * sigmoid(table, gate(3));
        (cell, self.to_hidden.apply_small(shown) + self.zero_point)
    }
}
