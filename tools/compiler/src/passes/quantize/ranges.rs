//! Which real values each tensor's steps should cover.

use std::borrow::Cow;
use std::thread;

use super::ties;
use crate::compile::Tracer;
use crate::error::invalid;
use crate::graph::{Clamp, Element, Graph, Softmax, Tensor};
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

/// What each tensor holds on the cases. Those of a model without state are shared among the cores.
fn observe(model: &Model, cases: &[u8]) -> Result<Vec<Seen>> {
    let (Graph { tensors, states, .. }, mut tracer) = (&model.graph, model.tracer()?);
    let case = tracer.runner().input_bytes();
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let share = (cases.len() / case).div_ceil(if states.is_empty() { cores } else { 1 });
    let parts: Vec<_> = thread::scope(|scope| {
        let start = |part| {
            let tracer = tracer.clone();
            scope.spawn(move || observe_in_turn(tensors, tracer, part))
        };
        let threads = Vec::from_iter(cases.chunks(share.max(1) * case).map(start));
        threads.into_iter().map(|thread| thread.join().expect("tracing does not panic")).collect()
    });
    let mut seen = vec![Seen::NOTHING; tensors.len()];
    for part in parts {
        seen.iter_mut().zip(part?).for_each(|(all, part)| *all = all.union(part));
    }
    Ok(seen)
}

fn observe_in_turn(tensors: &[Tensor], mut tracer: Tracer, cases: &[u8]) -> Result<Vec<Seen>> {
    let (mut seen, mut overflow) = (vec![Seen::NOTHING; tensors.len()], None);
    for case in cases.chunks(tracer.runner().input_bytes()) {
        tracer.trace(case, |id, bytes| {
            let tensor = &tensors[id.0];
            let values = match (tensor.element, bytemuck::try_cast_slice(bytes)) {
                (Element::F32, Ok(values)) => Cow::Borrowed(values),
                _ => Cow::Owned(real_values(tensor.element, bytes)),
            };
            if seen[id.0].take_in(&values, tensor.shape.last().copied().unwrap_or(1)).is_none() {
                overflow.get_or_insert(&tensor.name);
            }
        })?;
        if let Some(name) = overflow {
            return Err(invalid!("tensor {name:?} is not finite on the examples"));
        }
    }
    Ok(seen)
}
