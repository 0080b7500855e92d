//! Rewrites that leave a graph's answers as they are, and give it less to do.

use std::mem::take;

use super::{BinaryKind, Clamp, Element, Graph, Node, Op, Parameters, PoolKind, TensorId, Unary};

impl Graph {
    /// Folds reshapes, and in f32 also clamps, gains and offsets, into the nodes before them, and
    /// drops what no output needs. Only folding a gain or an offset changes the rounding.
    pub(crate) fn simplify(&mut self) {
        self.prune();
        let mut readers = vec![0; self.tensors.len()];
        let read = self.nodes.iter().flat_map(|node| &node.inputs).chain(&self.outputs);
        read.for_each(|id| readers[id.0] += 1);

        let mut nodes: Vec<Node> = Vec::new();
        let mut writer: Vec<Option<usize>> = vec![None; self.tensors.len()];
        for mut node in take(&mut self.nodes) {
            let source = |node: &Node| {
                node.inputs.iter().filter(|id| readers[id.0] == 1).find_map(|id| writer[id.0])
            };
            // A clamp gives the same before a max pool as after it, and there it may be free.
            let pool = source(&node).map(|earlier| &nodes[earlier]).filter(|earlier| {
                matches!(earlier.op, Op::Pool { kind: PoolKind::Max, clamp: Clamp::NONE, .. })
            });
            if let (Op::Unary(Unary::Clamp(clamp)), Some(earlier)) =
                (&node.op, pool.and_then(source))
                && self[node.output].element == Element::F32
                && fuse_clamp(&mut nodes[earlier].op, *clamp)
            {
                node.op = Op::Reshape;
            }
            match source(&node) {
                Some(earlier) if self.absorb(&mut nodes[earlier], &node) => {
                    nodes[earlier].output = node.output;
                    writer[node.output.0] = Some(earlier);
                }
                _ => {
                    writer[node.output.0] = Some(nodes.len());
                    nodes.push(node);
                }
            }
        }
        self.nodes = nodes;
        self.prune();
    }

    /// Makes `earlier` do the work of `node`, its only reader, if it can.
    fn absorb(&self, earlier: &mut Node, node: &Node) -> bool {
        let (between, output) = (&self[earlier.output], &self[node.output]);
        let any_shape = matches!(
            earlier.op,
            Op::Conv { .. } | Op::Pool { .. } | Op::Reduce { .. } | Op::Unary(_) | Op::Reshape
        );
        let fits = between.values() == output.values() && any_shape;
        if between.element != output.element || !(fits || between.shape == output.shape) {
            return false;
        }
        match (&mut earlier.op, &node.op) {
            (_, Op::Reshape) => true,
            _ if output.element != Element::F32 => false,
            (op, &Op::Unary(Unary::Clamp(clamp))) => fuse_clamp(op, clamp),
            (
                Op::Conv { geometry, parameters: Parameters::F32 { weights, bias }, clamp },
                &Op::Binary { kind, clamp: second },
            ) if *clamp == Clamp::NONE => {
                let Some(terms) = self.channel_terms(node, geometry.maps) else { return false };
                let filters = weights.chunks_mut(geometry.filter_len());
                for (filter, (gain, _)) in filters.zip(terms.iter().cycle()) {
                    if kind != BinaryKind::Add {
                        filter.iter_mut().for_each(|weight| *weight *= gain);
                    }
                }
                for (bias, (gain, offset)) in bias.iter_mut().zip(terms.iter().cycle()) {
                    *bias = *bias * gain + offset;
                }
                *clamp = second;
                true
            }
            _ => false,
        }
    }

    /// The gain and offset that an f32 node gives each of `channels` interleaved channels, if it
    /// is arithmetic with a constant and does no more than that.
    pub(crate) fn channel_terms(&self, node: &Node, channels: usize) -> Option<Vec<(f32, f32)>> {
        let Op::Binary { kind, .. } = node.op else { return None };
        let side = node.inputs.iter().position(|&id| self[id].constant.is_some())?;
        let (constant, signal) = (&self[node.inputs[side]], &self[node.inputs[1 - side]]);
        let output = &self[node.output];
        let leading_ones = constant.shape.iter().take_while(|&&size| size == 1).count();
        let repeats = output.shape.ends_with(&constant.shape[leading_ones..])
            && channels.is_multiple_of(constant.values());
        if !repeats || signal.values() != output.values() {
            return None;
        }
        let values: Vec<f32> = bytemuck::pod_collect_to_vec(constant.constant.as_ref()?);
        let term = |&value: &f32| match (kind, side) {
            (BinaryKind::Mul, _) => (value, 0.0),
            (BinaryKind::Add, _) => (1.0, value),
            (BinaryKind::Sub, 1) => (1.0, -value),
            (BinaryKind::Sub, _) => (-1.0, value),
        };
        Some(values.iter().map(term).cycle().take(channels).collect())
    }

    /// Drops the nodes and tensors that no output needs. Inputs stay.
    pub(crate) fn prune(&mut self) {
        let mut needed = vec![false; self.tensors.len()];
        self.inputs.iter().chain(&self.outputs).for_each(|id| needed[id.0] = true);
        for node in self.nodes.iter().rev() {
            if needed[node.output.0] {
                node.inputs.iter().for_each(|id| needed[id.0] = true);
            }
        }
        self.nodes.retain(|node| needed[node.output.0]);

        let mut renamed = vec![TensorId(0); needed.len()];
        for (old, tensor) in take(&mut self.tensors).into_iter().enumerate() {
            if needed[old] {
                renamed[old] = self.add_tensor(tensor);
            }
        }
        let nodes = self.nodes.iter_mut();
        let of_nodes = nodes.flat_map(|node| node.inputs.iter_mut().chain([&mut node.output]));
        for id in self.inputs.iter_mut().chain(&mut self.outputs).chain(of_nodes) {
            *id = renamed[id.0];
        }
    }
}

/// Makes an operator clamp its output further, if it has a clamp of its own.
fn fuse_clamp(op: &mut Op, second: Clamp) -> bool {
    let (Op::Conv { clamp, .. } | Op::Binary { clamp, .. } | Op::Unary(Unary::Clamp(clamp))) = op
    else {
        return false;
    };
    let limit = |limit: Option<f32>| limit.map(|at| second.apply(at.into()) as f32);
    *clamp = Clamp { min: limit(clamp.min).or(second.min), max: limit(clamp.max).or(second.max) };
    true
}
