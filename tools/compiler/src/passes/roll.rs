//! Makes loops of recurrent layers that were exported step by step.
//!
//! Such a layer shows in dense layers that share their weights. What the input of each needs, and
//! that of the one before did not, is one step. Steps that are alike become the turns of a loop.
//! The first and the last step stay outside it, since an exporter leaves parts of them out.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::graph::{
    Concat, Constant, Element, Graph, LoopEnd, LoopStart, Node, Op, Slice, Stack, Tensor, TensorId,
};

/// Fewer steps take less code as they are.
const MIN_TURNS: usize = 3;

impl Graph {
    /// Rolls up what it can. No result of a valid graph changes.
    #[doc(hidden)]
    pub fn roll(&mut self) {
        let layers = self.nodes.iter().filter(|node| matches!(node.op, Op::Conv(_)));
        let last_uses = BTreeMap::from_iter(layers.map(|node| node.inputs[1]).zip(0..));
        let in_order =
            BTreeMap::from_iter(last_uses.into_iter().map(|(weights, at)| (at, weights)));
        // The loop of a later layer takes in those below it, where it can.
        for weights in in_order.into_values().rev() {
            if let Some(plan) = Plan::find(self, weights) {
                plan.apply(self);
            }
        }
        self.drop_unused();
    }
}

/// Some nodes, in an order that depends only on how they are joined.
#[derive(Default)]
struct Step {
    nodes: Vec<usize>,
    /// The signals that they read from other nodes.
    sources: Vec<TensorId>,
}

/// All that must be equal in the same node of two steps.
type Likeness<'a> = (&'a Op, Vec<(Operand<'a>, &'a [usize], Element)>);

#[derive(PartialEq)]
enum Operand<'a> {
    Constant(&'a Constant),
    Node(usize),
    Source(usize),
}

/// Where one of each step's sources comes from.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It is the same in every step.
    Invariant,
    /// This node of the step before.
    Carried(usize),
    /// It is known before the first step.
    Row,
}

struct Plan {
    steps: Vec<Step>,
    roles: Vec<Role>,
}

/// The node that writes each tensor.
struct Writers(Vec<Option<usize>>);

impl Writers {
    fn of(graph: &Graph) -> Self {
        let mut writers = vec![None; graph.tensors.len()];
        for (index, node) in graph.nodes.iter().enumerate() {
            node.outputs.iter().for_each(|id| writers[id.0] = Some(index));
        }
        Self(writers)
    }

    /// The tensor that `id` is a slice of, before any reshapes, and how it is cut.
    fn slice<'a>(&self, graph: &'a Graph, id: TensorId) -> Option<(TensorId, &'a Node)> {
        let unshaped = |mut id: TensorId| {
            while let Some(Node { op: Op::Reshape, inputs, .. }) = self.node(graph, id)
                && graph[inputs[0]].element == graph[id].element
            {
                id = inputs[0];
            }
            id
        };
        let node = self.node(graph, unshaped(id)).filter(|node| matches!(node.op, Op::Slice(_)))?;
        Some((unshaped(node.inputs[0]), node))
    }

    /// The tensor in which the values of `id` lie side by side, and where they start.
    fn stretch(&self, graph: &Graph, id: TensorId) -> Option<(TensorId, usize)> {
        let (whole, node) = self.slice(graph, id)?;
        let Op::Slice(Slice { axis, start, step, len }) = node.op else { return None };
        let is_outermost = graph[node.inputs[0]].shape[..axis].iter().all(|&size| size == 1);
        (is_outermost && (step == 1 || len == 1)).then(|| (whole, start * graph[id].values() / len))
    }

    fn node<'a>(&self, graph: &'a Graph, id: TensorId) -> Option<&'a Node> {
        Some(&graph.nodes[self.0[id.0]?])
    }
}

