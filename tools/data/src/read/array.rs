//! MNIST's IDX and NumPy's `.npy`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, NpyFile, Order, TypeChar};
use thumbnet::window::Shape;

use super::column::Column;
use super::file::load;
use super::names::numbered;
use super::numbers::check;
use super::raw::Raw;
use super::request::Request;
use super::roles::Roles;
use crate::dataset::{Dataset, MAX_VALUES, Targets, transpose_each};
use crate::options::Options;

const NPY: &[u8] = b"\x93NUMPY";

/// A row-major array whose first axis counts examples.
pub struct Array {
    axes: Vec<usize>,
    values: Values,
}

enum Values {
    Bytes(Vec<u8>),
    Numbers(Vec<f32>),
    /// Of a type that f32 may not hold.
    Wide(Vec<f64>),
    Text(Vec<String>),
}

/// The labels that the options name, or that lie beside MNIST's images under the matching name.
pub fn labels_path(images: &Path, options: &Options) -> Option<PathBuf> {
    let name = images.file_name().unwrap_or_default().to_string_lossy();
    let partner = name.replace("images", "labels").replace("idx3", "idx1");
    let partners = [partner.clone(), format!("{partner}.gz"), partner.replace(".gz", "")];
    let beside =
        partners.map(|name| images.with_file_name(name)).into_iter().find(|path| path.is_file());
    options.labels.clone().or(beside.filter(|_| name.contains("images")))
}

pub fn labels_of(images: &Path, request: &Request) -> Result<Option<Array>> {
    let read = |path: &Path| load(path).and_then(|bytes| Array::parse(&bytes));
    let path = labels_path(images, request.options).filter(|_| request.labelled);
    path.map(|path| read(&path).with_context(|| path.display().to_string())).transpose()
}

impl Array {
    pub fn recognises(bytes: &[u8]) -> bool {
        bytes.starts_with(NPY) || matches!(bytes, [0, 0, 0x08..=0x0e, 1..=4, ..])
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        ensure!(Self::recognises(bytes), "this is not an IDX or .npy file");
        if bytes.starts_with(NPY) { Self::npy(bytes) } else { Self::idx(bytes) }
    }

    fn idx(bytes: &[u8]) -> Result<Self> {
        let header = bytes[4..].split_at_checked(4 * usize::from(bytes[3]));
        let (sizes, body) = header.context("the IDX header is truncated")?;
        let axes = big_endian(sizes, |size| u32::from_be_bytes(size) as usize);
        let (size, values) = match bytes[2] {
            0x08 => (1, Values::Bytes(body.to_vec())),
            0x09 => (1, Values::Numbers(big_endian(body, |it| i8::from_be_bytes(it).into()))),
            0x0b => (2, Values::Numbers(big_endian(body, |it| i16::from_be_bytes(it).into()))),
            0x0c => (4, Values::Wide(big_endian(body, |it| i32::from_be_bytes(it).into()))),
            0x0d => (4, Values::Numbers(big_endian(body, f32::from_be_bytes))),
            0x0e => (8, Values::Wide(big_endian(body, f64::from_be_bytes))),
            code => bail!("{code:#04x} is not an IDX type"),
        };
        check_size(&axes, size, body.len())?;
        Ok(Self { axes, values })
    }

