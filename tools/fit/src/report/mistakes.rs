//! The confusion matrix, and the worst answers.

use anyhow::Result;
use maud::{Markup, html};
use thumbnet::classic::anomaly::reconstruction_error;
use thumbnet_build::{Model, Task};
use thumbnet_data::{Answer, Figure, Percent, Score, Targets};

use super::examples::{self, Kind, Stretch};
use super::{section, table};
use crate::Trial;

const MAX_CLASSES: usize = 64;

pub fn confusion(set: &str, Trial { data, score, .. }: &Trial) -> Markup {
    let Score::Classes { names, confusion, .. } = score else { return html! {} };
    if names.len() > MAX_CLASSES {
        return html! {};
    }
    let shade = |label: usize, answer: usize| {
        let share =
            confusion[label][answer] as f32 / confusion[label].iter().sum::<usize>().max(1) as f32;
        let colour = if label == answer { "0,114,178" } else { "213,94,0" };
        format!("background:rgba({colour},{:.2})", 0.5 * share.sqrt())
    };
    let classes = score.classes();
    let matrix = html! {
        div.wide { table {
            tr { th {} @for name in names { th { (name) } } th { "recall" } th { "precision" } }
            @for (label, row) in confusion.iter().enumerate() {
                tr {
                    th { (names[label]) }
                    @for (answer, count) in row.iter().enumerate() { td style=(shade(label, answer)) { (count) } }
                    td { (Percent(classes[label].recall())) }
                    td { (Percent(classes[label].precision())) }
                }
            }
        } }
    };
    section(
        "Confusion matrix",
        &format!(
            "{set}, in {}: a row for each true class, a column for each answer.",
            Kind::of(data).plural()
        ),
        matrix,
    )
}

/// An example that the model answered badly.
pub struct Fault {
    pub example: usize,
    /// A margin, a mean squared error or an anomaly score.
    pub badness: f32,
}

/// Whether each answer is simply right or wrong.
pub fn can_be_wrong(trial: &Trial) -> bool {
    match &trial.score {
        Score::Classes { .. } => true,
        Score::Groups { .. } => trial.data.states.as_ref().is_some_and(|it| it.normal.is_some()),
        Score::Values { .. } => false,
    }
}

/// The wrong answers. If none [can be wrong](can_be_wrong), all that are better or worse.
pub fn faults(model: &Model, trial: &Trial) -> Vec<Fault> {
    let (data, rule) = (&trial.data, rule(model, trial));
    let badness = |index: usize, output: &[f32]| match (&model.about.task, &data.targets) {
        (Task::Anomaly { threshold }, _) => {
            match data.states.as_ref().filter(|_| can_be_wrong(trial)) {
                Some(states) => (states.is_anomalous(index) != (rule.of(output) == 1))
                    .then(|| (output[0] - threshold).abs()),
                None => Some(output[0]),
            }
        }
        (Task::Cluster, _) | (_, Targets::None) => None,
        (_, Targets::Classes { labels, .. }) => {
            let (label, answer) = (labels[index], rule.of(output));
            (answer != label).then(|| match rule {
                Answer::Above(threshold) => (output[0] - threshold).abs(),
                _ => output[answer] - output[label],
            })
        }
        (_, Targets::Values { values, .. }) => {
            Some(reconstruction_error(&values[index * output.len()..][..output.len()], output))
        }
    };
    let fault = |(example, output)| Some(Fault { example, badness: badness(example, output)? });
    trial.each_output().enumerate().filter_map(fault).collect()
}

fn rule(model: &Model, trial: &Trial) -> Answer {
    Answer::rule(&model.about.task, trial.outputs.len() / trial.data.len(), &trial.outputs)
}

/// Faults that come from one place in the data.
struct Mistake {
    worst: Fault,
    stretch: Stretch,
    examples: usize,
}

