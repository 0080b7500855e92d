//! Merges nodes whose work one step can do. No rule changes an int8 result.

use thumbnet::window::{Axis, Convolution, Shape, Window};

use super::lower::is_monotone;
use crate::graph::{Clamp, Element, Graph, Node, Op, PoolKind, Tensor, TensorId, Unary};

/// The work of one step.
#[derive(Clone, Debug)]
pub(super) struct Unit {
    pub node: Node,
    /// Whether a 2x2 max-pool follows inside an int8 convolution.
    pub pool: bool,
    /// The indices of the graph's nodes that went into it.
    pub origins: Vec<usize>,
}

/// Takes a graph's nodes as they are.
pub(super) fn unfused(graph: &mut Graph) -> Vec<Unit> {
    let unit = |(index, node)| Unit { node, pool: false, origins: vec![index] };
    graph.nodes.drain(..).enumerate().map(unit).collect()
}

/// Takes the nodes that the graph's outputs need, and fuses them.
pub(super) fn fuse(graph: &mut Graph) -> Vec<Unit> {
    let mut readers = vec![0; graph.tensors.len()];
    graph.outputs.iter().for_each(|id| readers[id.0] += 1);
    let mut needed = Vec::new();
    for unit in unfused(graph).into_iter().rev() {
        if readers[unit.node.output.0] > 0 {
            unit.node.inputs.iter().for_each(|id| readers[id.0] += 1);
            needed.push(unit);
        }
    }
    let mut fuser = Fuser { writers: vec![None; readers.len()], readers, graph, units: Vec::new() };
    needed.into_iter().rev().for_each(|unit| fuser.push(unit));
    fuser.units.into_iter().flatten().collect()
}

struct Fuser<'a> {
    graph: &'a mut Graph,
    /// For each tensor, the nodes and graph outputs that read it.
    readers: Vec<usize>,
    /// For each tensor, the unit that writes it, seen through reshapes, if nothing else reads it
    /// on the way.
    writers: Vec<Option<usize>>,
    units: Vec<Option<Unit>>,
}

