//! Steps on some of the rows of a tensor.

use std::ops::Range;

use super::flow::Flow;
use crate::graph::{Concat, Graph, Op, Slice, State, Tensor, TensorId};
use crate::ops::keep::Keep;
use crate::passes::fuse::{Fused, Steps};

/// A new tensor that holds some rows of an original one.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub id: TensorId,
    pub of: TensorId,
    pub rows: usize,
}

/// Collects new steps, and their tensors.
pub(super) struct Cutter<'a> {
    flow: &'a Flow<'a>,
    pub graph: Graph,
    pub steps: Vec<Fused>,
}

impl<'a> Cutter<'a> {
    pub fn new(flow: &'a Flow<'a>) -> Self {
        Self { flow, graph: flow.given.graph.clone(), steps: Vec::new() }
    }

    /// Adds the original steps that do not stream.
    pub fn finish(mut self, streaming: &[bool]) -> Steps {
        let others = self.flow.given.steps.iter().zip(streaming).filter(|step| !step.1);
        self.steps.extend(others.map(|step| step.0.clone()));
        Steps { graph: self.graph, steps: self.steps }
    }

    /// The values in each row of an original tensor.
    pub fn row_values(&self, of: TensorId) -> usize {
        self.graph[of].values() / self.flow.tensors[&of].rows
    }

    /// A tensor that nothing writes yet.
    pub fn piece(&mut self, of: TensorId, rows: usize) -> Piece {
        let (mut shape, axis) = self.row_shape(of);
        shape[axis] *= rows;
        let tensor = Tensor { shape, ..self.graph[of].clone() };
        Piece { id: self.graph.add_tensor(tensor), of, rows }
    }

    /// A state that a [`Keep`] updates where it lies.
    pub fn state(&mut self, id: TensorId) -> State {
        State { initial: self.zeros(id), before: id, after: id }
    }

    pub fn original(&self, step: usize) -> Fused {
        self.flow.given.steps[step].clone()
    }

    /// A constant with the size of a tensor. What a history holds at first is never used.
    pub fn zeros(&mut self, id: TensorId) -> TensorId {
        let tensor = self.graph[id].clone().holding(&vec![0u8; self.graph[id].bytes()]);
        self.graph.add_tensor(tensor)
    }

    /// Some of a piece's rows.
    pub fn part(&mut self, piece: Piece, rows: Range<usize>) -> Piece {
        if rows.len() == piece.rows {
            return piece;
        }
        let (shape, axis) = self.row_shape(piece.of);
        let (start, len) = (shape[axis] * rows.start, shape[axis] * rows.len());
        self.apply(Op::Slice(Slice { axis, start, step: 1, len }), &[piece], rows.len())
    }

    /// Pieces of one tensor, end to end.
    pub fn join(&mut self, pieces: &[Piece]) -> Piece {
        if let [only] = pieces {
            return *only;
        }
        let axis = self.row_shape(pieces[0].of).1;
        self.apply(Op::Concat(Concat { axis }), pieces, pieces.iter().map(|piece| piece.rows).sum())
    }

    pub fn keep(&mut self, keep: Keep, inputs: &[Piece], rows: usize) -> Piece {
        self.apply(Op::Keep(keep), inputs, rows)
    }

    /// Makes the original tensor out of a piece that has all its rows.
    pub fn restore(&mut self, Piece { id, of, .. }: Piece) {
        self.steps.push(Fused::extra(&self.graph[of].name, Op::Reshape, vec![id], vec![of]));
    }

    /// Does an original step with `op` and these inputs, each with its place, in place of its own.
    pub fn redo(&mut self, step: usize, op: Op, inputs: &[(usize, Piece)], rows: usize) -> Piece {
        let mut step = self.original(step);
        let output = self.piece(step.node.output(), rows);
        inputs.iter().for_each(|&(place, piece)| step.node.inputs[place] = piece.id);
        (step.node.op, step.node.outputs) = (op, vec![output.id]);
        self.steps.push(step);
        output
    }

    fn apply(&mut self, op: Op, inputs: &[Piece], rows: usize) -> Piece {
        let (output, inputs) =
            (self.piece(inputs[0].of, rows), inputs.iter().map(|piece| piece.id));
        let name = &self.graph[output.id].name;
        self.steps.push(Fused::extra(name, op, inputs.collect(), vec![output.id]));
        output
    }

    /// The shape of one row of an original tensor, and the axis along which rows join.
    fn row_shape(&self, of: TensorId) -> (Vec<usize>, usize) {
        let (tensor, rows) = (&self.graph[of], self.flow.tensors[&of].rows);
        match tensor.row_axis().filter(|&axis| tensor.shape[axis].is_multiple_of(rows)) {
            Some(axis) => {
                let mut shape = tensor.shape.clone();
                shape[axis] /= rows;
                (shape, axis)
            }
            None => (vec![1, self.row_values(of)], 0),
        }
    }
}
