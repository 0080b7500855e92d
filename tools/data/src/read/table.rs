//! CSV, TSV and zip's whitespace format.

use std::ops::ControlFlow;

use anyhow::{Result, anyhow, bail, ensure};
use thumbnet::window::Shape;

use super::dialect::{Dialect, Separator, filled, trim};
use super::file::text;
use super::numbers::Numbers;
use super::raw::Raw;
use super::request::Request;
use super::roles::Roles;
use crate::dataset::MAX_VALUES;
use crate::message::{Place, quote};

pub fn read(bytes: Vec<u8>, request: &Request) -> Result<Raw> {
    let text = text(&bytes).map_err(|row| {
        anyhow!(
            "row {row} is not UTF-8 text; save a table as CSV UTF-8, or use IDX, .npy or pictures"
        )
    })?;
    let dialect = Dialect::detect(&text, request)?;
    let (names, width) = (&dialect.names, dialect.names.len());
    let picture = zip_picture(&dialect, request)?;
    let roles = match picture {
        Some(_) => Roles::label_first(width),
        None => Roles::assign(names, dialect.has_header, request)?,
    };

    let (mut inputs, mut rows, mut texts) = (Vec::new(), Vec::new(), roles.text_columns(names));
    let mut numbers = Numbers::default();
    dialect.separator.for_each_row(&text, |row, record| {
        if row < dialect.start {
            return Ok(ControlFlow::Continue(()));
        }
        if record.len() < width || filled(record) > width {
            let (cells, first) = (filled(record), quote(trim(&record[0])));
            bail!(
                "row {row}, which starts with {first}, has {cells} of the table's {width} columns"
            );
        }
        for &column in &roles.features {
            let (cell, place) = (trim(&record[column]), Place { row, column: &names[column] });
            // A column that fails at once is likely to be a note or a date throughout.
            let is_first = rows.is_empty() && dialect.has_header;
            inputs.push(numbers.parse(cell, place).map_err(|error| match is_first {
                true => anyhow!("{error}; mend the row, or leave the column out with --ignore"),
                false => error,
            })?);
        }
        ensure!(inputs.len() <= MAX_VALUES, "the table has more than {MAX_VALUES} values");
        texts.iter_mut().for_each(|(column, text)| text.push(row, trim(&record[*column])));
        rows.push(row);
        Ok(ControlFlow::Continue(()))
    })?;
    numbers.finish()?;
    // The text goes before the inputs are copied, to keep the peak of memory down.
    drop(text);
    drop(bytes);
    let mut raw = roles.examples(names, rows, inputs, texts, request)?;
    if let Some(shape) = picture {
        (raw.data.shape, raw.data.features, raw.data.origins) = (shape, vec![], vec![]);
        (raw.data.pictures, raw.exact) = (true, vec![]);
    }
    Ok(raw)
}

/// The shape of the pictures, if the table is in zip's format.
fn zip_picture(dialect: &Dialect, request: &Request) -> Result<Option<Shape>> {
    let options = request.options;
    let by_name = !options.target.is_empty() || !request.feature_names().is_empty();
    let unlabelled =
        request.model.is_some_and(|model| model.shape().values() == dialect.names.len());
    if dialect.separator != Separator::Whitespace || dialect.has_header || by_name || unlabelled {
        return Ok(None);
    }
    let pixels = dialect.names.len() - 1;
    let side = pixels.isqrt();
    match options.shape {
        Some(shape) if shape.values() == pixels => Ok(Some(shape)),
        _ if side >= 4 && side * side == pixels => Ok(Some(Shape::new(side, side, 1))),
        _ if request.model.is_some() || !request.labelled => Ok(None),
        _ => bail!(
            "each row has a label and {pixels} values, which is not a square picture like zip's \
             256; for a plain table, give the target's column number with --target"
        ),
    }
}
