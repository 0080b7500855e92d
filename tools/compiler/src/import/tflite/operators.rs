//! What each TFLite operator becomes. Bare numbers are operands, or slots of its options.

use super::Reader;
use super::schema::{Operator, Table};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::{
    ArgMax, BinaryKind, Clamp, Element, Normalize, NormalizeKind, Op, PoolKind, Quantization,
    ReduceKind, Relation, Softmax, Unary,
};
use crate::import::builder::{Array, Builder, Edge, Kind, Value, axes, axis, slice};
use crate::import::{Operands, plain_function};

const MINUS_ONE_TO_ONE: Clamp = Clamp::new(-1.0, 1.0);
const ZERO_TO_ONE: Clamp = Clamp::new(0.0, 1.0);

/// The fused activation in a slot.
pub(super) fn activation(options: Table, slot: usize) -> Result<Clamp> {
    let clamps = [Clamp::NONE, Clamp::RELU, MINUS_ONE_TO_ONE, Clamp::RELU6];
    let clamp = clamps.get(usize::from(options.get::<u8>(slot)?)).copied();
    clamp.ok_or(invalid!("its fused activation is not a ReLU; make that a layer of its own"))
}

/// An operand of an operator that TFLite Micro runs on stored values, whatever their scale.
fn as_stored(b: &mut Builder, x: &Value) -> Result<Value> {
    if b.element_of(x).is_type_of(b.element) { b.relabel(x, b.element) } else { Ok(x.clone()) }
}

/// The constant that stands for zero.
fn zero(element: Element) -> Value {
    let kind = match element {
        Element::I8(steps) => Kind::Quantized(steps),
        Element::I32(_) | Element::I64 => Kind::I32,
        Element::Bool => Kind::BOOL,
        _ => Kind::F32,
    };
    Array::scalar(element.steps().zero_point.into()).with_kind(kind).into()
}

impl Operands<Operator<'_>> for Reader<'_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.b
    }

    fn operand(&mut self, op: &Operator, operand: usize) -> Result<Value> {
        self.value(op.required(operand)?)
    }
}

