//! Misses against false alarms or false events, as the threshold moves.

use anyhow::Result;
use maud::{Markup, html};
use rayon::prelude::*;
use thumbnet::classic::anomaly;
use thumbnet::random::Random;
use thumbnet_build::compile::Options;
use thumbnet_build::signal::{Events, Listening};
use thumbnet_build::{Model, Task};
use thumbnet_data::{Dataset, EventMarks, Figure, Percent, Takes};

use super::examples::Kind;
use super::{Chart, Mark, charts, table};
use crate::Trial;
use crate::events::Stream;

const FALSE_ALARMS: [f32; 9] = [0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.001, 0.0];
const PROBABILITIES: [f32; 7] = [0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95];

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
    let played = Stream::of(data, takes, data.window().unwrap_or(1), &mut Random::new(0));
    let rule = model.about.events.clone().unwrap_or_default();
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
        "{set}: takes were played to the listener one after another, for {seconds:.0} {}, with {} \
         events to find. The chart counts an event of the wrong class both as a miss and as a false \
         event. For false events an hour, give thumbnet listen a long recording.",
        if takes.front.rate().is_some() { "s" } else { "readings" },
        points[0].1.labels(),
    );
    let body = html! { (chart("false events", own, curve)?) (table(&rows)) };
    Ok(super::section("Misses against false events", &caption, body))
}

/// Plays the stream to the model's listener, and marks its events. Times are in readings.
fn listen(model: &Model, Stream { samples, labels }: &Stream) -> Result<EventMarks> {
    let (mut listener, mut events) = (model.listener(Options::new())?, Vec::new());
    listener.push(samples, |heard| {
        events.extend(heard.event.map(|event| (heard.samples as f64, event.class)));
    });
    let Listening { front, delay, .. } = listener.listening();
    let seconds =
        (samples.len() / front.channels()) as f64 / f64::from(front.rate().unwrap_or(1.0));
    Ok(EventMarks::of(&model.about, labels, &events, seconds, *delay as f64))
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
