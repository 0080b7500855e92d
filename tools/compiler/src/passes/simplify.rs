//! Rewrites that leave a graph's answers as they are, and give it less to do.

use std::collections::HashMap;
use std::mem::take;

use crate::graph::{
    Binary, BinaryKind, Clamp, Conv, Graph, Node, Op, Parameters, Pool, PoolKind, TensorId, Unary,
};

impl Graph {
    /// Folds reshapes, and in f32 also clamps, gains and offsets, into the nodes before them, and
    /// drops what no output needs. Only folding a gain or an offset changes the rounding.
    pub(crate) fn simplify(&mut self) {
        self.drop_unused();
        let readers = self.readers();

        let mut nodes: Vec<Node> = Vec::new();
        let mut writer: Vec<Option<usize>> = vec![None; self.tensors.len()];
        for mut node in take(&mut self.nodes) {
            let source = |node: &Node| {
                node.inputs.iter().filter(|id| readers[id.0] == 1).find_map(|id| writer[id.0])
            };
            // A clamp gives the same before a max pool as after it, and there it may be free.
            let pool = source(&node).map(|earlier| &nodes[earlier]).filter(|earlier| {
                matches!(earlier.op, Op::Pool(Pool { kind: PoolKind::Max, clamp: Clamp::NONE, .. }))
            });
            if let (Op::Unary(Unary::Clamp(clamp)), Some(earlier)) =
                (&node.op, pool.and_then(source))
                && self[node.output()].element.is_real()
                && fuse_clamp(&mut nodes[earlier].op, *clamp)
            {
                node.op = Op::Reshape;
            }
            match source(&node) {
                Some(earlier) if self.absorb(&mut nodes[earlier], &node) => {
                    writer[node.output().0] = Some(earlier);
                    nodes[earlier].outputs = node.outputs;
                }
                _ => {
                    writer[node.output().0] = (node.outputs.len() == 1).then_some(nodes.len());
                    nodes.push(node);
                }
            }
        }
        self.nodes = nodes;
        self.share_weights();
        self.drop_unused();
    }

    /// Makes `earlier` do the work of `node`, its only reader, if it can.
    fn absorb(&mut self, earlier: &mut Node, node: &Node) -> bool {
        let (between, output) = (&self[earlier.output()], &self[node.output()]);
        let any_shape = matches!(
            earlier.op,
            Op::Conv(_) | Op::Pool(_) | Op::Reduce(_) | Op::Unary(_) | Op::Reshape
        );
        let fits = between.values() == output.values() && any_shape;
        if between.element != output.element || !(fits || between.shape == output.shape) {
            return false;
        }
        match (&mut earlier.op, &node.op) {
            (_, Op::Reshape) => true,
            _ if !output.element.is_real() => false,
            (op, &Op::Unary(Unary::Clamp(clamp))) => fuse_clamp(op, clamp),
            (&mut Op::Conv(conv @ Conv { clamp: Clamp::NONE, .. }), &Op::Binary(binary)) => {
                let (Some(terms), Some((_, Parameters::F32 { weights, bias }))) =
                    (self.channel_terms(node, conv.geometry.maps), self.conv(earlier))
                else {
                    return false;
                };
                let filters = weights.chunks(conv.geometry.filter_len()).zip(terms.iter().cycle());
                let weights: Vec<f32> = filters
                    .flat_map(|(filter, (gain, _))| filter.iter().map(move |weight| weight * gain))
                    .collect();
                let biases = bias.iter().zip(terms.iter().cycle());
                let bias: Vec<f32> =
                    biases.map(|(bias, (gain, offset))| bias * gain + offset).collect();
                // Other layers may read the old constants.
                for (id, values) in earlier.inputs[1..].iter_mut().zip([weights, bias]) {
                    *id = self.add_tensor(self[*id].clone().holding(&values));
                }
                earlier.op = Op::Conv(Conv { clamp: binary.clamp, ..conv });
                true
            }
            _ => false,
        }
    }

