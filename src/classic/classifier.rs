//! Linear classifiers: the perceptron, and logistic regression.
//!
//! Both want standardised inputs.

use super::scaling::Sum;
use super::{Error, add_scaled, check, dot, minimise, rows, rows_mut};
use crate::math;

/// `SCORES` weighted sums of `N` inputs.
///
/// With several scores there is one for each class, and the largest wins. A single score is the
/// binary form: it chooses class 1 when it is above zero.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Classifier<const N: usize, const SCORES: usize> {
    /// The weights of each score.
    pub weights: [[f32; N]; SCORES],
    /// The bias of each score.
    pub bias: [f32; SCORES],
}

impl<const N: usize, const SCORES: usize> Classifier<N, SCORES> {
    /// All weights zero, which is where fitting starts.
    pub const ZEROED: Self = Self { weights: [[0.0; N]; SCORES], bias: [0.0; SCORES] };

    /// The values that [`fit_logistic`](Self::fit_logistic) needs as workspace.
    pub const WORKSPACE: usize = workspace(N, SCORES);

    /// The score of each class.
    pub fn scores(&self, input: &[f32; N]) -> [f32; SCORES] {
        let mut scores = [0.0; SCORES];
        score(self.weights.as_flattened(), &self.bias, input, &mut scores);
        scores
    }

    /// The class of `input`.
    pub fn predict(&self, input: &[f32; N]) -> usize {
        choose(&self.scores(input))
    }

    /// The probability of each class, or of class 1 for a single score.
    pub fn probabilities(&self, input: &[f32; N]) -> [f32; SCORES] {
        let mut scores = self.scores(input);
        normalise(&mut scores);
        scores
    }

    /// Learns from one example by the perceptron rule. Returns whether it was already right.
    pub fn perceptron_step(&mut self, input: &[f32; N], label: usize) -> Result<bool, Error> {
        self.view(&mut [0.0; SCORES]).perceptron_step(input, label)
    }

    /// Takes one gradient step of logistic regression. Returns the log loss before it.
    pub fn logistic_step(
        &mut self,
        input: &[f32; N],
        label: usize,
        rate: f32,
    ) -> Result<f32, Error> {
        self.view(&mut [0.0; SCORES]).logistic_step(input, label, rate)
    }

    /// Minimises the sum of the log losses plus `lambda / 2` times the sum of the squared weights,
    /// by at most 200 steps of L-BFGS. Returns that minimum, divided by the number of examples.
    pub fn fit_logistic(
        &mut self,
        inputs: &[[f32; N]],
        labels: &[usize],
        lambda: f32,
        workspace: &mut [f32],
    ) -> Result<f32, Error> {
        self.view(&mut [0.0; SCORES]).fit_logistic(inputs.as_flattened(), labels, lambda, workspace)
    }

    fn view<'a>(&'a mut self, scores: &'a mut [f32; SCORES]) -> View<'a> {
        View { weights: self.weights.as_flattened_mut(), bias: &mut self.bias, scores }
    }
}

/// The values of workspace that logistic regression needs at these sizes.
pub const fn workspace(inputs: usize, scores: usize) -> usize {
    (1 + minimise::WORKSPACE) * (inputs + 1) * scores
}

/// A [`Classifier`] over borrowed memory.
#[derive(Debug)]
pub struct View<'a> {
    /// A row for each score.
    pub weights: &'a mut [f32],
    /// One for each score.
    pub bias: &'a mut [f32],
    /// Scratch, one for each score.
    pub scores: &'a mut [f32],
}

