//! Misses against false alarms or false events, as the threshold moves.

use anyhow::Result;
use maud::{Markup, html};
use rayon::prelude::*;
use thumbnet::classic::anomaly;
use thumbnet_build::compile::Options;
use thumbnet_build::signal::{Events, Front};
use thumbnet_build::{Model, Task};
use thumbnet_data::{Dataset, EventMarks, Figure, Label, Percent, Takes};

use super::examples::Kind;
use super::{Chart, Mark, charts, table};
use crate::Trial;

const FALSE_ALARMS: [f32; 9] = [0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.001, 0.0];
const PROBABILITIES: [f32; 7] = [0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95];
/// The most takes that are played, and the most frames in all of them.
const MAX_TAKES: usize = 300;
const MAX_FRAMES: usize = 60_000;

pub fn section(set: &str, model: &Model, trial: &Trial) -> Result<Markup> {
    match (&model.about.task, &trial.data.takes) {
        (&Task::Anomaly { threshold }, _) => alarms(set, threshold, trial),
        (Task::Classify(_), Some(takes)) => events(set, model, &trial.data, takes),
        _ => Ok(html! {}),
    }
}

fn alarms(set: &str, own: f32, trial: &Trial) -> Result<Markup> {
    let Some(states) = trial.data.states.as_ref().filter(|it| it.normal.is_some()) else {
        return Ok(html! {});
    };
    let [mut normal, anomalous] = [false, true].map(|wanted| {
        let scores = trial.outputs.iter().enumerate();
        let scores = scores.filter(|&(index, _)| states.is_anomalous(index) == wanted);
        Vec::from_iter(scores.map(|(_, score)| score.clamp(f32::MIN, f32::MAX)))
    });
    if normal.is_empty() || anomalous.is_empty() {
        return Ok(html! {});
    }
    let mut thresholds = vec![own];
    for share in FALSE_ALARMS {
        thresholds.push(anomaly::threshold(&mut normal, share)?);
    }
    let points = in_order(thresholds).into_iter().map(|threshold| {
        let flagged = |scores: &[f32]| {
            scores.iter().filter(|&&score| score > threshold).count() as f64 / scores.len() as f64
        };
        (threshold, flagged(&normal), 1.0 - flagged(&anomalous))
    });
    let points = Vec::from_iter(points);

    let mut rows = vec![["threshold", "missed", "false alarms"].map(String::from)];
    rows.extend(points.iter().map(|&(threshold, alarms, missed)| {
        [name(threshold, own), Percent(Some(missed)).to_string(), Percent(Some(alarms)).to_string()]
    }));
    let curve =
        points.iter().map(|&(threshold, alarms, missed)| (threshold, 100.0 * alarms, missed));
    let caption = format!(
        "{set}: {} normal {} and {} anomalous. A higher threshold gives fewer false alarms, and misses more.",
        normal.len(),
        Kind::of(&trial.data).plural(),
        anomalous.len()
    );
    let body = html! { (chart("false alarms %", own, curve)?) (table(&rows)) };
    Ok(super::section("Misses against false alarms", &caption, body))
}

fn events(set: &str, model: &Model, data: &Dataset, takes: &Takes) -> Result<Markup> {
    let (rule, played) = (model.about.events.clone().unwrap_or_default(), playlist(data, takes));
    let own = rule.threshold.unwrap_or(Events::THRESHOLD);
    let marks = |threshold: f32| {
        let mut model = model.clone();
        model.about.events = Some(Events { threshold: Some(threshold), ..rule.clone() });
        Ok((threshold, listen(&model, &played)?))
    };
    let thresholds = in_order([&PROBABILITIES[..], &[own]].concat());
    let points: Vec<_> = thresholds.into_par_iter().map(marks).collect::<Result<_>>()?;
    let EventMarks { seconds, .. } = points[0].1;
    if points[0].1.labels() == 0 {
        return Ok(html! {});
    }

    let header = ["threshold", "right", "wrong class", "missed", "false events"];
    let mut rows = vec![header.map(String::from)];
    rows.extend(points.iter().map(|(threshold, marks)| {
        let [right, wrong, missed, others] =
            [marks.right, marks.wrong, marks.missed, marks.false_events].map(|it| it.to_string());
        [name(*threshold, own), right, wrong, missed, others]
    }));
    let curve = points.iter().map(|(threshold, marks)| {
        let false_events = (marks.wrong + marks.false_events) as f64;
        (*threshold, false_events, 1.0 - marks.right as f64 / marks.labels() as f64)
    });
    let caption = format!(
        "{set}: {} takes, {seconds:.0} {} in all, each played to the listener{}. A take asks for one \
         event, or for none if it is background. The chart counts an event of the wrong class both as \
         a miss and as a false event. For false events an hour, give thumbnet listen a long recording.",
        played.len(),
        if takes.front.rate().is_some() { "s" } else { "readings" },
        if Kind::of(data) == Kind::Sound { " between silences" } else { "" },
    );
    let body = html! { (chart("false events", own, curve)?) (table(&rows)) };
    Ok(super::section("Misses against false events", &caption, body))
}

