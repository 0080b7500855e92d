//! The form that every reader produces and the rest of the compiler consumes.

mod cost;
mod simplify;
mod stored;
mod validate;

use serde::{Deserialize, Serialize};
use thumbnet::window::{Convolution, Shape, Sharing, Window};

pub use cost::Cost;
pub use validate::{MAX_NODES, MAX_RANK, MAX_VALUES};
pub(crate) use validate::{broadcast, check_window, count};

/// An index into [`Graph::tensors`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TensorId(pub usize);

/// A model as tensors and the nodes between them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Graph {
    /// Every input, constant and node output.
    pub tensors: Vec<Tensor>,
    /// In an order in which they can run.
    pub nodes: Vec<Node>,
    /// What the caller fills in.
    pub inputs: Vec<TensorId>,
    /// What the caller reads.
    pub outputs: Vec<TensorId>,
}

/// A row-major array.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tensor {
    /// The name in the model file. It is untrusted text.
    pub name: String,
    /// The size of each axis.
    pub shape: Vec<usize>,
    /// The type of each value.
    pub element: Element,
    /// The little-endian values of a constant operand.
    #[serde(skip)]
    pub constant: Option<Vec<u8>>,
}

/// The type of a tensor's values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Element {
    /// Real values.
    F32,
    /// Quantized values.
    I8(Quantization),
    /// Quantized values, only as a graph's input or output.
    U8(Quantization),
}

/// A stored value `q` stands for `scale * (q - zero_point)`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quantization {
    /// The size of one step.
    pub scale: f32,
    /// The stored value that stands for zero.
    pub zero_point: i32,
}

impl Quantization {
    /// For integers that stand for themselves.
    pub const UNSCALED: Self = Self { scale: 1.0, zero_point: 0 };
}

/// One operation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// The name in the model file. It is untrusted text.
    pub name: String,
    /// What it does.
    pub op: Op,
    /// What it reads.
    pub inputs: Vec<TensorId>,
    /// What it writes.
    pub output: TensorId,
}

/// What a node does. Quantized forms are TFLite Micro's, bit for bit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    /// Dense, convolution, depthwise or local connection. The input tensor may have any shape
    /// with as many values as `geometry.input`.
    Conv {
        /// Sizes, and the layout of the weights.
        #[serde(with = "stored::Convolution")]
        geometry: Convolution,
        /// Weights and biases.
        parameters: Parameters,
        /// The fused activation.
        clamp: Clamp,
    },
    /// The largest or the mean of the cells of a window that are not padding.
    Pool {
        /// Which of the two.
        kind: PoolKind,
        /// How to read the input tensor.
        #[serde(with = "stored::Shape")]
        input: Shape,
        /// The cells of each output.
        #[serde(with = "stored::Window")]
        window: Window,
        /// The fused activation.
        clamp: Clamp,
    },
    /// Collapses some axes. Only the mean has a quantized form.
    Reduce {
        /// How values are combined.
        kind: ReduceKind,
        /// The input's axes that collapse, ascending.
        axes: Vec<usize>,
    },
    /// Arithmetic on two tensors, broadcast as in NumPy. Either may be constant.
    Binary {
        /// Which arithmetic.
        kind: BinaryKind,
        /// The fused activation.
        clamp: Clamp,
    },
    /// Joins its inputs.
    Concat {
        /// The axis that grows.
        axis: usize,
    },
    /// Surrounds the input with a constant.
    Pad {
        /// The padding before and after, for each axis.
        padding: Vec<(usize, usize)>,
        /// The real value of the padding.
        value: f32,
    },
    /// Keeps evenly spaced indices of one axis.
    Slice {
        /// The axis that shrinks.
        axis: usize,
        /// The first index.
        start: usize,
        /// From one index to the next; at least 1.
        step: usize,
        /// How many are kept.
        len: usize,
    },
    /// Output axis `i` is input axis `permutation[i]`.
    Transpose {
        /// The new order of the axes.
        permutation: Vec<usize>,
    },
    /// The same bytes under another shape.
    Reshape,
    /// A function of each value.
    Unary(Unary),
    /// `exp(beta * x)`, normalised along the last axis.
    Softmax {
        /// The inverse temperature.
        beta: f32,
    },
    /// The logarithm of the softmax along the last axis.
    LogSoftmax,
    /// The same real values in another element type: quantize, dequantize or requantize.
    Convert,
}

/// The weights and biases of an [`Op::Conv`], in the layout of [`Convolution`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parameters {
    /// For f32 tensors.
    F32 {
        /// `geometry.weights()` values.
        #[serde(skip)]
        weights: Vec<f32>,
        /// `geometry.biases()` values.
        #[serde(skip)]
        bias: Vec<f32>,
    },
    /// For int8 tensors.
    I8 {
        /// `geometry.weights()` values, with a zero point of 0.
        #[serde(skip)]
        weights: Vec<i8>,
        /// `geometry.biases()` values, in units of the input's scale times the map's.
        #[serde(skip)]
        bias: Vec<i32>,
        /// The scale of each map's weights, or one scale for all.
        #[serde(skip)]
        scales: Vec<f32>,
    },
}

/// Limits on real values.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clamp {
    /// The lowest value, if there is one.
    pub min: Option<f32>,
    /// The highest value, if there is one.
    pub max: Option<f32>,
}

impl Clamp {
    /// No limits.
    pub const NONE: Self = Self { min: None, max: None };
    /// Nothing below zero.
    pub const RELU: Self = Self { min: Some(0.0), max: None };
    /// From zero to six.
    pub const RELU6: Self = Self { min: Some(0.0), max: Some(6.0) };

