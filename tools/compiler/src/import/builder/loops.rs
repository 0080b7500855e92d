//! Loops over the first axis of some sequences.

use thumbnet::window::Window;

use super::view::View;
use super::{Builder, Value};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::{
    Element, LoopEnd, LoopStart, MAX_NODES, Node, Op, Stack, Tensor, TensorId, Transpose,
};
use crate::tensor::count;

/// What goes into or comes out of a loop, or one turn of it.
pub(crate) struct Turn {
    /// The values that go from each turn to the next.
    pub carried: Vec<Value>,
    /// Sequences outside the loop, and inside it one row of each, without that first axis.
    pub rows: Vec<Value>,
}

impl Builder {
    /// Whether a loop is being built. There cannot be another inside it.
    pub fn is_in_loop(&self) -> bool {
        self.is_in_loop
    }

    /// Notes that a recurrent layer reads `x`. If its features come straight from the last axis of
    /// the model's input, that axis holds the channels, whatever is usual in the format.
    pub fn note_sequence(&mut self, x: &Value) {
        let keeps_last_axis = |node: &Node| match &node.op {
            Op::Conv(conv) => conv.geometry.window == Window::POINT,
            Op::Transpose(Transpose { permutation }) => {
                permutation.last() == permutation.iter().max()
            }
            op => !matches!(op, Op::Pool(_)),
        };
        let is_last =
            matches!(x, Value::Signal(view) if view.runs.last().is_none_or(|run| run.stride == 1));
        self.channels_first &= !(is_last && self.graph.nodes.iter().all(keeps_last_axis));
    }

    /// Runs `body` once for each of `turns` rows. `reader` is whatever holds the builder.
    pub fn repeat<R>(
        reader: &mut R,
        builder: fn(&mut R) -> &mut Self,
        (turns, backwards): (usize, bool),
        given: Turn,
        body: impl FnOnce(&mut R, Turn) -> Result<Turn>,
    ) -> Result<Turn> {
        let b = builder(reader);
        ensure!(!b.is_in_loop, "it is a loop inside another; unroll one of the two before export");
        let carried = given.carried.len();
        let mut shapes = Vec::from_iter(given.carried.iter().map(|value| value.shape().to_vec()));
        for sequence in &given.rows {
            let Some((_, row)) = sequence.shape().split_first().filter(|axes| *axes.0 == turns)
            else {
                return Err(invalid!("it takes {turns} turns over shape {:?}", sequence.shape()));
            };
            shapes.push(row.to_vec());
        }
        let parts = shapes[carried..].iter().map(|row| row.iter().product()).collect();
        let inputs = b.tensors(&given)?;
        let start = LoopStart { turns, carried, parts, skipped: 0, backwards };
        let (handed, turn) = b.loop_node(Op::LoopStart(start), (&[], &inputs), shapes, carried)?;

        // What the body stores in order exists only inside it.
        let stored = b.stored.clone();
        b.is_in_loop = true;
        let result = body(reader, turn);
        let b = builder(reader);
        let result = result.and_then(|result| Ok((b.tensors(&result)?, result)));
        (b.stored, b.is_in_loop) = (stored, false);
        let (mut results, Turn { carried: next, rows }) = result?;

        ensure!(next.len() == carried, "its body gives {} values for {carried}", next.len());
        for (result, &handed) in results.iter_mut().zip(&handed[..carried]) {
            let Tensor { shape, element, .. } = b.graph[handed].clone();
            if b.graph[*result].element != element {
                *result = b.node(Op::Reshape, &[*result], &shape, element)?;
            }
        }
        let mut shapes = Vec::from_iter(next.iter().map(|value| value.shape().to_vec()));
        shapes.extend(rows.iter().map(|row| [&[turns], row.shape()].concat()));
        let stack = |shape: &Vec<usize>| Ok(Stack { values: count(shape)?, skipped: 0 });
        let stacks = shapes[carried..].iter().map(stack).collect::<Result<_>>()?;
        let end = Op::LoopEnd(LoopEnd { carried, stacks, backwards });
        Ok(b.loop_node(end, (&handed[..carried], &results), shapes, carried)?.1)
    }

    fn tensors(&mut self, turn: &Turn) -> Result<Vec<TensorId>> {
        turn.carried.iter().chain(&turn.rows).map(|value| self.tensor(value)).collect()
    }

    /// Adds an end of a loop, with an output of each shape and of the type of each of `sources`.
    fn loop_node(
        &mut self,
        op: Op,
        (handed, sources): (&[TensorId], &[TensorId]),
        shapes: Vec<Vec<usize>>,
        carried: usize,
    ) -> Result<(Vec<TensorId>, Turn)> {
        ensure!(self.graph.nodes.len() < MAX_NODES, "the model has more than {MAX_NODES} nodes");
        let elements: Vec<Element> = sources.iter().map(|&id| self.graph[id].element).collect();
        let (mut outputs, mut values) = (Vec::new(), Vec::new());
        for (shape, element) in shapes.iter().zip(elements) {
            let tensor = Tensor::new(&self.name, shape, element);
            tensor.validate()?;
            outputs.push(self.graph.add_tensor(tensor));
            values.push(Value::Signal(View::plain(outputs[outputs.len() - 1], shape)));
        }
        let node = Node {
            name: self.name.clone(),
            op,
            inputs: [handed, sources].concat(),
            outputs: outputs.clone(),
        };
        self.graph.validate_node(&node)?;
        self.graph.nodes.push(node);
        let rows = values.split_off(carried);
        Ok((outputs, Turn { carried: values, rows }))
    }
}
