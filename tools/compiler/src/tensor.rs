//! Arrays, the types of their values, and the limits on their shapes.

use std::sync::Arc;

use bytemuck::{Pod, cast_slice, pod_collect_to_vec};
use serde::{Deserialize, Serialize};
use thumbnet::int8::Quantization;
use thumbnet::op::{I64, Scaling, Value, encode};
use thumbnet::window::MAX_VALUES;

use crate::Result;
use crate::error::{ensure, invalid};

/// The most axes of a tensor.
pub const MAX_RANK: usize = 6;

/// A row-major array.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tensor {
    /// The name in the model file. It is untrusted text.
    pub name: String,
    /// The size of each axis.
    pub shape: Vec<usize>,
    /// The type of each value.
    pub element: Element,
    /// Its values, if they are known when the model is compiled.
    #[serde(skip)]
    pub constant: Option<Constant>,
}

/// The type of a tensor's values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Element {
    /// Real values.
    F32,
    /// Quantized values.
    I8(Quantization),
    /// Quantized values, for a graph's inputs and outputs.
    U8(Quantization),
    /// Finely quantized values.
    I16(Quantization),
    /// Biases, indices, and some outputs.
    I32(Quantization),
    /// Biases and indices.
    I64,
    /// The results of comparisons, as bytes that are 0 or 1.
    Bool,
}

/// Little-endian values that are aligned to words, and cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    words: Arc<[u32]>,
    bytes: usize,
}

impl Constant {
    /// A copy of `values`.
    pub fn new<T: Pod>(values: &[T]) -> Self {
        Self { words: pod_collect_to_vec(values).into(), bytes: size_of_val(values) }
    }

    /// Its bytes, padded to whole words.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// Its values.
    ///
    /// # Panics
    /// If its bytes are not a whole number of them.
    pub fn values<T: Pod>(&self) -> &[T] {
        cast_slice(&cast_slice::<_, u8>(&self.words)[..self.bytes])
    }
}

/// Evaluates `$body` with `$type` naming the [`Value`] that an element is stored as.
macro_rules! with_type {
    ($element:expr, $type:ident => $body:expr) => {
        with_type!(@ $element, $type, $body,
            Element::F32 => f32, Element::I8(_) => i8, Element::U8(_) | Element::Bool => u8,
            Element::I16(_) => i16, Element::I32(_) => i32, Element::I64 => I64)
    };
    (@ $element:expr, $type:ident, $body:expr, $($pattern:pat => $stored:ty),+) => {
        match $element {
            $($pattern => {
                type $type = $stored;
                $body
            })+
        }
    };
}

impl Element {
    /// The size of one value.
    pub fn bytes(self) -> usize {
        with_type!(self, Stored => size_of::<Stored>())
    }

    /// `f32`, `int8`, `uint8` and so on.
    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    /// The type that holds a value in Rust.
    pub fn rust_type(self) -> &'static str {
        self.names()[1]
    }

    /// The type that holds a value in C.
    pub fn c_type(self) -> &'static str {
        self.names()[2]
    }

    fn names(self) -> [&'static str; 3] {
        match self {
            Self::F32 => ["f32", "f32", "float"],
            Self::I8(_) => ["int8", "i8", "int8_t"],
            Self::U8(_) => ["uint8", "u8", "uint8_t"],
            Self::I16(_) => ["int16", "i16", "int16_t"],
            Self::I32(_) => ["int32", "i32", "int32_t"],
            // An arena is aligned to four bytes only, so C sees the two halves.
            Self::I64 => ["int64", "I64", "uint32_t"],
            Self::Bool => ["bool", "u8", "uint8_t"],
        }
    }

    /// Whether its values are floats.
    pub fn is_real(self) -> bool {
        match self {
            Self::F32 => true,
            Self::I8(_) | Self::U8(_) | Self::I16(_) | Self::I32(_) | Self::I64 | Self::Bool => {
                false
            }
        }
    }

    /// What stored values stand for, unless they stand for themselves.
    pub fn quantization(self) -> Option<Quantization> {
        match self {
            Self::I8(steps) | Self::U8(steps) | Self::I16(steps) | Self::I32(steps) => Some(steps),
            Self::F32 | Self::I64 | Self::Bool => None,
        }
    }

    /// Its quantization, or the one that changes nothing.
    pub fn steps(self) -> Quantization {
        self.quantization().unwrap_or(Quantization::UNSCALED)
    }

    /// The same type under another quantization, if it has one.
    pub fn with_steps(self, steps: Quantization) -> Self {
        match self {
            Self::I8(_) => Self::I8(steps),
            Self::U8(_) => Self::U8(steps),
            Self::I16(_) => Self::I16(steps),
            Self::I32(_) => Self::I32(steps),
            Self::F32 | Self::I64 | Self::Bool => self,
        }
    }

    /// The lowest and highest stored values of a quantized type.
    pub fn ends(self) -> Option<[i32; 2]> {
        match self {
            Self::I8(_) => Some([i8::MIN.into(), i8::MAX.into()]),
            Self::U8(_) => Some([0, u8::MAX.into()]),
            Self::I16(_) => Some([i16::MIN.into(), i16::MAX.into()]),
            Self::I32(_) => Some([i32::MIN, i32::MAX]),
            Self::F32 | Self::I64 | Self::Bool => None,
        }
    }

    /// Whether both hold the same type, under any quantization.
    pub fn is_type_of(self, other: Self) -> bool {
        std::mem::discriminant(&self) == std::mem::discriminant(&other)
    }

    /// The bytes that stand for real values, once those are standardised.
    pub(crate) fn store(self, real: &[f32], scaling: Scaling) -> Vec<u8> {
        let Quantization { scale, zero_point } = self.steps();
        with_type!(self, Stored => {
            let mut stored: Vec<Stored> = bytemuck::zeroed_vec(real.len());
            encode(real, scaling, (scale, zero_point), &mut stored);
            cast_slice(&stored).to_vec()
        })
    }
}

