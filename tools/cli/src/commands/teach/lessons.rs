//! Streams examples to a pupil.

use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use bytemuck::{bytes_of, cast_slice};
use indicatif::ProgressIterator;
use thumbnet::learn::Rate;
use thumbnet::random::Random;
use thumbnet_build::Model;
use thumbnet_build::graph::Parameters;
use thumbnet_data::{Dataset, Targets};
use thumbnet_link::protocol::{Learning, Lesson, Request, Target};
use thumbnet_train::Augment;

use super::pupil::Pupil;
use super::syllabus::Syllabus;

/// How to teach.
#[derive(clap::Args)]
#[command(next_help_heading = "Learning")]
pub struct Recipe {
    /// Start an f32 network again from random weights
    #[arg(long)]
    pub fresh: bool,
    /// Passes over DATA
    #[arg(long, default_value = "6")]
    epochs: NonZeroUsize,
    /// The first learning rate, which falls to zero [default: 2 for a head, 0.005 for a network,
    /// 0.05 with --fresh]
    #[arg(long = "rate", alias = "learning-rate", value_name = "RATE", value_parser = parse_rate)]
    learning_rate: Option<f32>,
    /// How to vary the examples: none, shift, affine, sound or motion [default: sound for WAV
    /// files, affine for pictures with --fresh, else none]
    #[arg(long)]
    augment: Option<Augment>,
    /// Steps that a head takes on its replay buffer after each example
    #[arg(long, value_name = "STEPS", default_value_t = 1)]
    replays: u8,
    /// Decides the order of the examples, and any random weights
    #[arg(long, default_value_t = 0)]
    pub seed: u32,
}

fn parse_rate(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|rate| (1e-6..32.0).contains(rate)).ok_or("give 0.000001 to 32")
}

impl Recipe {
    /// Teaches `new` mixed with some of `old`, and prints the mean loss of each pass.
    pub fn teach(
        &self,
        pupil: &mut dyn Pupil,
        model: &Model,
        new: &Dataset,
        old: Option<&Dataset>,
    ) -> Result<()> {
        let is_head = pupil.learning() != Learning::Network;
        let (rate, smoothing) = match (is_head, self.fresh) {
            (true, _) => (
                Rate::DEFAULT.to_f32(),
                model.split()?.smoothing(&old.unwrap_or(new).take(1000).inputs)?,
            ),
            (false, true) => (0.05, 5),
            (false, false) => (0.005, 0),
        };
        let regression = matches!(new.targets, Targets::Values { .. });
        let rate =
            self.learning_rate.unwrap_or(rate) / if regression { output_gain(model) } else { 1.0 };
        let usual =
            if self.fresh || new.takes.is_some() { Augment::usual(new) } else { Augment::None };
        let syllabus = Syllabus::new(new, old, self.augment.unwrap_or(usual))?;
        let one_score = !is_head && model.graph[model.graph.outputs[0]].values() == 1;

        let mut random = Random::new(self.seed.into());
        pupil.tell(&Request::Seed(self.seed))?;
        if let Some(old) = old {
            let half = pupil.replay() / 2;
            fill_replay(
                pupil,
                syllabus.rehearsal(half.min(old.len()), &mut random)?.as_deref(),
                &mut random,
            )?;
        }
        let (epochs, mut cycles) = (self.epochs.get(), Vec::new());
        for epoch in 1..=epochs {
            let pass = syllabus.pass(&mut random)?;
            let each = pass.iter().flat_map(|data| (0..data.len()).map(move |index| (data, index)));
            let mut lessons = Vec::from_iter(each);
            random.shuffle(&mut lessons);

            let mut sum = 0.0;
            for &(data, index) in lessons.iter().progress() {
                let left = 1.0 - cycles.len() as f32 / (epochs * lessons.len()) as f32;
                let rate = if is_head {
                    Rate::new(rate * left).to_bits()
                } else {
                    (rate * left).to_bits()
                };
                let target = target(data, index, one_score);
                let lesson = Lesson { target, rate, smoothing, replays: self.replays };
                let (loss, took) = pupil
                    .learn(data.input(index), data.is_images(), lesson)
                    .with_context(|| {
                        format!("at example {}, with nothing saved", data.index_in_whole(index) + 1)
                    })?;
                sum += f64::from(loss);
                cycles.push(took);
            }
            println!("epoch {epoch}: loss {:.4}", sum / lessons.len() as f64);
        }
        if let Some(board) = pupil.board() {
            board.report_cycles("example", cycles);
        }
        Ok(())
    }
}

/// A regression's last layer carries the units of its targets, and multiplies the gradient of
/// every earlier layer by about this much.
fn output_gain(model: &Model) -> f32 {
    let last = model.graph.nodes.iter().rev().find_map(|node| match model.graph.conv(node) {
        Some((_, Parameters::F32 { weights, .. })) => Some(weights),
        _ => None,
    });
    last.into_iter().flatten().map(|weight| weight * weight).sum::<f32>().max(1.0)
}

/// Gives half of the replay buffer to a sample of `old`.
fn fill_replay(pupil: &mut dyn Pupil, old: Option<&Dataset>, random: &mut Random) -> Result<()> {
    let Some((old, labels)) = old.zip(old.and_then(Dataset::labels)) else { return Ok(()) };
    let mut order = Vec::from_iter(0..old.len());
    random.shuffle(&mut order);
    order.truncate(pupil.replay() / 2);
    pupil.tell(&Request::ClearReplay)?;
    order
        .into_iter()
        .progress()
        .try_for_each(|index| pupil.remember(old.input(index), labels[index] as u16))
}

/// A network with `one_score` for two classes learns to give 0 or 1.
fn target(data: &Dataset, index: usize, one_score: bool) -> Target<'_> {
    match &data.targets {
        Targets::Classes { labels, .. } if one_score => {
            Target::Values(bytes_of(if labels[index] == 0 { &0f32 } else { &1.0 }))
        }
        Targets::Classes { labels, .. } => Target::Class(labels[index] as u16),
        Targets::Values { names, values } => {
            Target::Values(cast_slice(&values[index * names.len()..][..names.len()]))
        }
        Targets::None => Target::Values(&[]),
    }
}
