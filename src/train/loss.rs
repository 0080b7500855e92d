//! Squared error and softmax cross-entropy.

use super::Error;
use crate::kernel::float::{update, vectorised, zip};
use crate::math;

/// The right answers for some examples, which also choose the loss.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Targets<'a> {
    /// One class for each. The loss is `-ln softmax(output)[class]`.
    Classes(&'a [usize]),
    /// All the outputs of one, then of the next. The loss is the sum of the squared errors.
    Values(&'a [f32]),
}

/// The right answer for one example: a class, or the outputs.
pub trait Target {
    /// The answer, as a list of one.
    fn as_targets(&self) -> Targets<'_>;
}

impl Target for usize {
    fn as_targets(&self) -> Targets<'_> {
        Targets::Classes(core::slice::from_ref(self))
    }
}

impl Target for &[f32] {
    fn as_targets(&self) -> Targets<'_> {
        Targets::Values(self)
    }
}

impl<const LEN: usize> Target for &[f32; LEN] {
    fn as_targets(&self) -> Targets<'_> {
        Targets::Values(*self)
    }
}

/// How a network did on some examples.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Outcome {
    /// The sum of their losses.
    pub loss: f32,
    /// How many had the largest score for their class.
    pub correct: usize,
}

impl Targets<'_> {
    /// Scores interleaved `outputs`, and writes the gradient of the loss times `scale`. Lanes
    /// beyond the targets get no gradient.
    ///
    /// The gradient aims to spread `smoothing` of each class's probability over all classes.
    pub fn score<const LANES: usize>(
        self,
        outputs: &[f32],
        smoothing: f32,
        scale: f32,
        gradient: &mut [f32],
    ) -> Result<Outcome, Error> {
        if gradient.len() != outputs.len() {
            return Err(Error::WrongSize);
        }
        update(gradient, outputs, |_, output| output);
        let (outputs, gradient) = (outputs.as_chunks::<LANES>().0, gradient.as_chunks_mut().0);
        let (outcome, examples) = match self {
            Self::Classes(classes) => {
                (cross_entropy(classes, outputs, smoothing, gradient)?, classes.len())
            }
            Self::Values(values) => squared_error(values, gradient)?,
        };
        for lanes in gradient {
            for (lane, value) in lanes.iter_mut().enumerate() {
                *value = if lane < examples { *value * scale } else { 0.0 };
            }
        }
        if outcome.loss.is_finite() { Ok(outcome) } else { Err(Error::Loss) }
    }
}

/// `gradient` starts as a copy of `scores`.
fn cross_entropy<const LANES: usize>(
    classes: &[usize],
    scores: &[[f32; LANES]],
    smoothing: f32,
    gradient: &mut [[f32; LANES]],
) -> Result<Outcome, Error> {
    if classes.is_empty() || classes.len() > LANES {
        return Err(Error::WrongSize);
    }
    let (largest, sums) = vectorised(
        #[inline(always)]
        || math::softmax_lanes(gradient),
    );
    let floor = smoothing / gradient.len() as f32;
    gradient.as_flattened_mut().iter_mut().for_each(|probability| *probability -= floor);
    let mut outcome = Outcome::default();
    for lane in 0..LANES {
        let Some(&class) = classes.get(lane) else { break };
        let (score, gradient) =
            scores.get(class).zip(gradient.get_mut(class)).ok_or(Error::Class)?;
        gradient[lane] -= 1.0 - smoothing;
        // micromath's logarithm does not keep a NaN.
        let log = if sums[lane].is_finite() { math::ln(sums[lane]) } else { f32::NAN };
        outcome.loss += largest[lane] - score[lane] + log;
        outcome.correct += usize::from(score[lane] == largest[lane]);
    }
    Ok(outcome)
}

/// `gradient` starts as a copy of the outputs. Also returns the number of examples.
fn squared_error<const LANES: usize>(
    mut targets: &[f32],
    gradient: &mut [[f32; LANES]],
) -> Result<(Outcome, usize), Error> {
    let (mut loss, mut lane) = (0.0, 0);
    while lane < LANES && !targets.is_empty() {
        let target;
        (target, targets) = targets.split_at_checked(gradient.len()).ok_or(Error::WrongSize)?;
        zip(gradient, target, |value, target| {
            let error = value[lane] - target;
            loss += error * error;
            value[lane] = 2.0 * error;
        });
        lane += 1;
    }
    if lane == 0 || !targets.is_empty() {
        return Err(Error::WrongSize);
    }
    Ok((Outcome { loss, correct: 0 }, lane))
}
