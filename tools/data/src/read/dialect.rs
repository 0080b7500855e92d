//! How a text table separates its cells, and where its header is.

use std::ops::ControlFlow;

use anyhow::{Result, ensure};
use csv::StringRecord;

use super::header::{self, Row};
use super::names::numbered;
use super::request::Request;

/// Rows that are looked at to tell the separator and find the header.
const SAMPLE: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Separator {
    Byte(u8),
    Whitespace,
}

/// The layout of a table.
pub struct Dialect {
    pub separator: Separator,
    /// The column names, which are "1", "2" and so on if the file has none.
    pub names: Vec<String>,
    pub has_header: bool,
    /// The row at which the data starts.
    pub start: usize,
}

impl Dialect {
    /// The layout of `text`.
    pub fn detect(text: &str, request: &Request) -> Result<Self> {
        let mut best = (0, Separator::Byte(b','));
        // Of equals the first wins, since a comma may be a decimal mark.
        for separator in [b'\t', b';', b','].map(Separator::Byte) {
            let rows = separator.sample(text)?;
            let width = usual_width(&rows);
            let agreeing =
                rows.iter().filter(|(_, cells)| width > 1 && cells.len() == width).count();
            best = if agreeing > best.0 { (agreeing, separator) } else { best };
        }
        let spaced = best.0 == 0 && usual_width(&Separator::Whitespace.sample(text)?) > 1;
        let separator = if spaced { Separator::Whitespace } else { best.1 };

        let rows = separator.sample(text)?;
        let width = usual_width(&rows);
        ensure!(!rows.is_empty(), "the file is empty");
        Ok(match header::find(&rows, width, spaced, request)? {
            Some(index) => {
                let (row, mut names) = rows[index].clone();
                // NumPy writes its header as a comment.
                names[0] = names[0].trim_start_matches("# ").into();
                Self { separator, names, has_header: true, start: row + 1 }
            }
            None => Self { separator, names: numbered(width), has_header: false, start: 0 },
        })
    }
}

fn usual_width(rows: &[Row]) -> usize {
    let mut widths = Vec::from_iter(rows.iter().map(|(_, cells)| cells.len()));
    widths.sort_unstable();
    widths.get(widths.len() / 2).copied().unwrap_or(0)
}

/// A cell without the padding that exports put round it.
pub fn trim(cell: &str) -> &str {
    let cell = cell.trim_matches(|c: char| c.is_whitespace() || c == '\0');
    cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell)
}

/// The number of cells up to the last that holds something.
pub fn filled(record: &StringRecord) -> usize {
    record.len() - record.iter().rev().take_while(|cell| trim(cell).is_empty()).count()
}

impl Separator {
    /// Calls `visit` with the number and cells of each row that is not blank. Lines end in `\n`.
    pub fn for_each_row(
        self,
        text: &str,
        mut visit: impl FnMut(usize, &StringRecord) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut record = StringRecord::new();
        let mut done = |row, record: &StringRecord| -> Result<bool> {
            Ok(filled(record) > 0 && visit(row, record)?.is_break())
        };
        let Self::Byte(byte) = self else {
            for (row, line) in (1..).zip(text.lines()) {
                record.clear();
                record.extend(line.trim_start_matches('#').split_ascii_whitespace());
                if done(row, &record)? {
                    break;
                }
            }
            return Ok(());
        };
        let mut builder = csv::ReaderBuilder::new();
        let mut reader =
            builder.delimiter(byte).has_headers(false).flexible(true).from_reader(text.as_bytes());
        loop {
            // The reader's position is ahead of the empty lines that it skips.
            let (line, start) = (reader.position().line(), reader.position().byte());
            let empty = text.as_bytes()[start as usize..].iter().take_while(|&&byte| byte == b'\n');
            if !reader.read_record(&mut record)? || done(line as usize + empty.count(), &record)? {
                return Ok(());
            }
        }
    }

    fn sample(self, text: &str) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.for_each_row(text, |row, record| {
            let cells = record.iter().take(filled(record)).map(|cell| trim(cell).to_owned());
            rows.push((row, cells.collect()));
            Ok(if rows.len() < SAMPLE { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        Ok(rows)
    }
}
