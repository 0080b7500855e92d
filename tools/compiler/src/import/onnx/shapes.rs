//! ONNX's operators that move values, and the arithmetic on shapes that feeds them.

use super::Reader;
use super::proto::Node;
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::Element;
use crate::import::Operands;
use crate::import::builder::{Array, Edge, Kind, Value, axis, slice};

impl Reader<'_> {
    pub(super) fn reshape(&mut self, node: &Node) -> Result<Value> {
        let (x, mut sizes) = (self.operand(node, 0)?, self.integers(node, 1, "shape")?);
        for (size, &own) in sizes.iter_mut().zip(x.shape()) {
            if *size == 0 && !node.flag("allowzero") {
                *size = own as i64;
            }
        }
        x.reshape_to_fit(&sizes)
    }

    pub(super) fn slice(&mut self, node: &Node) -> Result<Value> {
        let mut x = self.operand(node, 0)?;
        let (starts, ends) = (self.integers(node, 1, "starts")?, self.integers(node, 2, "ends")?);
        let (axes, steps) = (self.integers(node, 3, "axes")?, self.integers(node, 4, "steps")?);
        for (at, (&start, end)) in starts.iter().zip(ends).enumerate() {
            let along = axis(axes.get(at).copied().unwrap_or(at as i64), x.rank())?;
            let indices = slice(start, end, steps.get(at).copied().unwrap_or(1), x.shape()[along])?;
            x = self.b.take(&x, along, &indices)?;
        }
        Ok(x)
    }

    pub(super) fn split(&mut self, node: &Node) -> Result<Vec<Value>> {
        let (x, given) = (self.operand(node, 0)?, self.integers(node, 1, "split")?);
        let along = axis(node.int("axis", 0), x.rank())?;
        let mut sizes: Vec<usize> = given.into_iter().map(|size| size as usize).collect();
        if sizes.is_empty() {
            let (len, parts) = (x.shape()[along], node.outputs.len());
            let most = len.div_ceil(parts.max(1));
            sizes = (0..parts).map(|part| most.min(len.saturating_sub(part * most))).collect();
        }
        self.b.split(&x, along, &sizes)
    }

    pub(super) fn pad(&mut self, node: &Node) -> Result<Value> {
        let (mut x, sizes) = (self.operand(node, 0)?, self.integers(node, 1, "pads")?);
        let mut indices = self.integers(node, 3, "axes")?;
        if indices.is_empty() {
            indices = (0..x.rank() as i64).collect();
        }
        ensure!(sizes.len() == 2 * indices.len(), "padding {sizes:?} does not fit {:?}", x.shape());
        let mut padding = vec![(0, 0); x.rank()];
        for (at, &index) in indices.iter().enumerate() {
            padding[axis(index, x.rank())?] = (sizes[at], sizes[at + indices.len()]);
        }
        let edge = match node.text("mode") {
            b"" | b"constant" => {
                let value = self.number(node, 2, "value")?.unwrap_or(0.0);
                return self.b.pad(&x, &padding, value);
            }
            b"edge" => Edge::Repeat,
            b"reflect" => Edge::Reflect,
            b"wrap" => Edge::Wrap,
            _ => return Err(invalid!("its mode is unknown; pad with a constant")),
        };
        for (along, (before, after)) in padding.into_iter().enumerate() {
            let len = x.shape()[along];
            let places = edge.sources(len, (before, after))?;
            // Narrow padding stays the slices that boards know by their fingerprint.
            let narrow = [before, after].iter().all(|side| (0..len as i64).contains(side));
            x = if narrow {
                self.b.take(&x, along, &places)
            } else {
                self.b.pick(&x, along, &places)
            }?;
        }
        Ok(x)
    }

    /// `GatherND`, `GatherElements` and the scatters, whose indices must be constant.
    pub(super) fn at_places(&mut self, node: &Node) -> Result<Value> {
        let replaces = matches!(node.text("reduction"), b"" | b"none");
        ensure!(replaces, "it combines updates; scatter into zeros, and then add or multiply");
        ensure!(!node.flag("batch_dims"), "it has batch axes; gather without them");
        let (indices, x) = (self.operand(node, 1)?.constant()?.clone(), self.operand(node, 0)?);
        let places = match node.operator.ends_with("ND") {
            true => self.b.tuples(x.shape(), &indices)?,
            false => self.b.elements(x.shape(), node.int("axis", 0), &indices)?,
        };
        if node.operator.starts_with("Gather") {
            return self.b.gather_places(&x, &places);
        }
        let updates = self.operand(node, 2)?;
        self.b.scatter(&x, &places, &updates)
    }

    /// Zeroes what is below or above a diagonal of each matrix.
    pub(super) fn triangle(&mut self, node: &Node) -> Result<Value> {
        let (x, diagonal) = (self.operand(node, 0)?, self.number(node, 1, "k")?.unwrap_or(0.0));
        let &[.., rows, columns] = x.shape() else { return Err(invalid!("it needs a matrix")) };
        let side = if node.int("upper", 1) == 0 { -1.0 } else { 1.0 };
        let stays =
            |at: usize| side * ((at % columns) as f32 - (at / columns) as f32 - diagonal) >= 0.0;
        let mask = self.b.array(&[rows, columns], Kind::BOOL, || {
            (0..rows * columns).map(|at| stays(at).into())
        })?;
        let kind = if self.b.element_of(&x) == Element::Bool { Kind::BOOL } else { Kind::F32 };
        self.b.select(&mask.into(), &x, &Array::scalar(0.0).with_kind(kind).into())
    }

    /// Computes an operator in the type of its operands, if it reads only constants and shapes.
    pub(super) fn fold(&mut self, node: &Node) -> Result<Option<Value>> {
        match node.operator.as_str() {
            "Shape" => {
                let x = self.operand(node, 0)?;
                let kept = slice(node.int("start", 0), node.int("end", i64::MAX), 1, x.rank())?;
                return self.b.take(&Array::sizes(x.shape()).into(), 0, &kept).map(Some);
            }
            "Size" => {
                let size = self.operand(node, 0)?.shape().iter().product();
                return Value::from(Array::sizes(&[size])).reshape(&[]).map(Some);
            }
            // Arithmetic on the shape of a refused node's output is not to blame.
            "Mod" | "Range" | "ConstantOfShape" => {
                node.inputs.iter().try_for_each(|name| self.value(name).map(drop))?;
            }
            _ => {}
        }
        let constant = |name: &String| self.values.get(name.as_str())?.constant().ok().cloned();
        let Some(operands) = node.inputs.iter().map(constant).collect::<Option<Vec<Array>>>()
        else {
            return Ok(None);
        };
        let b = &mut self.b;
        let array = match (node.operator.as_str(), &operands[..]) {
            ("Sqrt", [x]) => b.map(x, f64::sqrt),
            ("Reciprocal", [x]) => b.map(x, f64::recip),
            ("Exp", [x]) => b.map(x, f64::exp),
            ("Floor", [x]) => b.map(x, f64::floor),
            ("Ceil", [x]) => b.map(x, f64::ceil),
            ("Abs", [x]) => b.map(x, f64::abs),
            ("Mod", [x, y]) if node.flag("fmod") => b.zip(x, y, |x, y| x % y),
            ("Mod", [x, y]) => b.zip(x, y, |x, y| x - y * (x / y).floor()),
            ("Range", [start, end, step]) => {
                let (first, step) = (start.single()?, step.single()?);
                let len = ((end.single()? - first) / step).ceil() as usize;
                // onnxruntime adds the step again and again, so the roundings add up too.
                let next = |value: &f64| Some(start.kind.cast(value + step));
                b.array(&[len], start.kind, || std::iter::successors(Some(first), next).take(len))
            }
            ("ConstantOfShape", [sizes]) => {
                let fill = match node.attribute("value") {
                    Some(_) => self.constants.node(b, node)?,
                    None => Array::scalar(0.0),
                };
                return b.broadcast_to(&Value::from(fill).reshape(&[])?, sizes).map(Some);
            }
            _ => return Ok(None),
        };
        Ok(Some(array?.into()))
    }
}
