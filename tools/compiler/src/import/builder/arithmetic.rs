//! Operators on each value, on pairs of values, and along axes.

use thumbnet::unary::Function;
use thumbnet::window::{Axis, Window};

use super::layout::inverse;
use super::view::View;
use super::{Array, Builder, Kind, Value};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::{
    Binary, BinaryKind, Clamp, Element, Op, PoolKind, Quantization, Reduce, ReduceKind, Unary,
};
use crate::tensor::broadcast;

impl Builder {
    /// An operator that treats each value alike, so that their order does not matter.
    fn each(&mut self, op: Op, x: &Value, element: Element) -> Result<Value> {
        let view = self.signal(x)?;
        let shape = self.graph[view.tensor].shape.clone();
        Ok(Value::Signal(View { tensor: self.node(op, &[view.tensor], &shape, element)?, ..view }))
    }

    pub fn unary(&mut self, x: &Value, function: Unary) -> Result<Value> {
        match (x, function) {
            (Value::Constant(array), Unary::Clamp(clamp)) if !self.is_quantized() => {
                Ok(self.map(array, |value| clamp.limit(value))?.into())
            }
            (Value::Constant(array), _) if !self.is_quantized() => {
                Ok(self.map(array, |value| function.of(value as f32).into())?.into())
            }
            _ => self.each(Op::Unary(function), x, self.element),
        }
    }

    /// The same real values in the node's type.
    pub fn convert(&mut self, x: &Value) -> Result<Value> {
        // Values that leave int8 are put in order first, while that is cheap and possible.
        if matches!(
            (self.element_of(x), self.element),
            (Element::I8(_), Element::F32) | (_, Element::U8(_))
        ) {
            return self.shaped_node(Op::Convert, std::slice::from_ref(x), self.element);
        }
        self.each(Op::Convert, x, self.element)
    }

    /// The same real values as `element`, in whatever order they are stored.
    pub fn requantize(&mut self, x: &Value, element: Element) -> Result<Value> {
        if self.element_of(x) == element {
            Ok(x.clone())
        } else {
            self.each(Op::Convert, x, element)
        }
    }

    /// The same stored values under another scale and zero point.
    pub fn relabel(&mut self, x: &Value, element: Element) -> Result<Value> {
        match (x, element) {
            _ if self.element_of(x) == element => Ok(x.clone()),
            (Value::Constant(array), Element::I8(steps)) if !array.kind.is_real() => {
                Ok(array.with_kind(Kind::Quantized(steps)).into())
            }
            _ => self.each(Op::Reshape, x, element),
        }
    }

    pub fn binary(
        &mut self,
        kind: BinaryKind,
        a: &Value,
        b: &Value,
        clamp: Clamp,
    ) -> Result<Value> {
        if let (Value::Constant(a), Value::Constant(b)) = (a, b) {
            return Ok(self.zip(a, b, |a, b| clamp.limit(kind.apply(a, b)))?.into());
        }
        let shape = broadcast(a.shape(), b.shape())?;
        // Arithmetic broadcasts by itself, so an operand need not be expanded first.
        let narrow = |x: &Value, other: &Value| {
            let Value::Signal(view) = x else { return None };
            let source = self.expanded.get(view)?;
            (broadcast(source.shape(), other.shape()).ok()? == shape).then(|| source.clone())
        };
        let a = &narrow(a, b).unwrap_or(a.clone());
        let b = &narrow(b, a).unwrap_or(b.clone());
        // Nothing finite acts as an infinite factor does.
        let operands = match kind {
            BinaryKind::Mul | BinaryKind::Div | BinaryKind::Pow => [a.clone(), b.clone()],
            _ => [self.finite(a)?, self.finite(b)?],
        };
        self.broadcasting(Op::Binary(Binary { kind, clamp }), &operands, self.element)
    }

    /// A node that broadcasts its operands against each other, in the order that moves least.
    pub(super) fn broadcasting(
        &mut self,
        op: Op,
        operands: &[Value],
        element: Element,
    ) -> Result<Value> {
        let rank = operands.iter().map(Value::rank).max().unwrap_or(0);
        let align = |x: &Value| x.reshape(&[&vec![1; rank - x.rank()], x.shape()].concat());
        let operands = operands.iter().map(align).collect::<Result<Vec<_>>>()?;
        let order = self.cheapest_order(&operands);
        self.in_order(&operands, &order, |b, operands| b.shaped_node(op, operands, element))
    }

