//! Values that are known at build time: weights, and the shape arithmetic that exporters leave.

use std::rc::Rc;

use super::view::{Run, offsets, row_major};
use super::{Builder, Value};
use crate::Result;
use crate::error::ensure;
use crate::graph::Quantization;
use crate::tensor::{broadcast, count};

/// A row-major constant. An f64 holds every f32, and every integer that can be a size.
#[derive(Clone, Debug)]
pub(crate) struct Array {
    pub shape: Vec<usize>,
    pub values: Rc<[f64]>,
    pub kind: Kind,
}

/// What a constant's values stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    /// Themselves. Arithmetic on them rounds and wraps as it does in this type.
    Plain(Encoding),
    Quantized(Quantization),
    Quantized16(Quantization),
}

impl Kind {
    pub const BOOL: Self = Self::Plain(Encoding::Bool);
    pub const F32: Self = Self::Plain(Encoding::F32);
    pub const F64: Self = Self::Plain(Encoding::F64);
    pub const I32: Self = Self::Plain(Encoding::I32);
    pub const I64: Self = Self::Plain(Encoding::I64);

    pub fn is_real(self) -> bool {
        matches!(self, Self::Plain(Encoding::F16 | Encoding::F32 | Encoding::F64))
    }

    /// What a cast to this type leaves of `value`.
    pub fn cast(self, value: f64) -> f64 {
        match self {
            Self::Plain(Encoding::Bool) => (value != 0.0).into(),
            Self::Plain(Encoding::F16) => half::f16::from_f64(value).into(),
            Self::Plain(Encoding::F32) => (value as f32).into(),
            Self::Plain(Encoding::F64) => value,
            Self::Plain(Encoding::I8) | Self::Quantized(_) => (value as i64 as i8).into(),
            Self::Plain(Encoding::U8) => (value as i64 as u8).into(),
            Self::Plain(Encoding::I16) | Self::Quantized16(_) => (value as i64 as i16).into(),
            Self::Plain(Encoding::I32) => (value as i64 as i32).into(),
            Self::Plain(Encoding::I64) => value as i64 as f64,
        }
    }
}

/// How a file stores each number of a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Bool,
    F16,
    F32,
    F64,
    I8,
    U8,
    I16,
    I32,
    I64,
}

impl Array {
    pub fn scalar(value: f64) -> Self {
        Self { shape: Vec::new(), values: [value].into(), kind: Kind::F32 }
    }

    /// A list of sizes.
    pub fn sizes(sizes: &[usize]) -> Self {
        let values = sizes.iter().map(|&size| size as f64).collect();
        Self { shape: vec![sizes.len()], values, kind: Kind::I64 }
    }

    /// The same values, on which arithmetic is then done in another type.
    pub fn with_kind(&self, kind: Kind) -> Self {
        Self { kind, ..self.clone() }
    }

    /// The values as indices, sizes or axes.
    pub fn integers(&self) -> Result<Vec<i64>> {
        ensure!(
            self.values.len() <= 1 << 12,
            "a list of {} indices is too long",
            self.values.len()
        );
        Ok(self.values.iter().map(|&value| value as i64).collect())
    }

    /// The real value of a constant that has only one.
    pub fn single(&self) -> Result<f64> {
        ensure!(self.values.len() == 1, "it needs one constant value, not shape {:?}", self.shape);
        Ok(match self.kind {
            Kind::Quantized(Quantization { scale, zero_point })
            | Kind::Quantized16(Quantization { scale, zero_point }) => {
                f64::from(scale) * (self.values[0] - f64::from(zero_point))
            }
            Kind::Plain(_) => self.values[0],
        })
    }
}

impl Builder {
    /// Makes a constant. `values` is called only once its size is known to be affordable.
    pub fn array<I: IntoIterator<Item = f64>>(
        &mut self,
        shape: &[usize],
        kind: Kind,
        values: impl FnOnce() -> I,
    ) -> Result<Array> {
        let len = count(shape)?;
        self.spend(len)?;
        let values: Vec<f64> = values().into_iter().take(len + 1).collect();
        ensure!(values.len() == len, "a constant's data does not fit its shape, {shape:?}");
        Ok(Array { shape: shape.to_vec(), values: values.into(), kind })
    }

