//! Drops the channels of int8 graphs that cannot change the result.
//!
//! A channel runs from one convolution, through layers that keep channels apart, to another that
//! mixes them. It can go if that last layer has no weight on it, or if it arrives as a constant,
//! such as the output of an all-zero filter, which then moves into the bias.

use thumbnet::int8::QuantizedConv;
use thumbnet::window::{Convolution, Sharing};

use crate::backend::constant_maps;
use crate::graph::{Clamp, Graph, Op, Parameters, Pool};

/// A graph with the same outputs and nodes, whose inner tensors may be narrower.
pub fn prune(graph: &Graph) -> Graph {
    let mut graph = graph.clone();
    let chains = chains(&graph);
    // Constants spread forwards, and unread channels backwards.
    for chain in chains.iter().chain(chains.iter().rev()) {
        narrow(&mut graph, chain);
    }
    graph
}

/// An int8 convolution with one filter and one bias for each map.
fn shared_convolution(graph: &Graph, node: usize) -> Option<Convolution> {
    let geometry = with_layer(graph, node, |layer| layer.spec.geometry)?;
    (geometry.sharing == Sharing::WeightsAndBias).then_some(geometry)
}

/// Each run of nodes that makes channels, passes them on to no one else, and mixes them.
fn chains(graph: &Graph) -> Vec<Vec<usize>> {
    let mut readers = vec![Vec::new(); graph.tensors.len()];
    for (index, node) in graph.nodes.iter().enumerate() {
        node.inputs.iter().for_each(|input| readers[input.0].push(index));
    }
    graph.results().for_each(|output| readers[output.0].clear());
    let chain = |first: usize| {
        let channels = shared_convolution(graph, first).filter(|c| c.groups == 1)?.maps;
        let mut chain = vec![first];
        loop {
            let output = graph.nodes[*chain.last()?].output();
            let &[next] = &readers[output.0][..] else { return None };
            chain.push(next);
            let op = &graph.nodes[next].op;
            match (shared_convolution(graph, next), op) {
                (Some(conv), _) if conv.groups == 1 => {
                    return conv.input.channels.is_multiple_of(channels).then_some(chain);
                }
                (Some(conv), _)
                    if [conv.groups, conv.maps, conv.input.channels] == [channels; 3] => {}
                (_, Op::Pool(Pool { input, clamp: Clamp::NONE, .. }))
                    if input.channels == channels => {}
                _ => return None,
            }
        }
    };
    (0..graph.nodes.len()).filter_map(chain).collect()
}

/// Calls `visit` with the int8 layer of a node, if it has one.
fn with_layer<T>(graph: &Graph, node: usize, visit: impl FnOnce(&QuantizedConv) -> T) -> Option<T> {
    let node = &graph.nodes[node];
    let Op::Conv(conv) = &node.op else { return None };
    conv.with_int8(&graph.all(&node.inputs), &graph[node.output()], visit)
}

/// What a constant input adds to a layer's sums for each unit of weight. Padding stands for zero,
/// so with any other constant the sums near an edge would differ.
fn constant_input(layer: &QuantizedConv, value: Option<i8>) -> Option<i64> {
    let (rows, columns) = (layer.spec.geometry.window.rows, layer.spec.geometry.window.columns);
    let is_padded = rows.before + rows.after + columns.before + columns.after > 0;
    let real = i64::from(value?) - i64::from(layer.spec.input_zero_point);
    (real == 0 || !is_padded).then_some(real)
}

/// The constant channels after a depthwise layer, given those before it.
fn through_depthwise(layer: &QuantizedConv, inputs: &[Option<i8>]) -> Vec<Option<i8>> {
    let (mut weights, mut bias) = (layer.weights.to_vec(), layer.bias.to_vec());
    let filters = weights.chunks_mut(layer.spec.geometry.filter_len());
    for ((filter, bias), &input) in filters.zip(&mut bias).zip(inputs) {
        let total: i64 = filter.iter().map(|&weight| i64::from(weight)).sum();
        let folded = constant_input(layer, input).map(|real| i64::from(*bias) + real * total);
        if let Some(folded) = folded.and_then(|folded| i32::try_from(folded).ok()) {
            *bias = folded;
            filter.fill(0);
        }
    }
    constant_maps(&QuantizedConv { weights: &weights, bias: &bias, ..*layer })
}

