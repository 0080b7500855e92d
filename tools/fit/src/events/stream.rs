//! Held-out takes, played one after another.

use thumbnet::random::Random;
use thumbnet_build::signal::Front;
use thumbnet_data::{Dataset, Label, Takes};

/// More takes than this would hardly change a rule.
const MOST_TAKES: usize = 400;
/// The windows that are played of a long take.
const MOST_WINDOWS: usize = 16;

/// A continuous recording, with labels in readings.
#[derive(Default)]
pub struct Stream {
    pub samples: Vec<i16>,
    pub labels: Vec<Label>,
}

impl Stream {
    /// The takes of `data` in a random order, for a `window` of so many readings. Words get pauses
    /// between them, and faint noise.
    pub fn of(data: &Dataset, takes: &Takes, window: usize, random: &mut Random) -> Self {
        let (mut stream, mut examples, front) = (Self::default(), takes.firsts(), &takes.front);
        let (is_sound, classes) =
            (matches!(front, Front::Audio(_)), data.labels().unwrap_or_default());
        random.shuffle(&mut examples);
        for (index, &example) in examples.iter().take(MOST_TAKES).enumerate() {
            let (take, class) = (takes.of(example), &data.class_names()[classes[example]]);
            let (length, start) = (
                take.length(front).min(MOST_WINDOWS * window),
                stream.samples.len() / front.channels(),
            );
            let label = |first: usize, end: usize| Label {
                start: (start + first) as f64,
                end: (start + end) as f64,
                class: class.clone(),
            };
            if is_sound && takes.cuts[example].whole {
                let pause = if index == 0 { window } else { window / 4 + random.below(window) };
                let after =
                    if index + 1 == examples.len().min(MOST_TAKES) { 2 * window } else { 0 };
                let (word, active) = (
                    take.stretch(front, -(pause as isize), pause + length + after),
                    take.active(front),
                );
                let offset = f32::from(word[0]);
                let peak = word
                    .iter()
                    .map(|&sample| (f32::from(sample) - offset).abs())
                    .fold(0.0, f32::max);
                let noise = peak / (30 << random.below(4)) as f32;
                stream.samples.extend(
                    word.iter()
                        .map(|&sample| (f32::from(sample) - offset + random.within(noise)) as i16),
                );
                stream.labels.push(label(pause + active.start, pause + active.end));
                continue;
            }
            stream.samples.extend(&take.samples[..length * front.channels()]);
            // With nothing between them, two takes of one class are one event.
            match stream.labels.last_mut() {
                Some(last) if last.class == *class => last.end = (start + length) as f64,
                _ => stream.labels.push(label(0, length)),
            }
        }
        stream
    }
}