    /// Makes layers with equal weights, such as the steps of an unrolled loop, read one copy.
    pub(crate) fn share_weights(&mut self) {
        let mut first_users: HashMap<_, Vec<TensorId>> = HashMap::new();
        for node in self.nodes.iter_mut().filter(|node| matches!(node.op, Op::Conv(_))) {
            let contents = |id: TensorId| {
                let tensor = &self.tensors[id.0];
                (&tensor.constant, &tensor.shape, tensor.element.name())
            };
            let first = first_users.entry(contents(node.inputs[1])).or_insert(node.inputs.clone());
            for (id, &earlier) in node.inputs.iter_mut().zip(&*first).skip(1) {
                if contents(*id) == contents(earlier) {
                    *id = earlier;
                }
            }
        }
    }

    /// The gain and offset that an f32 node gives each of `channels` interleaved channels, if it
    /// is arithmetic with a constant and does no more than that.
    pub(crate) fn channel_terms(&self, node: &Node, channels: usize) -> Option<Vec<(f32, f32)>> {
        let Op::Binary(Binary { kind, .. }) = node.op else { return None };
        let side = node.inputs.iter().position(|&id| self[id].constant.is_some())?;
        let (constant, signal) = (&self[node.inputs[side]], &self[node.inputs[1 - side]]);
        let output = &self[node.output()];
        let leading_ones = constant.shape.iter().take_while(|&&size| size == 1).count();
        let repeats = output.shape.ends_with(&constant.shape[leading_ones..])
            && channels.is_multiple_of(constant.values());
        if !repeats || signal.values() != output.values() {
            return None;
        }
        let values = constant.reals()?;
        let term = |&value: &f32| match (kind, side) {
            // A mask is no bias: int8 weights could not share a scale with it.
            _ if value.abs() == f32::MAX => None,
            (BinaryKind::Mul, _) => Some((value, 0.0)),
            (BinaryKind::Add, _) => Some((1.0, value)),
            (BinaryKind::Sub, 1) => Some((1.0, -value)),
            (BinaryKind::Sub, _) => Some((-1.0, value)),
            _ => None,
        };
        values.iter().map(term).cycle().take(channels).collect()
    }

    /// For each node, whether an output or a state needs it.
    pub(crate) fn needed_nodes(&self) -> Vec<bool> {
        let mut read = vec![false; self.tensors.len()];
        self.results().for_each(|id| read[id.0] = true);
        let mut needed = vec![false; self.nodes.len()];
        for (node, needed) in self.nodes.iter().zip(&mut needed).rev() {
            *needed = node.outputs.iter().any(|id| read[id.0]);
            node.inputs.iter().for_each(|id| read[id.0] |= *needed);
        }
        needed
    }

    /// Drops the nodes and tensors that no output needs. Inputs and states stay.
    pub(crate) fn drop_unused(&mut self) {
        let mut needed = self.needed_nodes().into_iter();
        self.nodes.retain(|_| needed.next() == Some(true));
        let mut renamed = vec![None; self.tensors.len()];
        self.ids_mut().for_each(|id| renamed[id.0] = Some(*id));
        for (tensor, name) in take(&mut self.tensors).into_iter().zip(&mut renamed) {
            *name = name.map(|_| self.add_tensor(tensor));
        }
        self.ids_mut().for_each(|id| *id = renamed[id.0].unwrap_or(*id));
    }
}

/// Makes an operator clamp its output further, if it has a clamp of its own.
fn fuse_clamp(op: &mut Op, second: Clamp) -> bool {
    let (Op::Conv(Conv { clamp, .. })
    | Op::Binary(Binary { clamp, .. })
    | Op::Unary(Unary::Clamp(clamp))) = op
    else {
        return false;
    };
    let limit = |limit: Option<f32>| limit.map(|at| second.limit(at.into()) as f32);
    *clamp = Clamp { min: limit(clamp.min).or(second.min), max: limit(clamp.max).or(second.max) };
    true
}