impl Reader<'_> {
    pub(super) fn operator(&mut self, op: &Operator) -> Result<Value> {
        let options = op.options;
        match op.kind.as_str() {
            "CONV_2D" | "DEPTHWISE_CONV_2D" => self.conv(op),
            "TRANSPOSE_CONV" => self.transposed_conv(op),
            "FULLY_CONNECTED" => self.fully_connected(op),
            "BATCH_MATMUL" => self.batch_matmul(op),
            "UNIDIRECTIONAL_SEQUENCE_LSTM" => self.lstm(op),
            "SVDF" => self.svdf(op),
            "MAX_POOL_2D" => self.pool(op, PoolKind::Max),
            "AVERAGE_POOL_2D" => self.pool(op, PoolKind::Average),

            "MEAN" => self.reduce(op, |b, x, axes| b.reduce(ReduceKind::Mean, x, axes)),
            "SUM" => self.reduce(op, |b, x, axes| b.reduce(ReduceKind::Sum, x, axes)),
            "REDUCE_MAX" => self.reduce(op, Builder::reduce_max),
            "REDUCE_MIN" => self.reduce(op, Builder::reduce_min),
            "ARG_MAX" | "ARG_MIN" => self.two(op, |b, x, index| {
                let (index, smallest) = (index.constant()?.single()? as i64, op.kind == "ARG_MIN");
                let search = ArgMax { axis: axis(index, x.rank())?, smallest, last: false };
                b.arg_max(search, x, b.element)?.squeeze(&[index])
            }),
            "REDUCE_PROD" => self.reduce(op, |b, x, _| b.product(x)),

            "ADD" => self.binary(op, BinaryKind::Add),
            "SUB" => self.binary(op, BinaryKind::Sub),
            "MUL" => self.binary(op, BinaryKind::Mul),
            "DIV" => self.two(op, |b, x, y| b.divide(x, y, activation(options, 0)?)),
            "FLOOR_DIV" => self.two(op, |b, x, y| b.fold(x, y, |x, y| (x / y).floor())),
            "FLOOR_MOD" => self.two(op, |b, x, y| b.fold(x, y, |x, y| x - y * (x / y).floor())),
            "MAXIMUM" => self.limit(op, true),
            "MINIMUM" => self.limit(op, false),
            "NEG" => self.one(op, Builder::negate),
            "POW" => self.two(op, Builder::power),
            "SQUARED_DIFFERENCE" => {
                self.two(op, |b, x, y| b.binary(BinaryKind::SquaredDifference, x, y, Clamp::NONE))
            }
            "ADD_N" => {
                self.b.require_f32()?;
                let (first, rest) = (self.operand(op, 0)?, self.operands(op)?);
                rest[1..]
                    .iter()
                    .try_fold(first, |sum, x| self.b.binary(BinaryKind::Add, &sum, x, Clamp::NONE))
            }
            "SQUARE" => self.one(op, Builder::square),

            "EQUAL" => self.two(op, |b, x, y| b.compare(Relation::Equal, x, y)),
            "NOT_EQUAL" => self.two(op, |b, x, y| b.compare(Relation::NotEqual, x, y)),
            "LESS" => self.two(op, |b, x, y| b.compare(Relation::Less, x, y)),
            "LESS_EQUAL" => self.two(op, |b, x, y| b.compare(Relation::LessOrEqual, x, y)),
            "GREATER" => self.two(op, |b, x, y| b.compare(Relation::Less, y, x)),
            "GREATER_EQUAL" => self.two(op, |b, x, y| b.compare(Relation::LessOrEqual, y, x)),
            "LOGICAL_NOT" => self.one(op, Builder::not),
            "LOGICAL_AND" => self.two(op, Builder::and),
            "LOGICAL_OR" => self.two(op, Builder::or),
            "SELECT" | "SELECT_V2" => self.select(op),

            "RELU" => self.unary(op, Unary::Clamp(Clamp::RELU)),
            "RELU_N1_TO_1" => self.unary(op, Unary::Clamp(MINUS_ONE_TO_ONE)),
            "RELU_0_TO_1" => self.unary(op, Unary::Clamp(ZERO_TO_ONE)),
            "RELU6" => self.one(op, |b, x| {
                // TFLite Micro's ReLU6, unlike its ReLU, does not rescale.
                b.element = b.element_of(x);
                b.unary(x, Unary::Clamp(Clamp::RELU6))
            }),
            "LEAKY_RELU" => self.unary(op, Unary::LeakyRelu(options.get(0)?)),
            "PRELU" => self.two(op, Builder::prelu),
            "HARD_SWISH" => self.unary(op, Unary::HardSwish),
            "ELU" => self.unary(op, Unary::Elu(1.0)),
            "LOGISTIC" => self.unary(op, Unary::Sigmoid),
            "TANH" => self.unary(op, Unary::Tanh),
            "GELU" => self.unary(op, Unary::Gelu(options.get(0)?)),
            "SOFTMAX" => self.normalise(op, Op::Softmax(Softmax { beta: options.get(0)? })),
            "LOG_SOFTMAX" => self.normalise(op, Op::LogSoftmax),
            "L2_NORMALIZATION" => self
                .normalise(op, Op::Normalize(Normalize { kind: NormalizeKind::L2, epsilon: 1e-6 })),

            "QUANTIZE" | "DEQUANTIZE" => match self.operand(op, 0)? {
                Value::Constant(_) if self.b.element.is_real() => {
                    Ok(self.real(op.required(0)?)?.into())
                }
                x => self.b.convert(&x),
            },
            "CAST" => self.cast(op),

            "CONCATENATION" => {
                let fused = activation(options, 1)? != Clamp::NONE;
                ensure!(!fused, "it has a fused activation; make that a layer of its own");
                let operands = self.operands(op)?;
                self.b.concat(&operands, options.get::<i32>(0)?.into())
            }
            "PACK" => {
                let index = options.get::<i32>(1)?.into();
                let operands: Result<Vec<_>> =
                    self.operands(op)?.iter().map(|x| x.unsqueeze(&[index])).collect();
                self.b.concat(&operands?, index)
            }
            "PAD" | "PADV2" => self.pad(op),
            "MIRROR_PAD" => self.mirror_pad(op),
            "RESIZE_BILINEAR" | "RESIZE_NEAREST_NEIGHBOR" => self.resize(op),
            "TILE" => self.two(op, |b, x, copies| b.tile(x, &copies.constant()?.integers()?)),
            "REVERSE_V2" => self.two(op, |b, x, indices| {
                b.reverse(x, &axes(&indices.constant()?.integers()?, x.rank())?)
            }),
            "DEPTH_TO_SPACE" => {
                self.one(op, |b, x| b.depth_to_space(x, options.get::<i32>(0)?.into(), false))
            }
            "SPACE_TO_DEPTH" => {
                self.one(op, |b, x| b.space_to_depth(x, options.get::<i32>(0)?.into()))
            }
            "TRANSPOSE" => {
                let (x, order) = (self.operand(op, 0)?, self.integers(op, 1)?);
                self.b.permute(&x, &order)
            }
            "RESHAPE" => {
                let sizes = op.optional(1).map_or(options.list(0), |_| self.integers(op, 1))?;
                // With no sizes, the output's declared shape holds.
                self.operand(op, 0)?.reshape_to_fit(if sizes.is_empty() { &[-1] } else { &sizes })
            }
            "SQUEEZE" => self.operand(op, 0)?.squeeze(&options.list(0)?),
            "EXPAND_DIMS" => self.operand(op, 0)?.unsqueeze(&self.integers(op, 1)?),
            "SHAPE" => Ok(Array::sizes(self.operand(op, 0)?.shape()).into()),
            "GATHER" => self.two(op, |b, x, indices| {
                ensure!(options.get::<i32>(1)? == 0, "it has batch axes; gather without them");
                b.index(x, options.get::<i32>(0)?.into(), indices)
            }),
            "GATHER_ND" => self.two(op, |b, x, indices| {
                let places = b.tuples(x.shape(), indices.constant()?)?;
                b.gather_places(x, &places)
            }),
            "SCATTER_ND" => self.scatter(op),
            "STRIDED_SLICE" => self.strided_slice(op),
            "SLICE" => self.slice(op),
            "SPACE_TO_BATCH_ND" => Ok(Value::Skipped),
            "BATCH_TO_SPACE_ND" => self.batch_to_space(op),
            "BROADCAST_TO" => self.two(op, |b, x, sizes| b.broadcast_to(x, sizes.constant()?)),
            "FILL" => self.two(op, |b, sizes, value| b.broadcast_to(value, sizes.constant()?)),
            "ZEROS_LIKE" => self.one(op, |b, x| {
                let zero = zero(b.element);
                b.broadcast_to(&zero, &Array::sizes(x.shape()))
            }),
            other => self.unary(op, plain_function(other)?),
        }
    }

    fn operands(&mut self, op: &Operator) -> Result<Vec<Value>> {
        op.inputs.iter().map(|&index| self.value(index)).collect()
    }

    pub(super) fn integers(&mut self, op: &Operator, operand: usize) -> Result<Vec<i64>> {
        self.operand(op, operand)?.constant()?.integers()
    }

    fn binary(&mut self, op: &Operator, kind: BinaryKind) -> Result<Value> {
        self.two(op, |b, x, y| b.binary(kind, x, y, activation(op.options, 0)?))
    }

    fn normalise(&mut self, op: &Operator, function: Op) -> Result<Value> {
        self.one(op, |b, x| b.normalise(function, x, axis(-1, x.rank())?))
    }

    fn limit(&mut self, op: &Operator, larger: bool) -> Result<Value> {
        self.two(op, |b, x, y| {
            let (x, y) = (as_stored(b, x)?, as_stored(b, y)?);
            b.limit(&x, &y, larger)
        })
    }

    fn select(&mut self, op: &Operator) -> Result<Value> {
        let (mut condition, yes, no) =
            (self.operand(op, 0)?, self.operand(op, 1)?, self.operand(op, 2)?);
        if op.kind == "SELECT" && condition.rank() == 1 {
            // The older operator lines a list up with the first axis, and not the last.
            condition = condition.unsqueeze(&Vec::from_iter(1..yes.rank() as i64))?;
        }
        let (yes, no) = (as_stored(&mut self.b, &yes)?, as_stored(&mut self.b, &no)?);
        self.b.select(&condition, &yes, &no)
    }

    fn scatter(&mut self, op: &Operator) -> Result<Value> {
        let (indices, updates) = (self.operand(op, 0)?, self.operand(op, 1)?);
        let (zero, sizes) = (zero(self.b.element_of(&updates)), self.operand(op, 2)?);
        let zeros = self.b.broadcast_to(&zero, sizes.constant()?)?;
        let places = self.b.tuples(zeros.shape(), indices.constant()?)?;
        ensure!(places.are_distinct(), "it adds up updates; scatter to each place once");
        self.b.scatter(&zeros, &places, &updates)
    }

    fn mirror_pad(&mut self, op: &Operator) -> Result<Value> {
        let (mut x, sizes) = (self.operand(op, 0)?, self.integers(op, 1)?);
        ensure!(sizes.len() == 2 * x.rank(), "padding {sizes:?} does not fit {:?}", x.shape());
        let edge = if op.options.get::<i8>(0)? == 0 { Edge::Reflect } else { Edge::Symmetric };
        for (along, sides) in sizes.chunks(2).enumerate().rev() {
            let places = edge.sources(x.shape()[along], (sides[0], sides[1]))?;
            x = self.b.pick(&x, along, &places)?;
        }
        Ok(x)
    }

    fn reduce(
        &mut self,
        op: &Operator,
        layer: impl FnOnce(&mut Builder, &Value, &[usize]) -> Result<Value>,
    ) -> Result<Value> {
        let (x, indices) = (self.operand(op, 0)?, self.integers(op, 1)?);
        let reduced = layer(&mut self.b, &x, &axes(&indices, x.rank())?)?;
        if op.options.get(0)? || indices.is_empty() {
            Ok(reduced)
        } else {
            reduced.squeeze(&indices)
        }
    }

    fn cast(&mut self, op: &Operator) -> Result<Value> {
        let to = self.scope.file.tensor(op.outputs.first().copied().unwrap_or(-1))?.encoding()?;
        let x = self.operand(op, 0)?;
        // A cast reads the stored values, not what they stand for.
        let stored = match self.b.element_of(&x) {
            Element::I8(_) if matches!(x, Value::Signal(_)) => Element::I8(Quantization::UNSCALED),
            Element::U8(_) => Element::U8(Quantization::UNSCALED),
            element => element,
        };
        let x = self.b.relabel(&x, stored)?;
        self.b.cast(&x, Kind::Plain(to))
    }

    fn pad(&mut self, op: &Operator) -> Result<Value> {
        let (x, sizes) = (self.operand(op, 0)?, self.integers(op, 1)?);
        let padding: Vec<(i64, i64)> = sizes.chunks_exact(2).map(|s| (s[0], s[1])).collect();
        let x = self.b.relabel(&x, self.b.element)?;
        let value = match op.optional(2) {
            Some(index) => {
                let mut value = self.value(index)?.constant()?.clone();
                value.kind = self.b.element.quantization().map_or(Kind::F32, Kind::Quantized);
                value.single()?
            }
            None => 0.0,
        };
        self.b.pad(&x, &padding, value as f32)
    }

    pub(super) fn split(&mut self, op: &Operator) -> Result<Vec<Value>> {
        let (x, index) = match op.kind.as_str() {
            "SPLIT" => (self.operand(op, 1)?, self.operand(op, 0)?.constant()?.single()? as i64),
            "SPLIT_V" => (self.operand(op, 0)?, self.operand(op, 2)?.constant()?.single()? as i64),
            _ => (self.operand(op, 0)?, op.options.get::<i32>(1)?.into()),
        };
        let along = axis(index, x.rank())?;
        let (len, parts) = (x.shape()[along], op.outputs.len());
        let mut sizes = vec![len / parts.max(1); parts];
        if op.kind == "SPLIT_V" {
            let given = self.operand(op, 1)?.constant()?.clone();
            let rest = len as f64 - given.values.iter().map(|size| size.max(0.0)).sum::<f64>();
            sizes = given
                .integers()?
                .iter()
                .map(|&size| size.try_into().unwrap_or(rest as usize))
                .collect();
        }
        let parts = self.b.split(&x, along, &sizes)?;
        if op.kind == "UNPACK" {
            parts.iter().map(|x| x.squeeze(&[index])).collect()
        } else {
            Ok(parts)
        }
    }

    fn slice(&mut self, op: &Operator) -> Result<Value> {
        let mut x = self.operand(op, 0)?;
        let bounds = self.integers(op, 1)?.into_iter().zip(self.integers(op, 2)?);
        for (along, (start, size)) in bounds.take(x.rank()).enumerate() {
            let end = if size < 0 { i64::MAX } else { start.saturating_add(size) };
            x = self.b.take(&x, along, &slice(start, end, 1, x.shape()[along])?)?;
        }
        Ok(x)
    }

    fn strided_slice(&mut self, op: &Operator) -> Result<Value> {
        let mut x = self.operand(op, 0)?;
        let (starts, ends) = (self.integers(op, 1)?, self.integers(op, 2)?);
        let steps = self.integers(op, 3)?;
        let mask = |slot| op.options.get::<u32>(slot);
        let (open_start, open_end, shrink) = (mask(0)?, mask(1)?, mask(4)?);
        ensure!(
            mask(2)? == 0 && mask(3)? == 0 && !op.options.get::<bool>(5)?,
            "it has an ellipsis, a new axis or an offset; write the slice out in full"
        );
        let mut shape = Vec::new();
        for (along, len) in x.shape().to_vec().into_iter().enumerate() {
            let set = |mask: u32| mask >> along & 1 == 1;
            let step = steps.get(along).copied().unwrap_or(1);
            let bound = |bounds: &[i64], open: u32, far: i64| match bounds.get(along) {
                Some(&bound) if !set(open) => bound,
                _ => far * step.signum(),
            };
            let start = bound(&starts, open_start, -i64::MAX);
            let mut indices = slice(start, bound(&ends, open_end, i64::MAX), step, len)?;
            if set(shrink) {
                indices = vec![axis(bound(&starts, open_start, 0), len)?];
            } else {
                shape.push(indices.len());
            }
            x = self.b.take(&x, along, &indices)?;
        }
        x.reshape(&shape)
    }
}
