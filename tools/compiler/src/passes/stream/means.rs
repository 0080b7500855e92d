//! Means over the rows of windows that overlap, which need not read every row again.

use std::ops::Range;

use thumbnet::step::RunningMean;

use super::flow::{Flow, Rowed};
use super::pieces::{Cutter, Piece};
use crate::graph::{Element, Op, Reduce, ReduceKind, State, Tensor, TensorId};
use crate::ops::keep::Keep;

/// A step that becomes a running sum over the clean rows of its input.
pub(super) struct Mean {
    pub step: usize,
    pub input: TensorId,
    /// The rows that it reads: those ahead of the clean ones, and those from the fresh ones on.
    pub reads: [Range<usize>; 2],
    kind: ReduceKind,
    clean: Range<usize>,
    slots: usize,
}

impl Mean {
    /// `pace` gives the fresh rows of a tensor, and its slots. Only integers qualify, because a
    /// running sum of floats would drift.
    pub fn new(flow: &Flow, step: usize, pace: impl Fn(&Rowed) -> (usize, usize)) -> Option<Self> {
        let node = &flow.given.steps[step].node;
        let Op::Reduce(Reduce { kind, ref axes }) = node.op else { return None };
        let (input, tensor) = (node.inputs[0], &flow.given.graph[node.inputs[0]]);
        let rowed @ Rowed { rows, clean, .. } = flow.tensors.get(&input)?;
        // The axes that collapse must all come before those that stay, and cover whole rows.
        let long = (0..tensor.shape.len()).filter(|&axis| tensor.shape[axis] > 1);
        let leads = long.map(|axis| !axes.contains(&axis)).is_sorted();
        let cells = tensor.values() / flow.given.graph[node.output()].values();
        let (fresh, slots) = pace(rowed);
        // A row costs several times as much here as in a plain mean.
        let gains = 6 * fresh + 3 * (rows - clean.len()) < *rows;
        (matches!(tensor.element, Element::I8(_)) && leads && cells.is_multiple_of(*rows) && gains)
            .then(|| {
                let reads = [0..clean.start, clean.end - fresh..*rows];
                Self { step, input, reads, kind, clean: clean.clone(), slots }
            })
    }

    /// Adds its step, given the rows that it `reads`, and returns its state.
    pub fn rewrite(&self, cutter: &mut Cutter, front: Option<Piece>, back: Piece) -> State {
        let fresh_rows = self.clean.end - self.reads[1].start;
        let fresh = cutter.part(back, 0..fresh_rows);
        let tail = (back.rows > fresh_rows).then(|| cutter.part(back, fresh_rows..back.rows));
        let edges: Vec<Piece> = front.into_iter().chain(tail).collect();
        let edges = (!edges.is_empty()).then(|| cutter.join(&edges).id);

        let mut step = cutter.original(self.step);
        let channels = cutter.graph[step.node.output()].values();
        let kept = self.clean.len() * cutter.row_values(self.input) / channels;
        let shape = vec![RunningMean::state_bytes(channels, kept, self.slots)];
        let state = cutter.graph.add_tensor(Tensor { shape, ..cutter.graph[self.input].clone() });
        step.node.op = Op::Keep(Keep::Mean { kind: self.kind, kept, slots: self.slots });
        step.node.inputs = [state, fresh.id].into_iter().chain(edges).collect();
        cutter.steps.push(step);
        cutter.state(state)
    }
}
