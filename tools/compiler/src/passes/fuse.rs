//! Merges nodes whose work one step can do. No rule changes an int8 result.

use std::ops::Range;

use thumbnet::unary::Function;
use thumbnet::window::{Axis, Convolution, Shape, Window};

use crate::graph::{
    Clamp, Conv, Element, Graph, Node, Op, Pad, Pool, PoolKind, Tensor, TensorId, Unary, turns_of,
};

/// The work of one step: a node, with any others that have been merged into it.
#[derive(Clone, Debug)]
pub struct Fused {
    pub node: Node,
    /// Whether a 2x2 max-pool follows inside an int8 convolution.
    pub pool: bool,
    /// The indices of the graph's nodes that went into it.
    pub origins: Vec<usize>,
    /// The turns of its loop in which it runs, if it may sit out the others.
    pub turns: Option<Range<usize>>,
}

impl Fused {
    /// A step that stands for no node of the model.
    pub fn extra(name: &str, op: Op, inputs: Vec<TensorId>, outputs: Vec<TensorId>) -> Self {
        let node = Node { name: name.into(), op, inputs, outputs };
        Self { node, pool: false, origins: Vec::new(), turns: None }
    }
}

/// A graph whose nodes have been taken out as steps.
#[derive(Clone)]
pub struct Steps {
    pub graph: Graph,
    pub steps: Vec<Fused>,
}

impl Steps {
    /// How many times each step runs.
    pub fn turns(&self) -> Vec<usize> {
        let of_loops = turns_of(self.steps.iter().map(|step| &step.node.op));
        let each = |(step, all): (&Fused, usize)| step.turns.as_ref().map_or(all, Range::len);
        self.steps.iter().zip(of_loops).map(each).collect()
    }

    /// The multiply-accumulates of all the steps in all their turns.
    pub fn macs(&self) -> usize {
        let each = |(step, turns): (&Fused, usize)| {
            turns.saturating_mul(self.graph.node_cost(&step.node).macs)
        };
        self.steps.iter().zip(self.turns()).map(each).fold(0, usize::saturating_add)
    }

    /// The bytes of the largest tensor that is given or computed.
    pub fn largest_tensor(&self) -> usize {
        let outputs = self.steps.iter().flat_map(|step| &step.node.outputs);
        self.graph.inputs.iter().chain(outputs).map(|&id| self.graph[id].bytes()).max().unwrap_or(0)
    }
}

/// Takes a graph's nodes as they are.
pub fn unfused(graph: &mut Graph) -> Vec<Fused> {
    let alone = |(index, node)| Fused { node, pool: false, origins: vec![index], turns: None };
    graph.nodes.drain(..).enumerate().map(alone).collect()
}

/// Takes the nodes that the graph's outputs need, and fuses them.
pub fn fuse(graph: &mut Graph) -> Vec<Fused> {
    let (needed, mut steps) = (graph.needed_nodes(), unfused(graph));
    steps.retain(|step| needed[step.origins[0]]);
    let mut readers = graph.readers();
    steps.iter().flat_map(|step| &step.node.inputs).for_each(|id| readers[id.0] += 1);
    let mut fuser = Fuser { writers: vec![None; readers.len()], readers, graph, done: Vec::new() };
    steps.into_iter().for_each(|step| fuser.push(step));
    fuser.done.into_iter().flatten().collect()
}

struct Fuser<'a> {
    graph: &'a mut Graph,
    /// For each tensor, the nodes and graph outputs that read it.
    readers: Vec<usize>,
    /// For each tensor, the step that writes it, seen through reshapes, if nothing else reads it
    /// on the way.
    writers: Vec<Option<usize>>,
    done: Vec<Option<Fused>>,
}

