//! What the target columns hold: classes, quantities, or a detector's labels.

use anyhow::{Result, bail, ensure};
use thumbnet::classic::scaling::Moments;
use thumbnet_build::Task;

use crate::dataset::{Dataset, Targets};
use crate::expected::Expected;
use crate::message::{list, quote};
use crate::options::{Goal, Options};
use crate::precision;
use crate::read::{Cells, Column, Raw, words};
use crate::states::States;

/// Words that name a column of classes.
const CLASS_WORDS: &str =
    "label labels class category kind type id state digit letter word gesture activity species";

/// The targets of a new model, read as `goal` asks.
pub fn for_goal(raw: &Raw, goal: Goal) -> Result<Targets> {
    let targets = match (goal, &raw.answers[..]) {
        (Goal::Unlabelled, _) => return Ok(Targets::None),
        (_, []) => bail!("there are no labels; for IDX or .npy data, give them with --labels"),
        (Goal::Classes, [column]) => column.classes()?,
        (Goal::Classes, _) => bail!("a classifier has one target column"),
        (Goal::Any, [column]) if holds_classes(column, raw)? => column.classes()?,
        (Goal::Any | Goal::Values, _) => values(raw)?,
    };
    if let Targets::Values { .. } = targets {
        for column in &raw.answers {
            let name = || format!("column {}", quote(&column.name));
            precision::check(column.numbers()?.iter().copied(), name)?;
        }
    }
    Ok(targets)
}

/// The targets of a finished model, with classes numbered as its outputs are.
pub fn for_model(raw: &Raw, model: &Expected, options: &Options) -> Result<Targets> {
    let Some(column) = raw.answers.first() else { return Ok(Targets::None) };
    // One output is a regression, or the score of the second of two classes.
    let (given, outputs, classes) = (&options.classes, model.outputs, model.outputs.max(2));
    match &model.about.task {
        Task::Cluster | Task::Anomaly { .. } => Ok(Targets::None),
        Task::Classify(names) => column.classes_among(names.clone()),
        Task::Regress(_) => values(raw),
        Task::Unknown if !given.is_empty() => {
            let count = given.len();
            ensure!(count == classes, "--classes has {count} names for {outputs} outputs");
            column.classes_among(given.clone())
        }
        Task::Unknown if raw.answers.len() > 1 => values(raw),
        Task::Unknown if outputs == 1 && column.cells_are() != Cells::Classes => values(raw),
        Task::Unknown => {
            let names = column.class_names()?;
            if names.iter().all(|name| name.parse().is_ok_and(|index: usize| index < classes)) {
                column.classes_among((0..classes).map(|class| class.to_string()).collect())
            } else if names.len() == classes {
                column.classes_among(names)
            } else if outputs == 1 {
                values(raw)
            } else {
                bail!(
                    "the model has {classes} outputs but the labels are {}; name the class of each \
                     output with --classes",
                    list(&names)
                )
            }
        }
    }
}

/// The labels to mark an anomaly detector against, if the data has any.
pub fn states(raw: &Raw, options: &Options) -> Result<Option<States>> {
    match &raw.answers[..] {
        [column] if column.cells_are() != Cells::Quantities => {
            let names = column.class_names()?;
            let labels = column.indices_among(&names)?;
            States::new(&column.name, names, labels, &options.normal).map(Some)
        }
        _ => {
            ensure!(options.normal.is_empty(), "--normal needs labels; use --target or --labels");
            Ok(None)
        }
    }
}

fn values(raw: &Raw) -> Result<Targets> {
    let numbers = raw.answers.iter().map(Column::numbers).collect::<Result<Vec<_>>>()?;
    let row = |row: usize| numbers.iter().map(move |column| column[row] as f32);
    Ok(Targets::Values {
        names: raw.answers.iter().map(|column| column.name.clone()).collect(),
        values: (0..raw.data.len()).flat_map(row).collect(),
    })
}

/// Whether the only target `column` is of classes. Many whole numbers may be either, such as 26
/// letters or a percentage.
fn holds_classes(column: &Column, raw: &Raw) -> Result<bool> {
    let is_class_word = |word: &String| CLASS_WORDS.split(' ').any(|known| known == word);
    let is_named = column.has_heading && words(&column.name).last().is_some_and(is_class_word);
    match column.cells_are() {
        Cells::Classes => Ok(true),
        Cells::Quantities => Ok(false),
        Cells::Numbered if is_named || raw.data.shape.pixels() > 1 => Ok(true),
        Cells::Numbered => {
            let names = column.class_names()?;
            match neighbours_are_alike(&raw.data, &column.indices_among(&names)?, names.len()) {
                Some(alike) => Ok(!alike),
                None => bail!(
                    "column {} has {} different whole numbers, which may be classes or a quantity; \
                     say which with --task classify or --task regress",
                    quote(&column.name),
                    names.len()
                ),
            }
        }
    }
}

/// Whether the examples of each number are much like those of the next, as they are for a
/// quantity. There is no answer if the mean inputs differ from number to number only by chance.
fn neighbours_are_alike(data: &Dataset, labels: &[usize], count: usize) -> Option<bool> {
    // Each is summed over the inputs, in units of the input's variance.
    let (mut spread, mut steps, mut chance) = (0.0, 0.0, 0.0);
    for input in 0..data.shape.values() {
        let (mut all, mut each) = (Moments::EMPTY, vec![Moments::EMPTY; count]);
        for (example, &label) in data.examples().zip(labels) {
            all.add(example[input]);
            each[label].add(example[input]);
        }
        let unit = all.gain() * all.gain();
        let step = |pair: &[Moments]| (pair[1].mean() - pair[0].mean()).powi(2) / 2.0;
        let scatter: f32 = each.iter().map(|it| it.variance() * it.count() as f32).sum();
        let within = scatter / (labels.len() - count) as f32;
        let error_of_mean = |moments: &Moments| within / moments.count() as f32;
        spread += unit * Moments::from_iter(each.iter().map(Moments::mean)).variance();
        steps += unit * Moments::from_iter(each.windows(2).map(step)).mean();
        chance += unit * Moments::from_iter(each.iter().map(error_of_mean)).mean();
    }
    // In no order, the means of neighbours differ as much as any two do.
    (spread > 2.0 * chance).then_some(steps - chance < 0.4 * (spread - chance))
}
