//! Which real values each tensor's 256 steps should cover.

use crate::compile::real_values;
use crate::error::ensure;
use crate::graph::{Clamp, Graph, Node, Op, PoolKind, Quantization, TensorId, Unary};
use crate::{Model, Result, Task};

/// Past these inputs, the int8 tanh and sigmoid are at their limits.
const TANH_FLAT: f32 = 3.2;
const SIGMOID_FLAT: f32 = 6.3;
/// This far below the largest of its row, a score's int8 softmax or log-softmax is at its limit.
const SOFTMAX_FLAT: f32 = 8.0;
const LOG_SOFTMAX_FLAT: f32 = 16.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Range {
    pub min: f32,
    pub max: f32,
}

impl Range {
    pub const EMPTY: Self = Self { min: f32::INFINITY, max: f32::NEG_INFINITY };

    fn of(values: &[f32]) -> Self {
        values.iter().fold(Self::EMPTY, |range, &value| range.with(value))
    }

    pub fn with(self, value: f32) -> Self {
        self.union(Self { min: value, max: value })
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn span(self) -> f32 {
        self.max - self.min
    }

    fn clamp(self, min: Option<f32>, max: Option<f32>) -> Self {
        let limit = |value: f32| Clamp { min, max }.apply(value.into()) as f32;
        Self { min: limit(self.min), max: limit(self.max) }
    }

    /// The finest steps that cover the range, and hit zero and one end exactly.
    pub fn quantization(self) -> Quantization {
        let Self { min, max } = self.with(0.0);
        if max - min < 1e-20 {
            return Quantization { scale: 1.0 / 255.0, zero_point: -128 };
        }
        let below = (-min / (max - min) * 255.0).round();
        let step = |reach: f32, steps: f32| if steps > 0.0 { reach / steps } else { 0.0 };
        let scale = step(-min, below).max(step(max, 255.0 - below));
        Quantization { scale, zero_point: below as i32 - 128 }
    }
}

/// What one tensor held over all the examples.
#[derive(Clone, Copy)]
struct Seen {
    values: Range,
    /// The least of the largest values of its rows.
    weakest_winner: f32,
}

impl Seen {
    /// The range without scores that are always `margin` or more behind the winner.
    fn contenders(self, margin: f32) -> Range {
        self.values.clamp(Some(self.weakest_winner - margin), None)
    }
}

/// The range for each tensor: what it holds on the examples, less what no reader can tell apart.
pub(super) fn calibrate(model: &Model, examples: &[f32]) -> Result<Vec<Range>> {
    let (graph, seen) = (&model.graph, observe(model, examples)?);
    let mut ranges = vec![Range::EMPTY; seen.len()];
    for id in graph.inputs.iter().chain(&graph.outputs) {
        ranges[id.0] = seen[id.0].values;
    }
    if let Task::Classify(_) = model.about.task {
        // Finer steps near the top leave fewer ties between the best two classes.
        let scores = graph.outputs[0].0;
        if graph.tensors[scores].shape.last() > Some(&1) {
            ranges[scores] = seen[scores].contenders(SOFTMAX_FLAT);
        }
    }
    for node in graph.nodes.iter().rev() {
        for id in &node.inputs {
            ranges[id.0] = ranges[id.0].union(needed(node, seen[id.0], ranges[node.output.0]));
        }
    }
    Ok(ranges)
}

/// The range that a node needs an input to cover, for its output to cover `output`.
fn needed(node: &Node, input: Seen, output: Range) -> Range {
    let within = |limit: f32| input.values.clamp(Some(-limit), Some(limit));
    match node.op {
        Op::Pool { kind: PoolKind::Average, .. } => input.values.union(output),
        ref op if op.keeps_quantization() => output,
        Op::Unary(Unary::Clamp(_)) => output,
        Op::Unary(Unary::Tanh) => within(TANH_FLAT),
        Op::Unary(Unary::Sigmoid) => within(SIGMOID_FLAT),
        Op::Unary(Unary::HardSwish) => input.values.clamp(Some(-3.0), None),
        Op::Softmax { beta } => input.contenders(SOFTMAX_FLAT / beta),
        Op::LogSoftmax => input.contenders(LOG_SOFTMAX_FLAT),
        _ => input.values,
    }
}

fn observe(model: &Model, examples: &[f32]) -> Result<Vec<Seen>> {
    let Graph { tensors, .. } = &model.graph;
    let unseen = Seen { values: Range::EMPTY, weakest_winner: f32::INFINITY };
    let (mut seen, mut overflow) = (vec![unseen; tensors.len()], None);
    let mut record = |id: TensorId, bytes: &[u8]| {
        let (tensor, seen) = (&tensors[id.0], &mut seen[id.0]);
        let values = real_values(tensor.element, bytes);
        if !values.iter().all(|value| value.is_finite()) {
            overflow.get_or_insert(&tensor.name);
        }
        for row in values.chunks(tensor.shape.last().copied().unwrap_or(1)).map(Range::of) {
            seen.values = seen.values.union(row);
            seen.weakest_winner = seen.weakest_winner.min(row.max);
        }
    };
    for (index, tensor) in tensors.iter().enumerate() {
        tensor.constant.iter().for_each(|bytes| record(TensorId(index), bytes));
    }
    let mut tracer = model.tracer()?;
    let cases = tracer.runner().encode(examples)?;
    for case in cases.chunks(tracer.runner().input_bytes()) {
        tracer.trace(case, &mut record)?;
    }
    ensure!(
        overflow.is_none(),
        "tensor {:?} is not finite on the examples",
        overflow.unwrap_or(&String::new())
    );
    Ok(seen)
}
