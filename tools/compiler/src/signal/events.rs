//! The settings of an event rule, and the core's rule for them.

use serde::{Deserialize, Serialize};
use thumbnet::signal::EventRule;

use crate::error::ensure;
use crate::graph::Element;
use crate::{Result, Task};

const MAX_EVERY: usize = 65_536;

/// When a model's answers make an event.
///
/// A class starts one when the mean of its last few probabilities reaches the threshold. No other
/// starts for a pause after that, and the same class must first stay below the threshold for as
/// long. A detector's one event is an anomaly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Events {
    /// The frames from one answer to the next. By default it is 1, or all of a window for a model
    /// with state.
    pub every: Option<usize>,
    /// The answers in a mean.
    pub smoothing: usize,
    /// By default a probability of 0.8, or a detector's own threshold.
    pub threshold: Option<f32>,
    /// The classes that are no event.
    pub background: Vec<String>,
    /// In seconds, or in readings of a sensor with no rate.
    pub pause: f32,
}

impl Default for Events {
    fn default() -> Self {
        Self { every: None, smoothing: 1, threshold: None, background: Vec::new(), pause: 1.0 }
    }
}

/// An [`EventRule`] that owns its list.
#[derive(Clone, Debug)]
pub(crate) struct Rule {
    watched: Vec<(usize, usize)>,
    rest: EventRule<'static>,
}

impl Rule {
    pub fn get(&self) -> EventRule<'_> {
        EventRule { watched: &self.watched, ..self.rest }
    }
}

impl Events {
    /// The probability that starts an event, unless another is given.
    pub const THRESHOLD: f32 = 0.8;

    pub(crate) fn validate(&self, task: &Task) -> Result<()> {
        let Self { every, smoothing, threshold, background, pause } = self;
        let most = EventRule::MAX_SMOOTHING;
        let is_pace = every.is_none_or(|frames| (1..=MAX_EVERY).contains(&frames));
        ensure!(is_pace, "every must be from 1 to {MAX_EVERY} frames");
        ensure!(
            (1..=most).contains(smoothing),
            "smoothing is {smoothing}, and must be from 1 to {most} answers"
        );
        ensure!((0.0..=1e6).contains(pause), "pause is {pause}, and must be from 0 to 1000000");
        ensure!(threshold.is_none_or(f32::is_finite), "the threshold is not finite");
        let classes = if let Task::Classify(names) = task { &names[..] } else { &[] };
        if let Some(name) = background.iter().find(|name| !classes.contains(name)) {
            return Err(crate::error::invalid!(
                "the background class {name:?} is not among the classes {classes:?}"
            ));
        }
        if !classes.is_empty() {
            let is_probability = |value: f32| value > 0.0 && value <= 1.0;
            ensure!(
                threshold.is_none_or(is_probability),
                "the threshold is a probability, above 0 and at most 1"
            );
            ensure!(
                classes.iter().any(|name| !background.contains(name)),
                "every class is background"
            );
        }
        Ok(())
    }

    /// The rule for so many `scores` of this type, which come `period` apart. A task that is neither
    /// to classify nor to detect has none.
    pub(crate) fn rule(
        &self,
        task: &Task,
        (scores, element): (usize, Element),
        period: f64,
    ) -> Option<Rule> {
        let (watched, threshold, size) = match task {
            Task::Classify(names) => {
                // One score for two classes is the second's.
                let skipped = names.len() - scores;
                let is_event =
                    |&(_, class): &(usize, usize)| !self.background.contains(&names[class]);
                let watched = (0..scores).map(|index| (index, index + skipped)).filter(is_event);
                (watched.collect(), self.threshold.unwrap_or(Self::THRESHOLD), 1.0)
            }
            Task::Anomaly { threshold } => {
                let threshold = self.threshold.unwrap_or(*threshold);
                (vec![(0, 0)], threshold, threshold.abs().max(1e-20))
            }
            Task::Unknown | Task::Regress(_) | Task::Cluster => return None,
        };
        let steps = element.steps();
        let unit = if element.is_real() { size / 16384.0 } else { steps.scale };
        let sum = f64::from(threshold) / f64::from(unit) * self.smoothing as f64;
        let highest = element.ends().map_or(i32::MAX, |[_, high]| {
            (high - steps.zero_point).saturating_mul(self.smoothing as i32)
        });
        let threshold = match task {
            // A normal score may equal the threshold.
            Task::Anomaly { .. } => ((sum + 1e-4).floor() as i32).saturating_add(1),
            // A probability of one is more than int8 can hold.
            _ => (sum.ceil() as i32).min(highest),
        };
        let (smoothing, pause) =
            (self.smoothing, (f64::from(self.pause) / period).round().min(1e9) as i32);
        Some(Rule {
            watched,
            rest: EventRule {
                watched: &[],
                smoothing,
                threshold,
                pause,
                unit,
                zero_point: steps.zero_point,
            },
        })
    }
}

/// Says the rule in a few words.
impl std::fmt::Display for Events {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { smoothing, threshold, background, pause, .. } = self;
        let threshold = threshold.map_or("the usual threshold".into(), |it| it.to_string());
        write!(f, "the mean of {smoothing} answers reaches {threshold}, with a pause of {pause}")?;
        if background.is_empty() {
            Ok(())
        } else {
            write!(f, "; not for {}", background.join(", "))
        }
    }
}
