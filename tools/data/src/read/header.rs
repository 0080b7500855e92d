//! Which row of a table names its columns.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::names::fold;
use super::numbers::number;
use super::request::Request;
use crate::precision::span;

/// A row's number in the file, and its cells.
pub type Row = (usize, Vec<String>);

/// The index of the header among the first `rows` of a table that is `width` columns wide.
pub fn find(rows: &[Row], width: usize, spaced: bool, request: &Request) -> Result<Option<usize>> {
    // Titles and notes above the header leave cells empty. So does an index, but only its own.
    let is_full = |(_, cells): &Row| {
        cells.len() >= width && cells.iter().skip(1).all(|cell| !cell.is_empty())
    };
    let full = rows.iter().position(is_full);
    if let Some(has_header) = request.options.header {
        return Ok(has_header.then_some(full.unwrap_or(0)));
    }
    let is_header = |&index: &usize| {
        let (cells, below) = (&rows[index].1, &rows[index + 1..]);
        is_worded(cells, rows.last().map_or(&[], |row| &row.1), spaced)
            || is_from_pandas(cells, below)
            || names_wanted(cells, below, request)
    };
    let header = full.into_iter().chain([0]).find(is_header);
    ensure!(
        header.is_some() || !stands_apart(&rows[0].1, &rows[1..]),
        "row {} is unlike the rows below it, and may name the columns; say whether it does with \
         --header yes or --header no",
        rows[0].0
    );
    Ok(header)
}

fn is_text(cell: &str) -> bool {
    !cell.is_empty() && cell.parse::<f32>().is_err() && number(cell).is_none()
}

/// Whether `cells` are all text, or have text where a `later` row has a number.
fn is_worded(cells: &[String], later: &[String], spaced: bool) -> bool {
    let texts = cells.iter().filter(|cell| is_text(cell)).count();
    let over_number = cells.iter().zip(later).any(|(cell, later)| is_text(cell) && !is_text(later));
    texts == cells.len() || (over_number && !(spaced && 2 * texts < cells.len()))
}

/// pandas numbers the columns that have no names, and by default leads with a nameless index.
fn is_from_pandas(cells: &[String], below: &[Row]) -> bool {
    let is_nth = |cell: &String, n: usize| *cell == n.to_string();
    let counts_up = |cells: &[String], least: usize| {
        cells.iter().zip(0..).all(|(cell, n)| is_text(cell) || is_nth(cell, n))
            && cells.iter().filter(|cell| !is_text(cell)).count() >= least
    };
    let over_index = below.len() > 1 && below.iter().zip(0..).all(|(row, n)| is_nth(&row.1[0], n));
    counts_up(cells, 3) || (cells[0].is_empty() && (over_index || counts_up(&cells[1..], 1)))
}

/// Whether `cells` hold the names that the model or the options ask for, even as numbers.
fn names_wanted(cells: &[String], below: &[Row], request: &Request) -> bool {
    let present: HashSet<String> = cells.iter().map(|cell| fold(cell)).collect();
    let is_present = |name: &&String| present.contains(&fold(name));
    let (features, targets) = (request.feature_names(), request.target_names());
    if features.iter().chain(targets).filter(is_present).any(|name| is_text(name))
        || request
            .usual_targets()
            .iter()
            .any(|&name| present.contains(name) && !is_label(name, below))
    {
        return true;
    }
    let names = if features.is_empty() { targets } else { features };
    let found = names.iter().filter(is_present).count();
    // A small number may be a column's position, and be in the first row of data by chance.
    let is_position = |name: &String| name.parse().is_ok_and(|n: usize| n <= cells.len() + 1);
    if !names.iter().all(is_position) {
        return 2 * found > names.len();
    }
    let is_fraction = |cell: &String| number(cell).is_some_and(|value| value.fract() != 0.0);
    found == cells.len().max(2)
        && found == names.len()
        && below.iter().all(|(_, cells)| cells.iter().any(is_fraction))
}

/// Whether `name` is a value in the rows `below`, as a class that is called "target" would be.
fn is_label(name: &str, below: &[Row]) -> bool {
    below.iter().any(|(_, cells)| cells.iter().any(|cell| fold(cell) == name))
}

/// Whether `cells` are ordered numbers, such as wavelengths, that are far from the rows `below`.
fn stands_apart(cells: &[String], below: &[Row]) -> bool {
    let numbers = Vec::from_iter(cells.iter().map_while(|cell| number(cell)));
    let is_far = |(column, &value): (usize, &f64)| {
        let others = below.iter().filter_map(|(_, cells)| number(cells.get(column)?));
        let [low, high] = span(others);
        (low - value).max(value - high) > high - low
    };
    let is_ordered = numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b);
    let far = numbers.iter().enumerate().filter(|&cell| is_far(cell)).count();
    numbers.len() >= 3 && below.len() >= 5 && is_ordered && 2 * far > numbers.len()
}