    /// Broadcasts `x` against a list of sizes.
    pub fn broadcast_to(&mut self, x: &Value, sizes: &Array) -> Result<Value> {
        let sizes: Vec<usize> = sizes.integers()?.into_iter().map(|size| size as usize).collect();
        let mut shape = broadcast(x.shape(), &sizes)?;
        if let Ok(same) = x.reshape(&shape) {
            return Ok(same);
        } else if let Value::Constant(array) = x {
            return Ok(self.expand(array, &shape)?.into());
        }
        shape.iter_mut().rev().zip(x.shape().iter().rev()).for_each(|(size, own)| *size /= own);
        let expanded = if self.element_of(x).is_real() {
            let ones = self.expand(&Array::scalar(1.0), &shape)?;
            self.binary(BinaryKind::Mul, x, &ones.into(), Clamp::NONE)?
        } else {
            let aligned = x.reshape(&[&vec![1; shape.len() - x.rank()], x.shape()].concat())?;
            self.tile(&aligned, &Vec::from_iter(shape.iter().map(|&copies| copies as i64)))?
        };
        let view = self.signal(&expanded)?;
        self.expanded.insert(view, x.clone());
        Ok(expanded)
    }

    /// Arithmetic with one number.
    pub fn with_scalar(&mut self, kind: BinaryKind, x: &Value, scalar: f64) -> Result<Value> {
        self.require_f32()?;
        self.binary(kind, x, &Array::scalar(scalar).into(), Clamp::NONE)
    }

    pub fn square(&mut self, x: &Value) -> Result<Value> {
        self.binary(BinaryKind::Mul, x, x, Clamp::NONE)
    }

    pub fn negate(&mut self, x: &Value) -> Result<Value> {
        match self.is_quantized() {
            true => self.unary(x, Unary::Neg),
            false => self.with_scalar(BinaryKind::Mul, x, -1.0),
        }
    }

    pub fn power(&mut self, x: &Value, exponent: &Value) -> Result<Value> {
        match (x, exponent.constant().and_then(Array::single)) {
            (Value::Signal(_), Ok(single)) => match single {
                2.0 => self.square(x),
                0.5 => self.unary(x, Unary::Sqrt),
                -0.5 => self.unary(x, Unary::Rsqrt),
                -1.0 => self.unary(x, Unary::Reciprocal),
                _ => self.unary(x, Unary::Power(single as f32)),
            },
            _ => self.binary(BinaryKind::Pow, x, exponent, Clamp::NONE),
        }
    }

    /// Arithmetic that has no kernel, and so is for constants only.
    pub fn fold(&mut self, a: &Value, b: &Value, f: impl Fn(f64, f64) -> f64) -> Result<Value> {
        Ok(self.zip(a.constant()?, b.constant()?, f)?.into())
    }

    /// The product of a constant list.
    pub fn product(&mut self, x: &Value) -> Result<Value> {
        let sizes = x.constant().ok().filter(|array| x.rank() <= 1 && !array.kind.is_real());
        let array = sizes.ok_or(invalid!(
            "only sizes can be multiplied out; take `exp` of a sum of logarithms"
        ))?;
        let product = array.integers()?.into_iter().map(|factor| factor as f64).product();
        Ok(self.array(&vec![1; x.rank()], array.kind, || [product])?.into())
    }

    /// Division, which by an f32 constant is multiplication.
    pub fn divide(&mut self, x: &Value, divisor: &Value, clamp: Clamp) -> Result<Value> {
        let (Value::Signal(_), Value::Constant(divisor), false) = (x, divisor, self.is_quantized())
        else {
            return self.binary(BinaryKind::Div, x, divisor, clamp);
        };
        let reciprocal = self.map(divisor, f64::recip)?;
        self.binary(BinaryKind::Mul, x, &reciprocal.into(), clamp)
    }

    /// The larger or smaller of each pair. Against a single constant, that is a clip.
    pub fn limit(&mut self, a: &Value, b: &Value, larger: bool) -> Result<Value> {
        let (x, limit) = if matches!(a, Value::Constant(_)) { (b, a) } else { (a, b) };
        let (Value::Signal(_), Ok(limit)) = (x, limit.constant().and_then(Array::single)) else {
            let kind = if larger { BinaryKind::Max } else { BinaryKind::Min };
            return self.binary(kind, a, b, Clamp::NONE);
        };
        let shape = broadcast(a.shape(), b.shape())?;
        let limit = Some((limit as f32).clamp(f32::MIN, f32::MAX));
        let (min, max) = if larger { (limit, None) } else { (None, limit) };
        self.unary(x, Unary::Clamp(Clamp { min, max }))?.reshape(&shape)
    }

