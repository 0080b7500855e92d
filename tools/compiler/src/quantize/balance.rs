//! Columns of a table come in any units, such as pascals beside volts, and one int8 scale cannot
//! serve them all. Where it pays, each column of a model's ends is brought to -1..1 instead.

use thumbnet::window::Window;

use super::ranges::Range;
use crate::graph::{BinaryKind, Clamp, Element, Graph, Node, Op, Parameters, Tensor, TensorId};
use crate::{Model, Result, Scaling, Task};

/// How many times smaller the rounding noise must get, to be worth some float arithmetic.
const WORTHWHILE: f32 = 4.0;

/// Takes each column from -1..1 to its own units.
pub(super) struct Units {
    middles: Vec<f32>,
    reaches: Vec<f32>,
    /// The reach of one scale for all columns, which must cover zero too.
    shared_reach: f32,
}

impl Units {
    /// The units of the first `columns` values of each row.
    fn of(values: &[f32], row_len: usize, columns: usize) -> Self {
        let mut ranges = vec![Range::EMPTY; columns];
        for row in values.chunks(row_len) {
            ranges.iter_mut().zip(row).for_each(|(range, &value)| *range = range.with(value));
        }
        let shared = ranges.iter().fold(Range::EMPTY.with(0.0), |all, &range| all.union(range));
        let reach = |range: &Range| if range.span() > 0.0 { range.span() } else { shared.span() };
        Self {
            middles: ranges.iter().map(|range| range.min.midpoint(range.max)).collect(),
            reaches: ranges.iter().map(|range| reach(range) / 2.0).collect(),
            shared_reach: shared.span() / 2.0,
        }
    }

    /// Makes the int8 graph's first output f32, in these units.
    pub fn restore(self, graph: &mut Graph) {
        let mut output = graph.outputs[0];
        let real = Tensor::new(&graph[output].name, &graph[output].shape, Element::F32);
        output = graph.add_node(Op::Convert, &[output], real.clone());
        for (kind, values) in [(BinaryKind::Mul, self.reaches), (BinaryKind::Add, self.middles)] {
            let constant = graph.add_constant(&real.name, &real.shape, &values);
            let op = Op::Binary { kind, clamp: Clamp::NONE };
            output = graph.add_node(op, &[output, constant], real.clone());
        }
        graph.outputs[0] = output;
    }
}

/// The weights and biases of a dense layer on one row, with its clamp.
fn dense(node: &mut Node) -> Option<(&mut [f32], &mut [f32], Clamp)> {
    let Op::Conv { geometry, parameters: Parameters::F32 { weights, bias }, clamp } = &mut node.op
    else {
        return None;
    };
    let is_dense =
        geometry.window == Window::POINT && geometry.input.pixels() == 1 && geometry.groups == 1;
    is_dense.then_some((weights, bias, *clamp))
}

fn readers(graph: &Graph, id: TensorId) -> usize {
    let read = graph.nodes.iter().flat_map(|node| &node.inputs).chain(&graph.outputs);
    read.filter(|&&other| other == id).count()
}

/// Gives the model an input scaling, and undoes that in its first layer, if the layer is dense.
pub(super) fn input(Model { graph, about }: &mut Model, examples: &[f32]) {
    let &[input] = &graph.inputs[..] else { return };
    let (columns, alone) = (graph[input].values(), readers(graph, input) == 1);
    let first = graph.nodes.iter_mut().find(|node| node.inputs == [input]).and_then(dense);
    let Some((weights, bias, _)) = first.filter(|_| alone && about.scaling.is_none()) else {
        return;
    };
    let units = Units::of(examples, columns, columns);
    let noise = |reach: &dyn Fn(usize) -> f32| {
        let term = |(at, weight): (usize, &f32)| f64::from(weight * reach(at % columns)).powi(2);
        weights.iter().enumerate().map(term).sum::<f64>().sqrt() as f32
    };
    let pays = noise(&|_| units.shared_reach) > WORTHWHILE * noise(&|at| units.reaches[at]);
    if !pays || weights.len() != columns * bias.len() {
        return;
    }
    for (filter, bias) in weights.chunks_mut(columns).zip(bias) {
        for ((weight, middle), reach) in filter.iter_mut().zip(&units.middles).zip(&units.reaches) {
            *bias += *weight * middle;
            *weight *= reach;
        }
    }
    let gain = units.reaches.iter().map(|reach| reach.recip()).collect();
    about.scaling = Some(Scaling { offset: units.middles, gain });
}

/// Makes a regression's last layer, if it is dense, write -1..1, and gives the way back.
pub(super) fn output(model: &mut Model, examples: &[f32]) -> Result<Option<Units>> {
    let Task::Regress(targets) = &model.about.task else { return Ok(None) };
    let mut runner = model.runner()?;
    let units = Units::of(&runner.run(examples)?, runner.output_values(), targets.len());
    let (id, graph) = (model.graph.outputs[0], &mut model.graph);
    let coarse = units.reaches.iter().any(|reach| units.shared_reach > WORTHWHILE * reach);
    let pays = coarse && readers(graph, id) == 1;
    let last = graph.nodes.iter_mut().find(|node| node.output == id).and_then(dense);
    let Some((weights, bias, Clamp::NONE)) =
        last.filter(|last| pays && last.1.len() == targets.len())
    else {
        return Ok(None);
    };
    let filters = weights.chunks_mut(weights.len() / bias.len()).zip(bias);
    for ((filter, bias), (middle, reach)) in filters.zip(units.middles.iter().zip(&units.reaches)) {
        filter.iter_mut().for_each(|weight| *weight /= reach);
        *bias = (*bias - middle) / reach;
    }
    Ok(Some(units))
}