    fn npy(mut bytes: &[u8]) -> Result<Self> {
        let header =
            npyz::NpyHeader::from_reader(&mut bytes).context("the .npy header is damaged")?;
        let axes = Vec::from_iter(header.shape().iter().map(|&size| size as usize));
        let refusal =
            format!("arrays of {} are not read; save float32 instead", header.dtype().descr());
        let DType::Plain(element) = header.dtype() else { bail!(refusal) };
        let size = element.num_bytes().filter(|_| !element.uses_pickled_array());
        let size = size.context(
            "arrays of Python objects are not read; save text with `.astype(str)`, and numbers \
             with `.astype(float)`",
        )?;
        check_size(&axes, size, bytes.len())?;
        let order = header.order();
        let file = NpyFile::with_header(header, bytes);
        let values = match (element.type_char(), size) {
            (TypeChar::Uint, 1) => Values::Bytes(elements(file, |it: u8| it)?),
            (TypeChar::UnicodeStr, _) => Values::Text(elements(file, |it: String| it)?),
            (TypeChar::ByteStr, _) => {
                Values::Text(elements(file, |it: Vec<u8>| String::from_utf8_lossy(&it).into())?)
            }
            (TypeChar::Bool, _) => Values::Numbers(elements(file, |it: bool| it.into())?),
            (TypeChar::Uint, 2) => Values::Numbers(elements(file, |it: u16| it.into())?),
            (TypeChar::Int, 1) => Values::Numbers(elements(file, |it: i8| it.into())?),
            (TypeChar::Int, 2) => Values::Numbers(elements(file, |it: i16| it.into())?),
            (TypeChar::Float, 4) => Values::Numbers(elements(file, |it: f32| it)?),
            (TypeChar::Uint, 4) => Values::Wide(elements(file, |it: u32| it.into())?),
            (TypeChar::Uint, 8) => Values::Wide(elements(file, |it: u64| it as f64)?),
            (TypeChar::Int, 4) => Values::Wide(elements(file, |it: i32| it.into())?),
            (TypeChar::Int, 8) => Values::Wide(elements(file, |it: i64| it as f64)?),
            (TypeChar::Float, 8) => Values::Wide(elements(file, |it: f64| it)?),
            _ => bail!(refusal),
        };
        let values = match (order, values) {
            (Order::C, values) => values,
            (Order::Fortran, Values::Bytes(values)) => Values::Bytes(row_major(&values, &axes)),
            (Order::Fortran, Values::Numbers(values)) => Values::Numbers(row_major(&values, &axes)),
            (Order::Fortran, Values::Wide(values)) => Values::Wide(row_major(&values, &axes)),
            (Order::Fortran, Values::Text(values)) => Values::Text(row_major(&values, &axes)),
        };
        Ok(Self { axes, values })
    }

    /// The examples along the first axis. Two axes are a table; more are signals or pictures.
    pub fn into_examples(self, labels: Option<Self>, request: &Request) -> Result<Raw> {
        let (count, axes) = (self.axes[0], &self.axes[1..]);
        let width: usize = axes.iter().product();
        let bytes = matches!(self.values, Values::Bytes(_));
        let (mut values, mut exact) = match self.values {
            Values::Bytes(values) => (values.into_iter().map(f32::from).collect(), vec![]),
            Values::Numbers(values) => (values, vec![]),
            Values::Wide(values) => (values.iter().map(|&value| value as f32).collect(), values),
            Values::Text(_) => bail!("the array holds text, not numbers"),
        };
        for (index, &value) in values.iter().enumerate() {
            check(value.into(), || {
                format!("row {}, column {}: {value}", index / width + 1, index % width + 1)
            })?;
        }
        let mut raw = if axes.len() <= 1 {
            if exact.is_empty() {
                exact = values.into_iter().map(f64::from).collect();
            }
            table(&exact, width, request)?
        } else {
            let (shape, channels_first) = layout(axes, bytes, request)?;
            if channels_first {
                transpose_each(&mut values, shape.channels, shape.pixels());
                transpose_each(&mut exact, shape.channels, shape.pixels());
            }
            let pixels = bytes && axes.iter().filter(|&&size| size > 4).count() > 1;
            Raw { pixels, exact, ..Raw::new(Dataset::new(shape, values, Targets::None), vec![]) }
        };
        if let Some(labels) = labels {
            ensure!(
                labels.axes[0] == count,
                "there are {count} examples but {} labels",
                labels.axes[0]
            );
            raw.answers = labels.into_columns();
        }
        Ok(raw)
    }