    /// Leaky ReLU with a tensor of slopes.
    pub fn prelu(&mut self, x: &Value, slopes: &Value) -> Result<Value> {
        if self.is_quantized() || slopes.constant().is_err() {
            return self.binary(BinaryKind::Prelu, x, slopes, Clamp::NONE);
        }
        if let Ok(slope) = slopes.constant()?.single() {
            return self.unary(x, Unary::LeakyRelu(slope as f32));
        }
        let negative = self.unary(x, Unary::Clamp(Clamp { min: None, max: Some(0.0) }))?;
        let leak = self.binary(BinaryKind::Mul, &negative, slopes, Clamp::NONE)?;
        let positive = self.unary(x, Unary::Clamp(Clamp::RELU))?;
        self.binary(BinaryKind::Add, &positive, &leak, Clamp::NONE)
    }

    /// Softmax, or another operator that works on rows, along an axis.
    pub fn normalise(&mut self, op: Op, x: &Value, axis: usize) -> Result<Value> {
        self.with_last(x, axis, |b, x| b.shaped_node(op, std::slice::from_ref(x), b.element))
    }

    /// Collapses ascending `axes` to size 1.
    pub fn reduce(&mut self, kind: ReduceKind, x: &Value, axes: &[usize]) -> Result<Value> {
        self.along(x, axes, |b, x, axes| {
            b.shaped_node(Op::Reduce(Reduce { kind, axes }), std::slice::from_ref(x), b.element)
        })
    }

    /// Collapses ascending `axes` to their largest value, by pooling.
    pub fn reduce_max(&mut self, x: &Value, axes: &[usize]) -> Result<Value> {
        self.along(x, axes, |b, x, axes| {
            axes.chunk_by(|a, b| a + 1 == *b).try_fold(x.clone(), |x, run| {
                let mut shape = x.shape().to_vec();
                let (outer, rest) = shape.split_at_mut(run[0]);
                let (cells, inner) = rest.split_at_mut(run.len());
                let [rows, len, inner] = [&*outer, cells, inner].map(|s| s.iter().product());
                cells.fill(1);
                let window = Window { rows: Axis::POINT, columns: Axis::valid(len, 1) };
                let x = x.reshape(&[1, rows, len, inner])?;
                b.pool(&x, PoolKind::Max, window, Clamp::NONE)?.reshape(&shape)
            })
        })
    }

    /// Collapses ascending `axes` to their smallest value, which is the largest once negated.
    pub fn reduce_min(&mut self, x: &Value, axes: &[usize]) -> Result<Value> {
        let element = self.element_of(x);
        // About this zero point, negating int8 loses nothing.
        let steps = element.steps();
        self.element =
            element.with_steps(Quantization { zero_point: -1 - steps.zero_point, ..steps });
        let negated = self.unary(x, Unary::Neg)?;
        let largest = self.reduce_max(&negated, axes)?;
        self.element = element;
        self.unary(&largest, Unary::Neg)
    }

    /// Runs `layer` on `x` as it is stored, and tells it where `axes` are there.
    pub(super) fn along(
        &mut self,
        x: &Value,
        axes: &[usize],
        layer: impl FnOnce(&mut Self, &Value, Vec<usize>) -> Result<Value>,
    ) -> Result<Value> {
        let operands = std::slice::from_ref(x);
        let order = self.cheapest_order(operands);
        let mut moved: Vec<usize> = axes.iter().map(|&axis| inverse(&order)[axis]).collect();
        moved.sort_unstable();
        self.in_order(operands, &order, |builder, x| layer(builder, &x[0], moved))
    }

    /// Whether the node writes quantized values, and not real ones, sizes or truths.
    fn is_quantized(&self) -> bool {
        matches!(self.element, Element::I8(_) | Element::U8(_) | Element::I16(_))
    }

    /// For operators whose int8 form would not match TFLite Micro's.
    pub fn require_f32(&self) -> Result<()> {
        ensure!(
            !self.is_quantized(),
            "this operator is supported in f32 only; export the f32 model, and make it int8 with \
             `thumbnet quantize`"
        );
        Ok(())
    }
}
