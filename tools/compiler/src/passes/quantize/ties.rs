//! Tensors that should have the same scale and zero point.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::graph::{Graph, Node, Op, TensorId};

/// How many nodes back two tensors must have come the same way, to play the same part in a cell.
/// Three tell an LSTM's gates apart, and still reach no further back than the turn before.
const DEPTH: usize = 3;

/// Groups of tensors, in the order in which to join their ranges. A value that comes round again
/// then needs no conversion, and the turns of an unrolled loop get the same constants.
pub(super) fn groups(graph: &Graph) -> Vec<Vec<TensorId>> {
    let mut groups = unrolled(graph);
    groups.extend(graph.states.iter().map(|state| vec![state.before, state.after]));
    for node in &graph.nodes {
        if let Op::LoopEnd(end) = &node.op {
            let pairs = node.inputs[..end.carried].iter().zip(&node.inputs[end.carried..]);
            groups.extend(pairs.map(|(&handed, &next)| vec![handed, next]));
        }
    }
    groups
}

/// The tensors that play the same part in each turn of a loop that has been written out, which
/// shows in layers that share their weights.
fn unrolled(graph: &Graph) -> Vec<Vec<TensorId>> {
    let (readers, hasher) = (graph.readers(), BuildHasherDefault::<DefaultHasher>::default());
    let shared = |node: &Node| matches!(node.op, Op::Conv(_)) && readers[node.inputs[1].0] > 1;
    let mut in_cell = vec![false; graph.tensors.len()];
    for node in &graph.nodes {
        in_cell[node.output().0] = shared(node) || node.inputs.iter().any(|id| in_cell[id.0]);
    }
    let mut parts = vec![0; graph.tensors.len()];
    for _ in 0..=DEPTH {
        let before = parts.clone();
        for node in &graph.nodes {
            parts[node.output().0] = match node.op {
                Op::Conv(_) => hasher.hash_one(node.inputs[1]),
                _ => {
                    let sources = Vec::from_iter(node.inputs.iter().map(|id| before[id.0]));
                    hasher.hash_one((
                        format!("{:?}", node.op),
                        &graph[node.output()].shape,
                        sources,
                    ))
                }
            };
        }
    }
    let (mut by_part, mut by_reader) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for node in graph.nodes.iter().filter(|node| in_cell[node.output().0]) {
        by_part.entry(parts[node.output().0]).or_default().push(node.output());
        if shared(node) {
            by_reader.entry(node.inputs[1]).or_default().push(node.inputs[0]);
        }
    }
    by_part.into_values().chain(by_reader.into_values()).collect()
}
