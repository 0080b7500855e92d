//! Sounds as a listener meets them: anywhere in its window, at any level, and over noise.

use std::ops::Range;

use thumbnet::math;
use thumbnet::random::Random;
use thumbnet_build::signal::Front;
use thumbnet_data::{Dataset, Takes};

use super::{between, nearby, played};

/// The change in a word's level, in decibels. That of a steady sound may tell its class.
const WORD_GAIN: [f32; 2] = [-15.0, 10.0];
const STEADY_GAIN: [f32; 2] = [-3.0, 3.0];
/// How far noise lies below each, in decibels.
const WORD_CLEARANCE: [f32; 2] = [5.0, 45.0];
const STEADY_CLEARANCE: [f32; 2] = [20.0, 50.0];
/// The most that a word is faster or slower.
const SPEED: f32 = 0.12;
/// A word is of its class with this share of it in the window, and background with at most that.
const WHOLE: f32 = 0.92;
const FRAGMENT: f32 = 0.5;
/// The frames that a front end which follows the noise hears before a window.
const LEAD: usize = 50;
/// The places from which made noise may start.
const NOISE_STARTS: usize = 1 << 15;

pub struct Sound<'a> {
    /// Whether the takes are varied, or only the background is made.
    pub varies: bool,
    takes: &'a Takes,
    /// The samples in an example, and ahead of it.
    window: usize,
    lead: usize,
    /// For each example of a whole take, the samples in which it sounds.
    active: Vec<Range<usize>>,
    /// The examples that are words, and those that are stretches of the user's own background.
    words: Vec<usize>,
    backgrounds: Vec<usize>,
    /// Whether the user has classes of their own for silence and noise, beside the one that is made.
    only_fragments: bool,
    /// From white to brown.
    noises: [Vec<f32>; 4],
}

/// Where a word lies in a window.
#[derive(Clone, Copy)]
enum Place {
    Within,
    /// At most this share of it has come, or is left.
    Coming(f32),
    Going(f32),
}

impl<'a> Sound<'a> {
    /// For takes of sound with classes.
    pub fn new(data: &'a Dataset, varies: bool) -> Self {
        let (Some(takes @ Takes { front: Front::Audio(audio), .. }), Some(window), Some(labels)) =
            (&data.takes, data.window(), data.labels())
        else {
            unreachable!("the caller has checked the data")
        };
        let follows_noise = audio.noise_reduction.is_some() || audio.gain_control.is_some();
        let lead = if follows_noise { LEAD * audio.hop } else { 0 };
        let (examples, classes) = (0..data.len(), data.background_classes());
        let (is_whole, is_background) =
            (|at: usize| takes.cuts[at].whole, |at: usize| classes.contains(&labels[at]));
        let mut words =
            Vec::from_iter(examples.clone().filter(|&at| is_whole(at) && !is_background(at)));
        if words.is_empty() {
            words.extend(examples.clone().filter(|&at| is_whole(at)));
        }
        let random = &mut Random::new(0);
        let noise = |memory: f32| {
            let mut level = 0.0;
            let next = |_| {
                level = memory * level + random.within(1.0);
                level
            };
            (0..lead + window + NOISE_STARTS).map(next).collect()
        };
        Self {
            varies,
            takes,
            window,
            lead,
            active: examples
                .clone()
                .map(|at| if is_whole(at) { takes.of(at).active(&takes.front) } else { 0..0 })
                .collect(),
            words,
            backgrounds: examples.filter(|&at| !is_whole(at) && is_background(at)).collect(),
            only_fragments: classes.len() > 1,
            noises: [0.0, 0.5, 0.85, 0.97].map(noise),
        }
    }

    /// An example, in steps of a sample.
    pub fn vary(&self, example: usize, random: &mut Random) -> Vec<f32> {
        let mut sound = vec![0.0; self.lead + self.window];
        if !self.takes.cuts[example].whole {
            let is_background = self.backgrounds.binary_search(&example).is_ok();
            let gain = decibels(if is_background { WORD_GAIN } else { STEADY_GAIN }, random);
            let stretch = self.steady(example, random);
            add(&mut sound, &stretch, gain);
            return self.finish(sound, gain * deviation(&stretch), STEADY_CLEARANCE, random);
        }
        let gain = decibels(WORD_GAIN, random);
        let level = self.add_word(&mut sound, example, Place::Within, gain, random);
        self.finish(sound, level, WORD_CLEARANCE, random)
    }