impl View<'_> {
    /// See [`Classifier::predict`].
    pub fn predict(&mut self, input: &[f32]) -> usize {
        score(self.weights, self.bias, input, self.scores);
        choose(self.scores)
    }

    /// See [`Classifier::perceptron_step`].
    pub fn perceptron_step(&mut self, input: &[f32], label: usize) -> Result<bool, Error> {
        self.check(input, &[label])?;
        let answer = self.predict(input);
        if answer != label {
            // A single score stands for class 1.
            let first = usize::from(self.scores.len() == 1);
            for (class, error) in (first..).zip(&mut *self.scores) {
                *error = f32::from(class == answer) - f32::from(class == label);
            }
            spread(self.weights, self.bias, -1.0, self.scores, input);
        }
        Ok(answer == label)
    }

    /// See [`Classifier::logistic_step`].
    pub fn logistic_step(&mut self, input: &[f32], label: usize, rate: f32) -> Result<f32, Error> {
        self.check(input, &[label])?;
        score(self.weights, self.bias, input, self.scores);
        let loss = log_loss(self.scores, label);
        check(&[loss, rate])?;
        spread(self.weights, self.bias, -rate, self.scores, input);
        Ok(loss)
    }

    /// See [`Classifier::fit_logistic`]. The examples are back to back.
    pub fn fit_logistic(
        &mut self,
        inputs: &[f32],
        labels: &[usize],
        lambda: f32,
        workspace: &mut [f32],
    ) -> Result<f32, Error> {
        let (weights, width) = (self.weights.len(), self.weights.len() / self.bias.len().max(1));
        self.check(inputs, labels).and(check(&[lambda]))?;
        match labels {
            _ if inputs.len() != labels.len() * width => return Err(Error::Label),
            [] => return Err(Error::TooFewExamples),
            [first, rest @ ..] if rest.iter().all(|label| label == first) => {
                return Err(Error::OneClass);
            }
            _ => {}
        }
        let workspace = workspace.get_mut(..self::workspace(width, self.bias.len()));
        let (point, workspace) =
            workspace.ok_or(Error::Workspace)?.split_at_mut(weights + self.bias.len());
        point.fill(0.0);

        let (scores, share) = (&mut *self.scores, 1.0 / labels.len() as f32);
        let loss = minimise::minimise(point, workspace, |point, gradient| {
            gradient.fill(0.0);
            let ((weights, bias), (slopes, bias_slopes)) =
                (point.split_at(weights), gradient.split_at_mut(weights));
            let mut loss = Sum::ZERO;
            for (input, &label) in rows(inputs, width).zip(labels) {
                score(weights, bias, input, scores);
                loss.add(log_loss(scores, label));
                spread(slopes, bias_slopes, share, scores, input);
            }
            add_scaled(slopes, lambda * share, weights);
            (loss.total() + 0.5 * lambda * dot(weights, weights)) * share
        });
        check(point)?;
        self.weights.copy_from_slice(&point[..weights]);
        self.bias.copy_from_slice(&point[weights..]);
        Ok(loss)
    }

    fn check(&self, inputs: &[f32], labels: &[usize]) -> Result<(), Error> {
        let known = labels.iter().all(|&label| label < self.bias.len().max(2));
        if known { check(inputs) } else { Err(Error::Label) }
    }
}

fn score(weights: &[f32], bias: &[f32], input: &[f32], scores: &mut [f32]) {
    for ((score, weights), bias) in scores.iter_mut().zip(rows(weights, input.len())).zip(bias) {
        *score = bias + dot(weights, input);
    }
}

fn choose(scores: &[f32]) -> usize {
    match scores {
        [score] => usize::from(*score > 0.0),
        _ => math::argmax(scores),
    }
}

/// Turns scores into probabilities, and returns the logarithm of what they were divided by.
fn normalise(scores: &mut [f32]) -> f32 {
    let [score] = scores else { return math::softmax(scores) };
    let mut pair = [0.0, *score];
    let log_total = math::softmax(&mut pair);
    *score = pair[1];
    log_total
}

/// Turns scores into the gradient of the log loss, and returns that loss.
fn log_loss(scores: &mut [f32], label: usize) -> f32 {
    // In the binary form, class 0 has no score of its own: it is always zero.
    let own = label.wrapping_sub(usize::from(scores.len() == 1));
    let right = scores.get(own).copied().unwrap_or(0.0);
    let loss = normalise(scores) - right;
    if let Some(probability) = scores.get_mut(own) {
        *probability -= 1.0;
    }
    loss
}

/// Adds `scale` times each score's error times `input` to its weights.
fn spread(weights: &mut [f32], bias: &mut [f32], scale: f32, errors: &[f32], input: &[f32]) {
    for ((weights, bias), error) in rows_mut(weights, input.len()).zip(bias).zip(errors) {
        // Skipping what rounding would lose also keeps slow subnormal numbers out.
        if error.abs() > 1e-9 {
            add_scaled(weights, scale * error, input);
            *bias += scale * error;
        }
    }
}
