//! Files that are quantized already, with `QuantizeLinear` and `DequantizeLinear` round f32 nodes.
//!
//! Every node is first translated as it stands, in f32. A `QuantizeLinear` then tries the node before
//! it again, on the int8 forms of its inputs. Whichever form nothing reads is dropped at the end.
//! uint8 is held as int8, 128 lower.

use std::collections::HashMap;

use super::proto::Node;
use super::{Reader, encoding};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::{Clamp, Element, Quantization};
use crate::import::Operands;
use crate::import::builder::{Array, Encoding, Filters, Kind, Value, axis};

/// The most nodes between a `DequantizeLinear` and what reads it in int8.
const MAX_CHAIN: usize = 16;
/// The only output of an int8 softmax.
const PROBABILITIES: Element = Element::I8(Quantization { scale: 1.0 / 256.0, zero_point: -128 });

#[derive(Default)]
pub(super) struct Quantized<'a> {
    /// The node that wrote each value.
    pub writers: HashMap<&'a str, &'a Node>,
    /// The int8 form of each value that has an exact one.
    int8: HashMap<&'a str, Value>,
    /// The scales of each dequantized constant.
    scales: HashMap<&'a str, Vec<f32>>,
}

/// The operands of either operator.
struct Steps {
    scales: Array,
    zero_points: Array,
}

impl Steps {
    /// The int8 that holds values of this type under one scale.
    fn int8(&self, stored: Kind) -> Result<Quantization> {
        let single = self.scales.single().and_then(|scale| Ok((scale, self.zero_points.single()?)));
        let (scale, zero_point) = single
            .map_err(|_| invalid!("an activation has several scales; quantize it with one"))?;
        let zero_point = (zero_point - lowered_by(stored)?) as i32;
        Ok(Quantization { scale: scale as f32, zero_point })
    }
}

fn lowered_by(stored: Kind) -> Result<f64> {
    match stored {
        Kind::Plain(Encoding::I8) => Ok(0.0),
        Kind::Plain(Encoding::U8) => Ok(128.0),
        _ => Err(invalid!("its values are not of 8 bits; quantize the model to int8 or uint8")),
    }
}

fn unsigned(steps: Quantization) -> Element {
    Element::U8(Quantization { zero_point: steps.zero_point.saturating_add(128), ..steps })
}

impl<'a> Reader<'a> {
    pub(super) fn quantize(&mut self, node: &'a Node) -> Result<Value> {
        let x = self.operand(node, 0)?;
        let default = Kind::Plain(encoding(node.int("output_dtype", 2).max(2) as i32)?);
        let steps = self.steps(node, &x, default)?;
        let stored = steps.zero_points.kind;
        if let Value::Constant(array) = &x {
            let lowest = lowered_by(stored)? - 128.0;
            let whole =
                self.b.zip(&array.with_kind(Kind::F32), &steps.scales, |x, scale| x / scale)?;
            let nearest =
                |x: f64, zero: f64| (x.round_ties_even() + zero).clamp(lowest, lowest + 255.0);
            return Ok(self.b.zip(&whole, &steps.zero_points, nearest)?.with_kind(stored).into());
        }
        let to = steps.int8(stored)?;
        let source = self.in_int8(&node.inputs[0], Some(Element::I8(to)), 0).unwrap_or(x);
        self.begin(node);
        let int8 = self.b.requantize(&source, Element::I8(to))?;
        self.quantized.int8.extend(node.outputs.first().map(|name| (&**name, int8.clone())));
        // Any reader but a `DequantizeLinear` sees the stored values.
        if stored == Kind::Plain(Encoding::I8) {
            return self.b.relabel(&int8, Element::I8(Quantization::UNSCALED));
        }
        self.b.element = unsigned(to);
        let bytes = self.b.convert(&int8)?;
        self.b.relabel(&bytes, Element::U8(Quantization::UNSCALED))
    }

