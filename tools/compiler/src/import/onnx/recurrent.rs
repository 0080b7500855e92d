//! ONNX's `LSTM`, `GRU` and `RNN`, as a loop round each direction's cell.

use std::ops::Range;

use super::Reader;
use super::proto::Node;
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::{BinaryKind, Clamp, Unary};
use crate::import::Operands;
use crate::import::builder::{Array, Builder, Filters, Turn, Value};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Rnn,
    /// Whether the reset gate comes after the recurrent weights, as in PyTorch.
    Gru {
        resets_after: bool,
    },
    Lstm,
}

/// One direction of a layer. Rows of the weights and biases are gate after gate.
struct Cell {
    kind: Kind,
    units: usize,
    /// The weights and biases on the input.
    input: (Value, Value),
    /// The weights and biases on the hidden state.
    recurrent: (Value, Value),
    peepholes: Option<Value>,
    /// For the gates, the candidate and the output, as far as the cell has them.
    activations: Vec<Unary>,
    clip: Clamp,
}

impl Reader<'_> {
    /// The outputs of each step, the last hidden state and, for an LSTM, the last cell state.
    pub(super) fn recurrent(&mut self, node: &Node) -> Result<Vec<Value>> {
        let (kind, gates, usual) = match node.operator.as_str() {
            "LSTM" => (Kind::Lstm, 4, vec![Unary::Sigmoid, Unary::Tanh, Unary::Tanh]),
            "GRU" => (
                Kind::Gru { resets_after: node.flag("linear_before_reset") },
                3,
                vec![Unary::Sigmoid, Unary::Tanh],
            ),
            _ => (Kind::Rnn, 1, vec![Unary::Tanh]),
        };
        ensure!(
            !node.flag("input_forget"),
            "it couples its input and forget gates; export it without"
        );
        let batch_first = node.flag("layout");
        let mut time_first = |operand| match self.optional(node, operand)? {
            Some(value) if batch_first => self.b.transpose(&value, &[1, 0, 2]).map(Some),
            value => Ok(value),
        };
        let (x, initial) = (
            time_first(0)?.ok_or(invalid!("its input 0 is missing"))?,
            [time_first(5)?, time_first(6)?],
        );
        let (weights, recurrent) = (self.operand(node, 1)?, self.operand(node, 2)?);
        let (&[turns, batch, _], &[directions @ 1..=2, rows, units @ (1..)]) =
            (x.shape(), recurrent.shape())
        else {
            return Err(invalid!(
                "weights {:?} do not fit input {:?}",
                recurrent.shape(),
                x.shape()
            ));
        };
        self.b.note_sequence(&x);
        ensure!(rows == gates * units, "its weights have {rows} rows for {units} units");
        if let Some(lengths) = self.optional(node, 4)? {
            let whole = lengths
                .constant()
                .is_ok_and(|all| all.values.iter().all(|&len| len == turns as f64));
            ensure!(whole, "its sequences differ in length; export it without packed sequences");
        }
        let zeros = |b: &mut Builder, shape: &[usize]| {
            b.expand(&Array::scalar(0.0), shape).map(Value::from)
        };
        let bias = self
            .optional(node, 3)?
            .map_or_else(|| zeros(&mut self.b, &[directions, 2 * rows]), Ok)?;
        let peepholes = self.optional(node, 7)?;
        let activations = activations(node, usual.repeat(directions))?;
        let clip = node.attribute("clip").map_or(Clamp::NONE, |at| Clamp::new(-at.float, at.float));

        let mut results: [Vec<Value>; 3] = Default::default();
        for (direction, activations) in activations.chunks(usual.len()).enumerate() {
            let b = &mut self.b;
            let own = |b: &mut Builder, all: &Value| {
                ensure!(
                    all.shape().first() == Some(&directions),
                    "shape {:?} has no row for each direction",
                    all.shape()
                );
                b.take(all, 0, &[direction])?.squeeze(&[0])
            };
            let biases = own(b, &bias)?.reshape(&[2 * rows])?;
            let biases = b.split(&biases, 0, &[rows, rows])?;
            let cell = Cell {
                kind,
                units,
                clip,
                input: (own(b, &weights)?, biases[0].clone()),
                recurrent: (own(b, &recurrent)?, biases[1].clone()),
                peepholes: peepholes
                    .as_ref()
                    .map(|all| own(b, all)?.reshape(&[3, units]))
                    .transpose()?,
                activations: activations.to_vec(),
            };
            let first = |given: &Option<Value>| match given {
                Some(all) => own(b, all)?.reshape(&[batch, units]),
                None => zeros(b, &[batch, units]),
            };
            let carried = initial[..1 + usize::from(kind == Kind::Lstm)]
                .iter()
                .map(first)
                .collect::<Result<_>>()?;
            let backwards = direction == 1 || node.text("direction") == b"reverse";
            let step = |b: &mut Builder, turn: Turn| {
                let carried = cell.step(b, &turn.rows[0], &turn.carried)?;
                Ok(Turn { rows: vec![carried[0].clone()], carried })
            };
            let last = match turns {
                1 => step(b, Turn { carried, rows: vec![x.squeeze(&[0])?] })?,
                _ => Builder::repeat(
                    b,
                    |b| b,
                    (turns, backwards),
                    Turn { carried, rows: vec![x.clone()] },
                    step,
                )?,
            };
            results[0].push(last.rows[0].reshape(&[turns, 1, batch, units])?);
            for (results, state) in results[1..].iter_mut().zip(last.carried) {
                results.push(state.unsqueeze(&[0])?);
            }
        }
        let join = |(output, directions): (usize, &Vec<Value>)| {
            let joined = self.b.concat(directions, i64::from(output == 0))?;
            match (batch_first, output) {
                (false, _) => Ok(joined),
                (true, 0) => self.b.transpose(&joined, &[2, 0, 1, 3]),
                (true, _) => self.b.transpose(&joined, &[1, 0, 2]),
            }
        };
        results.iter().filter(|directions| !directions.is_empty()).enumerate().map(join).collect()
    }
}

