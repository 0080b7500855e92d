//! Names, places and numbers, as messages show them.

use std::fmt;

/// The first few of `names`, for a message.
pub fn list(names: &[String]) -> String {
    const SHOWN: usize = 20;
    let shown = Vec::from_iter(names.iter().take(SHOWN).map(|name| quote(name))).join(", ");
    match names.len().saturating_sub(SHOWN) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The start of `text` in quotes, for a message.
pub fn quote(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// A cell of a table, for a message.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub row: usize,
    pub column: &'a str,
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "row {}, column {}", self.row, quote(self.column))
    }
}

/// Shows a number to four significant digits.
#[derive(Clone, Copy, Debug)]
pub struct Figure(pub f32);

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.abs().log10().floor() {
            power @ -4.0..=8.0 => write!(f, "{:.*}", (3.0 - power) as usize, self.0),
            _ if self.0 == 0.0 => write!(f, "0"),
            _ => write!(f, "{:.3e}", self.0),
        }
    }
}

/// Shows a share as a percentage, or a dash if there is none.
#[derive(Clone, Copy, Debug)]
pub struct Percent(pub Option<f64>);

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(share) => write!(f, "{:.2}%", 100.0 * share),
            None => f.write_str("-"),
        }
    }
}