    pub(super) fn dequantize(&mut self, node: &'a Node) -> Result<Value> {
        let x = self.operand(node, 0)?;
        let stored = match (&x, self.b.element_of(&x)) {
            (Value::Constant(array), _) => array.kind,
            (_, Element::I8(_)) => Kind::Plain(Encoding::I8),
            (_, Element::U8(_)) => Kind::Plain(Encoding::U8),
            _ => Kind::F32,
        };
        let steps = self.steps(node, &x, stored)?;
        let name = node.outputs.first().ok_or(invalid!("it has no output"))?;
        if let Value::Constant(array) = &x {
            if let (Ok(single), Ok(lower)) = (steps.int8(stored), lowered_by(stored)) {
                let int8 = self.b.map(&array.with_kind(Kind::Quantized(single)), |x| x - lower)?;
                self.quantized.int8.insert(name, int8.into());
            }
            self.quantized
                .scales
                .insert(name, steps.scales.values.iter().map(|&s| s as f32).collect());
            self.b.expanded_weights = Some("quantized");
            let whole =
                self.b.zip(&array.with_kind(Kind::F64), &steps.zero_points, |x, zero| x - zero)?;
            return Ok(self
                .b
                .zip(&whole.with_kind(Kind::F32), &steps.scales, |x, scale| x * scale)?
                .into());
        }
        let steps = steps.int8(stored)?;
        let int8 = match self.quantized.int8.get(&*node.inputs[0]).cloned() {
            Some(int8) => int8,
            None if stored == Kind::Plain(Encoding::I8) => x,
            None => {
                let bytes = self.b.relabel(&x, unsigned(steps))?;
                self.b.requantize(&bytes, Element::I8(steps))?
            }
        };
        let int8 = self.b.relabel(&int8, Element::I8(steps))?;
        self.quantized.int8.insert(name, int8.clone());
        self.b.requantize(&int8, Element::F32)
    }

    /// Passes on a cast of 8-bit values to their own type, which PyTorch puts between the two.
    pub(super) fn same_bytes(&mut self, node: &'a Node) -> Result<Option<Value>> {
        let x = self.operand(node, 0)?;
        let to = encoding(node.int("to", 0) as i32)?;
        let types = (self.b.element_of(&x), to);
        if !matches!(types, (Element::I8(_), Encoding::I8) | (Element::U8(_), Encoding::U8)) {
            return Ok(None);
        }
        let int8 = self.quantized.int8.get(&*node.inputs[0]).cloned();
        self.quantized.int8.extend(node.outputs.first().map(String::as_str).zip(int8));
        Ok(Some(x))
    }

    /// The scales and zero points, shaped to broadcast against `x`.
    fn steps(&mut self, node: &Node, x: &Value, default: Kind) -> Result<Steps> {
        ensure!(!node.flag("block_size"), "it has blocks; quantize with a scale for each channel");
        let zero = Value::from(Array::scalar(0.0).with_kind(default));
        let operands = [self.operand(node, 1)?, self.optional(node, 2)?.unwrap_or(zero)];
        let [scales, zero_points] = operands.map(|operand| {
            let mut shape = Vec::new();
            if let len @ 2.. = operand.constant()?.values.len() {
                shape = vec![1; x.rank() - axis(node.int("axis", 1), x.rank())?];
                shape[0] = len;
            }
            operand.reshape(&shape)?.constant().cloned()
        });
        Ok(Steps { scales: scales?, zero_points: zero_points? })
    }

    /// A value in int8: exactly, or if it is about `to` be quantized, as exactly as that allows.
    fn in_int8(&mut self, name: &'a str, to: Option<Element>, depth: usize) -> Option<Value> {
        if let Some(int8) = self.quantized.int8.get(name) {
            return Some(int8.clone());
        }
        let node = *self.quantized.writers.get(name).filter(|_| depth < MAX_CHAIN)?;
        let operator = node.operator.as_str();
        // How many inputs are int8, the steps that they may be rounded to, and those of the result
        // unless they are the first input's.
        let (signals, early, element) = match operator {
            // What only picks or clips values gives the same whether they are rounded before or after.
            "Reshape" | "Flatten" | "Squeeze" | "Unsqueeze" | "Transpose" | "Identity"
            | "Slice" | "Split" | "Gather" | "Tile" | "DepthToSpace" | "SpaceToDepth"
            | "MaxPool" | "GlobalMaxPool" | "ReduceMax" | "Relu" => (1, to, None),
            _ if to.is_none() => return None,
            "Clip" | "Pad" => (1, to, to),
            "Concat" => (node.inputs.len(), to, to),
            "AveragePool" | "Resize" => (1, None, None),
            "Softmax" => (1, None, Some(PROBABILITIES)),
            "Conv" | "ConvTranspose" | "Gemm" | "GlobalAveragePool" | "ReduceMean"
            | "ReduceSum" | "LeakyRelu" | "HardSwish" | "Sigmoid" | "Tanh" | "Gelu" | "Elu"
            | "Erf" | "Exp" | "Log" | "Sqrt" | "Abs" | "Softplus" => (1, None, to),
            "MatMul"
                if self
                    .values
                    .get(&**node.inputs.get(1)?)?
                    .constant()
                    .is_ok_and(|m| m.shape.len() == 2) =>
            {
                (1, None, to)
            }
            "MatMul" | "Add" | "Sub" | "Mul" | "Div" | "PRelu" => (2, None, to),
            _ => return None,
        };
        let mut operands = Vec::new();
        for input in node.inputs.get(..signals)? {
            self.b.spend(1 << 6).ok()?;
            let x = self.in_int8(input, early, depth + 1)?;
            operands.push(match early.and(element) {
                Some(steps) => self.b.requantize(&x, steps).ok()?,
                None => x,
            });
        }
        self.begin(node);
        self.b.element = element.unwrap_or(self.b.element_of(operands.first()?));
        let result = self.on_int8(node, operands).ok()?;
        let result = result.get(node.outputs.iter().position(|output| output == name)?)?.clone();
        if to.is_none() {
            self.quantized.int8.insert(name, result.clone());
        }
        Some(result)
    }