/// The real values that a tensor's bytes stand for.
pub fn real_values(element: Element, bytes: &[u8]) -> Vec<f32> {
    let Quantization { scale, zero_point } = element.steps();
    with_type!(element, Stored => {
        let stored: Vec<Stored> = pod_collect_to_vec(bytes);
        stored.into_iter().map(|value| value.to_real(scale, zero_point)).collect()
    })
}

impl Tensor {
    /// A tensor that is not constant.
    pub fn new(name: &str, shape: &[usize], element: Element) -> Self {
        Self { name: name.to_owned(), shape: shape.to_vec(), element, constant: None }
    }

    /// The same tensor, holding these stored values.
    pub fn holding<T: Pod>(self, values: &[T]) -> Self {
        Self { constant: Some(Constant::new(values)), ..self }
    }

    /// The number of values.
    pub fn values(&self) -> usize {
        self.shape.iter().product()
    }

    /// The size in memory.
    pub fn bytes(&self) -> usize {
        self.values() * self.element.bytes()
    }

    /// Its first axis that is longer than 1, which a stream takes rows along.
    pub fn row_axis(&self) -> Option<usize> {
        self.shape.iter().position(|&size| size > 1)
    }

    /// The length of that axis, or 1.
    pub fn rows(&self) -> usize {
        self.row_axis().map_or(1, |axis| self.shape[axis])
    }

    /// The real values of a constant.
    pub fn reals(&self) -> Option<Vec<f32>> {
        Some(real_values(self.element, self.constant.as_ref()?.values()))
    }

    /// Makes it hold the same real values, as nearly as `element` can.
    pub(crate) fn convert(&mut self, element: Element) {
        if self.element != element {
            let stored = self.reals().map(|reals| element.store(&reals, Scaling::NONE));
            (self.element, self.constant) = (element, stored.map(|bytes| Constant::new(&bytes)));
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(count(&self.shape)? > 0, "shape {:?} is empty", self.shape);
        if let Some([lowest, highest]) = self.element.ends() {
            let Quantization { scale, zero_point } = self.element.steps();
            ensure!(scale.is_normal() && scale > 0.0, "the scale is {scale}");
            ensure!((lowest..=highest).contains(&zero_point), "the zero point is {zero_point}");
        }
        if let Some(constant) = &self.constant {
            ensure!(
                constant.bytes == self.bytes(),
                "{} bytes for {:?}",
                constant.bytes,
                self.shape
            );
            if self.element.is_real() {
                check_finite(constant.values(), "a value")?;
            }
        }
        Ok(())
    }
}

/// The number of values in a shape that is within the limits.
pub(crate) fn count(shape: &[usize]) -> Result<usize> {
    ensure!(shape.len() <= MAX_RANK, "{} axes are past the limit of {MAX_RANK}", shape.len());
    let bound = shape.iter().fold(1, |product: usize, &size| product.saturating_mul(size.max(1)));
    ensure!(bound <= MAX_VALUES, "shape {shape:?} is past the limit of {MAX_VALUES} values");
    Ok(shape.iter().product())
}

/// The shape that NumPy would broadcast two shapes to.
pub(crate) fn broadcast(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let mut shape = long.to_vec();
    for (size, &other) in shape.iter_mut().rev().zip(short.iter().rev()) {
        ensure!(*size == other || *size == 1 || other == 1, "{a:?} and {b:?} do not broadcast");
        *size = if other == 1 { *size } else { other };
    }
    Ok(shape)
}

pub(crate) fn check_finite(values: &[f32], what: &str) -> Result<()> {
    match values.iter().find(|value| !value.is_finite()) {
        Some(value) => Err(invalid!("{what} is {value}")),
        None => Ok(()),
    }
}
