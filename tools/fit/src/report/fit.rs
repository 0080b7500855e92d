//! The fitted curve, and decision regions.

use std::ops::Range;

use anyhow::Result;
use maud::{Markup, html};
use thumbnet::classic::scaling::Moments;
use thumbnet_build::Model;
use thumbnet_data::{Answer, Dataset, Score, Targets};

use super::chart::span;
use super::examples::is_drawn;
use super::{Chart, Mark, charts};
use crate::{Trial, outputs};

/// The most dots in a chart, and the cells along each side of a map of regions.
const DOTS: usize = 600;
const CELLS: usize = 120;

pub fn section(model: &Model, trial: &Trial) -> Result<Markup> {
    let data = &trial.data;
    let names = match (&trial.score, &data.targets) {
        (_, Targets::Values { names, values }) => return curves(model, trial, names, values),
        _ if is_drawn(data) || data.features.is_empty() => return Ok(html! {}),
        (Score::Groups { groups, .. }, _) => groups.iter().map(|(name, _)| name.clone()).collect(),
        _ => data.class_names().to_vec(),
    };
    let width = trial.outputs.len() / data.len();
    let rule = Answer::rule(&model.about.task, width, &trial.outputs);
    let answers = || trial.each_output().map(|output| rule.of(output)).collect();
    let groups: Vec<usize> = data.labels().map_or_else(answers, <[_]>::to_vec);

    // With one input the map has no second direction, and each group's dots get a level.
    let (across, up) = most_telling(data, &groups, names.len());
    let position =
        |n: usize| (data.input(n)[across], up.map_or(groups[n] as f32, |up| data.input(n)[up]));
    let xs = span((0..data.len()).map(|n| position(n).0));
    let ys = span((0..data.len()).map(|n| position(n).1));
    let mut point = Vec::from_iter(
        (0..data.shape.channels).map(|n| Moments::from_iter(column(data, n)).mean()),
    );
    let mut grid = Vec::new();
    for cell in 0..CELLS * CELLS {
        point[across] = along(&xs, (cell % CELLS) as f32 + 0.5);
        up.inspect(|&up| point[up] = along(&ys, (cell / CELLS) as f32 + 0.5));
        grid.extend(&point);
    }
    let map =
        Vec::from_iter(outputs(model, &grid, None)?.chunks(width).map(|output| rule.of(output)));

    let mut corners = vec![Vec::new(); names.len()];
    for (row, cells) in map.chunks(CELLS).enumerate() {
        let mut start = 0;
        for run in cells.chunk_by(PartialEq::eq) {
            let corner =
                |column: usize, row: usize| (along(&xs, column as f32), along(&ys, row as f32));
            corners[run[0]].extend([corner(start, row), corner(start + run.len(), row + 1)]);
            start += run.len();
        }
    }
    let mut chart =
        Chart::new(&data.features[across], up.map_or("class number", |up| &data.features[up]));
    for (group, corners) in corners.into_iter().enumerate() {
        chart.add(Mark::Shade, group, "", corners);
    }
    for (group, name) in names.iter().enumerate() {
        chart.add(
            Mark::Dots,
            group,
            name,
            sample(data).filter(|&n| groups[n] == group).map(position),
        );
    }
    let caption = match data.shape.channels {
        ..=2 => "The shading is the model's answer, and the dots are examples.",
        _ => {
            "The model's answer over the two most telling inputs, with the others at their means. The dots are examples, whose other inputs vary."
        }
    };
    Ok(super::section("Decision regions", caption, charts(&[chart])?))
}

/// For each target, the curve over the only input, or else predictions against the truth.
fn curves(model: &Model, trial: &Trial, names: &[String], truth: &[f32]) -> Result<Markup> {
    let (data, width) = (&trial.data, names.len());
    let mut each = Vec::new();
    for (target, name) in names.iter().enumerate().take(8) {
        let truth = |n: usize| truth[n * width + target];
        each.push(if let ([input], 1) = (&data.features[..], data.shape.values()) {
            let xs = span(column(data, 0));
            let grid = Vec::from_iter((0..=CELLS).map(|step| along(&xs, step as f32)));
            let curve = outputs(model, &grid, None)?.into_iter().skip(target).step_by(width);
            let mut chart = Chart::new(input, name);
            chart.add(Mark::Dots, 0, "examples", sample(data).map(|n| (data.inputs[n], truth(n))));
            chart.add(Mark::Line, 1, "model", grid.into_iter().zip(curve));
            chart
        } else {
            let Range { start, end } = span((0..data.len()).map(truth));
            let mut chart = Chart::new(name, "prediction");
            chart.add(
                Mark::Dots,
                0,
                "examples",
                sample(data).map(|n| (truth(n), trial.outputs[n * width + target])),
            );
            chart.add(Mark::Line, 1, "no error", [(start, start), (end, end)]);
            chart
        });
    }
    Ok(super::section(
        "The fit",
        "The nearer the dots are to the line, the better.",
        charts(&each)?,
    ))
}

/// The one or two inputs that vary least within the groups, for how much they vary in all.
fn most_telling(data: &Dataset, groups: &[usize], count: usize) -> (usize, Option<usize>) {
    let within = |input: usize| {
        let mut moments = vec![Moments::EMPTY; count];
        column(data, input).zip(groups).for_each(|(value, &group)| moments[group].add(value));
        let within: f32 = moments.iter().map(|it| it.variance() * it.count() as f32).sum();
        // A constant input tells nothing.
        (within / Moments::from_iter(column(data, input)).variance()).min(f32::MAX)
    };
    let mut inputs = Vec::from_iter((0..data.shape.channels).map(|input| (within(input), input)));
    inputs.sort_by(|a, b| a.0.total_cmp(&b.0));
    match inputs[..] {
        [(_, a), (_, b), ..] => (a.min(b), Some(a.max(b))),
        _ => (0, None),
    }
}

fn column(data: &Dataset, input: usize) -> impl Iterator<Item = f32> {
    data.examples().map(move |example| example[input])
}

/// The examples to draw, in an order that no pattern in the rows can follow.
fn sample(data: &Dataset) -> impl Iterator<Item = usize> {
    let mut order = vec![0; data.len()];
    thumbnet::classic::split::shuffle(&mut order, None, 0);
    order.into_iter().take(DOTS)
}

fn along(range: &Range<f32>, cell: f32) -> f32 {
    range.start + (range.end - range.start) * cell / CELLS as f32
}