    /// Target columns. One-hot rows become one column of class numbers.
    fn into_columns(self) -> Vec<Column> {
        let width = self.axes[1..].iter().product();
        let mut cells: Vec<String> = match self.values {
            Values::Bytes(values) => values.iter().map(u8::to_string).collect(),
            Values::Numbers(values) => values.iter().map(f32::to_string).collect(),
            Values::Wide(values) => values.iter().map(f64::to_string).collect(),
            Values::Text(values) => values,
        };
        let hot = |row: &[String]| {
            let zeros = row.iter().filter(|cell| *cell == "0").count();
            let class = row.iter().position(|cell| cell == "1").filter(|_| zeros + 1 == width);
            class.map(|class| class.to_string())
        };
        let classes: Option<Vec<_>> = cells.chunks(width).map(hot).collect();
        let mut columns = vec![Column::new("label")];
        match classes {
            _ if width == 1 => {}
            Some(classes) => cells = classes,
            None => columns = (1..=width).map(|n| Column::new(&format!("label {n}"))).collect(),
        }
        for (row, cells) in (1..).zip(cells.chunks(columns.len())) {
            columns.iter_mut().zip(cells).for_each(|(column, cell)| column.push(row, cell));
        }
        columns
    }
}

/// Rows of `width` numbers, whose columns are named "1", "2" and so on.
fn table(values: &[f64], width: usize, request: &Request) -> Result<Raw> {
    let names = numbered(width);
    let roles = Roles::assign(&names, false, request)?;
    let (mut inputs, mut texts) = (Vec::new(), roles.text_columns(&names));
    for (row, cells) in (1..).zip(values.chunks(width)) {
        inputs.extend(roles.features.iter().map(|&column| cells[column]));
        texts.iter_mut().for_each(|(column, text)| text.push(row, &cells[*column].to_string()));
    }
    roles.examples(&names, (1..=values.len() / width).collect(), inputs, texts, request)
}

/// The shape of an example with these `axes`, and whether they have the channels first.
fn layout(axes: &[usize], bytes: bool, request: &Request) -> Result<(Shape, bool)> {
    /// An axis this short, beside a longer one, holds channels.
    const CHANNELS: usize = 12;
    Ok(match (axes, request.model, request.options.shape) {
        (_, Some(model), _) if model.axes == axes => (model.shape(), model.channels_first()),
        (_, _, Some(shape)) if shape.values() == axes.iter().product::<usize>() => (shape, false),
        (&[height, width], ..) if bytes || height == width || height.min(width) > CHANNELS => {
            (Shape::new(height, width, 1), false)
        }
        (&[a, b], ..) => (Shape::new(1, a.max(b), a.min(b)), a < b),
        (&[channels @ ..=4, height, width], ..) if height.min(width) > 4 => {
            (Shape::new(height, width, channels), true)
        }
        (&[height, width, channels], ..) => (Shape::new(height, width, channels), false),
        _ => bail!("the array has {} axes, and at most 4 are read", axes.len() + 1),
    })
}

fn check_size(axes: &[usize], element: usize, found: usize) -> Result<()> {
    let values = axes.iter().fold(1, |values: usize, &size| values.saturating_mul(size));
    ensure!(values > 0 && !axes.is_empty(), "the array holds no examples");
    ensure!(values <= MAX_VALUES, "an array of {axes:?} has more than {MAX_VALUES} values");
    let needed = values.saturating_mul(element);
    let fault = if found < needed { "truncated" } else { "too long" };
    ensure!(
        found == needed,
        "the file is {fault}: an array of {axes:?} takes {needed} bytes, not {found}"
    );
    Ok(())
}

fn big_endian<T, const N: usize>(bytes: &[u8], convert: impl Fn([u8; N]) -> T) -> Vec<T> {
    bytes.as_chunks().0.iter().copied().map(convert).collect()
}

fn elements<T: npyz::Deserialize, U>(file: NpyFile<&[u8]>, convert: fn(T) -> U) -> Result<Vec<U>> {
    file.data()?.map(|value| Ok(convert(value?))).collect()
}

/// Reorders values whose first axis varies fastest.
fn row_major<T: Clone>(values: &[T], axes: &[usize]) -> Vec<T> {
    let source = |index: usize| {
        let step = |(rest, source), &size: &usize| (rest / size, source * size + rest % size);
        axes.iter().rev().fold((index, 0), step).1
    };
    (0..values.len()).map(|index| values[source(index)].clone()).collect()
}
