//! Numbers as people write them, with a decimal point or a decimal comma.

use anyhow::{Result, bail};

use crate::message::{Place, quote};

/// Parses cells, and checks at the end that their commas cannot have separated thousands.
#[derive(Default)]
pub struct Numbers {
    first_comma: Option<String>,
    seen_point: bool,
    seen_certain_comma: bool,
}

impl Numbers {
    pub fn parse(&mut self, cell: &str, place: Place) -> Result<f64> {
        let value = if let Ok(value) = cell.parse::<f64>() {
            self.seen_point = self.seen_point || cell.contains('.');
            value
        } else if let Some(size) =
            cell.strip_prefix('\u{2212}').filter(|size| number(size).is_some())
        {
            -self.parse(size, place)?
        } else if let (Some(value), Some((whole, part))) = (number(cell), cell.split_once(',')) {
            let whole = whole.trim_start_matches(['-', '+']);
            self.seen_certain_comma |= part.len() != 3 || whole.len() > 3 || whole == "0";
            self.first_comma.get_or_insert_with(|| format!("{place}: {}", quote(cell)));
            value
        } else if cell.is_empty() {
            bail!("{place}: the cell is empty");
        } else if !cell.contains(|c: char| c.is_alphabetic()) && cell.contains(',') {
            bail!("{place}: {} is not a plain number; remove thousands separators", quote(cell));
        } else {
            bail!("{place}: {} is not a number", quote(cell));
        };
        check(value, || format!("{place}: {}", quote(cell)))
    }

    pub fn finish(self) -> Result<()> {
        match self.first_comma {
            Some(cell) if self.seen_point || !self.seen_certain_comma => bail!(
                "{cell} may hold a decimal comma or a thousands separator; save the numbers with \
                 decimal points and no separators"
            ),
            _ => Ok(()),
        }
    }
}

/// Refuses a value whose square, summed over a data set, would not fit in an f32.
pub fn check(value: f64, describe: impl FnOnce() -> String) -> Result<f64> {
    match value.abs() {
        ..=1e15 => Ok(value),
        size if size.is_finite() => bail!("{} is beyond 1e15; use larger units", describe()),
        _ => bail!("{} is not a finite number", describe()),
    }
}

/// The finite number in `cell`, with either decimal mark.
pub fn number(cell: &str) -> Option<f64> {
    let value = cell.parse().or_else(|_| cell.replacen(',', ".", 1).parse());
    value.ok().filter(|value: &f64| value.is_finite())
}
