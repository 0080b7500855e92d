//! Sliding windows over the rows of a table.

use anstream::eprintln;
use anyhow::{Result, bail, ensure};
use thumbnet::window::Shape;

use crate::dataset::{Dataset, Origin};
use crate::message::quote;
use crate::options::Options;

/// The short takes that a message names.
const SHOWN: usize = 10;

/// Where the windows of a table are.
pub struct Windows {
    /// The first row of each, from 0.
    pub starts: Vec<usize>,
    /// All that is known of them but their values.
    pub outline: Dataset,
}

impl Windows {
    /// Windows of `length` rows, each with the target of its last row. None spans two classes or
    /// two groups.
    pub fn over(rows: &Dataset, length: usize, options: &Options) -> Result<Self> {
        ensure!(!rows.origins.is_empty(), "--window needs a table with one row for each moment");
        let stride =
            options.stride.map_or(Ok(length.div_ceil(4)), |stride| stride.readings(None))?;
        let kind = |row: usize| (rows.labels().map(|labels| labels[row]), rows.origins[row].group);
        let numbers = Vec::from_iter(0..rows.len());
        let (runs, short): (Vec<_>, Vec<_>) =
            numbers.chunk_by(|&a, &b| kind(a) == kind(b)).partition(|run| run.len() >= length);
        check_lengths(rows, &runs, &short, length, options.skip_short)?;

        let lasts = runs.iter().flat_map(|run| run[length - 1..].iter().step_by(stride));
        let lasts = Vec::from_iter(lasts.copied());
        let starts = Vec::from_iter(lasts.iter().map(|last| last + 1 - length));
        let mut outline = Dataset {
            shape: Shape::new(1, length, rows.shape.channels),
            picked: vec![],
            ..rows.without_inputs(&lasts)
        };
        for (origin, &start) in outline.origins.iter_mut().zip(&starts) {
            origin.first = rows.origins[start].first;
        }
        if let Some(states) = &rows.states {
            // A window is anomalous if any of its rows is.
            let anomalies = Vec::from_iter(numbers.into_iter().filter(|&n| states.is_anomalous(n)));
            let telling = |(&start, &last): (&usize, &usize)| {
                let next = anomalies.get(anomalies.partition_point(|&row| row < start));
                next.map_or(last, |&row| row.min(last))
            };
            let telling = Vec::from_iter(starts.iter().zip(&lasts).map(telling));
            outline.states = Some(states.subset(&telling));
        }
        Ok(Self { starts, outline })
    }
}

/// Refuses to lose the `short` runs of rows, unless the user has asked to `skip` them.
fn check_lengths(
    rows: &Dataset,
    long: &[&[usize]],
    short: &[&[usize]],
    length: usize,
    skip: bool,
) -> Result<()> {
    let Some(shortest) = short.iter().map(|run| run.len()).min() else { return Ok(()) };
    if let Some(labels) = rows.labels() {
        let mut lasts = vec![false; rows.class_names().len()];
        long.iter().for_each(|run| lasts[labels[run[0]]] = true);
        if let Some(run) = short.iter().find(|run| !lasts[labels[run[0]]]) {
            let name = &rows.class_names()[labels[run[0]]];
            bail!("class {name:?} never lasts for {length} rows, the length of a window");
        }
    }
    ensure!(!long.is_empty(), "no recording has {length} rows, the length of a window");

    let all = long.len() + short.len();
    let count = format!("{} of the {all} takes", short.len());
    if skip {
        eprintln!("Left out {count}, which are shorter than a window.");
        return Ok(());
    }
    let mut named = String::from_iter(short.iter().take(SHOWN).map(|run| describe(rows, run)));
    if short.len() > SHOWN {
        named += &format!("\n  and {} more", short.len() - SHOWN);
    }
    bail!(
        "the window of {length} rows is longer than {count}; train with --window {shortest}, or \
         leave them out with --skip-short:{named}"
    )
}

/// A line that names a run of rows.
fn describe(rows: &Dataset, run: &[usize]) -> String {
    let (Origin { first, group, .. }, end) =
        (rows.origins[run[0]], rows.origins[run[run.len() - 1]]);
    let group = rows.groups.as_ref().zip(group).map(|(groups, group)| {
        format!("{} {}, ", groups.column.escape_debug(), quote(&groups.names[group as usize]))
    });
    let class = rows.labels().map(|labels| &rows.class_names()[labels[run[0]]]);
    let class = class.map(|name| format!("class {}, ", quote(name)));
    let (group, class) = (group.unwrap_or_default(), class.unwrap_or_default());
    format!("\n  {group}{class}rows {first} to {}", end.last)
}