/// The activations that the node names, in place of the `usual` ones.
fn activations(node: &Node, usual: Vec<Unary>) -> Result<Vec<Unary>> {
    let Some(names) = node.attribute("activations").map(|names| &names.texts) else {
        return Ok(usual);
    };
    ensure!(names.len() >= usual.len(), "it names {} activations", names.len());
    let function = |name: &prost::bytes::Bytes| match &name.to_ascii_lowercase()[..] {
        b"sigmoid" => Ok(Unary::Sigmoid),
        b"tanh" => Ok(Unary::Tanh),
        b"relu" => Ok(Unary::Clamp(Clamp::RELU)),
        _ => Err(invalid!(
            "its activation is {:?}; retrain with sigmoid, tanh or ReLU",
            String::from_utf8_lossy(name)
        )),
    };
    names.iter().take(usual.len()).map(function).collect()
}

impl Cell {
    /// The next states, the hidden one first.
    fn step(&self, b: &mut Builder, x: &Value, states: &[Value]) -> Result<Vec<Value>> {
        let hidden = &states[0];
        match self.kind {
            Kind::Rnn => {
                let sum = self.both(b, x, hidden, 0..1)?;
                Ok(vec![self.activate(b, &sum, 0)?])
            }
            Kind::Gru { resets_after } => {
                let sum = self.both(b, x, hidden, 0..2)?;
                let gates = self.activate(b, &sum, 0)?;
                let gates = b.split(&gates, 1, &[self.units; 2])?;
                let (update, reset) = (&gates[0], &gates[1]);
                let sum = if resets_after {
                    let past = self.dense(b, hidden, &self.recurrent, 2..3)?;
                    let (past, now) = (mul(b, reset, &past)?, self.dense(b, x, &self.input, 2..3)?);
                    add(b, &now, &past)?
                } else {
                    let past = mul(b, reset, hidden)?;
                    self.both(b, x, &past, 2..3)?
                };
                let candidate = self.activate(b, &sum, 1)?;
                let change = b.binary(BinaryKind::Sub, hidden, &candidate, Clamp::NONE)?;
                let kept = mul(b, update, &change)?;
                Ok(vec![add(b, &candidate, &kept)?])
            }
            Kind::Lstm => {
                let (sums, old) = (self.both(b, x, hidden, 0..4)?, &states[1]);
                let sums = b.split(&sums, 1, &[self.units; 4])?;
                let gate = |b: &mut Builder, index: usize, cell: &Value| {
                    let Some(peepholes) = &self.peepholes else {
                        return self.activate(b, &sums[index], 0);
                    };
                    let weights = b.take(peepholes, 0, &[index])?;
                    let peep = mul(b, cell, &weights)?;
                    let sum = add(b, &sums[index], &peep)?;
                    self.activate(b, &sum, 0)
                };
                let (input, forget, candidate) =
                    (gate(b, 0, old)?, gate(b, 2, old)?, self.activate(b, &sums[3], 1)?);
                let (kept, added) = (mul(b, &forget, old)?, mul(b, &input, &candidate)?);
                let cell = add(b, &kept, &added)?;
                let (output, shown) = (gate(b, 1, &cell)?, b.unary(&cell, self.activations[2])?);
                Ok(vec![mul(b, &output, &shown)?, cell])
            }
        }
    }

    /// The sums of some gates, over both the input and the hidden state.
    fn both(
        &self,
        b: &mut Builder,
        x: &Value,
        hidden: &Value,
        gates: Range<usize>,
    ) -> Result<Value> {
        let now = self.dense(b, x, &self.input, gates.clone())?;
        let past = self.dense(b, hidden, &self.recurrent, gates)?;
        add(b, &now, &past)
    }

    fn dense(
        &self,
        b: &mut Builder,
        x: &Value,
        (weights, bias): &(Value, Value),
        gates: Range<usize>,
    ) -> Result<Value> {
        let rows = Vec::from_iter(gates.start * self.units..gates.end * self.units);
        ensure!(
            weights.shape().first() == bias.shape().first(),
            "its weights do not fit its biases"
        );
        let mut take = |all| Result::<_>::Ok(b.take(all, 0, &rows)?.constant()?.clone());
        let filters = Filters { weights: take(weights)?, bias: Some(take(bias)?), scales: None };
        b.dense(x, filters, Clamp::NONE)
    }

    fn activate(&self, b: &mut Builder, sum: &Value, activation: usize) -> Result<Value> {
        let clipped = match self.clip {
            Clamp::NONE => sum.clone(),
            clip => b.unary(sum, Unary::Clamp(clip))?,
        };
        b.unary(&clipped, self.activations[activation])
    }
}

fn add(b: &mut Builder, x: &Value, y: &Value) -> Result<Value> {
    b.binary(BinaryKind::Add, x, y, Clamp::NONE)
}

fn mul(b: &mut Builder, x: &Value, y: &Value) -> Result<Value> {
    b.binary(BinaryKind::Mul, x, y, Clamp::NONE)
}