impl Step {
    /// Takes the nodes that `root` needs and no earlier step has `taken`.
    fn take(graph: &Graph, writers: &Writers, root: TensorId, taken: &mut [bool]) -> Self {
        let is_old = |id: TensorId| writers.0[id.0].is_none_or(|node| taken[node]);
        let (mut step, mut wanted, mut seen) = (Self::default(), vec![root], HashSet::new());
        while let Some(id) = wanted.pop() {
            if graph[id].constant.is_some() || !seen.insert(id) {
                continue;
            }
            // Each step cuts its row from another place, which is the loop's job.
            let is_row = writers.slice(graph, id).is_some_and(|(whole, _)| is_old(whole));
            match writers.0[id.0].filter(|_| !is_old(id) && !is_row) {
                Some(node) => {
                    step.nodes.push(node);
                    wanted.extend(&graph.nodes[node].inputs);
                }
                None => step.sources.push(id),
            }
        }
        step.nodes.iter().for_each(|&node| taken[node] = true);
        step
    }

    fn outputs(&self, graph: &Graph) -> Vec<TensorId> {
        self.nodes.iter().map(|&node| graph.nodes[node].output()).collect()
    }

    /// `None` if it holds a loop, or anything else with several outputs.
    fn likeness<'a>(&self, graph: &'a Graph) -> Option<Vec<Likeness<'a>>> {
        let nodes: HashMap<_, _> = self.outputs(graph).into_iter().zip(0..).collect();
        let sources: HashMap<_, _> = self.sources.iter().zip(0..).collect();
        let operand = |id: &TensorId| {
            let Tensor { constant, shape, element, .. } = &graph[*id];
            let place = || {
                let source = sources.get(id).map(|&source| Operand::Source(source));
                source.or(nodes.get(id).map(|&node| Operand::Node(node)))
            };
            Some((constant.as_ref().map(Operand::Constant).or_else(place)?, &shape[..], *element))
        };
        let node = |&node: &usize| {
            let Node { op, inputs, outputs, .. } = &graph.nodes[node];
            let is_plain = outputs.len() == 1 && !matches!(op, Op::LoopStart(_) | Op::LoopEnd(_));
            let operands = inputs.iter().chain(outputs).map(operand).collect::<Option<_>>();
            Some((op, operands.filter(|_| is_plain)?))
        };
        self.nodes.iter().map(node).collect()
    }
}

impl Plan {
    /// The longest run of like steps between the layers that read `weights`.
    fn find(graph: &Graph, weights: TensorId) -> Option<Self> {
        let reads = |node: &Node| matches!(node.op, Op::Conv(_)) && node.inputs[1] == weights;
        let layers = graph.nodes.iter().zip(graph.within_loops());
        let layers = layers.filter(|&(node, is_in_loop)| reads(node) && !is_in_loop);
        let roots = Vec::from_iter(layers.map(|(node, _)| node.inputs[0]));
        if roots.len() < MIN_TURNS {
            return None;
        }
        let (writers, mut taken) = (Writers::of(graph), vec![false; graph.nodes.len()]);
        let take = |root| Step::take(graph, &writers, root, &mut taken);
        let mut steps = Vec::from_iter(roots.into_iter().map(take));

        let likenesses = Vec::from_iter(steps.iter().map(|step| step.likeness(graph)));
        let runs = likenesses.chunk_by(|a, b| a.is_some() && a == b).scan(0, |end, run| {
            *end += run.len();
            Some(*end - run.len()..*end)
        });
        let longest = runs.max_by_key(|run| run.len()).filter(|run| run.len() >= MIN_TURNS)?;
        let steps = Vec::from_iter(steps.drain(longest));

        let outputs = Vec::from_iter(steps.iter().map(|step| step.outputs(graph)));
        let mut follows = vec![false; graph.tensors.len()];
        outputs.iter().flatten().for_each(|id| follows[id.0] = true);
        for node in &graph.nodes {
            let reads_steps = node.inputs.iter().any(|id| follows[id.0]);
            node.outputs.iter().for_each(|id| follows[id.0] |= reads_steps);
        }
        let role = |source: usize| {
            let ids = Vec::from_iter(steps.iter().map(|step| step.sources[source]));
            let Some(node) = outputs[0].iter().position(|&id| id == ids[1]) else {
                let is_invariant = ids.iter().all(|&id| id == ids[0]);
                let role = if is_invariant { Role::Invariant } else { Role::Row };
                return ids.iter().all(|id| !follows[id.0]).then_some(role);
            };
            let is_handed_on = outputs.iter().zip(&ids[1..]).all(|(made, &id)| made[node] == id);
            (is_handed_on && !follows[ids[0].0]).then_some(Role::Carried(node))
        };
        let roles: Vec<_> = (0..steps[0].sources.len()).map(role).collect::<Option<_>>()?;
        let recurs = roles.iter().any(|role| matches!(role, Role::Carried(_)))
            && steps[0].nodes.iter().any(|&node| reads(&graph.nodes[node]));
        recurs.then_some(Self { steps, roles })
    }

