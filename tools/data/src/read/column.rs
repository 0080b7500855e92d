//! A column of text that becomes classes or numbers.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail, ensure};
use unicode_normalization::UnicodeNormalization;

use super::numbers::{Numbers, Place, number};
use super::{list, quote};
use crate::Targets;

const MAX_CLASSES: usize = 1000;

pub struct Column {
    pub name: String,
    cells: csv::StringRecord,
    rows: Vec<usize>,
}

/// The different cells of a column, in the order in which they appear.
pub struct Distinct<'a> {
    /// Each one's text, and where it first is.
    cells: Vec<(&'a str, Place<'a>)>,
    /// An index into `cells` for each row.
    pub indices: Vec<usize>,
}

impl Column {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), cells: csv::StringRecord::new(), rows: vec![] }
    }

    pub fn push(&mut self, row: usize, cell: &str) {
        self.cells.push_field(cell);
        self.rows.push(row);
    }

    fn cells(&self) -> impl Iterator<Item = (&str, Place<'_>)> {
        self.cells.iter().zip(self.rows.iter().map(|&row| Place { row, column: &self.name }))
    }

    pub fn numbers(&self) -> Result<Vec<f32>> {
        let mut numbers = Numbers::default();
        let values = self.cells().map(|(cell, place)| numbers.parse(cell, place));
        let values = values.collect::<Result<_>>()?;
        numbers.finish().map(|()| values)
    }

    /// Whether the cells are text, or whole numbers that are few or count up from 0 or 1 and repeat.
    pub fn looks_like_classes(&self) -> bool {
        let mut whole = HashSet::new();
        for value in self.cells.iter().filter_map(number) {
            if value.fract() != 0.0 || whole.len() > MAX_CLASSES {
                return false;
            }
            whole.insert(value as i64);
        }
        let numbered = whole.iter().all(|value| (0..=whole.len() as i64).contains(value));
        let repeats = self.rows.len() / whole.len().max(1);
        whole.len() <= 2 || (whole.len() <= 10 && repeats >= 5) || (numbered && repeats >= 2)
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
    pub fn classes(&self) -> Result<Targets> {
        let Distinct { cells, indices } = self.distinct()?;
        ensure!(
            cells.len() <= MAX_CLASSES,
            "column {} has {} different values, and a classifier takes at most {MAX_CLASSES}",
            quote(&self.name),
            cells.len()
        );
        let mut spellings = HashMap::new();
        for &(cell, place) in &cells {
            let (name, folded) = (class_name(cell), fold(cell));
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
        let mut names = Vec::from_iter(spellings.into_values().map(|(name, _)| name));
        let rank = |name: &str| number(name).unwrap_or(f64::INFINITY);
        names.sort_by(|a, b| rank(a).total_cmp(&rank(b)).then_with(|| a.cmp(b)));
        self.classes_among(names)
    }

    /// The cells as indices into `names`.
    pub fn classes_among(&self, names: Vec<String>) -> Result<Targets> {
        let Distinct { cells, indices } = self.distinct()?;
        let known: HashMap<_, _> = names.iter().map(|name| class_name(name)).zip(0..).collect();
        let class = |&(cell, place): &(&str, Place)| match known.get(&class_name(cell)) {
            Some(&class) => Ok(class),
            None => {
                bail!("{place}: {} is not among the model's classes, {}", quote(cell), list(&names))
            }
        };
        let classes = cells.iter().map(class).collect::<Result<Vec<usize>>>()?;
        let labels = indices.into_iter().map(|index| classes[index]).collect();
        Ok(Targets::Classes { names, labels })
    }
}

/// One spelling for "6" and "6.0000", and for accents however they are stored.
fn class_name(cell: &str) -> String {
    match number(cell) {
        Some(value) if value.abs() < 1e15 => (value + 0.0).to_string(),
        _ => cell.nfc().collect(),
    }
}

/// What remains of a name without its case, width and closing full stop.
pub fn fold(name: &str) -> String {
    name.trim().trim_end_matches('.').nfkc().flat_map(char::to_lowercase).collect()
}
