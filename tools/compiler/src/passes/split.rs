//! Splits a layer with weights by its maps, where the whole is too much for a slice or for the flash.

use thumbnet::step::CALL_CYCLES;
use thumbnet::window::{Convolution, Sharing};

use super::fuse::{Fused, Steps};
use crate::backend::Target;
use crate::graph::{Concat, Conv, Graph, Op, Tensor, TensorId};
use crate::lower::lower;

/// A split has to gain this factor, and is not tried for a smaller loss.
const WORTHWHILE: f32 = 1.02;
/// Tiles, pools and copies are fastest on a multiple of this many maps.
const MAPS: usize = 4;

/// Splits each layer into the parts that run fastest in the target's slices.
pub fn for_slices(steps: &Steps, target: &Target) -> Steps {
    split(steps, target, |graph, step, conv, target| {
        let mut unbounded = target.clone();
        unbounded.budget.row_cycles = None;
        let goal = WORTHWHILE * trial(graph, vec![step.clone()], &unbounded).cycles;
        let mut best = trial(graph, vec![step.clone()], target);
        // Once the parts fit, a few more may leave room for a better tile, but many will not.
        let (maps, mut parts, mut patience) = (conv.geometry.maps, 2, 3);
        while parts <= maps && patience > 0 && !(best.fits && best.cycles <= goal) {
            let size = maps.div_ceil(parts);
            let size = if size > MAPS { size.next_multiple_of(MAPS) } else { size };
            let split = in_parts(graph, step, conv, (0..maps).step_by(size).collect());
            let other = trial(graph, split, target);
            patience -= usize::from(other.fits);
            if !best.fits || (other.fits && other.cycles < best.cycles) {
                best = other;
            }
            parts = if parts < maps { (parts + parts.div_ceil(3)).min(maps) } else { usize::MAX };
        }
        best
    })
}

/// Where there is flash to store only some of a layer's weights wider, splits those off.
pub fn for_flash(steps: &Steps, target: &Target) -> Steps {
    split(steps, target, |graph, step, conv, target| {
        let affordable =
            target.budget.widenable_weights.get() / conv.geometry.filter_len() / MAPS * MAPS;
        let whole = trial(graph, vec![step.clone()], target);
        if !(1..conv.geometry.maps).contains(&affordable) {
            return whole;
        }
        let split = in_parts(graph, step, conv, vec![0, affordable]);
        let split = trial(graph, split, target);
        if WORTHWHILE * split.cycles < whole.cycles { split } else { whole }
    })
}

/// Replaces each layer that can be split by what `choose` makes of it.
fn split(
    steps: &Steps,
    target: &Target,
    choose: impl Fn(&mut Graph, &Fused, Conv, &Target) -> Trial,
) -> Steps {
    let (mut graph, mut target, mut done) = (steps.graph.clone(), target.clone(), Vec::new());
    for (step, turns) in steps.steps.iter().zip(steps.turns()) {
        target.budget.turns = turns;
        let chosen = match step.node.op {
            Op::Conv(
                conv @ Conv {
                    geometry: Convolution { groups: 1, sharing: Sharing::WeightsAndBias, .. },
                    ..
                },
            ) => choose(&mut graph, step, conv, &target),
            _ => trial(&graph, vec![step.clone()], &target),
        };
        target = chosen.target;
        done.extend(chosen.steps);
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

/// The layer as parts that start with these maps, and a step that joins them.
fn in_parts(graph: &mut Graph, step: &Fused, conv: Conv, starts: Vec<usize>) -> Vec<Fused> {
    let (maps, whole) = (conv.geometry.maps, graph[step.node.output()].clone());
    let part = |(&first, end): (&usize, usize)| {
        let (count, mut part) = (end - first, step.clone());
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
    let mut steps: Vec<Fused> =
        starts.iter().zip(starts[1..].iter().copied().chain([maps])).map(part).collect();
    let outputs: Vec<TensorId> = steps.iter().map(|part| part.node.output()).collect();
    let join = Op::Concat(Concat { axis: 1 });
    steps.push(Fused {
        turns: step.turns.clone(),
        ..Fused::extra(&step.node.name, join, outputs, step.node.outputs.clone())
    });
    steps
}
