//! Marks timed events against labels.

use std::collections::BTreeSet;
use std::fmt;

use thumbnet_build::{About, Task};

use crate::message::{Percent, list};
use crate::read::fold;
use crate::recording::Label;
use crate::states::is_normal;

/// How the events that a model found in a recording compare with its labels.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EventMarks {
    /// Labels with an event of their class.
    pub right: usize,
    /// Labels with only an event of another class.
    pub wrong: usize,
    /// Labels with no event.
    pub missed: usize,
    /// Events at no label, or at one that had its event already.
    pub false_events: usize,
    /// The length of the recording.
    pub seconds: f64,
    /// The texts of labels that are no class of the model. Nothing should happen at them.
    pub unknown: Vec<String>,
}

impl EventMarks {
    /// Marks `events`, each a time and a class in order of time, from a recording of so many
    /// `seconds`. An event may come up to `lateness` after its label ends, which should be about the
    /// model's window, or that long before a point. Each label takes one event.
    ///
    /// Labels of a background class, or a detector's "normal", ask for no event. A label with no
    /// text asks for one of any class.
    pub fn of(
        about: &About,
        labels: &[Label],
        events: &[(f64, usize)],
        seconds: f64,
        lateness: f64,
    ) -> Self {
        let mut unknown = BTreeSet::new();
        let background = about.events.as_ref().map_or(&[][..], |events| &events.background);
        let mut class_of = |label: &Label| match &about.task {
            Task::Classify(names) if !label.class.is_empty() => {
                let alike = || names.iter().position(|name| fold(name) == fold(&label.class));
                let class = names.iter().position(|name| *name == label.class).or_else(alike);
                unknown.extend(class.is_none().then(|| label.class.clone()));
                class.filter(|&class| !background.contains(&names[class])).map(Some)
            }
            _ => (!is_normal(&label.class)).then_some(None),
        };
        let mut wanted = Vec::from_iter(labels.iter().filter_map(|label| {
            let early = if label.start == label.end { lateness } else { 0.0 };
            Some((label.start - early, label.end + lateness, class_of(label)?))
        }));
        // Serving first the label that ends first matches as many as can be.
        wanted.sort_by(|a, b| a.1.total_cmp(&b.1));

        let mut taken = vec![false; events.len()];
        let [right, wrong] = [true, false].map(|by_class| {
            let before = wanted.len();
            wanted.retain(|&(start, end, class)| {
                let first = events.partition_point(|event| event.0 < start);
                let fits = |&at: &usize| {
                    !taken[at] && (!by_class || class.is_none_or(|it| it == events[at].1))
                };
                let found = (first..events.len()).take_while(|&at| events[at].0 <= end).find(fits);
                found.map(|at| taken[at] = true).is_none()
            });
            before - wanted.len()
        });
        let (missed, false_events) = (wanted.len(), events.len() - right - wrong);
        Self { right, wrong, missed, false_events, seconds, unknown: unknown.into_iter().collect() }
    }

    /// The labels that ask for an event.
    pub fn labels(&self) -> usize {
        self.right + self.wrong + self.missed
    }

    /// The false events in an hour of such a recording.
    pub fn false_events_an_hour(&self) -> f64 {
        self.false_events as f64 * 3600.0 / self.seconds.max(f64::MIN_POSITIVE)
    }
}

impl fmt::Display for EventMarks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { right, wrong, missed, false_events, seconds, unknown } = self;
        let labels = self.labels();
        if labels > 0 {
            let share = Percent(Some(*right as f64 / labels as f64));
            write!(
                f,
                "{right} of {labels} right ({share}), {wrong} of the wrong class, {missed} missed; "
            )?;
        }
        let plural = if *false_events == 1 { "" } else { "s" };
        write!(
            f,
            "{false_events} false event{plural} in {seconds:.0} s ({:.1} an hour)",
            self.false_events_an_hour()
        )?;
        if !unknown.is_empty() {
            write!(
                f,
                "\n  Labels that are no class of the model ask for no event: {}",
                list(unknown)
            )?;
        }
        Ok(())
    }
}