impl Fuser<'_> {
    fn push(&mut self, mut later: Fused) {
        let writer = self.writers[later.node.inputs[0].0];
        if let Some(index) = writer
            && let Some(mut earlier) = self.done[index].take()
        {
            if self.absorb(&mut earlier, &mut later) {
                earlier.node.outputs[0] = later.node.outputs[0];
                earlier.origins.extend(later.origins);
                self.wrote(earlier.node.outputs[0], index);
                self.done[index] = Some(earlier);
                return;
            } else if self.take_padding(&earlier, &mut later) {
                later.origins.splice(0..0, earlier.origins);
            } else if self.swap(&mut earlier, &mut later) {
                self.push(later);
                return self.push(earlier);
            } else {
                self.done[index] = Some(earlier);
            }
        }
        if let [output] = later.node.outputs[..] {
            self.wrote(output, self.done.len());
        }
        self.done.push(Some(later));
    }

    fn wrote(&mut self, tensor: TensorId, step: usize) {
        self.writers[tensor.0] = (self.readers[tensor.0] == 1).then_some(step);
    }

    /// Makes `earlier` do the work of `later` too, if it can.
    fn absorb(&self, earlier: &mut Fused, later: &mut Fused) -> bool {
        let element = self.graph[later.node.output()].element;
        if element != self.graph[later.node.inputs[0]].element {
            return false;
        }
        match (&mut earlier.node.op, &mut later.node.op) {
            // These do not depend on the shape of their output.
            (Op::Conv(_) | Op::Pool(_) | Op::Binary(_) | Op::Pad(_), Op::Reshape) => {
                later.origins.clear();
                true
            }
            (op, Op::Unary(Unary::Clamp(next))) => {
                op.clamp_mut().is_some_and(|clamp| narrow(clamp, *next))
            }
            (
                Op::Conv(Conv { geometry, clamp, .. }),
                Op::Pool(Pool { kind: PoolKind::Max, input, window, clamp: next }),
            ) => {
                if element.is_real() {
                    // Clamping after the pool is the same, on fewer values.
                    if narrow(next, *clamp) {
                        *clamp = Clamp::NONE;
                    }
                    return false;
                }
                let fits = matches!(element, Element::I8(_))
                    && !earlier.pool
                    && geometry.output() == *input
                    && halves(*input, *window);
                let fused = fits && narrow(clamp, *next);
                earlier.pool |= fused;
                fused
            }
            _ => false,
        }
    }

    /// Makes a convolution read the input of the zero padding before it, if it can.
    fn take_padding(&self, earlier: &Fused, later: &mut Fused) -> bool {
        let (Op::Pad(Pad { padding, value: 0.0 }), Op::Conv(Conv { geometry, .. })) =
            (&earlier.node.op, &mut later.node.op)
        else {
            return false;
        };
        let source = earlier.node.inputs[0];
        let Some(unpadded) = unpad(*geometry, &self.graph[source].shape, padding) else {
            return false;
        };
        (*geometry, later.node.inputs[0]) = (unpadded, source);
        true
    }

    /// Moves a max-pool ahead of a rising activation, which then has fewer values to work on and
    /// no longer keeps the pool from the convolution.
    fn swap(&mut self, activation: &mut Fused, pool: &mut Fused) -> bool {
        let (&Op::Unary(function), Op::Pool(Pool { kind: PoolKind::Max, clamp: Clamp::NONE, .. })) =
            (&activation.node.op, &pool.node.op)
        else {
            return false;
        };
        let (source, result) = (activation.node.inputs[0], pool.node.outputs[0]);
        let element = self.graph[source].element;
        if !never_falls(function, element, self.graph[result].element) {
            return false;
        }
        let pooled = self.graph.add_tensor(Tensor { element, ..self.graph[result].clone() });
        self.readers.push(1);
        self.writers.push(None);
        (pool.node.inputs[0], pool.node.outputs[0]) = (source, pooled);
        (activation.node.inputs[0], activation.node.outputs[0]) = (pooled, result);
        true
    }
}

/// Whether a larger stored input never gives a smaller stored output.
fn never_falls(function: Unary, from: Element, to: Element) -> bool {
    match (from, to) {
        (Element::F32, Element::F32) => function.never_falls(),
        (Element::I8(from), Element::I8(to)) => {
            (i8::MIN..=i8::MAX).map(|value| function.of_int8(value, from, to)).is_sorted()
        }
        _ => false,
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