impl Fuser<'_> {
    fn push(&mut self, mut unit: Unit) {
        let writer = self.writers[unit.node.inputs[0].0];
        if let Some(index) = writer
            && let Some(mut earlier) = self.units[index].take()
        {
            if self.absorb(&mut earlier, &mut unit) {
                earlier.node.output = unit.node.output;
                earlier.origins.extend(unit.origins);
                self.wrote(earlier.node.output, index);
                self.units[index] = Some(earlier);
                return;
            } else if self.take_padding(&earlier, &mut unit) {
                unit.origins.splice(0..0, earlier.origins);
            } else if self.swap(&mut earlier, &mut unit) {
                self.push(unit);
                return self.push(earlier);
            } else {
                self.units[index] = Some(earlier);
            }
        }
        self.wrote(unit.node.output, self.units.len());
        self.units.push(Some(unit));
    }

    fn wrote(&mut self, tensor: TensorId, unit: usize) {
        self.writers[tensor.0] = (self.readers[tensor.0] == 1).then_some(unit);
    }

    /// Makes `earlier` do the work of `unit` too, if it can.
    fn absorb(&self, earlier: &mut Unit, unit: &mut Unit) -> bool {
        let element = self.graph[unit.node.output].element;
        if element != self.graph[unit.node.inputs[0]].element {
            return false;
        }
        match (&mut earlier.node.op, &mut unit.node.op) {
            // These do not depend on the shape of their output.
            (
                Op::Conv { .. } | Op::Pool { .. } | Op::Binary { .. } | Op::Pad { .. },
                Op::Reshape,
            ) => {
                unit.origins.clear();
                true
            }
            (
                Op::Conv { clamp, .. } | Op::Pool { clamp, .. } | Op::Binary { clamp, .. },
                Op::Unary(Unary::Clamp(next)),
            ) => narrow(clamp, *next),
            (
                Op::Conv { geometry, clamp, .. },
                Op::Pool { kind: PoolKind::Max, input, window, clamp: next },
            ) => {
                if element == Element::F32 {
                    // Clamping after the pool is the same, on fewer values.
                    if narrow(next, *clamp) {
                        *clamp = Clamp::NONE;
                    }
                    return false;
                }
                let fits = !earlier.pool && geometry.output() == *input && halves(*input, *window);
                let fused = fits && narrow(clamp, *next);
                earlier.pool |= fused;
                fused
            }
            _ => false,
        }
    }

    /// Makes a convolution read the input of the zero padding before it, if it can.
    fn take_padding(&self, earlier: &Unit, unit: &mut Unit) -> bool {
        let (Op::Pad { padding, value: 0.0 }, Op::Conv { geometry, .. }) =
            (&earlier.node.op, &mut unit.node.op)
        else {
            return false;
        };
        let source = earlier.node.inputs[0];
        let Some(unpadded) = unpad(*geometry, &self.graph[source].shape, padding) else {
            return false;
        };
        (*geometry, unit.node.inputs[0]) = (unpadded, source);
        true
    }

    /// Moves a max-pool ahead of a rising activation, which then has fewer values to work on and
    /// no longer keeps the pool from the convolution.
    fn swap(&mut self, activation: &mut Unit, pool: &mut Unit) -> bool {
        let (&Op::Unary(function), Op::Pool { kind: PoolKind::Max, clamp: Clamp::NONE, .. }) =
            (&activation.node.op, &pool.node.op)
        else {
            return false;
        };
        let (source, result) = (activation.node.inputs[0], pool.node.output);
        let element = self.graph[source].element;
        if !is_monotone(function, element, self.graph[result].element) {
            return false;
        }
        let pooled = self.graph.add_tensor(Tensor { element, ..self.graph[result].clone() });
        self.readers.push(1);
        self.writers.push(None);
        (pool.node.inputs[0], pool.node.output) = (source, pooled);
        (activation.node.inputs[0], activation.node.output) = (pooled, result);
        true
    }
}

/// Makes `clamp` apply `other` too, unless their ranges do not meet.
fn narrow(clamp: &mut Clamp, other: Clamp) -> bool {
    let min = clamp.min.into_iter().chain(other.min).reduce(f32::max);
    let max = clamp.max.into_iter().chain(other.max).reduce(f32::min);
    let meet = min.zip(max).is_none_or(|(min, max)| min <= max);
    if meet {
        *clamp = Clamp { min, max };
    }
    meet
}

/// Whether this is a 2x2 window of stride 2 that never lies on padding.
fn halves(input: Shape, window: Window) -> bool {
    let halves = |axis: Axis, inputs: usize| {
        Axis { after: 0, ..axis } == Axis::valid(2, 2) && axis.outputs(inputs) == inputs / 2
    };
    halves(window.rows, input.height) && halves(window.columns, input.width)
}

/// The same convolution on a tensor of `shape` before `padding`, if that adds only rows and
/// columns.
fn unpad(
    mut geometry: Convolution,
    shape: &[usize],
    padding: &[(usize, usize)],
) -> Option<Convolution> {
    let Shape { height, width, channels } = geometry.input;
    let mut stride = 1;
    for (&size, &(before, after)) in shape.iter().zip(padding).rev() {
        let padded = before + size + after;
        if padded > size {
            let (axis, inputs) = match (padded, stride) {
                found if found == (width, channels) => {
                    (&mut geometry.window.columns, &mut geometry.input.width)
                }
                found if found == (height, width * channels) => {
                    (&mut geometry.window.rows, &mut geometry.input.height)
                }
                _ => return None,
            };
            (axis.before, axis.after, *inputs) = (axis.before + before, axis.after + after, size);
        }
        stride *= padded;
    }
    Some(geometry)
}
