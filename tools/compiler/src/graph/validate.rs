//! The checks that let the rest of the compiler trust a graph.

use std::mem::{discriminant, replace};

use thumbnet::window::{Axis, Convolution, Shape, Window};

use super::{Clamp, Element, Graph, Node, Op, Parameters, Tensor, Unary};
use crate::Result;
use crate::error::{ensure, invalid};

/// The most values in a tensor, or weights in a layer.
pub const MAX_VALUES: usize = 1 << 24;
/// The most axes of a tensor.
pub const MAX_RANK: usize = 6;
/// The most nodes in a graph.
pub const MAX_NODES: usize = 10_000;
/// The most values in all tensors together, which bounds the arena.
const MAX_TOTAL_VALUES: usize = 1 << 27;

impl Graph {
    /// Checks that nodes can run in order, that their shapes, types and quantization agree, that
    /// every number is finite, and that sizes are within the limits.
    pub fn validate(&self) -> Result<()> {
        ensure!(!self.inputs.is_empty(), "the model has no input");
        ensure!(!self.outputs.is_empty(), "the model has no output");
        ensure!(self.nodes.len() <= MAX_NODES, "the model has more than {MAX_NODES} nodes");
        let of_nodes = self.nodes.iter().flat_map(|node| node.inputs.iter().chain([&node.output]));
        for id in self.inputs.iter().chain(&self.outputs).chain(of_nodes) {
            ensure!(id.0 < self.tensors.len(), "there is no tensor {}", id.0);
        }
        for tensor in &self.tensors {
            tensor.validate().map_err(|error| invalid!("tensor {:?}: {error}", tensor.name))?;
        }
        let total: usize = self.tensors.iter().map(Tensor::values).sum();
        ensure!(total <= MAX_TOTAL_VALUES, "the tensors hold over {MAX_TOTAL_VALUES} values");

        let mut ready: Vec<bool> = self.tensors.iter().map(|t| t.constant.is_some()).collect();
        for &id in &self.inputs {
            ensure!(!replace(&mut ready[id.0], true), "input {:?} has two sources", self[id].name);
        }
        for node @ Node { name, op, inputs, output } in &self.nodes {
            let ordered = inputs.iter().all(|id| ready[id.0]);
            ensure!(ordered, "node {name:?} reads a tensor that nothing has written");
            ensure!(!replace(&mut ready[output.0], true), "node {name:?} overwrites a tensor");
            self.validate_node(node)
                .map_err(|error| invalid!("node {name:?} ({}): {error}", op.name()))?;
        }
        for &id in &self.outputs {
            let computed = ready[id.0] && self[id].constant.is_none();
            ensure!(computed, "output {:?} is not computed from the inputs", self[id].name);
        }
        Ok(())
    }

    /// Checks a node whose tensors are valid.
    pub(crate) fn validate_node(&self, node: &Node) -> Result<()> {
        let inputs: Vec<&Tensor> = node.inputs.iter().map(|&id| &self[id]).collect();
        let output = &self[node.output];
        let arity = match node.op {
            Op::Concat { .. } => inputs.len().max(1),
            Op::Binary { .. } => 2,
            _ => 1,
        };
        ensure!(inputs.len() == arity, "it has {} inputs, not {arity}", inputs.len());
        ensure!(inputs.iter().any(|t| t.constant.is_none()), "all its inputs are constant");
        for input in &inputs {
            check_elements(&node.op, input.element, output.element)?;
        }
        check_numbers(&node.op)?;
        let shapes: Vec<&[usize]> = inputs.iter().map(|tensor| &tensor.shape[..]).collect();
        let shape = node.op.output_shape(&shapes)?;
        let fits = match node.op {
            Op::Binary { .. } | Op::Concat { .. } | Op::Pad { .. } | Op::Transpose { .. } => {
                shape == output.shape
            }
            Op::Slice { .. } | Op::Softmax { .. } | Op::LogSoftmax => shape == output.shape,
            _ => count(&shape)? == output.values(),
        };
        ensure!(fits, "it gives shape {shape:?}, but its output has shape {:?}", output.shape);
        Ok(())
    }
}

