//! Learning curves, and error against capacity.

use anyhow::Result;
use maud::{Markup, html};
use thumbnet_train::{Epoch, Score};

use super::examples::Kind;
use super::{Chart, Mark, charts, section, table};
use crate::{Marks, Metric, Selection};

pub fn learning_curves(curve: &[Epoch], kind: Option<Kind>) -> Result<Markup> {
    let Some(first) = curve.first() else { return Ok(html! {}) };
    let chart = |title: &str, value: fn(&Score) -> Option<f32>| {
        let points = |side: fn(&Epoch) -> Option<&Score>| {
            curve.iter().filter_map(move |epoch| Some((epoch.number as f32, value(side(epoch)?)?)))
        };
        let (mut chart, mark) =
            (Chart::new("epoch", title), if curve.len() > 1 { Mark::Line } else { Mark::Dots });
        chart.add(mark, 0, "training", points(|epoch| Some(&epoch.training)));
        chart.add(mark, 1, "validation", points(|epoch| epoch.validation.as_ref()));
        chart
    };
    let mut both = vec![chart("loss", |score| Some(score.loss))];
    if first.training.accuracy.is_some() {
        both.push(chart("accuracy %", |score| Some(100.0 * score.accuracy?)));
    }
    let distortion = match kind {
        Some(Kind::Pictures) => " or distortion",
        Some(Kind::Sound) => ", shifts or noise",
        Some(Kind::Sensor | Kind::Windows) => " or augmentation",
        _ => "",
    };
    let examples = kind.map_or("examples", Kind::plural);
    let caption = match first.validation {
        Some(_) => format!(
            "Any dropout{distortion} can make the training {examples} harder than the held-out ones."
        ),
        None => format!("No {examples} were held out, so these do not show overfitting."),
    };
    Ok(section("Learning curves", &caption, charts(&both)?))
}

pub fn selection(selection: &Selection) -> Result<Markup> {
    let metric = selection.metric;
    let error = |marks: &Marks| metric.error(marks.validation.mean());
    let candidates = selection.candidates.iter();
    let mut ranked = Vec::from_iter(
        candidates.filter_map(|it| Some((it.marks.as_ref().ok()?, it.recipe.lambda))),
    );
    // Among models of one size, a weaker penalty leaves more capacity.
    ranked.sort_by(|a, b| {
        a.0.parameters.cmp(&b.0.parameters).then(b.1.unwrap_or(0.0).total_cmp(&a.1.unwrap_or(0.0)))
    });
    let by_penalty = ranked
        .iter()
        .all(|(marks, lambda)| lambda.is_some() && marks.parameters == ranked[0].0.parameters);
    let label = |&(marks, lambda): &(&Marks, Option<f32>)| match lambda {
        Some(lambda) if by_penalty => lambda.to_string(),
        _ => marks.parameters.to_string(),
    };
    let levels = Vec::from_iter(ranked.chunk_by(|a, b| label(a) == label(b)));
    let best = levels.iter().filter_map(|level| {
        level.iter().map(|it| it.0).min_by(|a, b| error(a).total_cmp(&error(b)))
    });
    let best = best.enumerate().map(|(x, marks)| (x as f32, marks));

    let title = match metric {
        Metric::Accuracy => "error %",
        Metric::BalancedAccuracy => "mean error of the classes %",
        Metric::Silhouette => "1 - silhouette",
        _ => metric.name(),
    };
    let mut chart = Chart::new(if by_penalty { "lambda" } else { "parameters" }, title);
    chart.x_labels = levels.iter().map(|level| label(&level[0])).collect();
    chart.add(
        Mark::Line,
        0,
        "training",
        best.clone().map(|(x, marks)| (x, metric.error(marks.training.mean()))),
    );
    chart.add(Mark::Line, 1, "validation", best.map(|(x, marks)| (x, error(marks))));
    let all = levels
        .iter()
        .enumerate()
        .flat_map(|(x, level)| level.iter().map(move |it| (x as f32, error(it.0))));
    chart.add(Mark::Dots, 1, "", all);
    let caption = "Means over the folds. Each dot is a candidate, and the lines follow the best at each capacity.";
    Ok(section(
        "Error against capacity",
        caption,
        html! { (charts(&[chart])?) (table(&selection.table())) },
    ))
}
