//! f32 models to int8 or int16, by TFLite's conventions: weights are symmetric with a scale for each map,
//! and each activation has a scale and a zero point.

mod balance;
mod detector;
mod ranges;
mod rewrite;
mod ties;

use thumbnet::window::{Convolution, Shape};

use crate::error::ensure;
use crate::graph::{Binary, Conv, Element, Graph, Node, Op, Parameters, Quantization};
use crate::{Model, Result};
use detector::Detector;

/// The int8 form of an f32 model.
///
/// `examples` holds real inputs back to back, before any [`Scaling`](crate::Scaling). They should
/// span what the model will meet, because values beyond them saturate. A detector flags
/// input that does. For a model with state, they are consecutive calls from a reset.
pub fn quantize(model: &Model, examples: &[f32]) -> Result<Model> {
    to_integers(model, examples, Element::I8(Quantization::UNSCALED))
}

/// [`quantize`], with int16 activations and int8 weights. Operators with no int16 kernel stay f32.
pub fn quantize_int16(model: &Model, examples: &[f32]) -> Result<Model> {
    to_integers(model, examples, Element::I16(Quantization::UNSCALED))
}

/// The model with activations of the type of `like`.
fn to_integers(model: &Model, examples: &[f32], like: Element) -> Result<Model> {
    model.validate()?;
    let graph = &model.graph;
    // Truths and indices are neither real nor quantized.
    let is_quantized =
        |element| matches!(element, Element::I8(_) | Element::U8(_) | Element::I16(_));
    let real = !graph.nodes.iter().any(|node| is_quantized(graph[node.output()].element));
    ensure!(real, "the model is quantized already");
    ensure!(!examples.is_empty(), "there are no examples to calibrate on");

    let mut model = model.clone();
    model.about.expanded_weights = None;
    model.graph.simplify();
    model.graph.roll();
    channel_arithmetic_to_depthwise(&mut model.graph);
    balance::input(&mut model, examples);
    let spans = balance::output(&mut model, examples)?;
    let cases = model.runner()?.encode(examples)?;
    let detector = Detector::new(&model, &bytemuck::pod_collect_to_vec(&cases))?;
    let cases = detector.as_ref().map_or(&cases[..], |found| bytemuck::cast_slice(&found.cases));
    let mut ranges = ranges::calibrate(&model, cases, like)?;
    detector.iter().for_each(|detector| detector.widen(&model.graph, &mut ranges));
    model.graph = rewrite::to_integers(&model.graph, &ranges, like);
    detector.iter().for_each(|detector| detector.guard(&mut model.graph));
    if let Some(spans) = spans {
        spans.restore(&mut model.graph);
    }
    model.validate()?;
    Ok(model)
}

/// An unfolded batch norm is a gain and an offset for each channel. As a depthwise layer, each
/// channel has a scale of its own, and the two steps round once.
fn channel_arithmetic_to_depthwise(graph: &mut Graph) {
    let find = |graph: &Graph| {
        graph
            .nodes
            .iter()
            .enumerate()
            .find_map(|(index, node)| Some((index, depthwise(graph, node)?)))
    };
    while let Some((index, (conv, terms))) = find(graph) {
        let (weights, bias): (Vec<f32>, Vec<f32>) = terms.into_iter().unzip();
        graph.nodes[index].inputs.retain(|id| graph.tensors[id.0].constant.is_none());
        graph.set_conv(index, conv, Parameters::F32 { weights: &weights, bias: &bias });
        // Fold the offset in now, or it would become a layer too.
        graph.simplify();
    }
}

/// The depthwise form of a node whose arithmetic differs from channel to channel, with each
/// channel's gain and offset.
fn depthwise(graph: &Graph, node: &Node) -> Option<(Conv, Vec<(f32, f32)>)> {
    let (&Op::Binary(Binary { clamp, .. }), output) = (&node.op, &graph[node.output()]) else {
        return None;
    };
    let channels = *output.shape.last()?;
    let terms = graph.channel_terms(node, channels)?;
    let differs = terms.iter().any(|term| *term != terms[0]);
    let input = Shape::new(1, output.values() / channels, channels);
    let geometry = Convolution { input, groups: channels, ..Convolution::dense(1, channels) };
    differs.then_some((Conv { geometry, clamp }, terms))
}
