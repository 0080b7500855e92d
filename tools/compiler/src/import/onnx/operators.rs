//! What each ONNX operator becomes.

use super::proto::Node;
use super::{Reader, encoding};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::{BinaryKind, Clamp, Op, PoolKind, ReduceKind, Softmax, Unary};
use crate::import::builder::{Array, Builder, Encoding, Kind, Value, axes, axis};
use crate::import::{Operands, unknown_operator};

impl Operands<Node> for Reader<'_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.b
    }

    fn operand(&mut self, node: &Node, operand: usize) -> Result<Value> {
        self.optional(node, operand)?.ok_or(invalid!("its input {operand} is missing"))
    }
}

impl Reader<'_> {
    pub(super) fn operator(&mut self, node: &Node) -> Result<Value> {
        let reduce =
            |kind| move |b: &mut Builder, x: &Value, axes: &[usize]| b.reduce(kind, x, axes);
        let spatial = |x: &Value| (2..x.rank()).collect::<Vec<_>>();
        match node.operator.as_str() {
            "Conv" => self.conv(node),
            "Gemm" => self.gemm(node),
            "MatMul" => self.two(node, Builder::matmul),
            "BatchNormalization" => self.batch_norm(node),
            "MaxPool" => self.pool(node, PoolKind::Max),
            "AveragePool" => self.pool(node, PoolKind::Average),
            "GlobalAveragePool" => {
                self.one(node, |b, x| b.reduce(ReduceKind::Mean, x, &spatial(x)))
            }
            "GlobalMaxPool" => self.one(node, |b, x| b.reduce_max(x, &spatial(x))),

            "ReduceMean" => self.reduce(node, reduce(ReduceKind::Mean)),
            "ReduceSum" => self.reduce(node, reduce(ReduceKind::Sum)),
            "ReduceLogSumExp" => self.reduce(node, reduce(ReduceKind::LogSumExp)),
            "ReduceMax" => self.reduce(node, Builder::reduce_max),
            "ReduceProd" => self.reduce(node, |b, x, _| b.product(x)),

            "Add" | "Sum" => {
                self.chain(node, |b, x, y| b.binary(BinaryKind::Add, x, y, Clamp::NONE))
            }
            "Sub" => self.two(node, |b, x, y| b.binary(BinaryKind::Sub, x, y, Clamp::NONE)),
            "Mul" => self.two(node, |b, x, y| b.binary(BinaryKind::Mul, x, y, Clamp::NONE)),
            "Div" => self.two(node, |b, x, y| b.divide(x, y, Clamp::NONE)),
            "Max" => self.chain(node, |b, x, y| b.limit(x, y, true)),
            "Min" => self.chain(node, |b, x, y| b.limit(x, y, false)),
            "Neg" => self.one(node, |b, x| b.with_scalar(BinaryKind::Mul, x, -1.0)),
            "Pow" => self.two(node, |b, x, power| match (x, power.constant()?.single()) {
                (Value::Signal(_), Ok(2.0)) => b.square(x),
                _ => b.fold(x, power, f64::powf),
            }),

            "Relu" => self.unary(node, Unary::Clamp(Clamp::RELU)),
            "Clip" => {
                let min = self.number(node, 1, "min")?.filter(|&min| min > f32::MIN);
                let max = self.number(node, 2, "max")?.filter(|&max| max < f32::MAX);
                self.unary(node, Unary::Clamp(Clamp { min, max }))
            }
            "LeakyRelu" => self.unary(node, Unary::LeakyRelu(node.float("alpha", 0.01))),
            "PRelu" => self.two(node, Builder::prelu),
            "HardSwish" => self.unary(node, Unary::HardSwish),
            "HardSigmoid" => self.one(node, |b, x| {
                let x = b.with_scalar(BinaryKind::Mul, x, node.float("alpha", 0.2).into())?;
                let x = b.with_scalar(BinaryKind::Add, &x, node.float("beta", 0.5).into())?;
                b.unary(&x, Unary::Clamp(Clamp { min: Some(0.0), max: Some(1.0) }))
            }),
            "Sigmoid" => self.unary(node, Unary::Sigmoid),
            "Tanh" => self.unary(node, Unary::Tanh),
            "Gelu" => self.unary(node, Unary::Gelu(node.text("approximate") == b"tanh")),
            "Softmax" => self.normalise(node, Op::Softmax(Softmax { beta: 1.0 })),
            "LogSoftmax" => self.normalise(node, Op::LogSoftmax),

            "Identity" => self.operand(node, 0),
            "Dropout" => {
                let training = self.number(node, 2, "training_mode")?.is_some_and(|on| on != 0.0);
                ensure!(!training, "it is in training mode; call `model.eval()` before export");
                self.operand(node, 0)
            }
            "Cast" => self.one(node, |b, x| {
                let to = encoding(node.int("to", 0) as i32)?;
                ensure!(to != Encoding::F16, "it rounds to float16; export the model in f32");
                b.cast(x, Kind::Plain(to))
            }),
            "CastLike" => self.two(node, |b, x, like| {
                b.cast(x, like.constant().unwrap_or(&Array::scalar(0.0)).kind)
            }),

            "Concat" => {
                let operands: Result<Vec<_>> =
                    node.inputs.iter().map(|name| self.value(name)).collect();
                self.b.concat(&operands?, node.int("axis", 1))
            }
            "Pad" => self.pad(node),
            "Transpose" => self.one(node, |b, x| match node.ints("perm") {
                [] => b.transpose(x, &(0..x.rank()).rev().collect::<Vec<_>>()),
                order => b.permute(x, order),
            }),
            "Reshape" => self.reshape(node),
            "Flatten" => flatten(&self.operand(node, 0)?, node.int("axis", 1)),
            "Squeeze" => self.operand(node, 0)?.squeeze(&self.integers(node, 1, "axes")?),
            "Unsqueeze" => self.operand(node, 0)?.unsqueeze(&self.integers(node, 1, "axes")?),
            "Slice" => self.slice(node),
            "Gather" => self.two(node, |b, x, at| b.gather(x, node.int("axis", 0), at.constant()?)),
            "Expand" => self.two(node, |b, x, sizes| b.broadcast_to(x, sizes.constant()?)),

            "Constant" => Ok(self.constants.node(&mut self.b, node)?.into()),
            other => self.fold(node)?.ok_or_else(|| unknown_operator(other)),
        }
    }

    /// Combines any number of operands, two at a time.
    fn chain(
        &mut self,
        node: &Node,
        combine: impl Fn(&mut Builder, &Value, &Value) -> Result<Value>,
    ) -> Result<Value> {
        (1..node.inputs.len()).try_fold(self.operand(node, 0)?, |x, operand| {
            let y = self.operand(node, operand)?;
            combine(&mut self.b, &x, &y)
        })
    }

    fn reduce(
        &mut self,
        node: &Node,
        layer: impl FnOnce(&mut Builder, &Value, &[usize]) -> Result<Value>,
    ) -> Result<Value> {
        let (x, mut indices) = (self.operand(node, 0)?, self.integers(node, 1, "axes")?);
        if indices.is_empty() {
            if node.flag("noop_with_empty_axes") {
                return Ok(x);
            }
            indices = (0..x.rank() as i64).collect();
        }
        let reduced = layer(&mut self.b, &x, &axes(&indices, x.rank())?)?;
        if node.int("keepdims", 1) == 0 { reduced.squeeze(&indices) } else { Ok(reduced) }
    }

    fn normalise(&mut self, node: &Node, function: Op) -> Result<Value> {
        let x = self.operand(node, 0)?;
        if self.opset >= 13 {
            return self.b.normalise(function, &x, axis(node.int("axis", -1), x.rank())?);
        }
        // Older opsets normalise over the axis and all that follow it.
        let rows = flatten(&x, node.int("axis", 1))?;
        self.b.normalise(function, &rows, 1)?.reshape(x.shape())
    }
}

/// A matrix whose rows start at an axis.
fn flatten(x: &Value, index: i64) -> Result<Value> {
    let at = if index == x.rank() as i64 { x.rank() } else { axis(index, x.rank())? };
    let (rows, columns) = x.shape().split_at(at);
    x.reshape(&[rows.iter().product(), columns.iter().product()])
}
