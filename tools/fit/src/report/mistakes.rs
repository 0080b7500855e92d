//! The confusion matrix, and the worst answers.

use anyhow::Result;
use maud::{Markup, html};
use thumbnet_build::{Model, Task};
use thumbnet_data::{Answer, Dataset, Figure, Percent, Score, Targets};

use super::{Chart, Mark, picture, section, table};
use crate::Trial;

const MAX_CLASSES: usize = 64;

pub fn confusion(set: &str, score: &Score) -> Markup {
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
        &format!("{set}: a row for each true class, a column for each answer."),
        matrix,
    )
}

pub fn worst(set: &str, model: &Model, trial: &Trial) -> Result<Markup> {
    let (data, task) = (&trial.data, &model.about.task);
    let rule = Answer::rule(task, trial.outputs.len() / data.len(), &trial.outputs);
    let figures =
        |values: &[f32]| Vec::from_iter(values.iter().map(|&it| Figure(it).to_string())).join(", ");
    // How bad an answer is, if it is bad at all, and what to say about it.
    let fault = |index: usize, output: &[f32]| match (&data.targets, task) {
        (Targets::Classes { names, labels }, _) => {
            let (label, answer) = (labels[index], rule.of(output));
            let margin =
                output.get(answer).unwrap_or(&output[0]) - output.get(label).unwrap_or(&output[0]);
            (answer != label)
                .then(|| (margin, format!("{} read as {}", names[label], names[answer])))
        }
        (Targets::Values { values, .. }, _) => {
            let truth = &values[index * output.len()..][..output.len()];
            let error = truth.iter().zip(output).map(|(a, b)| (a - b) * (a - b)).sum();
            Some((error, format!("{} predicted as {}", figures(truth), figures(output))))
        }
        (_, Task::Anomaly { .. }) => Some((output[0], format!("score {}", figures(output)))),
        _ => None,
    };
    let faults = trial
        .each_output()
        .enumerate()
        .filter_map(|(index, output)| Some((index, fault(index, output)?)));
    let mut faults = Vec::from_iter(faults);
    faults.sort_by(|(_, a), (_, b)| b.0.total_cmp(&a.0));
    faults.truncate(if data.is_images() { 30 } else { 8 });
    let place = |index: usize| match data.origins.get(index) {
        Some(origin) if origin.first < origin.last => {
            format!("rows {} to {}", origin.first, origin.last)
        }
        Some(origin) => format!("row {}", origin.first),
        None if !data.files.is_empty() => data.files[index].clone(),
        None => format!("example {}", data.index_in_whole(index) + 1),
    };

    let body = if faults.is_empty() {
        return Ok(html! {});
    } else if data.shape.pixels() == 1 {
        let row = |(index, (_, text)): &(usize, (f32, String))| {
            [
                place(*index),
                text.clone(),
                figures(&data.input(*index)[..data.shape.channels.min(12)]),
            ]
        };
        let header = ["", "answer", "first inputs"].map(String::from);
        table(&Vec::from_iter([header].into_iter().chain(faults.iter().map(row))))
    } else {
        html! { div.gallery { @for (index, (_, text)) in &faults {
            figure { (example(data, *index)?) figcaption { (text) br; (place(*index)) } }
        } } }
    };
    let title = if data.targets == Targets::None {
        "The least usual examples"
    } else {
        "The worst mistakes"
    };
    Ok(section(
        title,
        &format!("{set}, from the worst down. Look for faulty data among them."),
        body,
    ))
}

/// A picture, or a line for each channel of a signal.
fn example(data: &Dataset, index: usize) -> Result<Markup> {
    let (input, channels) = (data.input(index), data.shape.channels);
    if data.is_images() {
        return picture::image(input, data.shape);
    }
    let mut chart = Chart::new("step", "");
    for channel in 0..channels.min(10) {
        let values = input.iter().skip(channel).step_by(channels).enumerate();
        let name = data.features.get(channel).map_or("", String::as_str);
        chart.add(Mark::Line, channel, name, values.map(|(step, &value)| (step as f32, value)));
    }
    Ok(maud::PreEscaped(chart.svg()?))
}
