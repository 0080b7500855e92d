//! f32 softmax.

use core::ops::Range;

use super::frame::{Frame, Step};
use crate::math;

/// Softmax or its logarithm, in place. Operand: the tensor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RealSoftmax {
    /// Separate sets of scores.
    pub rows: usize,
    /// Scores in each set.
    pub classes: usize,
    /// What scores are first multiplied by.
    pub beta: f32,
    /// Whether to give logarithms of probabilities.
    pub log: bool,
}

impl Step for RealSoftmax {
    #[inline(always)]
    fn rows(&self) -> usize {
        self.rows
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let values = frame.reals(0, 0..self.rows * self.classes)?;
        for row in rows {
            let scores = values.get_mut(row * self.classes..)?.get_mut(..self.classes)?;
            if self.beta != 1.0 {
                scores.iter_mut().for_each(|score| *score *= self.beta);
            }
            if self.log {
                let total = math::log_sum_exp(scores);
                scores.iter_mut().for_each(|score| *score -= total);
            } else {
                math::softmax(scores);
            }
        }
        Some(())
    }
}