    /// Makes a constant from little-endian bytes.
    pub fn decode(&mut self, shape: &[usize], encoding: Encoding, bytes: &[u8]) -> Result<Array> {
        use bytemuck::pod_read_unaligned as read;
        let (width, decode): (usize, fn(&[u8]) -> f64) = match encoding {
            Encoding::F16 => (2, |bytes| half::f16::from_bits(read(bytes)).into()),
            Encoding::F32 => (4, |bytes| read::<f32>(bytes).into()),
            Encoding::F64 => (8, read),
            Encoding::I8 => (1, |bytes| (bytes[0] as i8).into()),
            Encoding::U8 | Encoding::Bool => (1, |bytes| bytes[0].into()),
            Encoding::I16 => (2, |bytes| read::<i16>(bytes).into()),
            Encoding::I32 => (4, |bytes| read::<i32>(bytes).into()),
            Encoding::I64 => (8, |bytes| read::<i64>(bytes) as f64),
        };
        self.array(shape, Kind::Plain(encoding), || bytes.chunks_exact(width).map(decode))
    }

    /// Applies a function to each value, in the array's type.
    pub fn map(&mut self, array: &Array, f: impl Fn(f64) -> f64) -> Result<Array> {
        self.array(&array.shape, array.kind, || array.values.iter().map(|&v| array.kind.cast(f(v))))
    }

    /// The same value, with the largest f32 in place of an infinite constant, such as a mask holds.
    pub(super) fn finite(&mut self, x: &Value) -> Result<Value> {
        match x {
            Value::Constant(array) if array.values.iter().any(|value| value.is_infinite()) => {
                Ok(self.map(array, |value| value.clamp(f32::MIN.into(), f32::MAX.into()))?.into())
            }
            _ => Ok(x.clone()),
        }
    }

    /// Applies a function to each pair of values, after broadcasting, in the type of `a`.
    pub fn zip(&mut self, a: &Array, b: &Array, f: impl Fn(f64, f64) -> f64) -> Result<Array> {
        let plain = [a, b].iter().all(|array| matches!(array.kind, Kind::Plain(_)));
        ensure!(plain, "it computes on quantized constants alone; convert the model again");
        let (a, b) = (self.expand(a, &b.shape)?, self.expand(b, &a.shape)?);
        self.array(&a.shape, a.kind, || {
            a.values.iter().zip(&*b.values).map(|(&x, &y)| a.kind.cast(f(x, y)))
        })
    }

    /// Broadcasts a constant against a shape.
    pub fn expand(&mut self, array: &Array, shape: &[usize]) -> Result<Array> {
        let shape = broadcast(&array.shape, shape)?;
        let mut runs: Vec<Run> = shape.iter().map(|&size| Run { size, stride: 0 }).collect();
        for (run, own) in runs.iter_mut().rev().zip(row_major(&array.shape).into_iter().rev()) {
            if own.size > 1 {
                *run = own;
            }
        }
        self.visit(array, &runs)
    }

    /// A constant with one axis for each run over `array`.
    pub(super) fn visit(&mut self, array: &Array, runs: &[Run]) -> Result<Array> {
        let shape: Vec<usize> = runs.iter().map(|run| run.size).collect();
        self.array(&shape, array.kind, || offsets(runs).into_iter().map(|at| array.values[at]))
    }

    /// Pays for work on `values` numbers, so that a small file cannot ask for a great deal.
    pub fn spend(&mut self, values: usize) -> Result<()> {
        self.budget = self.budget.saturating_sub(values);
        ensure!(self.budget > 0, "its constants are far larger than the file that holds them");
        Ok(())
    }

    /// Allows for the constants in `bytes` more of file.
    pub fn allow(&mut self, bytes: usize) {
        self.budget = (self.budget + 8 * bytes).min(1 << 28);
    }
}
