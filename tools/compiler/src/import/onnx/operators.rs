//! What each ONNX operator becomes.

use super::proto::Node;
use super::{Reader, encoding};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::{
    ArgMax, BinaryKind, Clamp, Element, NormalizeKind, Op, PoolKind, ReduceKind, Relation, Softmax,
    Unary,
};
use crate::import::builder::{Array, Builder, Encoding, Kind, Value, axes, axis};
use crate::import::{Operands, plain_function};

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
            "ConvTranspose" => self.transposed_conv(node),
            "Gemm" => self.gemm(node),
            "MatMul" => self.two(node, Builder::matmul),
            "Einsum" => self.einsum(node),
            "BatchNormalization" => self.batch_norm(node),
            "LayerNormalization" => self.layer_norm(node, NormalizeKind::Layer),
            "RMSNormalization" => self.layer_norm(node, NormalizeKind::Rms),
            "InstanceNormalization" | "GroupNormalization" => self.group_norm(node),
            "LpNormalization" => self.lp_norm(node),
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
            "ReduceMin" => self.reduce(node, Builder::reduce_min),
            "ReduceL1" => self.reduce(node, |b, x, axes| {
                let sizes = b.unary(x, Unary::Abs)?;
                b.reduce(ReduceKind::Sum, &sizes, axes)
            }),
            "ReduceSumSquare" | "ReduceL2" => self.reduce(node, |b, x, axes| {
                let squares = b.square(x)?;
                let sum = b.reduce(ReduceKind::Sum, &squares, axes)?;
                if node.operator == "ReduceL2" { b.unary(&sum, Unary::Sqrt) } else { Ok(sum) }
            }),
            "ArgMax" | "ArgMin" => self.one(node, |b, x| {
                let index = node.int("axis", 0);
                let (smallest, last) = (node.operator == "ArgMin", node.flag("select_last_index"));
                let search = ArgMax { axis: axis(index, x.rank())?, smallest, last };
                let found = b.arg_max(search, x, Element::I64)?;
                if node.int("keepdims", 1) == 0 { found.squeeze(&[index]) } else { Ok(found) }
            }),
            "ReduceProd" => self.reduce(node, |b, x, _| b.product(x)),

            "Add" | "Sum" => {
                self.chain(node, |b, x, y| b.binary(BinaryKind::Add, x, y, Clamp::NONE))
            }
            "Sub" => self.two(node, |b, x, y| b.binary(BinaryKind::Sub, x, y, Clamp::NONE)),
            "Mul" => self.two(node, |b, x, y| b.binary(BinaryKind::Mul, x, y, Clamp::NONE)),
            "Div" => self.two(node, |b, x, y| b.divide(x, y, Clamp::NONE)),
            "Max" => self.chain(node, |b, x, y| b.limit(x, y, true)),
            "Min" => self.chain(node, |b, x, y| b.limit(x, y, false)),
            "Mean" => {
                let sum =
                    self.chain(node, |b, x, y| b.binary(BinaryKind::Add, x, y, Clamp::NONE))?;
                self.b.with_scalar(BinaryKind::Mul, &sum, 1.0 / node.inputs.len() as f64)
            }
            "Neg" => self.one(node, Builder::negate),
            "Pow" => self.two(node, Builder::power),

            "Equal" => self.two(node, |b, x, y| b.compare(Relation::Equal, x, y)),
            "Less" => self.two(node, |b, x, y| b.compare(Relation::Less, x, y)),
            "LessOrEqual" => self.two(node, |b, x, y| b.compare(Relation::LessOrEqual, x, y)),
            "Greater" => self.two(node, |b, x, y| b.compare(Relation::Less, y, x)),
            "GreaterOrEqual" => self.two(node, |b, x, y| b.compare(Relation::LessOrEqual, y, x)),
            "Xor" => self.two(node, |b, x, y| b.compare(Relation::NotEqual, x, y)),
            "IsNaN" => self.one(node, |b, x| b.compare(Relation::NotEqual, x, x)),
            "Not" => self.one(node, Builder::not),
            "And" => self.two(node, Builder::and),
            "Or" => self.two(node, Builder::or),
            "Where" => {
                let no = self.operand(node, 2)?;
                self.two(node, |b, condition, yes| b.select(condition, yes, &no))
            }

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
            "Elu" => self.unary(node, Unary::Elu(node.float("alpha", 1.0))),
            "Selu" => self.one(node, |b, x| {
                let x = b.unary(x, Unary::Elu(node.float("alpha", 1.673_263_2)))?;
                b.with_scalar(BinaryKind::Mul, &x, node.float("gamma", 1.050_701).into())
            }),
            "Celu" => self.one(node, |b, x| {
                let alpha = f64::from(node.float("alpha", 1.0));
                let x = b.with_scalar(BinaryKind::Mul, x, alpha.recip())?;
                let x = b.unary(&x, Unary::Elu(1.0))?;
                b.with_scalar(BinaryKind::Mul, &x, alpha)
            }),
            "Mish" => self.one(node, |b, x| {
                let gate = b.unary(x, Unary::Softplus)?;
                let gate = b.unary(&gate, Unary::Tanh)?;
                b.binary(BinaryKind::Mul, x, &gate, Clamp::NONE)
            }),
            "Swish" => self.one(node, |b, x| {
                let gate = b.with_scalar(BinaryKind::Mul, x, node.float("alpha", 1.0).into())?;
                let gate = b.unary(&gate, Unary::Sigmoid)?;
                b.binary(BinaryKind::Mul, x, &gate, Clamp::NONE)
            }),
            "ThresholdedRelu" => self.one(node, |b, x| {
                let threshold = Array::scalar(node.float("alpha", 1.0).into());
                let passes = b.compare(Relation::Less, &threshold.into(), x)?;
                b.select(&passes, x, &Array::scalar(0.0).into())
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
            "Gather" => self.two(node, |b, x, at| b.index(x, node.int("axis", 0), at)),
            "GatherND" | "GatherElements" | "ScatterND" | "ScatterElements" | "Scatter" => {
                self.at_places(node)
            }
            "Trilu" => self.triangle(node),
            "Tile" => self.two(node, |b, x, copies| b.tile(x, &copies.constant()?.integers()?)),
            "Resize" | "Upsample" => self.resize(node),
            "DepthToSpace" | "SpaceToDepth" => self.one(node, |b, x| {
                let (image, block) = (b.transpose(x, &[0, 2, 3, 1])?, node.int("blocksize", 0));
                let image = match node.operator == "DepthToSpace" {
                    true => b.depth_to_space(&image, block, node.text("mode") == b"CRD")?,
                    false => b.space_to_depth(&image, block)?,
                };
                b.transpose(&image, &[0, 3, 1, 2])
            }),
            "Expand" => self.two(node, |b, x, sizes| b.broadcast_to(x, sizes.constant()?)),

            "Constant" => Ok(self.constants.node(&mut self.b, node)?.into()),
            other => match self.fold(node)? {
                Some(constant) => Ok(constant),
                None => self.unary(node, plain_function(other)?),
            },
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