    fn apply(&self, graph: &mut Graph) {
        let (Self { steps, roles }, old_nodes) = (self, graph.nodes.len());
        let (turns, first, writers) = (steps.len(), &steps[0], Writers::of(graph));
        let outputs = Vec::from_iter(steps.iter().map(|step| step.outputs(graph)));
        let mut is_rolled = vec![false; old_nodes];
        steps.iter().flat_map(|step| &step.nodes).for_each(|&node| is_rolled[node] = true);
        let mut is_read_outside = vec![false; graph.tensors.len()];
        let others = graph.nodes.iter().zip(&is_rolled).filter(|(_, is_rolled)| !**is_rolled);
        let reads = others.flat_map(|(node, _)| node.inputs.iter().copied());
        reads.chain(graph.results()).for_each(|id| is_read_outside[id.0] = true);

        let (mut carried, mut rows) = (Vec::new(), Vec::new());
        for (source, role) in roles.iter().enumerate() {
            match *role {
                Role::Carried(node) => carried.push((first.sources[source], node)),
                Role::Row => rows.push(Vec::from_iter(steps.iter().map(|it| it.sources[source]))),
                Role::Invariant => {}
            }
        }
        let start = |id| writers.stretch(graph, id).map(|(_, start)| start);
        let backwards = rows.first().is_some_and(|rows| start(rows[1]) < start(rows[0]));
        let place = |turn: usize| if backwards { turns - 1 - turn } else { turn };

        // The loop has tensors of its own, since the first step's may be read after it.
        let entering = carried.iter().map(|it| it.0).chain(rows.iter().map(|rows| rows[0]));
        let entering = Vec::from_iter(entering);
        let twin = |&id: &TensorId| (id, graph.add_tensor(graph[id].clone()));
        let inside: HashMap<_, _> = entering.iter().chain(&outputs[0]).map(twin).collect();
        let within = |id: &TensorId| inside.get(id).copied().unwrap_or(*id);

        let mut inputs = Vec::from_iter(carried.iter().map(|it| it.0));
        for rows in &rows {
            let stored = Vec::from_iter((0..turns).map(|turn| rows[place(turn)]));
            inputs.push(sequence(graph, &writers, &stored));
        }
        let name = graph.nodes[first.nodes[0]].name.clone();
        let parts = rows.iter().map(|rows| graph[rows[0]].values()).collect();
        let op = Op::LoopStart(LoopStart {
            turns,
            carried: carried.len(),
            parts,
            skipped: 0,
            backwards,
        });
        let handed = Vec::from_iter(entering.iter().map(within));
        graph.nodes.push(Node { name: name.clone(), op, inputs, outputs: handed.clone() });
        let mut body = first.nodes.clone();
        body.sort_unstable();
        for node in body {
            let mut node = graph.nodes[node].clone();
            node.inputs.iter_mut().chain(&mut node.outputs).for_each(|id| *id = within(id));
            graph.nodes.push(node);
        }

        let mut inputs = handed[..carried.len()].to_vec();
        inputs.extend(carried.iter().map(|&(_, node)| within(&outputs[0][node])));
        let mut results = Vec::from_iter(carried.iter().map(|&(_, node)| outputs[turns - 1][node]));
        results.iter().for_each(|id| is_read_outside[id.0] = false);
        let (mut stacks, mut picks) = (Vec::new(), Vec::new());
        for (node, &part) in outputs[0].iter().enumerate() {
            let read = (0..turns).filter(|&turn| is_read_outside[outputs[turn][node].0]);
            let (read, len) = (Vec::from_iter(read), graph[part].values());
            if !read.is_empty() {
                let stack = graph.add_tensor(flat(&graph[part], turns * len));
                inputs.push(within(&part));
                results.push(stack);
                stacks.push(Stack { values: turns * len, skipped: 0 });
                picks.extend(
                    read.iter().map(|&turn| (stack, place(turn) * len, outputs[turn][node])),
                );
            }
        }
        let op = Op::LoopEnd(LoopEnd { carried: carried.len(), stacks, backwards });
        graph.nodes.push(Node { name: name.clone(), op, inputs, outputs: results });
        for (stack, start, output) in picks {
            let inputs = vec![cut(graph, stack, start, graph[output].values())];
            graph.nodes.push(Node {
                name: name.clone(),
                op: Op::Reshape,
                inputs,
                outputs: vec![output],
            });
        }
        reorder(graph, &is_rolled);
    }
}

