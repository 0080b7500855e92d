//! Epochs of training and validation, on all cores.
//!
//! How the work is cut and the order in which its sums are added depend on the network and the
//! batch size alone, so a seed gives the same model on any number of cores.

use std::sync::{Mutex, MutexGuard};

use rayon::prelude::*;
use thumbnet::net::Plan;
use thumbnet::random::Random;
use thumbnet::train::{Batch, Error, Outcome, Update};
use thumbnet_data::Dataset;

use crate::feed::{Aligned, Bundle, Feed, LANES};
use crate::options::Recipe;
use crate::{Augment, Score};

/// Below this many MACs, a step takes less time than handing its parts to other cores.
const MACS_TO_SHARE: usize = 20_000;
/// The most parts of a step that run at once.
const MOST_PARTS: usize = 32;
/// About this many input values are prepared while the ones before are learned from.
const VALUES_AHEAD: usize = 1 << 16;

/// A network in training.
pub struct Engine<'a> {
    pub parameters: Vec<f32>,
    recipe: &'a Recipe,
    workers: Workers<'a>,
    /// The gradient from each part of a step.
    parts: Vec<Vec<f32>>,
    moments: Vec<f32>,
    warmth: [f32; 2],
    random: Random,
    seen: usize,
}

impl<'a> Engine<'a> {
    pub fn new(plan: Plan<'a>, recipe: &'a Recipe) -> Self {
        let mut parameters = vec![0.0; plan.parameters()];
        plan.randomize(&mut parameters, recipe.seed);
        let parts = if plan.macs() < MACS_TO_SHARE {
            1
        } else {
            recipe.batch.div_ceil(LANES).min(MOST_PARTS)
        };
        let workspaces = (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
        Self {
            parameters,
            recipe,
            workers: Workers { plan, workspaces },
            parts: vec![vec![0.0; plan.trainable()]; parts],
            moments: vec![0.0; plan.trainable() * recipe.rule.moments()],
            warmth: [0.0; 2],
            random: Random::stream(recipe.seed, 1),
            seen: 0,
        }
    }

    /// Learns from a [draw](Dataset::draw) of the examples.
    pub fn epoch(&mut self, data: &Dataset) -> Result<Score, Error> {
        let order = data.draw(self.recipe.balance, &mut self.random);
        let (batch, seed) = (self.recipe.batch, self.random.next_u32().into());
        let feed = Feed::new(data, self.recipe.augment, self.recipe.varied);
        let prepare = |bundles: &mut Vec<Bundle>, indices: &[usize]| {
            let lists: Vec<_> =
                indices.chunks(batch).flat_map(|batch| batch.chunks(LANES)).collect();
            feed.fill_all(bundles, &lists, seed);
        };
        let batches_ahead = VALUES_AHEAD.div_ceil(batch.max(LANES) * data.shape.values());
        let mut stretches = order.chunks(batch * batches_ahead);
        let (mut ready, mut next, mut current) = (Vec::new(), Vec::new(), &[][..]);
        let mut tally = Tally::default();
        // Inside the pool, handing out work wakes no sleeping thread.
        rayon::scope(|_| {
            loop {
                let coming = stretches.next().unwrap_or_default();
                let learn = || {
                    for (bundles, indices) in
                        ready.chunks(batch.div_ceil(LANES)).zip(current.chunks(batch))
                    {
                        self.step(bundles, indices.len(), data.len(), &mut tally)?;
                    }
                    Ok::<_, Error>(())
                };
                rayon::join(learn, || prepare(&mut next, coming)).0?;
                if coming.is_empty() {
                    return Ok(tally.score(data, &self.workers.plan));
                }
                std::mem::swap(&mut ready, &mut next);
                current = coming;
            }
        })
    }

    /// Updates the parameters from one batch of that many `examples`.
    fn step(
        &mut self,
        bundles: &[Bundle],
        examples: usize,
        per_epoch: usize,
        tally: &mut Tally,
    ) -> Result<(), Error> {
        let (plan, parameters, smoothing) =
            (&self.workers.plan, &self.parameters, self.recipe.smoothing);
        let stride = self.parts.len();
        let parts = self.parts.par_iter_mut().enumerate().map(|(first, gradients)| {
            let (mut workspace, mut tally) = (self.workers.workspace(), Tally::default());
            gradients.fill(0.0);
            for bundle in bundles.iter().skip(first).step_by(stride) {
                let batch = Batch {
                    inputs: &bundle.inputs,
                    targets: bundle.targets(),
                    smoothing,
                    noise: bundle.noise,
                };
                tally.add(
                    plan.add_gradients::<LANES>(parameters, &batch, gradients, &mut workspace)?
                        .into(),
                );
            }
            Ok(tally)
        });
        for part in parts.collect::<Vec<Result<Tally, Error>>>() {
            tally.add(part?);
        }
        let (gradients, others) = self.parts.split_first_mut().expect("a batch has an example");
        for other in others {
            gradients.iter_mut().zip(other).for_each(|(sum, part)| *sum += *part);
        }
        let done = self.seen as f64 / (per_epoch as f64 * self.recipe.epochs as f64);
        self.seen += examples;
        let (rule, settings) = (self.recipe.rule, &self.recipe.settings_at(done as f32));
        Update {
            rule,
            settings,
            gradients,
            examples,
            moments: &mut self.moments,
            warmth: &mut self.warmth,
        }
        .apply(plan, &mut self.parameters, f32::sqrt)
    }

    /// How the network does on `data`.
    pub fn score(&self, data: &Dataset) -> Result<Score, Error> {
        let outcomes = self.predict(data, |bundle, outputs| {
            bundle.targets().score::<LANES>(outputs, 0.0, 0.0, &mut vec![0.0; outputs.len()])
        })?;
        let mut tally = Tally::default();
        outcomes.into_iter().for_each(|outcome| tally.add(outcome.into()));
        Ok(tally.score(data, &self.workers.plan))
    }

    /// The mean squared difference between each example and the network's output.
    pub fn reconstruction_errors(&self, data: &Dataset) -> Result<Vec<f32>, Error> {
        let errors = self.predict(data, |bundle, outputs| {
            let mut errors = [0.0; LANES];
            for (index, (input, output)) in bundle.inputs.iter().zip(outputs).enumerate() {
                errors[index % LANES] += (input - output).powi(2) / data.shape.values() as f32;
            }
            Ok(errors)
        })?;
        Ok(errors.as_flattened()[..data.len()].to_vec())
    }

    /// What `read` makes of each bundle of `data` and its outputs.
    fn predict<T: Send>(
        &self,
        data: &Dataset,
        read: impl Fn(&Bundle, &[f32]) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let (feed, order) = (Feed::new(data, Augment::None, 0.0), Vec::from_iter(0..data.len()));
        let start = || (feed.clone(), Bundle::default());
        let each = order.par_chunks(LANES).map_init(start, |(feed, bundle), indices| {
            feed.fill(bundle, indices, Random::ZEROED);
            let mut scratch = self.workers.workspace();
            read(
                bundle,
                self.workers.plan.predict::<LANES>(
                    &self.parameters,
                    &bundle.inputs,
                    &mut scratch,
                )?,
            )
        });
        each.collect()
    }
}

/// A workspace for each thread, which so stays in that core's cache.
struct Workers<'a> {
    plan: Plan<'a>,
    workspaces: Vec<Mutex<Aligned>>,
}

impl Workers<'_> {
    fn workspace(&self) -> MutexGuard<'_, Aligned> {
        let thread = rayon::current_thread_index().unwrap_or(0);
        let mut workspace = self.workspaces[thread].lock().expect("no worker panics");
        workspace.resize(self.plan.workspace() * LANES);
        workspace
    }
}

/// A sum of outcomes that stays exact over millions.
#[derive(Default)]
struct Tally {
    loss: f64,
    correct: usize,
}

impl From<Outcome> for Tally {
    fn from(Outcome { loss, correct }: Outcome) -> Self {
        Self { loss: loss.into(), correct }
    }
}

impl Tally {
    fn add(&mut self, other: Self) {
        self.loss += other.loss;
        self.correct += other.correct;
    }

    fn score(&self, data: &Dataset, plan: &Plan) -> Score {
        let accuracy = data.labels().map(|_| self.correct as f32 / data.len() as f32);
        let terms = data.len() * if accuracy.is_some() { 1 } else { plan.output().values() };
        Score { loss: (self.loss / terms as f64) as f32, accuracy }
    }
}
