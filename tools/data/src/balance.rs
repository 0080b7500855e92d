//! Gives rare classes a voice in training.

use thumbnet::random::Random;

use crate::dataset::Dataset;

/// A class is rare if another has more than this many times its examples.
const RARE: usize = 4;

impl Dataset {
    /// How many times over each class's examples should count, if any class is rare. A rare class
    /// then weighs as much as the largest; left alone, a model does best never to answer it.
    pub fn class_weights(&self) -> Option<Vec<f32>> {
        let mut counts = vec![0; self.class_names().len()];
        self.labels()?.iter().for_each(|&label| counts[label] += 1);
        let largest = *counts.iter().max()?;
        let is_rare = |&count: &usize| count > 0 && count * RARE < largest;
        let weight =
            |count: &usize| if is_rare(count) { largest as f32 / *count as f32 } else { 1.0 };
        counts.iter().any(is_rare).then(|| counts.iter().map(weight).collect())
    }

    /// The numbers of as many examples as there are, in a random order: each once or, to `balance`
    /// rare classes, as often as the [weight](Self::class_weights) of its class says.
    pub fn draw(&self, balance: bool, random: &mut Random) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.len());
        random.shuffle(&mut order);
        let (true, Some(weights), Some(labels)) = (balance, self.class_weights(), self.labels())
        else {
            return order;
        };
        // The examples lie along a line, each as long as its weight, which is read at even steps.
        let weight = |index: usize| f64::from(weights[labels[index]]);
        let step = order.iter().map(|&index| weight(index)).sum::<f64>() / order.len() as f64;
        let (mut drawn, mut end) = (Vec::with_capacity(order.len()), 0.0);
        for index in order {
            end += weight(index);
            drawn.resize((end / step).round() as usize, index);
        }
        random.shuffle(&mut drawn);
        drawn
    }
}
