//! Which columns of a table are inputs, targets and groups.

use std::collections::HashMap;

use anstream::eprintln;
use anyhow::{Context, Result, bail, ensure};
use thumbnet::window::Shape;

use super::column::Column;
use super::names::fold;
use super::raw::Raw;
use super::request::Request;
use crate::clocks::is_clock_name;
use crate::dataset::{Dataset, Groups, Origin, Targets};
use crate::message::{list, quote};

/// Column numbers, from 0.
pub struct Roles {
    pub features: Vec<usize>,
    targets: Vec<usize>,
    group: Option<usize>,
    clock: Option<usize>,
}

impl Roles {
    /// zip's layout: a label, then the pixels.
    pub fn label_first(width: usize) -> Self {
        Self { features: (1..width).collect(), targets: vec![0], group: None, clock: None }
    }

    /// Finds the columns of `request` among `names`, in any letter case.
    pub fn assign(names: &[String], has_header: bool, request: &Request) -> Result<Self> {
        let options = request.options;
        let mut columns: HashMap<String, Vec<usize>> = HashMap::new();
        for (column, name) in names.iter().enumerate() {
            columns.entry(fold(name)).or_default().push(column);
        }
        let find = |name: &str| {
            let alike = columns.get(&fold(name)).map_or(&[][..], Vec::as_slice);
            let exact =
                Vec::from_iter(alike.iter().copied().filter(|&column| names[column] == name));
            match (alike, &exact[..]) {
                (&[column], _) | (_, &[column]) => Ok(column),
                ([], _) => {
                    bail!("there is no column {}; the columns are {}", quote(name), list(names))
                }
                _ => bail!("{} columns are named {}", alike.len(), quote(name)),
            }
        };
        let find_all =
            |names: &[String]| names.iter().map(|name| find(name)).collect::<Result<Vec<_>>>();

        let wanted = request.feature_names();
        if !has_header && options.features.is_empty() && names.len() == wanted.len() {
            return Ok(Self {
                features: (0..names.len()).collect(),
                targets: vec![],
                group: None,
                clock: None,
            });
        }
        let usual =
            || Vec::from_iter(request.usual_targets().iter().find_map(|name| find(name).ok()));
        let targets = match find_all(request.target_names()) {
            Ok(targets) if targets.is_empty() => usual(),
            // Data for a finished model may come without its targets.
            Err(_) if options.target.is_empty() => usual(),
            targets => targets?,
        };
        let remembered = request.model.and_then(|model| model.about.group.as_deref());
        let group = match &options.group {
            Some(name) => Some(find(name)?),
            // Data for a finished model may be one recording, with no column of takes.
            None => {
                remembered.filter(|name| columns.contains_key(&fold(name))).map(find).transpose()?
            }
        };
        find_all(&options.keep)?;
        let features = if wanted.is_empty() {
            let taken =
                [find_all(&options.ignore)?, targets.clone(), Vec::from_iter(group)].concat();
            let (nameless, others): (Vec<_>, Vec<_>) =
                (0..names.len()).filter(|n| !taken.contains(n)).partition(|&n| names[n].is_empty());
            for column in nameless {
                eprintln!("Left out column {}, which has no name, as a row index.", column + 1);
            }
            others.into_iter().map(|column| find(&names[column])).collect::<Result<_>>()?
        } else {
            find_all(wanted)?
        };
        let needs_target = request.model.is_none() && request.labelled && options.labels.is_none();
        ensure!(
            !(needs_target && targets.is_empty()),
            "name the column to predict with --target; the columns are {}",
            list(names)
        );
        ensure!(!features.is_empty(), "no column is left to be an input");
        let targets = match targets.iter().find(|target| features.contains(target)) {
            Some(_) if request.target_names().is_empty() && !needs_target => vec![],
            Some(&both) => bail!("column {} is both an input and a target", quote(&names[both])),
            None => targets,
        };
        let clock = names.iter().position(|name| request.timed && is_clock_name(name));
        Ok(Self { features, targets, group, clock })
    }

    /// The columns that are read as text: the targets, then the group, then the clock.
    pub fn text_columns(&self, names: &[String]) -> Vec<(usize, Column)> {
        let columns = self.targets.iter().chain(&self.group).chain(&self.clock);
        columns.map(|&column| (column, Column::headed(&names[column]))).collect()
    }

    /// Joins the `inputs` and `texts` that were read from `rows`.
    pub fn examples(
        &self,
        names: &[String],
        rows: Vec<usize>,
        inputs: Vec<f64>,
        texts: Vec<(usize, Column)>,
        request: &Request,
    ) -> Result<Raw> {
        rows.first().context("there are no rows of data")?;
        let mut answers = Vec::from_iter(texts.into_iter().map(|(_, column)| column));
        let clock = self.clock.and_then(|_| answers.pop());
        let (groups, members) = match self.group.and_then(|_| answers.pop()) {
            Some(column) => {
                let distinct = column.distinct()?;
                let names = distinct.cells.iter().map(|&(cell, _)| cell.into()).collect();
                (Some(Groups { column: column.name.clone(), names }), distinct.indices)
            }
            None => (None, vec![]),
        };
        let origin = |(index, row)| Origin {
            first: row,
            last: row,
            group: members.get(index).map(|&group: &usize| group as u32),
        };
        let rounded = inputs.iter().map(|&value| value as f32).collect();
        let data = Dataset {
            features: self.features.iter().map(|&column| names[column].clone()).collect(),
            origins: rows.into_iter().enumerate().map(origin).collect(),
            groups,
            ..Dataset::new(Shape::flat(self.features.len()), rounded, Targets::None)
        };
        let exact = if request.model.is_none() { inputs } else { vec![] };
        Ok(Raw { exact, clock, ..Raw::new(data, answers) })
    }
}