/// The class and the samples of the takes behind `data`, or of a fair sample of them.
fn playlist<'a>(data: &'a Dataset, takes: &'a Takes) -> Vec<(&'a str, &'a [i16])> {
    let labels = takes.cuts.iter().zip(data.labels().unwrap_or_default());
    let classes =
        std::collections::BTreeMap::from_iter(labels.map(|(cut, &label)| (cut.take, label)));
    let mut list =
        Vec::from_iter(classes.into_iter().map(|(take, label)| {
            (data.class_names()[label].as_str(), &takes.all[take].samples[..])
        }));
    thumbnet::random::Random::new(0).shuffle(&mut list);
    let mut left = MAX_FRAMES * takes.front.hop() * takes.front.channels();
    let cut_short = |(class, samples): (&'a str, &'a [i16])| {
        let len = samples.len().min(left);
        left -= len;
        (len > 0).then(|| (class, &samples[..len]))
    };
    list.into_iter().take(MAX_TAKES).map_while(cut_short).collect()
}

/// Plays each take to a fresh listener, and marks the events.
fn listen(model: &Model, takes: &[(&str, &[i16])]) -> Result<EventMarks> {
    let mut listener = model.listener(Options::new())?;
    let ([window, _], front) =
        (listener.listening().readings(), listener.listening().front.clone());
    let (channels, rate) = (front.channels(), f64::from(front.rate().unwrap_or(1.0)));
    let (mut labels, mut events, mut start) = (Vec::new(), Vec::new(), 0.0);
    for &(class, samples) in takes {
        // A short take must pass through the window, with a quiet microphone or a still sensor round it.
        let [before, after] = match front {
            Front::Audio(_) => [(); 2].map(|()| vec![0; window]),
            Front::Sensor(_) => {
                let readings = if samples.len() < 2 * window * channels { window / 2 } else { 0 };
                [&samples[..channels], &samples[samples.len() - channels..]]
                    .map(|it| it.repeat(readings))
            }
        };
        let samples = [&before, samples, &after].concat();
        listener.reset();
        listener.push(&samples, |heard| {
            events.extend(
                heard.event.map(|event| (start + (heard.samples - 1) as f64 / rate, event.class)),
            );
        });
        let readings = (samples.len() / channels) as f64;
        labels.push(Label { start, end: start + (readings - 0.5) / rate, class: class.into() });
        start += readings / rate;
    }
    Ok(EventMarks::of(&model.about, &labels, &events, start, 0.0))
}

fn in_order(mut thresholds: Vec<f32>) -> Vec<f32> {
    thresholds.sort_by(f32::total_cmp);
    thresholds.dedup();
    thresholds
}

fn name(threshold: f32, own: f32) -> String {
    format!("{}{}", Figure(threshold), if threshold == own { " (the model's)" } else { "" })
}

/// Each point is a threshold, its false alarms or events, and the share that it misses.
fn chart(
    across: &str,
    own: f32,
    points: impl Iterator<Item = (f32, f64, f64)> + Clone,
) -> Result<Markup> {
    let position = |(_, across, missed): (f32, f64, f64)| (across as f32, 100.0 * missed as f32);
    let mut chart = Chart::new(across, "missed %");
    chart.from_zero = true;
    chart.add(Mark::Line, 0, "other thresholds", points.clone().map(position));
    chart.add(Mark::Dots, 0, "", points.clone().map(position));
    chart.add(Mark::Spot, 1, "the model's", points.filter(|point| point.0 == own).map(position));
    charts(&[chart])
}
