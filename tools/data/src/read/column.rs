//! A column of text that becomes classes or numbers.

use std::collections::{HashMap, HashSet};

use anstream::eprintln;
use anyhow::{Result, bail, ensure};

use super::names::{fold, spelling};
use super::numbers::{Numbers, number};
use crate::dataset::Targets;
use crate::message::{Place, list, quote};

const MAX_CLASSES: usize = 1000;

pub struct Column {
    pub name: String,
    /// Whether the name is from the file, and not made up.
    pub has_heading: bool,
    cells: csv::StringRecord,
    rows: Vec<usize>,
}

/// What the cells of a column seem to be.
#[derive(Clone, Copy, PartialEq)]
pub enum Cells {
    /// Text, or a few whole numbers.
    Classes,
    /// Many whole numbers that count up from 0 or 1 and repeat.
    Numbered,
    /// Any other numbers.
    Quantities,
}

/// The different cells of a column, in the order in which they appear.
pub struct Distinct<'a> {
    /// Each one's text, and where it first is.
    pub cells: Vec<(&'a str, Place<'a>)>,
    /// An index into `cells` for each row.
    pub indices: Vec<usize>,
}

impl Column {
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            has_heading: false,
            cells: csv::StringRecord::new(),
            rows: vec![],
        }
    }

    /// A column under this heading of a table.
    pub fn headed(name: &str) -> Self {
        Self { has_heading: true, ..Self::new(name) }
    }

    pub fn push(&mut self, row: usize, cell: &str) {
        self.cells.push_field(cell);
        self.rows.push(row);
    }

    fn cells(&self) -> impl Iterator<Item = (&str, Place<'_>)> {
        self.cells.iter().zip(self.rows.iter().map(|&row| Place { row, column: &self.name }))
    }

    pub fn numbers(&self) -> Result<Vec<f64>> {
        let mut numbers = Numbers::default();
        let values = self.cells().map(|(cell, place)| numbers.parse(cell, place));
        let values = values.collect::<Result<_>>()?;
        numbers.finish().map(|()| values)
    }

    pub fn cells_are(&self) -> Cells {
        let mut whole = HashSet::new();
        for value in self.cells.iter().filter_map(number) {
            if value.fract() != 0.0 || whole.len() > MAX_CLASSES {
                return Cells::Quantities;
            }
            whole.insert(value as i64);
        }
        let numbered = whole.iter().all(|value| (0..=whole.len() as i64).contains(value));
        let repeats = self.rows.len() / whole.len().max(1);
        match whole.len() {
            ..=2 => Cells::Classes,
            3..=10 if repeats >= 5 || (numbered && repeats >= 2) => Cells::Classes,
            _ if numbered && repeats >= 2 => Cells::Numbered,
            _ => Cells::Quantities,
        }
    }

    pub fn distinct(&self) -> Result<Distinct<'_>> {
        let (mut seen, mut cells, mut indices) = (HashMap::new(), Vec::new(), Vec::new());
        for (cell, place) in self.cells() {
            ensure!(!cell.is_empty(), "{place}: the cell is empty");
            indices.push(*seen.entry(cell).or_insert_with(|| {
                cells.push((cell, place));
                cells.len() - 1
            }));
        }
        Ok(Distinct { cells, indices })
    }

    /// The classes that the cells name: numbers in order, then text in order.
    pub fn class_names(&self) -> Result<Vec<String>> {
        let Distinct { cells, .. } = self.distinct()?;
        ensure!(
            cells.len() <= MAX_CLASSES,
            "column {} has {} different values, and a classifier takes at most {MAX_CLASSES}",
            quote(&self.name),
            cells.len()
        );
        let mut spellings = HashMap::new();
        for &(cell, place) in &cells {
            let (name, folded) = (spelling(cell), fold(cell));
            let missing =
                matches!(&*folded, "nan" | "n/a" | "#n/a" | "#div/0!" | "#value!" | "#ref!");
            ensure!(!missing, "{place}: {} marks a missing label", quote(cell));
            ensure!(
                !cell.contains(char::is_control),
                "{place}: {} holds a control character",
                quote(cell)
            );
            // Single letters may differ by case alone: they could be handwriting.
            let key = if name.chars().count() > 1 && number(cell).is_none() {
                folded
            } else {
                name.clone()
            };
            let (other, row) = spellings.entry(key).or_insert((name.clone(), place.row));
            ensure!(
                *other == name,
                "{place}: {} looks like {} of row {row}; spell each class one way",
                quote(cell),
                quote(other)
            );
        }
        let mut names = Vec::from_iter(spellings.into_values().map(|(name, _)| name));
        let rank = |name: &str| number(name).unwrap_or(f64::INFINITY);
        names.sort_by(|a, b| rank(a).total_cmp(&rank(b)).then_with(|| a.cmp(b)));
        Ok(names)
    }

    /// The classes for a new model.
    pub fn classes(&self) -> Result<Targets> {
        let (names, Distinct { cells, indices }) = (self.class_names()?, self.distinct()?);
        let mut counts = vec![0; cells.len()];
        indices.iter().for_each(|&index| counts[index] += 1);
        for (&(cell, place), count) in cells.iter().zip(counts) {
            if count == 1 && indices.len() >= 10 * cells.len() {
                eprintln!(
                    "Only {place} holds {}. Check that it is a class of its own.",
                    quote(cell)
                );
            }
        }
        self.classes_among(names)
    }

    /// The cells as classes of these `names`.
    pub fn classes_among(&self, names: Vec<String>) -> Result<Targets> {
        Ok(Targets::Classes { labels: self.indices_among(&names)?, names })
    }

    /// The cells as indices into `names`.
    pub fn indices_among(&self, names: &[String]) -> Result<Vec<usize>> {
        let Distinct { cells, indices } = self.distinct()?;
        let known: HashMap<_, _> = names.iter().map(|name| spelling(name)).zip(0..).collect();
        let class = |&(cell, place): &(&str, Place)| match known.get(&spelling(cell)) {
            Some(&class) => Ok(class),
            None => {
                bail!("{place}: {} is not among the model's classes, {}", quote(cell), list(names))
            }
        };
        let classes = cells.iter().map(class).collect::<Result<Vec<usize>>>()?;
        Ok(indices.into_iter().map(|index| classes[index]).collect())
    }
}