/// Drops the old nodes that are rolled up, and puts the new ones, which follow them all, straight
/// after what they need.
fn reorder(graph: &mut Graph, is_rolled: &[bool]) {
    let added = graph.nodes.split_off(is_rolled.len());
    let mut is_needed = vec![false; graph.tensors.len()];
    added.iter().flat_map(|node| &node.inputs).for_each(|id| is_needed[id.0] = true);
    let (mut before, mut after) = (Vec::new(), Vec::new());
    for (node, _) in
        graph.nodes.drain(..).zip(is_rolled).rev().filter(|(_, is_rolled)| !**is_rolled)
    {
        if node.outputs.iter().any(|id| is_needed[id.0]) {
            node.inputs.iter().for_each(|id| is_needed[id.0] = true);
            before.push(node);
        } else {
            after.push(node);
        }
    }
    graph.nodes = before.into_iter().rev().chain(added).chain(after.into_iter().rev()).collect();
}

/// A tensor with the values of `rows`, one after another.
fn sequence(graph: &mut Graph, writers: &Writers, rows: &[TensorId]) -> TensorId {
    let len = graph[rows[0]].values();
    let is_stretch = |&(whole, start): &(TensorId, usize)| {
        let lies_at = |(&row, at)| writers.stretch(graph, row) == Some((whole, at));
        rows.iter().zip((start..).step_by(len)).all(lies_at)
    };
    if let Some((whole, start)) = writers.stretch(graph, rows[0]).filter(is_stretch) {
        return cut(graph, whole, start, rows.len() * len);
    }
    let joined = flat(&graph[rows[0]], rows.len() * len);
    let parts = Vec::from_iter(rows.iter().map(|&row| flatten(graph, row)));
    graph.add_node(Op::Concat(Concat { axis: 0 }), &parts, joined)
}

/// `len` of the stored values of `whole`.
fn cut(graph: &mut Graph, whole: TensorId, start: usize, len: usize) -> TensorId {
    let (slice, part) = (Slice { axis: 0, start, step: 1, len }, flat(&graph[whole], len));
    let whole = flatten(graph, whole);
    graph.add_node(Op::Slice(slice), &[whole], part)
}

fn flatten(graph: &mut Graph, id: TensorId) -> TensorId {
    match graph[id].shape[..] {
        [_] => id,
        _ => graph.add_node(Op::Reshape, &[id], flat(&graph[id], graph[id].values())),
    }
}

fn flat(like: &Tensor, len: usize) -> Tensor {
    Tensor::new(&like.name, &[len], like.element)
}
