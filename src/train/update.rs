//! The rules that turn a batch's gradient into new parameters.

use super::Error;
use crate::kernel::float::vectorised;
use crate::net::Plan;

/// How a gradient becomes a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Rule {
    /// Along the gradient.
    Sgd,
    /// Along a decaying sum of the gradients.
    Momentum,
    /// Along their running mean, over the root of their running mean square.
    Adam,
}

impl Rule {
    /// The running values that it keeps for each parameter.
    pub const fn moments(self) -> usize {
        self as usize
    }
}

/// The constants of a [`Rule`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Settings {
    /// The learning rate.
    pub rate: f32,
    /// The loss gains this times the sum of the squared weights.
    pub weight_decay: f32,
    /// The loss gains this times the sum of the squared biases.
    pub bias_decay: f32,
    /// What momentum keeps of its sum at each step, and Adam of its mean.
    pub momentum: f32,
    /// What Adam keeps of its mean square.
    pub beta2: f32,
    /// What Adam adds to its divisor.
    pub epsilon: f32,
}

impl Settings {
    /// All zero, for a static that must stay out of `.data`. Replace it before training.
    pub const ZEROED: Self = Self { momentum: 0.0, beta2: 0.0, epsilon: 0.0, ..Self::new(0.0) };

    /// The usual constants: no decay, momentum 0.9, beta2 0.999 and epsilon 1e-8.
    pub const fn new(rate: f32) -> Self {
        Self {
            rate,
            weight_decay: 0.0,
            bias_decay: 0.0,
            momentum: 0.9,
            beta2: 0.999,
            epsilon: 1e-8,
        }
    }
}

/// One step of a [`Rule`].
#[derive(Debug)]
pub struct Update<'a> {
    /// The rule.
    pub rule: Rule,
    /// Its constants.
    pub settings: &'a Settings,
    /// The summed gradients by the trainable parameters.
    pub gradients: &'a [f32],
    /// How many examples they are the sum of.
    pub examples: usize,
    /// [`Rule::moments`] lists as long as the gradients, back to back. They start at zero.
    pub moments: &'a mut [f32],
    /// How far Adam's two moments have grown from zero. They start at zero too.
    pub warmth: &'a mut [f32; 2],
}

impl Update<'_> {
    /// Changes the trainable `parameters`. One whose step is not finite stays as it was.
    ///
    /// `sqrt` is [`math::sqrt`](crate::math::sqrt), or the standard library's, which gives the same
    /// results and can be vectorised.
    pub fn apply(
        self,
        plan: &Plan,
        parameters: &mut [f32],
        sqrt: impl Fn(f32) -> f32,
    ) -> Result<(), Error> {
        let len = plan.trainable();
        let lens = [parameters.len(), self.gradients.len(), self.moments.len()];
        if lens != [plan.parameters(), len, len * self.rule.moments()] {
            return Err(Error::WrongSize);
        }
        let Settings { rate, weight_decay, bias_decay, momentum, beta2, epsilon } = *self.settings;
        *self.warmth = [blend(self.warmth[0], 1.0, momentum), blend(self.warmth[1], 1.0, beta2)];
        let (adam_rate, square_scale) = (rate / self.warmth[0], 1.0 / self.warmth[1]);
        let share = 1.0 / self.examples as f32;
        let (firsts, seconds) = self.moments.split_at_mut(len.min(lens[2]));
        let (mut rest, mut start) = (parameters, 0);
        for layer in plan.layers() {
            let own = rest.split_off_mut(..layer.parameters()).ok_or(Error::WrongSize)?;
            if !layer.is_trainable() {
                continue;
            }
            let (weights, biases) = own.split_at_mut(layer.weights());
            for (values, decay) in [(weights, weight_decay), (biases, bias_decay)] {
                let range = start..start + values.len();
                start = range.end;
                let (rule, sqrt, gradients) = (self.rule, &sqrt, &self.gradients[range.clone()]);
                let slopes = values.iter_mut().zip(gradients).map(move |(value, sum)| {
                    let slope = sum * share + 2.0 * decay * *value;
                    (value, slope)
                });
                let (firsts, seconds) = (&mut *firsts, &mut *seconds);
                vectorised(
                    #[inline(always)]
                    move || match rule {
                        Rule::Sgd => {
                            for (value, slope) in slopes {
                                keep(value, *value - rate * slope);
                            }
                        }
                        Rule::Momentum => {
                            for ((value, slope), sum) in slopes.zip(&mut firsts[range]) {
                                keep(sum, momentum * *sum + slope);
                                keep(value, *value - rate * *sum);
                            }
                        }
                        Rule::Adam => {
                            let moments = firsts[range.clone()].iter_mut().zip(&mut seconds[range]);
                            for ((value, slope), (mean, square)) in slopes.zip(moments) {
                                keep(mean, blend(*mean, slope, momentum));
                                keep(square, blend(*square, slope * slope, beta2));
                                let divisor = sqrt(*square * square_scale) + epsilon;
                                keep(value, *value - adam_rate * *mean / divisor);
                            }
                        }
                    },
                );
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn blend(old: f32, new: f32, kept: f32) -> f32 {
    kept * old + (1.0 - kept) * new
}

/// Stores `new` if it is finite. What has all but decayed away becomes zero, because some
/// processors are very slow on subnormal numbers.
#[inline(always)]
fn keep(place: &mut f32, new: f32) {
    let new = if new.abs() < 1e-30 { 0.0 } else { new };
    *place = if new.is_finite() { new } else { *place };
}
