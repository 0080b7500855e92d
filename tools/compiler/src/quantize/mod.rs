//! f32 models to int8, by TFLite's conventions: weights are symmetric with a scale for each map,
//! and each activation has a scale and a zero point.

mod balance;
mod ranges;

use thumbnet::window::{Convolution, Shape};

use crate::error::ensure;
use crate::graph::{
    Element, Graph, Node, Op, Parameters, Quantization, ReduceKind, Tensor, TensorId, Unary,
};
use crate::{Model, Result};
use ranges::Range;

/// The int8 form of an f32 model.
///
/// `examples` holds real inputs back to back, before any [`Scaling`](crate::Scaling). They should
/// span what the model will meet, because values beyond them saturate.
pub fn quantize(model: &Model, examples: &[f32]) -> Result<Model> {
    model.validate()?;
    let graph = &model.graph;
    let real = graph.nodes.iter().all(|node| graph[node.output].element == Element::F32);
    ensure!(real, "the model is quantized already");
    ensure!(!examples.is_empty(), "there are no examples to calibrate on");

    let mut model = model.clone();
    model.graph.simplify();
    channel_arithmetic_to_depthwise(&mut model.graph);
    balance::input(&mut model, examples);
    let units = balance::output(&mut model, examples)?;
    let ranges = ranges::calibrate(&model, examples)?;
    model.graph = to_int8(&model.graph, &ranges);
    if let Some(units) = units {
        units.restore(&mut model.graph);
    }
    model.validate()?;
    Ok(model)
}

/// An unfolded batch norm is a gain and an offset for each channel. As a depthwise layer, each
/// channel has a scale of its own, and the two steps round once.
fn channel_arithmetic_to_depthwise(graph: &mut Graph) {
    while let Some((index, op)) = graph
        .nodes
        .iter()
        .enumerate()
        .find_map(|(index, node)| Some((index, depthwise(graph, node)?)))
    {
        graph.nodes[index].op = op;
        graph.nodes[index].inputs.retain(|id| graph.tensors[id.0].constant.is_none());
        // Fold the offset in now, or it would become a layer too.
        graph.simplify();
    }
}

/// The depthwise form of a node whose arithmetic differs from channel to channel.
fn depthwise(graph: &Graph, node: &Node) -> Option<Op> {
    let (&Op::Binary { clamp, .. }, output) = (&node.op, &graph[node.output]) else { return None };
    let channels = *output.shape.last()?;
    let terms = graph.channel_terms(node, channels)?;
    let differs = terms.iter().any(|term| *term != terms[0]);
    let input = Shape::new(1, output.values() / channels, channels);
    let geometry = Convolution { input, groups: channels, ..Convolution::dense(1, channels) };
    let (weights, bias) = terms.into_iter().unzip();
    differs.then_some(Op::Conv { geometry, parameters: Parameters::F32 { weights, bias }, clamp })
}

/// The same graph, with each tensor in int8 over its range.
fn to_int8(real: &Graph, ranges: &[Range]) -> Graph {
    let mut graph = Graph { nodes: Vec::new(), ..real.clone() };
    for (tensor, range) in graph.tensors.iter_mut().zip(ranges) {
        if tensor.element == Element::F32 {
            set_quantization(tensor, range.quantization());
        }
    }
    for node in &real.nodes {
        let mut node = node.clone();
        let (input, output) = (graph[node.inputs[0]].element, node.output);
        if let Some(fixed) = fixed_quantization(&node.op) {
            graph.tensors[output.0].element = Element::I8(fixed);
        }
        let element = graph[output].element;
        match &mut node.op {
            Op::Conv { geometry, parameters, .. } => {
                *parameters = int8_parameters(geometry, parameters, scale(input), scale(element));
            }
            Op::Concat { .. } => {
                node.inputs.iter_mut().for_each(|id| *id = convert(&mut graph, *id, element));
            }
            Op::Reduce { kind: kind @ ReduceKind::Sum, .. } => {
                // The mean's stored values are the sum's, under a larger scale.
                *kind = ReduceKind::Mean;
                let terms = graph[node.inputs[0]].values() / graph[output].values();
                let mut mean = ranges[output.0].quantization();
                mean.scale /= terms as f32;
                node = run_as(&mut graph, node, Element::I8(mean), Op::Reshape);
            }
            Op::Reduce { kind: ReduceKind::LogSumExp, .. } => {
                node.inputs[0] = convert(&mut graph, node.inputs[0], Element::F32);
                node = run_as(&mut graph, node, Element::F32, Op::Convert);
            }
            op if op.keeps_quantization() => graph.tensors[output.0].element = input,
            _ => {}
        }
        graph.nodes.push(node);
    }
    graph
}

fn scale(element: Element) -> f32 {
    element.quantization().map_or(1.0, |quantization| quantization.scale)
}

fn set_quantization(tensor: &mut Tensor, quantization: Quantization) {
    tensor.element = Element::I8(quantization);
    if let Some(bytes) = &mut tensor.constant {
        let Quantization { scale, zero_point } = quantization;
        let stored = |value: f32| ((value / scale).round() + zero_point as f32) as i8 as u8;
        *bytes = bytemuck::pod_collect_to_vec(bytes).into_iter().map(stored).collect();
    }
}

/// The output quantization that TFLite gives operators of a known range.
fn fixed_quantization(op: &Op) -> Option<Quantization> {
    let (steps, zero_point) = match op {
        Op::Softmax { .. } | Op::Unary(Unary::Sigmoid) => (256.0, -128),
        Op::Unary(Unary::Tanh) => (128.0, 0),
        Op::LogSoftmax => (16.0, 127),
        _ => return None,
    };
    Some(Quantization { scale: 1.0 / steps, zero_point })
}

/// A tensor that holds the real values of `id` as `element`.
fn convert(graph: &mut Graph, id: TensorId, element: Element) -> TensorId {
    let tensor = &graph[id];
    if tensor.element == element {
        return id;
    }
    graph.add_node(Op::Convert, &[id], Tensor::new(&tensor.name, &tensor.shape, element))
}

/// Adds `node` with an output of another type, and gives the node that takes that to its own.
fn run_as(graph: &mut Graph, node: Node, element: Element, then: Op) -> Node {
    let between = Tensor { element, ..graph[node.output].clone() };
    let inputs = vec![graph.add_node(node.op, &node.inputs, between)];
    Node { op: then, inputs, ..node }
}

fn int8_parameters(
    geometry: &Convolution,
    real: &Parameters,
    input: f32,
    output: f32,
) -> Parameters {
    let Parameters::F32 { weights, bias } = real else { return real.clone() };
    let (maps, filter_len) = (geometry.maps, geometry.filter_len());
    // A nearly empty filter keeps a scale that the fixed-point multiplier and its bias can use.
    let mut scales = vec![(output / input / 2f32.powi(20)).max(f32::MIN_POSITIVE); maps];
    for (index, weight) in weights.iter().enumerate() {
        let scale = &mut scales[index / filter_len % maps];
        *scale = scale.max(weight.abs() / 127.0);
    }
    for (index, bias) in bias.iter().enumerate() {
        let scale = &mut scales[index % maps];
        *scale = scale.max(bias.abs() / input / 2f32.powi(30));
    }
    let weight =
        |(index, weight): (usize, &f32)| (weight / scales[index / filter_len % maps]).round() as i8;
    let offset =
        |(index, bias): (usize, &f32)| (bias / input / scales[index % maps]).round() as i32;
    Parameters::I8 {
        weights: weights.iter().enumerate().map(weight).collect(),
        bias: bias.iter().enumerate().map(offset).collect(),
        scales,
    }
}
