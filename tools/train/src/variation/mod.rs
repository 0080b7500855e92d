//! Fresh examples of a signal for each epoch. Takes are varied as samples, ahead of the front end.

mod motion;
mod sound;

use anyhow::{Result, bail};
use rayon::prelude::*;
use thumbnet::random::Random;
use thumbnet_build::signal::{Extractor, Front};
use thumbnet_data::{Dataset, Take, Targets};

use self::motion::Motion;
use self::sound::Sound;
use crate::Augment;

/// Makes varied copies of the examples of a signal, and for words, examples of the background.
pub struct Variation<'a> {
    data: &'a Dataset,
    kind: Kind<'a>,
    extractor: Option<Extractor>,
}

enum Kind<'a> {
    Sound(Sound<'a>),
    Motion(Motion<'a>),
}

impl<'a> Variation<'a> {
    /// For unscaled `data`, unless there is nothing to vary or to make.
    pub fn new(data: &'a Dataset, augment: Augment) -> Result<Option<Self>> {
        let front = data.takes.as_ref().map(|takes| &takes.front);
        let is_sound = matches!(front, Some(Front::Audio(_)));
        let kind = match augment {
            Augment::Sound if is_sound && data.labels().is_some() => {
                Kind::Sound(Sound::new(data, true))
            }
            Augment::Sound => bail!("--augment sound is for WAV files with classes"),
            Augment::Motion if data.is_signal() && !is_sound => Kind::Motion(Motion::new(data)?),
            Augment::Motion => {
                bail!("--augment motion is for takes of a sensor, or a table with --window")
            }
            _ if data.made_class().is_some() => Kind::Sound(Sound::new(data, false)),
            _ => return Ok(None),
        };
        Ok(Some(Self { data, kind, extractor: front.map(Front::extractor).transpose()? }))
    }

    /// As many examples as the data has, with rare classes in `balance` if asked, and then those of
    /// the background. They do not say where they came from.
    pub fn draw(&self, balance: bool, random: &mut Random) -> Dataset {
        let (data, values) = (self.data, self.data.shape.values());
        let (order, seed) = (data.draw(balance, random), random.next_u32().into());
        let mut targets = data.targets.subset(&order);
        let mut count = order.len();
        if let (Some(class), Targets::Classes { labels, .. }) = (data.made_class(), &mut targets) {
            // It stands for far more than any one word, and most of a stream is of it.
            count += order.len().div_ceil(if data.class_names().len() > 3 { 3 } else { 1 });
            labels.resize(count, class);
        }
        let mut inputs = vec![0.0; count * values];
        let examples = inputs.par_chunks_exact_mut(values).enumerate();
        examples.for_each_with(self.extractor.clone(), |extractor, (index, input)| {
            let random = &mut Random::stream(seed, index as u32);
            let varied = match (&self.kind, order.get(index)) {
                (Kind::Sound(sound), Some(&example)) if sound.varies => sound.vary(example, random),
                (Kind::Sound(_), Some(&example)) => {
                    return input.copy_from_slice(data.input(example));
                }
                (Kind::Sound(sound), None) => sound.background(random),
                (Kind::Motion(motion), _) => motion.vary(order[index], random),
            };
            let features = match extractor {
                Some(extractor) => {
                    extractor.reset();
                    extractor.push(&Vec::from_iter(varied.into_iter().map(nearest_sample)))
                }
                None => varied,
            };
            input.copy_from_slice(&features[features.len() - values..]);
        });
        Dataset { features: data.features.clone(), ..Dataset::new(data.shape, inputs, targets) }
    }
}

/// So many readings of a take from `start`, played at `speed`, in steps of a sample.
fn played(take: &Take, front: &Front, start: isize, readings: usize, speed: f32) -> Vec<f32> {
    let channels = front.channels();
    if speed == 1.0 {
        return take.stretch(front, start, readings).into_iter().map(f32::from).collect();
    }
    let samples = take.stretch(front, start, (readings as f32 * speed) as usize + 3);
    let mut played = vec![0.0; readings * channels];
    for channel in 0..channels {
        for (reading, value) in played[channel..].iter_mut().step_by(channels).enumerate() {
            let place = reading as i32 as f32 * speed;
            let at = place as i32 as usize * channels + channel;
            let (before, after) = (f32::from(samples[at]), f32::from(samples[at + channels]));
            *value = before + (place - place as i32 as f32) * (after - before);
        }
    }
    played
}

/// A start near that of a window, from which so many `readings` stay within a take of this `length`.
fn nearby(start: isize, readings: usize, length: usize, random: &mut Random) -> isize {
    let spare = length as isize - readings as isize;
    (start + random.within(readings as f32 / 8.0) as isize).clamp(spare.min(0), spare.max(0))
}

/// `f32::round` is a call, which would take longer than the front end.
fn nearest_sample(steps: f32) -> i16 {
    // Adding this leaves a whole number in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    (steps.clamp(-32768.0, 32767.0) + ROUNDER).to_bits() as i16
}

fn between(low: f32, high: f32, random: &mut Random) -> f32 {
    low + (high - low) * random.unit()
}