/// The channels to keep, and the last layer's biases once the others are gone.
fn survivors(graph: &Graph, chain: &[usize]) -> Option<(Vec<bool>, Vec<i32>)> {
    let [first, middle @ .., last] = chain else { return None };
    let mut constants = with_layer(graph, *first, constant_maps)?;
    for &node in middle {
        let after = with_layer(graph, node, |layer| through_depthwise(layer, &constants));
        constants = after.unwrap_or(constants);
    }
    let channels = constants.len();
    with_layer(graph, *last, |layer| {
        let inputs: Vec<_> = constants.iter().map(|&value| constant_input(layer, value)).collect();
        let mut keep = vec![false; channels];
        for (channel, &weight) in (0..channels).cycle().zip(layer.weights) {
            keep[channel] |= weight != 0 && inputs[channel].is_none();
        }
        // Whole words of channels are the fastest, so a few of the dead ones stay to fill them.
        let live = keep.iter().filter(|&&keep| keep).count();
        let spare = live.max(1).next_multiple_of(4) - live;
        keep.iter_mut().filter(|keep| !**keep).take(spare).for_each(|keep| *keep = true);
        if keep.iter().all(|&keep| keep) {
            return None;
        }
        let filters = layer.weights.chunks(layer.spec.geometry.filter_len());
        let fold = |(filter, &bias): (&[i8], &i32)| {
            let dropped = (0..channels).cycle().zip(filter).filter(|(channel, _)| !keep[*channel]);
            let terms = dropped.map(|(channel, &w)| inputs[channel].unwrap_or(0) * i64::from(w));
            i32::try_from(i64::from(bias) + terms.sum::<i64>()).ok()
        };
        let bias = filters.zip(layer.bias).map(fold).collect::<Option<_>>()?;
        Some((keep, bias))
    })?
}

/// The runs of `run` values whose turn in the cycle of `keep` is true.
fn kept_runs<T: Copy>(values: &[T], keep: &[bool], run: usize) -> Vec<T> {
    let runs = values.chunks(run).zip(keep.iter().cycle());
    runs.filter(|(_, keep)| **keep).flat_map(|(run, _)| run).copied().collect()
}

fn narrow(graph: &mut Graph, chain: &[usize]) {
    let Some((keep, last_bias)) = survivors(graph, chain) else { return };
    let Some((&last, makers)) = chain.split_last() else { return };
    let kept = keep.iter().filter(|&&keep| keep).count();
    for &index in makers {
        let shape = if let Some((mut conv, Parameters::I8 { weights, bias, scales })) =
            graph.conv(&graph.nodes[index])
        {
            let geometry = &mut conv.geometry;
            let (weights, bias) =
                (&kept_runs(weights, &keep, geometry.filter_len()), &kept_runs(bias, &keep, 1));
            let scales =
                &if scales.len() > 1 { kept_runs(scales, &keep, 1) } else { scales.to_vec() };
            geometry.maps = kept;
            if geometry.groups > 1 {
                (geometry.groups, geometry.input.channels) = (kept, kept);
            }
            graph.set_conv(index, conv, Parameters::I8 { weights, bias, scales });
            conv.geometry.output()
        } else if let Op::Pool(Pool { input, window, .. }) = &mut graph.nodes[index].op {
            input.channels = kept;
            window.output(*input, kept)
        } else {
            unreachable!("a chain holds only convolutions and pools")
        };
        let output = graph.nodes[index].output();
        graph[output].shape = vec![1, shape.height, shape.width, kept];
    }
    if let Some((mut conv, Parameters::I8 { weights, scales, .. })) = graph.conv(&graph.nodes[last])
    {
        let (weights, scales) = (&kept_runs(weights, &keep, 1), &scales.to_vec());
        conv.geometry.input.channels = conv.geometry.input.channels / keep.len() * kept;
        graph.set_conv(last, conv, Parameters::I8 { weights, bias: &last_bias, scales });
    }
}