    pub(crate) fn apply(self, value: f64) -> f64 {
        let value = self.min.map_or(value, |min| value.max(min.into()));
        self.max.map_or(value, |max| value.min(max.into()))
    }
}

/// The kinds of [`Op::Pool`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PoolKind {
    /// The largest cell.
    Max,
    /// The mean of the cells.
    Average,
}

/// The kinds of [`Op::Reduce`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReduceKind {
    /// The mean.
    Mean,
    /// The sum.
    Sum,
    /// The logarithm of the sum of the exponentials.
    LogSumExp,
}

/// The kinds of [`Op::Binary`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BinaryKind {
    /// The sum.
    Add,
    /// The first less the second.
    Sub,
    /// The product.
    Mul,
}

impl BinaryKind {
    pub(crate) fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
        }
    }
}

/// The kinds of [`Op::Unary`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unary {
    /// ReLU, ReLU6 or any other clip.
    Clamp(Clamp),
    /// Negative values are multiplied by this slope.
    LeakyRelu(f32),
    /// `x * relu6(x + 3) / 6`.
    HardSwish,
    /// The logistic function.
    Sigmoid,
    /// The hyperbolic tangent.
    Tanh,
}

impl Graph {
    /// Adds a tensor.
    pub fn add_tensor(&mut self, tensor: Tensor) -> TensorId {
        self.tensors.push(tensor);
        TensorId(self.tensors.len() - 1)
    }

    /// Adds a tensor for the caller to fill in.
    pub fn add_input(&mut self, name: &str, shape: &[usize], element: Element) -> TensorId {
        let input = self.add_tensor(Tensor::new(name, shape, element));
        self.inputs.push(input);
        input
    }

    /// Adds an f32 operand.
    pub fn add_constant(&mut self, name: &str, shape: &[usize], values: &[f32]) -> TensorId {
        let constant = Some(bytemuck::cast_slice(values).to_vec());
        self.add_tensor(Tensor { constant, ..Tensor::new(name, shape, Element::F32) })
    }

    /// Adds a node that writes `output` and has its name.
    pub fn add_node(&mut self, op: Op, inputs: &[TensorId], output: Tensor) -> TensorId {
        let name = output.name.clone();
        let output = self.add_tensor(output);
        self.nodes.push(Node { name, op, inputs: inputs.to_vec(), output });
        output
    }
}

impl std::ops::Index<TensorId> for Graph {
    type Output = Tensor;

    fn index(&self, id: TensorId) -> &Tensor {
        &self.tensors[id.0]
    }
}

impl Op {
    /// Whether it works on stored values as they are, whatever they stand for.
    pub(crate) fn keeps_quantization(&self) -> bool {
        use Op::{Concat, Pad, Pool, Reshape, Slice, Transpose};
        matches!(
            self,
            Pool { .. } | Concat { .. } | Pad { .. } | Slice { .. } | Transpose { .. } | Reshape
        )
    }

    /// A short name for listings and messages.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Conv { geometry, .. } => match geometry {
                Convolution { sharing: Sharing::Nothing, .. } => "local",
                Convolution { groups: 1, window: Window::POINT, input, .. }
                    if input.pixels() == 1 =>
                {
                    "dense"
                }
                Convolution { groups: 2.., .. } if geometry.group_channels() == 1 => "depthwise",
                _ => "conv",
            },
            Self::Pool { kind: PoolKind::Max, .. } => "max pool",
            Self::Pool { kind: PoolKind::Average, .. } => "average pool",
            Self::Reduce { kind: ReduceKind::Mean, .. } => "mean",
            Self::Reduce { kind: ReduceKind::Sum, .. } => "sum",
            Self::Reduce { kind: ReduceKind::LogSumExp, .. } => "log-sum-exp",
            Self::Binary { kind: BinaryKind::Add, .. } => "add",
            Self::Binary { kind: BinaryKind::Sub, .. } => "sub",
            Self::Binary { kind: BinaryKind::Mul, .. } => "mul",
            Self::Concat { .. } => "concat",
            Self::Pad { .. } => "pad",
            Self::Slice { .. } => "slice",
            Self::Transpose { .. } => "transpose",
            Self::Reshape => "reshape",
            Self::Unary(Unary::Clamp(Clamp::RELU)) => "relu",
            Self::Unary(Unary::Clamp(Clamp::RELU6)) => "relu6",
            Self::Unary(Unary::Clamp(_)) => "clip",
            Self::Unary(Unary::LeakyRelu(_)) => "leaky relu",
            Self::Unary(Unary::HardSwish) => "hard swish",
            Self::Unary(Unary::Sigmoid) => "sigmoid",
            Self::Unary(Unary::Tanh) => "tanh",
            Self::Softmax { .. } => "softmax",
            Self::LogSoftmax => "log-softmax",
            Self::Convert => "convert",
        }
    }
}

impl Tensor {
    /// A tensor that is not constant.
    pub fn new(name: &str, shape: &[usize], element: Element) -> Self {
        Self { name: name.to_owned(), shape: shape.to_vec(), element, constant: None }
    }

    /// The number of values.
    pub fn values(&self) -> usize {
        self.shape.iter().product()
    }

    /// The size in memory.
    pub fn bytes(&self) -> usize {
        self.values() * self.element.bytes()
    }
}

impl Element {
    /// The size of one value.
    pub fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::I8(_) | Self::U8(_) => 1,
        }
    }

    /// What stored values stand for, unless they are real.
    pub fn quantization(self) -> Option<Quantization> {
        match self {
            Self::F32 => None,
            Self::I8(quantization) | Self::U8(quantization) => Some(quantization),
        }
    }

    /// `f32`, `int8` or `uint8`.
    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::I8(_) => "int8",
            Self::U8(_) => "uint8",
        }
    }
}