/// The mistakes, from the worst down. Wrong answers for windows that overlap are one mistake.
fn mistakes(model: &Model, trial: &Trial) -> Vec<Mistake> {
    let alone = |worst: Fault| Mistake {
        stretch: Stretch::of(&trial.data, worst.example),
        worst,
        examples: 1,
    };
    let mut each = Vec::from_iter(faults(model, trial).into_iter().map(alone));
    if can_be_wrong(trial) {
        each.sort_by_key(|it| (it.stretch.source, it.stretch.range.start));
        each.dedup_by(|next, kept| {
            let joins = kept.stretch.overlaps(&next.stretch);
            if joins {
                kept.stretch.range.end = kept.stretch.range.end.max(next.stretch.range.end);
                kept.examples += 1;
                if next.worst.badness > kept.worst.badness {
                    std::mem::swap(&mut kept.worst, &mut next.worst);
                }
            }
            joins
        });
    }
    each.sort_by(|a, b| b.worst.badness.total_cmp(&a.worst.badness));
    each
}

pub fn worst(set: &str, model: &Model, trial: &Trial) -> Result<Markup> {
    let (data, kind, all) = (&trial.data, Kind::of(&trial.data), mistakes(model, trial));
    let room = if data.is_images() || kind == Kind::Sound { 30 } else { 9 };
    let mut shown = Vec::<&Mistake>::new();
    // Where every window has an error or a score, the worst one stands for those that it overlaps.
    for mistake in &all {
        if shown.len() < room && shown.iter().all(|it| !it.stretch.overlaps(&mistake.stretch)) {
            shown.push(mistake);
        }
    }
    if shown.is_empty() {
        return Ok(html! {});
    }

    let rule = rule(model, trial);
    let text = |mistake: &Mistake| describe(trial, rule, mistake.worst.example);
    let place = |Mistake { worst, stretch, examples }: &Mistake| match examples {
        1 => stretch.place(data, worst.example),
        _ => format!("{} ({examples} {})", stretch.place(data, worst.example), kind.plural()),
    };
    let body = if examples::is_drawn(data) {
        html! { div.gallery { @for mistake in &shown { figure {
            (examples::draw(data, mistake.worst.example)?)
            figcaption { (text(mistake)) br; (place(mistake)) }
        } } } }
    } else {
        let inputs =
            |mistake: &Mistake| &data.input(mistake.worst.example)[..data.shape.channels.min(12)];
        let mut rows = vec![["", "answer", "first inputs"].map(String::from)];
        rows.extend(shown.iter().map(|it| [place(it), text(it), figures(inputs(it))]));
        table(&rows)
    };

    let title = match (&trial.score, can_be_wrong(trial)) {
        (Score::Groups { .. }, false) => format!("The least usual {}", kind.plural()),
        _ => "The worst mistakes".into(),
    };
    let count = match can_be_wrong(trial) {
        true => format!(": {} of {}", shown.len(), all.len()),
        false => String::new(),
    };
    let joined = match all.iter().any(|it| it.examples > 1) {
        true => format!(
            "Wrong {} that overlap are one mistake, and the worst of them is drawn. ",
            kind.plural()
        ),
        false => String::new(),
    };
    let caption = format!(
        "{set}, from the worst down{count}. {joined}{}Look for faulty data among them.",
        kind.legend()
    );
    Ok(section(&title, &caption, body))
}

/// The truth about an example, and the model's answer.
fn describe(trial: &Trial, rule: Answer, index: usize) -> String {
    let (data, width) = (&trial.data, trial.outputs.len() / trial.data.len());
    let output = &trial.outputs[index * width..][..width];
    match (&trial.score, &data.targets, &data.states) {
        (Score::Classes { .. }, Targets::Classes { names, labels }, _) => {
            let verb = if Kind::of(data) == Kind::Sound { "heard as" } else { "read as" };
            format!("{} {verb} {}", names[labels[index]], names[rule.of(output)])
        }
        (Score::Values { .. }, Targets::Values { values, .. }, _) => {
            format!(
                "{} predicted as {}",
                figures(&values[index * width..][..width]),
                figures(output)
            )
        }
        (.., Some(states)) => {
            let verdict = ["passed", "flagged"][rule.of(output)];
            format!(
                "{} {verdict}, with a score of {}",
                states.names[states.labels[index]],
                figures(output)
            )
        }
        _ => format!("score {}", figures(output)),
    }
}

fn figures(values: &[f32]) -> String {
    Vec::from_iter(values.iter().map(|&it| Figure(it).to_string())).join(", ")
}
