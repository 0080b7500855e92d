//! The perceptron and logistic regression.

use anyhow::Result;
use thumbnet::classic::classifier::{View, workspace};
use thumbnet::random::Random;
use thumbnet_build::graph::{Op, Softmax, TensorId};
use thumbnet_data::Dataset;
use thumbnet_train::{Epoch, Score};

use super::Builder;
use crate::Settings;

const PERCEPTRON_EPOCHS: usize = 20;

/// The memory of a linear classifier.
#[derive(Clone)]
struct Weights {
    weights: Vec<f32>,
    bias: Vec<f32>,
    scores: Vec<f32>,
}

/// Returns the number of parameters.
pub fn logistic(
    graph: &mut Builder,
    data: &Dataset,
    labels: &[usize],
    lambda: f32,
    settings: &Settings,
) -> Result<usize> {
    let mut model = Weights::zeroed(data);
    let mut workspace = vec![0.0; workspace(data.shape.values(), model.bias.len())];
    model.view().fit_logistic(&data.inputs, labels, lambda, &mut workspace)?;
    if let Some(weights) = class_weights(data, settings) {
        // By Bayes' rule, a class that is some times as common has that many times the odds.
        match &mut model.bias[..] {
            [bias] => *bias += (weights[1] / weights[0]).ln(),
            biases => biases.iter_mut().zip(weights).for_each(|(bias, it)| *bias += it.ln()),
        }
    }
    let scores = model.write(graph);
    graph.node(
        "probabilities",
        Op::Softmax(Softmax { beta: 1.0 }),
        &[scores],
        &[1, data.class_names().len()],
    );
    Ok(model.len())
}

/// Keeps the epoch with the fewest training errors, since the rule never settles on classes that
/// overlap. Returns the number of parameters.
pub fn perceptron(
    graph: &mut Builder,
    data: &Dataset,
    labels: &[usize],
    validation: Option<&Dataset>,
    settings: &Settings,
    curve: &mut Vec<Epoch>,
) -> Result<usize> {
    let mut model = Weights::zeroed(data);
    let mut best = (f32::INFINITY, model.clone());
    let (weights, mut random) = (class_weights(data, settings), Random::new(settings.seed));
    for number in 1..=settings.epochs.map_or(PERCEPTRON_EPOCHS, usize::from) {
        for index in data.draw(!settings.no_balance, &mut random) {
            model.view().perceptron_step(data.input(index), labels[index])?;
        }
        let training = model.score(data, weights.as_deref());
        curve.push(Epoch {
            number,
            training,
            validation: validation.map(|data| model.score(data, weights.as_deref())),
        });
        if training.loss < best.0 {
            best = (training.loss, model.clone());
        }
        if training.loss == 0.0 {
            break;
        }
    }
    best.1.write(graph);
    Ok(model.len())
}

fn class_weights(data: &Dataset, settings: &Settings) -> Option<Vec<f32>> {
    data.class_weights().filter(|_| !settings.no_balance)
}

impl Weights {
    fn zeroed(data: &Dataset) -> Self {
        let scores =
            vec![0.0; Some(data.class_names().len()).filter(|&classes| classes > 2).unwrap_or(1)];
        Self {
            weights: vec![0.0; scores.len() * data.shape.values()],
            bias: scores.clone(),
            scores,
        }
    }

    fn len(&self) -> usize {
        self.weights.len() + self.bias.len()
    }

    fn view(&mut self) -> View<'_> {
        View { weights: &mut self.weights, bias: &mut self.bias, scores: &mut self.scores }
    }

    /// The loss is the share of wrong answers, each with the weight of its class.
    fn score(&mut self, data: &Dataset, weights: Option<&[f32]>) -> Score {
        let (mut wrong, mut all) = (0.0, 0.0);
        for (input, &label) in data.examples().zip(data.labels().unwrap_or_default()) {
            let weight = weights.map_or(1.0, |weights| f64::from(weights[label]));
            wrong += if self.view().predict(input) == label { 0.0 } else { weight };
            all += weight;
        }
        let loss = (wrong / all) as f32;
        Score { loss, accuracy: Some(1.0 - loss) }
    }

    /// Adds a layer with one score for each class. Two classes share their single score.
    fn write(&self, graph: &mut Builder) -> TensorId {
        let each_class = |values: &[f32]| match self.bias.len() {
            1 => {
                [-0.5, 0.5].iter().flat_map(|half| values.iter().map(move |it| half * it)).collect()
            }
            _ => values.to_vec(),
        };
        graph.dense("scores", graph.input, each_class(&self.weights), each_class(&self.bias))
    }
}
