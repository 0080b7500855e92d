//! ONNX's constants, which lie in the model or in a file beside it.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use super::proto::{Node, Tensor};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::import::builder::{Array, Builder, Encoding, Kind};
use crate::model::read_file;

pub(super) fn encoding(data_type: i32) -> Result<Encoding> {
    match data_type {
        1 => Ok(Encoding::F32),
        2 => Ok(Encoding::U8),
        3 => Ok(Encoding::I8),
        6 => Ok(Encoding::I32),
        7 => Ok(Encoding::I64),
        9 => Ok(Encoding::Bool),
        10 => Ok(Encoding::F16),
        11 => Ok(Encoding::F64),
        code => Err(invalid!("data type {code} is not supported; export the model in f32")),
    }
}

pub(super) struct Constants<'a> {
    /// The model's folder, if it came from a file.
    folder: Option<&'a Path>,
    side_files: HashMap<PathBuf, Vec<u8>>,
}

impl<'a> Constants<'a> {
    pub fn new(folder: Option<&'a Path>) -> Self {
        Self { folder, side_files: HashMap::new() }
    }

    pub fn tensor(&mut self, b: &mut Builder, tensor: &Tensor) -> Result<Array> {
        let shape: Vec<usize> = tensor.shape.iter().map(|&size| size as usize).collect();
        let encoding = encoding(tensor.data_type)?;
        if encoding == Encoding::F16 {
            b.expanded_weights = Some("float16");
        }
        if tensor.is_external {
            let bytes = self.external(b, tensor)?;
            return b.decode(&shape, encoding, bytes);
        } else if !tensor.raw.is_empty() {
            return b.decode(&shape, encoding, &tensor.raw);
        }
        let small = |&value: &i32| match encoding {
            Encoding::F16 => half::f16::from_bits(value as u16).into(),
            _ => f64::from(value),
        };
        // Only the list for its type is filled.
        let values = (tensor.floats.iter().map(|&value| f64::from(value)))
            .chain(tensor.small_ints.iter().map(small))
            .chain(tensor.ints.iter().map(|&value| value as f64))
            .chain(tensor.doubles.iter().copied());
        b.array(&shape, Kind::Plain(encoding), || values)
    }

    /// The value of a `Constant` node.
    pub fn node(&mut self, b: &mut Builder, node: &Node) -> Result<Array> {
        let value = node.attributes.first().ok_or(invalid!("it has no value"))?;
        let (floats, ints) = (value.floats.iter(), value.ints.iter());
        match (value.name.as_str(), &value.tensor) {
            ("value", Some(tensor)) => self.tensor(b, tensor),
            ("value_float", _) => Ok(Array::scalar(value.float.into())),
            ("value_int", _) => b.array(&[], Kind::I64, || [value.int as f64]),
            ("value_floats", _) => {
                b.array(&[floats.len()], Kind::F32, || floats.map(|&v| v.into()))
            }
            ("value_ints", _) => b.array(&[ints.len()], Kind::I64, || ints.map(|&v| v as f64)),
            _ => Err(invalid!("only dense numeric constants are supported")),
        }
    }

    fn external(&mut self, b: &mut Builder, tensor: &Tensor) -> Result<&[u8]> {
        let entry = |key| tensor.external.iter().find(|entry| entry.key == key).map(|e| &e.value);
        let number = |key| {
            let parsed = entry(key).map(|text| text.parse::<usize>()).transpose();
            parsed.map_err(|_| invalid!("its {key} in the side file is not a number"))
        };
        let location = entry("location").ok_or(invalid!("its side file has no name"))?;
        let path = self.locate(location)?;
        if !self.side_files.contains_key(&path) {
            let bytes = read_file(&path).map_err(|error| error.in_file(&path))?;
            b.allow(bytes.len());
            self.side_files.insert(path.clone(), bytes);
        }
        let (rest, length) =
            (self.side_files[&path].get(number("offset")?.unwrap_or(0)..), number("length")?);
        rest.and_then(|rest| rest.get(..length.unwrap_or(rest.len())))
            .ok_or(invalid!("its side file {location:?} is truncated, or is another model's"))
    }

    /// The path of a side file, which no `..`, absolute path or link may take out of the folder.
    fn locate(&self, location: &str) -> Result<PathBuf> {
        let folder = self.folder.ok_or(invalid!("it is in a side file; open the model by path"))?;
        let (folder, outside) = (folder.canonicalize()?, "is outside the model's folder");
        let plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        ensure!(
            Path::new(location).components().all(plain),
            "its side file {location:?} {outside}"
        );
        let path = folder.join(location).canonicalize().map_err(|error| {
            invalid!("its side file {location:?} must be beside the model: {error}")
        })?;
        ensure!(path.starts_with(&folder), "its side file {location:?} {outside}");
        ensure!(path.is_file(), "its side file {location:?} is not a file");
        Ok(path)
    }
}
