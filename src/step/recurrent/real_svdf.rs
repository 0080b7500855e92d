//! The f32 SVDF.

use core::ops::Range;

use super::svdf::FilterBank;
use crate::kernel::float;
use crate::step::frame::{Frame, Step};

/// An SVDF, without its activation.
///
/// Operands: the input; the weights on it; the weights over time; the biases; the history, which it
/// updates; the output; scratch space for an input and the filters of a span; and a zero for
/// each of those filters.
#[derive(Clone, Copy, Debug)]
pub struct RealSvdf {
    /// Sizes.
    pub bank: FilterBank,
}

impl Step for RealSvdf {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.bank.rows()
    }

    #[inline(never)]
    fn run_rows(&self, mut frame: Frame, rows: Range<usize>) -> Option<()> {
        let FilterBank { inputs, rank, memory: slots, .. } = self.bank;
        let (taps, bias) = (frame.constant::<f32>(2)?, frame.constant::<f32>(3)?);
        for row in rows {
            let (item, units) = self.bank.row(row)?;
            let weights =
                frame.constant(1)?.get(units.start * rank * inputs..units.end * rank * inputs)?;
            let zeros = frame.constant(7)?.get(..units.len() * rank)?;
            if units.start == 0 {
                let memory = frame.reborrow().shared();
                let input = memory.part::<f32>(0, item * inputs..(item + 1) * inputs)?;
                input.iter().zip(memory.tail(6)?).for_each(|(from, to)| to.set(from.get()));
            }
            let (input, features) =
                frame.reborrow().reals(6, 0..inputs + zeros.len())?.split_at_mut_checked(inputs)?;
            float::dense(weights, zeros, input, features).ok()?;
            let memory = frame.reborrow().shared();
            let (features, output) = (
                memory.tail::<f32>(6)?.get(inputs..)?,
                memory.tail(5)?.get(item * self.bank.units..)?,
            );
            self.bank.filter(
                (memory.tail(4)?, taps, slots),
                (item, units),
                |filter| Some(features.get(filter)?.get()),
                |unit, sum| {
                    output.get(unit)?.set(bias.get(unit)? + sum);
                    Some(())
                },
            )?;
        }
        Some(())
    }
}
