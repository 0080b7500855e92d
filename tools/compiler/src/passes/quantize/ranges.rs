//! Which real values each tensor's steps should cover.

use super::ties;
use crate::error::ensure;
use crate::graph::{Clamp, Element, Graph, Softmax, TensorId};
use crate::range::{Range, Seen};
use crate::tensor::real_values;
use crate::{Model, Result, Task};

/// The range for each tensor: what it holds on the raw cases, less what no reader can tell apart.
pub(super) fn calibrate(model: &Model, cases: &[u8], like: Element) -> Result<Vec<Range>> {
    let (graph, seen) = (&model.graph, observe(model, cases)?);
    let mut ranges = vec![Range::EMPTY; seen.len()];
    for id in graph.inputs.iter().copied().chain(graph.results()) {
        ranges[id.0] = seen[id.0].values;
    }
    if let Task::Classify(_) = model.about.task {
        // Finer steps near the top leave fewer ties between the best two classes.
        let scores = graph.outputs[0].0;
        if graph.tensors[scores].shape.last() > Some(&1) {
            ranges[scores] = seen[scores].contenders(Softmax::FLAT);
        }
    }
    for node in graph.nodes.iter().rev() {
        let output = node.outputs.iter().fold(Range::EMPTY, |all, id| all.union(ranges[id.0]));
        for id in &node.inputs {
            ranges[id.0] = ranges[id.0].union(node.op.operator().needed_range(seen[id.0], output));
        }
    }
    if let Element::I16(_) = like {
        // Its readers can tell far more apart, but the huge values of a mask would leave no steps.
        for (range, seen) in
            ranges.iter_mut().zip(&seen).filter(|(range, _)| range.min <= range.max)
        {
            let reach = 8.0 * range.magnitude();
            *range = range.union(seen.values.clamp(Clamp { min: Some(-reach), max: Some(reach) }));
        }
    }
    for group in ties::groups(graph) {
        let all = group.iter().fold(Range::EMPTY, |all, id| all.union(ranges[id.0]));
        group.iter().for_each(|id| ranges[id.0] = all);
    }
    Ok(ranges)
}

fn observe(model: &Model, cases: &[u8]) -> Result<Vec<Seen>> {
    let Graph { tensors, .. } = &model.graph;
    let unseen = Seen { values: Range::EMPTY, weakest_winner: f32::INFINITY };
    let (mut seen, mut overflow) = (vec![unseen; tensors.len()], None);
    let mut record = |id: TensorId, bytes: &[u8]| {
        let (tensor, seen) = (&tensors[id.0], &mut seen[id.0]);
        let values = real_values(tensor.element, bytes);
        if !values.iter().all(|value| value.is_finite()) {
            overflow.get_or_insert(&tensor.name);
        }
        for row in values.chunks(tensor.shape.last().copied().unwrap_or(1)).map(Range::of) {
            seen.values = seen.values.union(row);
            seen.weakest_winner = seen.weakest_winner.min(row.max);
        }
    };
    let mut tracer = model.tracer()?;
    for case in cases.chunks(tracer.runner().input_bytes()) {
        tracer.trace(case, &mut record)?;
    }
    ensure!(
        overflow.is_none(),
        "tensor {:?} is not finite on the examples",
        overflow.unwrap_or(&String::new())
    );
    Ok(seen)
}
