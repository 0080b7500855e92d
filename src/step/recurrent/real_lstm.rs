//! The f32 LSTM.

use core::ops::Range;

use super::sequence::Sequence;
use crate::kernel::float;
use crate::step::frame::{Frame, Step};

/// An LSTM, as one dense layer on the input and the hidden state together. A span's maps are its
/// input, forget and output gates, then its candidates.
///
/// Operands: the input; the weights; the biases; the hidden state and the cell, which it updates;
/// the output; and the scratch space.
#[derive(Clone, Copy, Debug)]
pub struct RealLstm {
    /// Sizes.
    pub sequence: Sequence,
    /// The largest magnitude of a cell.
    pub clip: f32,
}

impl RealLstm {
    /// The size of the scratch space: a vector, and a span of gates.
    pub const fn scratch_bytes(&self) -> usize {
        4 * (self.sequence.inputs + self.sequence.units + 4 * self.sequence.span)
    }
}

impl Step for RealLstm {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.sequence.rows()
    }

    #[inline(never)]
    fn run_rows(&self, mut frame: Frame, rows: Range<usize>) -> Option<()> {
        let len = self.sequence.inputs + self.sequence.units;
        for row in rows {
            let row = self.sequence.row(row)?;
            if row.units.start == 0 {
                let memory = frame.reborrow().shared();
                let values =
                    memory.part::<f32>(0, row.input)?.iter().chain(memory.part(3, row.state)?);
                values.zip(memory.tail(6)?).for_each(|(from, to)| to.set(from.get()));
            }
            let (maps, units) = (4 * row.units.start..4 * row.units.end, row.units.len());
            let weights = frame.constant(1)?.get(maps.start * len..maps.end * len)?;
            let bias = frame.constant(2)?.get(maps)?;
            let (vector, gates) =
                frame.reborrow().reals(6, 0..len + 4 * units)?.split_at_mut_checked(len)?;
            float::dense(weights, bias, vector, gates).ok()?;
            let (gates, candidates) = gates.split_at_mut_checked(3 * units)?;
            float::sigmoid(gates);
            float::tanh(candidates);

            // Each new cell takes its candidate's place, for the second tanh.
            let last = len + 3 * units..len + 4 * units;
            let memory = frame.reborrow().shared();
            let (gates, candidates) =
                (memory.part::<f32>(6, len..last.start)?, memory.part::<f32>(6, last.clone())?);
            for (unit, (cell, candidate)) in
                memory.part::<f32>(4, row.updated.clone())?.iter().zip(candidates).enumerate()
            {
                let sum = gates.get(units + unit)?.get() * cell.get()
                    + gates.get(unit)?.get() * candidate.get();
                cell.set(if sum.abs() > self.clip { self.clip.copysign(sum) } else { sum });
                candidate.set(cell.get());
            }
            float::tanh(frame.reborrow().reals(6, last.clone())?);
            let memory = frame.reborrow().shared();
            let factors = memory
                .part::<f32>(6, len + 2 * units..last.start)?
                .iter()
                .zip(memory.part::<f32>(6, last)?);
            let results = memory.part(3, row.updated)?.iter().zip(memory.part(5, row.output)?);
            for ((gate, cell), (hidden, output)) in factors.zip(results) {
                hidden.set(gate.get() * cell.get());
                output.set(hidden.get());
            }
        }
        Some(())
    }
}
