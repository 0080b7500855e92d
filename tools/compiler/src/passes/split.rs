//! Splits a layer with weights by its maps, where even one tile of it is too long for a slice.

use thumbnet::step::CALL_CYCLES;
use thumbnet::window::{Convolution, Sharing};

use super::fuse::{Fused, Steps};
use crate::backend::Target;
use crate::graph::{Concat, Conv, Graph, Op, Tensor, TensorId};
use crate::lower::lower;

/// A split is tried only if the layer is this many times slower in slices than without them.
const TOLERATED: f32 = 1.02;

/// Splits each layer into the parts that run fastest in the target's slices.
pub fn split(steps: &Steps, target: &Target) -> Steps {
    let (mut graph, mut target) = (steps.graph.clone(), target.clone());
    let mut done = Vec::new();
    for (step, turns) in steps.steps.iter().zip(steps.turns()) {
        let Op::Conv(conv) = step.node.op else {
            done.push(step.clone());
            continue;
        };
        target.budget.turns = turns;
        let mut unbounded = target.clone();
        unbounded.budget.row_cycles = None;
        let goal = TOLERATED * trial(&graph, vec![step.clone()], &unbounded).cycles;
        let mut best = trial(&graph, vec![step.clone()], &target);
        let Convolution { maps, groups, sharing, .. } = conv.geometry;
        let can_split = groups == 1 && sharing == Sharing::WeightsAndBias;
        // Once the parts fit, a few more may leave room for a better tile, but many will not.
        let (mut parts, mut patience) = (2, 3);
        while can_split && parts <= maps && patience > 0 && !(best.fits && best.cycles <= goal) {
            let split = in_parts(&mut graph, step, conv, parts);
            let other = trial(&graph, split, &target);
            patience -= usize::from(other.fits);
            if !best.fits || (other.fits && other.cycles < best.cycles) {
                best = other;
            }
            parts = if parts < maps { (parts + parts.div_ceil(3)).min(maps) } else { usize::MAX };
        }
        target = best.target;
        done.extend(best.steps);
    }
    Steps { graph, steps: done }
}

struct Trial {
    steps: Vec<Fused>,
    cycles: f32,
    fits: bool,
    /// What is left for later layers.
    target: Target,
}

fn trial(graph: &Graph, steps: Vec<Fused>, target: &Target) -> Trial {
    let target = target.clone();
    // A refusal is reported when the steps are lowered for good.
    let lowered = steps.iter().filter_map(|step| lower(graph, step, &target).ok());
    let calls: Vec<_> = lowered.flat_map(|lowered| lowered.calls).collect();
    let cycles = calls.iter().map(|call| call.expense().cycles + CALL_CYCLES as f32).sum();
    let most = target.budget.row_cycles.unwrap_or(u32::MAX);
    Trial { steps, cycles, fits: calls.iter().all(|call| call.row_cycles() <= most), target }
}

fn in_parts(graph: &mut Graph, step: &Fused, conv: Conv, parts: usize) -> Vec<Fused> {
    let (maps, whole) = (conv.geometry.maps, graph[step.node.output()].clone());
    // Tiles take maps four at a time.
    let size = maps.div_ceil(parts);
    let size = if size > 4 { size.next_multiple_of(4) } else { size };
    let part = |first: usize| {
        let (count, mut part) = (size.min(maps - first), step.clone());
        for id in &mut part.node.inputs[1..] {
            // One scale for all the maps stays as it is.
            let Some(constant) = graph[*id].constant.clone().filter(|_| graph[*id].values() > 1)
            else {
                continue;
            };
            let (each, shape) =
                (graph[*id].bytes() / maps, vec![count, graph[*id].values() / maps]);
            let bytes = &constant.values::<u8>()[first * each..][..count * each];
            *id = graph.add_tensor(Tensor { shape, ..graph[*id].clone() }.holding(bytes));
        }
        let shape = vec![whole.values() / maps, count];
        part.node.outputs = vec![graph.add_tensor(Tensor { shape, ..whole.clone() })];
        part.node.op =
            Op::Conv(Conv { geometry: Convolution { maps: count, ..conv.geometry }, ..conv });
        part
    };
    let mut steps: Vec<Fused> = (0..maps).step_by(size).map(part).collect();
    let outputs: Vec<TensorId> = steps.iter().map(|part| part.node.output()).collect();
    let join = Op::Concat(Concat { axis: 1 });
    steps.push(Fused {
        turns: step.turns.clone(),
        ..Fused::extra(&step.node.name, join, outputs, step.node.outputs.clone())
    });
    steps
}
