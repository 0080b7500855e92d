//! Sets the event rule of a model that has a front end.

mod stream;

use anyhow::Result;
use thumbnet::random::Random;
use thumbnet::signal::EventRule;
use thumbnet_build::compile::Options;
use thumbnet_build::signal::{Events, Front};
use thumbnet_build::{Model, Task};
use thumbnet_data::{Dataset, EventMarks};

pub use self::stream::Stream;

/// The settings that are tried, of which the middle one of each is the default. The first two are
/// shares of a window, for takes that are one event and then for takes of a lasting state.
const SMOOTHINGS: [[f32; 5]; 2] = [[0.05, 0.1, 0.15, 0.25, 0.35], [0.12, 0.25, 0.5, 1.0, 2.0]];
const PAUSES: [[f32; 3]; 2] = [[0.3, 0.5, 0.8], [0.5, 1.0, 2.0]];
const THRESHOLDS: [f32; 9] = [0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9];

/// The rules that could suit the examples of some takes.
pub struct Rules {
    front: Front,
    /// The readings in a window, and the frames from one answer to the next.
    window: usize,
    every: usize,
    are_states: bool,
    background: Vec<String>,
}

impl Rules {
    /// For a model of `data`, if it is of takes.
    pub fn of(data: &Dataset) -> Option<Self> {
        let (takes, window) = (data.takes.as_ref()?, data.window()?);
        // A power of two keeps in step with a network's pools, so that they compute each row once.
        let answers = if let Front::Audio(_) = takes.front { 16 } else { 8 };
        let background =
            data.background_classes().into_iter().map(|class| data.class_names()[class].clone());
        Some(Self {
            front: takes.front.clone(),
            window,
            every: 1 << (data.shape.width / answers).max(1).ilog2(),
            are_states: takes.slide(),
            background: background.collect(),
        })
    }

    /// The rule for when there is no evidence. A detector keeps its own threshold.
    pub fn usual(&self, task: &Task) -> Option<Events> {
        match task {
            Task::Classify(_) => Some(self.rule([2, 1, 4])),
            Task::Anomaly { .. } => Some(Events { threshold: None, ..self.rule([3, 1, 0]) }),
            _ => None,
        }
    }

    /// Gives a classifier the rule that does best on `held_out` takes as a stream, and marks it there.
    pub fn tune(
        &self,
        model: &mut Model,
        held_out: &Dataset,
        seed: u64,
    ) -> Result<Option<EventMarks>> {
        let (Task::Classify(names), Some(takes)) = (&model.about.task, &held_out.takes) else {
            return Ok(None);
        };
        let Stream { samples, labels } =
            Stream::of(held_out, takes, self.window, &mut Random::new(seed));
        let mut listener = model.listener(Options::new())?;
        let (mut times, mut stored) = (Vec::new(), Vec::new());
        listener.push(&samples, |heard| {
            times.push(heard.samples as f64);
            stored.extend(heard.output);
        });
        if times.is_empty() {
            return Ok(None);
        }
        let scores = listener.runner().decode(&stored)?;
        let width = scores.len() / times.len();
        // One score for two classes is the second's.
        let watched = (0..width).map(|score| (score, score + names.len() - width));
        let watched =
            Vec::from_iter(watched.filter(|&(_, class)| !self.background.contains(&names[class])));

        let seconds = (samples.len() / self.front.channels()) as f64 / f64::from(self.rate());
        let mark = |choice: [usize; 3]| {
            const UNIT: f32 = 1.0 / 16384.0;
            let Events { smoothing, pause, .. } = self.rule(choice);
            let threshold = (THRESHOLDS[choice[2]] / UNIT) as i32 * smoothing as i32;
            let pause = (pause * self.rate() / self.period() as f32).round() as i32;
            let rule = EventRule {
                watched: &watched,
                smoothing,
                threshold,
                pause,
                unit: UNIT,
                zero_point: 0,
            };
            let mut memory = vec![0; rule.words()];
            let event = |(&time, scores): (&f64, &[f32])| {
                Some((time, rule.push(&mut memory, scores)?.class))
            };
            let events = Vec::from_iter(times.iter().zip(scores.chunks(width)).filter_map(event));
            let lateness = self.window + (smoothing - 1) * self.period();
            EventMarks::of(&model.about, &labels, &events, seconds, lateness as f64)
        };
        let choices = (0..SMOOTHINGS[0].len()).flat_map(|smoothing| {
            (0..PAUSES[0].len()).flat_map(move |pause| {
                (0..THRESHOLDS.len()).map(move |level| [smoothing, pause, level])
            })
        });
        let tried = Vec::from_iter(choices.map(|choice| (choice, mark(choice))));
        // A rule whose neighbours do well too is no fluke. Of equals, the nearest to the usual wins.
        let cost = |(choice, _): &&([usize; 3], EventMarks)| {
            let steps =
                |other: &[usize; 3]| (0..3).map(|n| choice[n].abs_diff(other[n])).sum::<usize>();
            let near = tried.iter().filter(|(other, _)| steps(other) <= 1);
            let errors =
                near.clone().map(|(_, marks)| marks.wrong + marks.missed + marks.false_events);
            100 * errors.sum::<usize>() / near.count() + 10 * steps(&[2, 1, 4])
        };
        let best = tried.iter().min_by_key(cost).cloned();
        Ok(best.map(|(choice, marks)| {
            model.about.events = Some(self.rule(choice));
            marks
        }))
    }

    fn rule(&self, [smoothing, pause, threshold]: [usize; 3]) -> Events {
        let (kind, window) = (usize::from(self.are_states), self.window as f32);
        let answers =
            (SMOOTHINGS[kind][smoothing] * window / self.period() as f32).round() as usize;
        Events {
            every: Some(self.every),
            smoothing: answers.clamp(1, EventRule::MAX_SMOOTHING),
            threshold: Some(THRESHOLDS[threshold]),
            background: self.background.clone(),
            pause: (PAUSES[kind][pause] * window / self.rate()).min(1e6),
        }
    }

    /// The readings from one answer to the next.
    fn period(&self) -> usize {
        self.every * self.front.hop()
    }

    fn rate(&self) -> f32 {
        self.front.rate().unwrap_or(1.0)
    }
}
