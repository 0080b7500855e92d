//! The form that every reader produces and the rest of the compiler consumes.

use thumbnet::window::{Convolution, Shape, Window};

/// An index into [`Graph::tensors`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TensorId(pub usize);

/// A model as tensors and the nodes between them.
#[derive(Clone, Debug, Default, PartialEq)]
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
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    /// The name in the model file. It is untrusted text.
    pub name: String,
    /// The size of each axis.
    pub shape: Vec<usize>,
    /// The type of each value.
    pub element: Element,
    /// The little-endian values of a constant operand.
    pub constant: Option<Vec<u8>>,
}

/// The type of a tensor's values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    /// Real values.
    F32,
    /// Quantized values.
    I8(Quantization),
    /// Quantized values, only as a graph's input or output.
    U8(Quantization),
}

/// A stored value `q` stands for `scale * (q - zero_point)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantization {
    /// The size of one step.
    pub scale: f32,
    /// The stored value that stands for zero.
    pub zero_point: i32,
}

/// One operation.
#[derive(Clone, Debug, PartialEq)]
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
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// Dense, convolution, depthwise or local connection. The input tensor may have any shape
    /// with as many values as `geometry.input`.
    Conv {
        /// Sizes, and the layout of the weights.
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
        input: Shape,
        /// The cells of each output.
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
#[derive(Clone, Debug, PartialEq)]
pub enum Parameters {
    /// For f32 tensors.
    F32 {
        /// `geometry.weights()` values.
        weights: Vec<f32>,
        /// `geometry.biases()` values.
        bias: Vec<f32>,
    },
    /// For int8 tensors.
    I8 {
        /// `geometry.weights()` values, with a zero point of 0.
        weights: Vec<i8>,
        /// `geometry.biases()` values, in units of the input's scale times the map's.
        bias: Vec<i32>,
        /// The scale of each map's weights, or one scale for all.
        scales: Vec<f32>,
    },
}

/// Limits on real values.
#[derive(Clone, Copy, Debug, PartialEq)]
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
}

/// The kinds of [`Op::Pool`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolKind {
    /// The largest cell.
    Max,
    /// The mean of the cells.
    Average,
}

/// The kinds of [`Op::Reduce`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReduceKind {
    /// The mean.
    Mean,
    /// The sum.
    Sum,
    /// The logarithm of the sum of the exponentials.
    LogSumExp,
}

/// The kinds of [`Op::Binary`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryKind {
    /// The sum.
    Add,
    /// The first less the second.
    Sub,
    /// The product.
    Mul,
}

/// The kinds of [`Op::Unary`].
#[derive(Clone, Copy, Debug, PartialEq)]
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
}

impl std::ops::Index<TensorId> for Graph {
    type Output = Tensor;

    fn index(&self, id: TensorId) -> &Tensor {
        &self.tensors[id.0]
    }
}

impl Tensor {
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
}
