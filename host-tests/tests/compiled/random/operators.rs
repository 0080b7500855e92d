//! Random nodes that resize, index, choose, normalise or multiply matrices, and the rarer arithmetic.

use thumbnet_build::Model;
use thumbnet_build::graph::{
    ArgMax, Binary, BinaryKind, Clamp, Compare, Constant, Element, Gather, Normalize,
    NormalizeKind, Op, Quantization, Relation, Resize, Sampling, Tensor, TensorId, Tile, Unary,
};

use super::Builder;
use crate::reference::Array;

const FUNCTIONS: [Unary; 20] = {
    use Unary::*;
    [
        Abs,
        Neg,
        Elu(0.8),
        Erf,
        Gelu(false),
        Softplus,
        Softsign,
        Sin,
        Cos,
        Floor,
        Trunc,
        Ceil,
        Round,
        Sign,
        // These need input that is positive, or small.
        Sqrt,
        Rsqrt,
        Reciprocal,
        Log,
        Exp,
        Power(1.7),
    ]
};
const ARITHMETIC: [BinaryKind; 6] = {
    use BinaryKind::*;
    [Max, Min, SquaredDifference, Prelu, Div, Pow]
};
/// The kinds of node that [`Builder::rarer_node`] makes.
pub const KINDS: usize = 13;

/// Every function and kind of node, each on an input of its own.
pub fn sweep(int8: bool) -> Model {
    let mut builder = Builder::new(1, int8);
    for index in 0..FUNCTIONS.len() {
        let input = builder.input(&[1, 2, 5, 7]);
        builder.function(input, index);
    }
    for kind in (1..KINDS).flat_map(|kind| [kind; 3]) {
        let shape = builder.image();
        let input = builder.input(&shape);
        builder.rarer_node(input, kind);
    }
    builder.finish()
}

impl Builder {
    /// Gives a tensor of four axes.
    pub(super) fn rarer_node(&mut self, input: TensorId, kind: usize) -> TensorId {
        let Tensor { shape, element, .. } = self.graph[input].clone();
        let axis = self.rng.usize(1..4);
        match kind {
            0 => {
                let index = self.rng.usize(..FUNCTIONS.len());
                self.function(input, index)
            }
            1..=6 => self.arithmetic(input, ARITHMETIC[kind - 1]),
            7 => {
                let copies = (0..4).map(|at| self.rng.usize(1..=at.min(2) + 1)).collect();
                self.node(Op::Tile(Tile { copies }), &[input])
            }
            8 => {
                let (found, len) = (self.rng.bool(), shape[axis]);
                let indices = if found && shape[1] * shape[2] < 12 {
                    self.winners(input)
                } else {
                    self.indices(len)
                };
                self.node(Op::Gather(Gather { axis }), &[input, indices])
            }
            9 => {
                let [rows, columns] = [shape[1], shape[2]].map(|inputs| {
                    let len = self.rng.usize(1..12);
                    Sampling {
                        len,
                        stride: inputs as f32 / len as f32,
                        half_pixel: self.rng.bool(),
                    }
                });
                self.node(Op::Resize(Resize { rows, columns }), &[input])
            }
            10 => {
                use Relation::*;
                let relation = self.pick(&[Less, LessOrEqual, Equal, NotEqual]);
                let pair = self.pair(input, None);
                let truths = self.node(Op::Compare(Compare { relation }), &pair);
                let [yes, no] = self.pair(input, Some(element));
                self.node(Op::Select, &[truths, yes, no])
            }
            11 => {
                let kind =
                    self.pick(&[NormalizeKind::Layer, NormalizeKind::Rms, NormalizeKind::L2]);
                let epsilon = if kind == NormalizeKind::L2 { 1e-6 } else { 0.01 };
                self.node(Op::Normalize(Normalize { kind, epsilon }), &[input])
            }
            _ => {
                let other = [1, self.pick(&[1, shape[1]]), self.rng.usize(1..10), shape[3]];
                let other = self.operand(&other, None);
                let inputs = self.pick(&[[input, other], [other, input]]);
                self.node(Op::MatMul, &inputs)
            }
        }
    }

    fn function(&mut self, mut input: TensorId, index: usize) -> TensorId {
        if FUNCTIONS[..=index].contains(&Unary::Sqrt) {
            input = self.positive(input);
        }
        self.node(Op::Unary(FUNCTIONS[index]), &[input])
    }

    fn positive(&mut self, input: TensorId) -> TensorId {
        self.node(Op::Unary(Unary::Clamp(Clamp::new(0.5, 3.0))), &[input])
    }

    fn arithmetic(&mut self, input: TensorId, kind: BinaryKind) -> TensorId {
        let same =
            matches!(kind, BinaryKind::Max | BinaryKind::Min).then_some(self.graph[input].element);
        let kind = if kind == BinaryKind::Pow && self.int8 { BinaryKind::Div } else { kind };
        let mut pair = self.pair(input, same);
        for operand in &mut pair[usize::from(kind == BinaryKind::Div)..] {
            if matches!(kind, BinaryKind::Div | BinaryKind::Pow) {
                if self.graph[*operand].constant.is_some() {
                    *operand = self.input(&self.graph[*operand].shape.clone());
                }
                *operand = self.positive(*operand);
            }
        }
        let clamp = self.clamp();
        self.node(Op::Binary(Binary { kind, clamp }), &pair)
    }

    /// `input` and another tensor that broadcasts to it, in either order.
    fn pair(&mut self, input: TensorId, element: Option<Element>) -> [TensorId; 2] {
        let mut shape = self.graph[input].shape.clone();
        shape.iter_mut().for_each(|size| *size = self.pick(&[*size, 1]));
        let other = self.operand(&shape, element);
        self.pick(&[[input, other], [other, input]])
    }

    fn operand(&mut self, shape: &[usize], element: Option<Element>) -> TensorId {
        if self.rng.bool() {
            return self.constant(shape, element);
        }
        let input = self.tensor(shape, element);
        self.graph.inputs.push(input);
        input
    }

    /// Constant indices into `len` values, of which some count back or are out of range.
    fn indices(&mut self, len: usize) -> TensorId {
        let reach = len as i32 + 1;
        let indices: Vec<i32> =
            (0..self.rng.usize(1..9)).map(|_| self.rng.i32(-reach..=reach)).collect();
        let mut tensor = Tensor::new("", &[indices.len()], Element::I32(Quantization::UNSCALED));
        tensor.constant = Some(Constant::new(&indices));
        let values = indices.into_iter().map(f64::from).collect();
        self.samples.push(Array { shape: tensor.shape.clone(), values });
        self.graph.add_tensor(tensor)
    }

    fn winners(&mut self, input: TensorId) -> TensorId {
        let search =
            ArgMax { axis: self.pick(&[2, 3]), smallest: self.rng.bool(), last: self.rng.bool() };
        let winners = self.node(Op::ArgMax(search), &[input]);
        self.graph[winners].element =
            self.pick(&[Element::I32(Quantization::UNSCALED), Element::I64]);
        winners
    }
}