impl Tensor {
    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(count(&self.shape)? > 0, "shape {:?} is empty", self.shape);
        if let Some(quantization) = self.element.quantization() {
            let (scale, zero_point) = (quantization.scale, quantization.zero_point);
            let range = if matches!(self.element, Element::U8(_)) { 0..256 } else { -128..128 };
            ensure!(scale.is_normal() && scale > 0.0, "the scale is {scale}");
            ensure!(range.contains(&zero_point), "the zero point is {zero_point}");
        }
        if let Some(bytes) = &self.constant {
            ensure!(bytes.len() == self.bytes(), "{} bytes for {:?}", bytes.len(), self.shape);
            if self.element == Element::F32 {
                check_finite(&bytemuck::pod_collect_to_vec(bytes), "a value")?;
            }
        }
        Ok(())
    }
}

impl Op {
    /// The shape that this writes, given one valid shape for each input. Reduced axes stay, with
    /// size 1.
    pub(crate) fn output_shape(&self, inputs: &[&[usize]]) -> Result<Vec<usize>> {
        let mut shape = inputs[0].to_vec();
        let rank = shape.len();
        match self {
            Self::Conv { geometry, parameters, .. } => {
                let output = slide(&shape, geometry.input, geometry.window, geometry.maps)?;
                check_parameters(geometry, parameters)?;
                shape = output;
            }
            &Self::Pool { input, window, .. } => {
                shape = slide(&shape, input, window, input.channels)?;
                let touches = |axis: Axis, inputs| {
                    let ends = [0, axis.outputs(inputs) - 1];
                    (axis.dilation <= inputs || axis.size == 1)
                        && ends.iter().all(|&end| !axis.taps(end, inputs).is_empty())
                };
                let (rows, columns) = (window.rows, window.columns);
                let covered = touches(rows, input.height) && touches(columns, input.width);
                ensure!(covered, "a window lies wholly on padding");
            }
            Self::Reduce { axes, .. } => {
                let valid = axes.is_sorted_by(|a, b| a < b) && axes.iter().all(|&a| a < rank);
                ensure!(valid, "cannot reduce axes {axes:?} of shape {shape:?}");
                axes.iter().for_each(|&axis| shape[axis] = 1);
            }
            Self::Binary { .. } => shape = broadcast(inputs[0], inputs[1])?,
            &Self::Concat { axis } => {
                ensure!(axis < rank, "shape {shape:?} has no axis {axis}");
                for other in inputs {
                    let agree = |i| i == axis || other[i] == shape[i];
                    let joins = other.len() == rank && (0..rank).all(agree);
                    ensure!(joins, "cannot join shapes {shape:?} and {other:?} on axis {axis}");
                }
                shape[axis] = inputs.iter().map(|input| input[axis]).sum();
            }
            Self::Pad { padding, .. } => {
                ensure!(padding.len() == rank, "padding {padding:?} does not fit {shape:?}");
                for (size, &(before, after)) in shape.iter_mut().zip(padding) {
                    *size = size.saturating_add(before).saturating_add(after);
                }
            }
            &Self::Slice { axis, start, step, len } => {
                let last = step.saturating_mul(len.wrapping_sub(1)).saturating_add(start);
                let inside = shape.get(axis).is_some_and(|&size| last < size && step <= size);
                ensure!(inside && step > 0, "the slice does not fit shape {shape:?}");
                shape[axis] = len;
            }
            Self::Transpose { permutation } => {
                let valid =
                    permutation.len() == rank && (0..rank).all(|a| permutation.contains(&a));
                ensure!(valid, "{permutation:?} is not an order for the axes of {shape:?}");
                shape = permutation.iter().map(|&axis| shape[axis]).collect();
            }
            Self::Softmax { .. } | Self::LogSoftmax => {
                ensure!(rank > 0, "its input has no axis");
            }
            Self::Reshape | Self::Unary(_) | Self::Convert => {}
        }
        count(&shape)?;
        Ok(shape)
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

/// Checks that arithmetic on one direction of a window cannot overflow.
pub(crate) fn check_window(axis: Axis) -> Result<()> {
    let Axis { size, stride, dilation, before, after } = axis;
    let steps = [size.saturating_mul(dilation), stride];
    ensure!(
        steps.iter().all(|step| (1..=MAX_VALUES).contains(step)) && before.max(after) <= MAX_VALUES,
        "a window cannot have size {size}, stride {stride}, dilation {dilation} and padding \
         {before}+{after}"
    );
    Ok(())
}

/// The shape of `maps` of `window` over a tensor that is read as `input`.
fn slide(tensor: &[usize], input: Shape, window: Window, maps: usize) -> Result<Vec<usize>> {
    let values = count(&[input.height, input.width, input.channels])?;
    ensure!(values == count(tensor)?, "it reads {input} values, but is given shape {tensor:?}");
    check_window(window.rows)?;
    check_window(window.columns)?;
    let (rows, columns) = (window.rows.span(), window.columns.span());
    count(&[rows, columns])?;
    let output = window.output(input, maps);
    let shape = vec![1, output.height, output.width, maps];
    ensure!(maps > 0, "it has no output channels");
    ensure!(count(&shape)? > 0, "a {rows}x{columns} window does not fit its {input} input");
    Ok(shape)
}

fn check_parameters(geometry: &Convolution, parameters: &Parameters) -> Result<()> {
    let &Convolution { input: Shape { channels, .. }, maps, groups, .. } = geometry;
    ensure!(
        channels.is_multiple_of(groups) && maps.is_multiple_of(groups),
        "{channels} channels and {maps} maps cannot form {groups} groups"
    );
    let expected = (count(&[geometry.filters(), geometry.filter_len()])?, geometry.biases());
    let found = match parameters {
        Parameters::F32 { weights, bias } => {
            check_finite(weights, "a weight")?;
            check_finite(bias, "a bias")?;
            (weights.len(), bias.len())
        }
        Parameters::I8 { weights, bias, scales } => {
            ensure!([1, maps].contains(&scales.len()), "{} scales for {maps} maps", scales.len());
            check_finite(scales, "a weight scale")?;
            ensure!(scales.iter().all(|&scale| scale >= 0.0), "a weight scale is negative");
            (weights.len(), bias.len())
        }
    };
    ensure!(found == expected, "it needs {expected:?} weights and biases, but has {found:?}");
    Ok(())
}

fn check_elements(op: &Op, input: Element, output: Element) -> Result<()> {
    if *op == Op::Convert {
        return Ok(());
    }
    let (from, to) = (input.name(), output.name());
    ensure!(discriminant(&input) == discriminant(&output), "it reads {from} but writes {to}");
    ensure!(
        !matches!(input, Element::U8(_)) || *op == Op::Reshape,
        "it computes in uint8, which is only for a model's inputs and outputs; convert the model \
         to int8"
    );
    match op {
        Op::Conv { parameters, .. } => {
            let real = matches!(parameters, Parameters::F32 { .. });
            ensure!(real == (input == Element::F32), "its weights are not {from} like its input");
        }
        Op::Reshape => {}
        _ if op.keeps_quantization() => {
            ensure!(input == output, "its input and output differ in scale or zero point");
        }
        _ => {}
    }
    Ok(())
}

fn check_numbers(op: &Op) -> Result<()> {
    match *op {
        Op::Conv { clamp, .. }
        | Op::Pool { clamp, .. }
        | Op::Binary { clamp, .. }
        | Op::Unary(Unary::Clamp(clamp)) => {
            let Clamp { min, max } = clamp;
            let (min, max) = (min.unwrap_or(f32::MIN), max.unwrap_or(f32::MAX));
            check_finite(&[min, max], "a limit")?;
            ensure!(min <= max, "it clips from {min} to {max}");
            Ok(())
        }
        Op::Pad { value, .. } => check_finite(&[value], "the padding"),
        Op::Unary(Unary::LeakyRelu(slope)) => check_finite(&[slope], "the slope"),
        Op::Softmax { beta } => {
            ensure!(beta.is_finite() && beta > 0.0, "beta is {beta}");
            Ok(())
        }
        _ => Ok(()),
    }
}

fn check_finite(values: &[f32], what: &str) -> Result<()> {
    match values.iter().find(|value| !value.is_finite()) {
        Some(value) => Err(invalid!("{what} is {value}")),
        None => Ok(()),
    }
}