    /// Translates a node again, with other values for its first inputs.
    fn on_int8(&mut self, node: &'a Node, operands: Vec<Value>) -> Result<Vec<Value>> {
        if let ("Gemm" | "MatMul", [x]) = (&*node.operator, &operands[..]) {
            return Ok(vec![self.int8_dense(node, x)?]);
        }
        let names = node.inputs.iter().map(String::as_str);
        let real: Vec<_> =
            names.zip(operands).map(|(name, x)| (name, self.values.insert(name, x))).collect();
        let result = self.node(node);
        self.values.extend(real.into_iter().rev().filter_map(|(name, x)| Some((name, x?))));
        result
    }

    fn int8_dense(&mut self, node: &Node, x: &Value) -> Result<Value> {
        let is_plain = [node.float("alpha", 1.0), node.float("beta", 1.0)] == [1.0; 2];
        ensure!(is_plain && !node.flag("transA"), "it scales or transposes its input");
        let (matrix, order) =
            (self.operand(node, 1)?, if node.flag("transB") { [0, 1] } else { [1, 0] });
        let weights = self.b.transpose(&matrix, &order)?;
        let shape = [&x.shape()[..x.rank().saturating_sub(1)], &weights.shape()[..1]].concat();
        let filters = self.filters(node, x, &weights)?;
        self.b.dense(x, filters, Clamp::NONE)?.reshape(&shape)
    }

    /// The constants of a layer on `x`, given its weights with the maps first.
    pub(super) fn filters(&mut self, node: &Node, x: &Value, weights: &Value) -> Result<Filters> {
        let weights = weights.constant()?.clone();
        let bias = self.optional(node, 2)?.map(|bias| bias.constant().cloned()).transpose()?;
        let Element::I8(input) = self.b.element_of(x) else {
            return Ok(Filters { weights, bias, scales: None });
        };
        let Quantized { writers, scales, .. } = &self.quantized;
        let earlier = |name: &&'_ String| writers.get(name.as_str())?.inputs.first();
        let mut sources = std::iter::successors(node.inputs.get(1), earlier).take(MAX_CHAIN);
        let scales = sources.find_map(|name| scales.get(name.as_str())).cloned();
        let scales =
            scales.ok_or(invalid!("its weights are f32, but its input is not; quantize both"))?;
        let mut in_steps = |real: &Array, rank: usize, unit: f32| {
            let shape = [&[scales.len()], &vec![1; rank.saturating_sub(1)][..]].concat();
            let units = self.b.array(&shape, Kind::F64, || scales.iter().map(|&s| f64::from(s)))?;
            self.b.zip(&real.with_kind(Kind::F64), &units, |x, scale| x / scale / f64::from(unit))
        };
        let steps = in_steps(&weights, weights.shape.len(), 1.0)?;
        let bias = bias.map(|bias| in_steps(&bias, 1, input.scale)).transpose()?;
        let is_int8 = |x: &f64| (x - x.round()).abs() < 1e-3 && (-128.5..127.5).contains(x);
        let fits = steps.shape == weights.shape && steps.values.iter().all(is_int8);
        ensure!(fits, "its weights are not symmetric for each output channel");
        let is_int32 = |bias: &Array| bias.values.iter().all(|x| x.abs() < i32::MAX.into());
        ensure!(bias.iter().all(is_int32), "its biases are too large for int32");
        let bias = bias.map(|bias| self.b.map(&bias, f64::round)).transpose()?;
        Ok(Filters { weights: self.b.map(&steps, f64::round)?, bias, scales: Some(scales) })
    }
}