    /// Silence, noise, or words that are mostly outside the window.
    pub fn background(&self, random: &mut Random) -> Vec<f32> {
        let (mut sound, gain) = (vec![0.0; self.lead + self.window], decibels(WORD_GAIN, random));
        let places: &[Place] = match random.below(10) {
            0..4 => &[Place::Coming(FRAGMENT)],
            4..7 => &[Place::Going(FRAGMENT)],
            7 => &[Place::Going(FRAGMENT / 2.0), Place::Coming(FRAGMENT / 2.0)],
            _ if self.only_fragments => &[Place::Coming(FRAGMENT)],
            _ => &[],
        };
        let mut word = |sound: &mut [f32], place| {
            self.add_word(sound, self.words[random.below(self.words.len())], place, gain, random)
        };
        if places.is_empty() {
            // Noise alone may be as loud as a word.
            let level = word(&mut sound.clone(), Place::Within);
            return self.finish(sound, level, [-5.0, WORD_CLEARANCE[1]], random);
        }
        let level = places.iter().map(|&place| word(&mut sound, place)).fold(0.0, f32::max);
        self.finish(sound, level, WORD_CLEARANCE, random)
    }

    /// A window near an example of a long take.
    fn steady(&self, example: usize, random: &mut Random) -> Vec<f32> {
        let (take, front) = (self.takes.of(example), &self.takes.front);
        let start = nearby(self.takes.cuts[example].start, self.window, take.length(front), random);
        centred(played(take, front, start - self.lead as isize, self.lead + self.window, 1.0))
    }

    /// Returns the word's level.
    fn add_word(
        &self,
        sound: &mut [f32],
        example: usize,
        place: Place,
        gain: f32,
        random: &mut Random,
    ) -> f32 {
        let (take, active) = (self.takes.of(example), &self.active[example]);
        let speed = if random.below(3) == 0 { 1.0 } else { 1.0 + random.within(SPEED) };
        let (length, window) = (active.len() as f32 / speed, self.window as f32);
        let mut share = |most| between(0.05, most, random) * length.min(window);
        let onset = match place {
            Place::Coming(most) => window - share(most),
            Place::Going(most) => share(most) - length,
            Place::Within => between((WHOLE - 1.0) * length, window - WHOLE * length, random),
        };
        let start = active.start as isize - ((self.lead as f32 + onset) * speed) as isize;
        let word = centred(played(take, &self.takes.front, start, sound.len(), speed));
        // Another microphone is duller or brighter.
        add(sound, &word, gain);
        add(&mut sound[1..], &word, gain * random.within(0.4));
        gain * deviation(&centred(played(
            take,
            &self.takes.front,
            active.start as isize,
            active.len(),
            1.0,
        )))
    }

    /// Adds noise to most sounds, some way below this `level`, and keeps them from clipping.
    fn finish(
        &self,
        mut sound: Vec<f32>,
        level: f32,
        clearance: [f32; 2],
        random: &mut Random,
    ) -> Vec<f32> {
        let level = level / decibels(clearance, random);
        let mut add_noise =
            |noise: &[f32]| add(&mut sound, noise, level / deviation(noise).max(0.1));
        match random.below(5) {
            0 => {}
            1 | 2 if !self.backgrounds.is_empty() => {
                add_noise(
                    &self.steady(self.backgrounds[random.below(self.backgrounds.len())], random),
                );
            }
            _ => add_noise(
                &self.noises[random.below(4)][random.below(NOISE_STARTS)..]
                    [..self.lead + self.window],
            ),
        }
        // Positive floats are in the order of their bits, whose maximum is vectorised.
        let peak =
            f32::from_bits(sound.iter().map(|sample| sample.abs().to_bits()).max().unwrap_or(0));
        let room = (32767.0 / peak).min(1.0);
        sound.iter_mut().for_each(|sample| *sample *= room);
        sound
    }
}

/// A ratio of amplitudes, between so many decibels.
fn decibels([low, high]: [f32; 2], random: &mut Random) -> f32 {
    math::exp(between(low, high, random) * std::f32::consts::LN_10 / 20.0)
}

fn add(sum: &mut [f32], sound: &[f32], gain: f32) {
    sum.iter_mut().zip(sound).for_each(|(sum, sample)| *sum += gain * sample);
}

/// The mean of some function of the samples, summed in lanes so that it is vectorised.
fn mean(sound: &[f32], of: impl Fn(f32) -> f32) -> f32 {
    let (mut sums, (chunks, rest)) = ([0.0; 16], sound.as_chunks::<16>());
    for chunk in chunks {
        sums.iter_mut().zip(chunk).for_each(|(sum, &sample)| *sum += of(sample));
    }
    sums.into_iter().chain(rest.iter().map(|&sample| of(sample))).sum::<f32>() / sound.len() as f32
}

fn centred(mut sound: Vec<f32>) -> Vec<f32> {
    let offset = mean(&sound, |sample| sample);
    sound.iter_mut().for_each(|sample| *sample -= offset);
    sound
}

/// Of a sound with no offset.
fn deviation(sound: &[f32]) -> f32 {
    math::sqrt(mean(sound, |sample| sample * sample))
}
