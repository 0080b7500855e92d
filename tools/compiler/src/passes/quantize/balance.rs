//! Columns of a table come in any units, such as pascals beside volts, and one int8 scale cannot
//! serve them all. Where it pays, each column of a model's ends is brought to -1..1 instead.

use thumbnet::window::{Convolution, Window};

use crate::graph::{Binary, BinaryKind, Clamp, Conv, Element, Graph, Node, Op, Parameters, Tensor};
use crate::range::Range;
use crate::{Model, Result, Scaling, Task};

/// How many times smaller the rounding noise must get, to be worth some float arithmetic.
const WORTHWHILE: f32 = 4.0;

/// The span of each column, which takes it from -1..1 to its own units.
pub(super) struct Spans {
    middles: Vec<f32>,
    reaches: Vec<f32>,
    /// The reach of one scale for all columns, which must cover zero too.
    shared_reach: f32,
}

impl Spans {
    /// The spans of the first `columns` values of each row.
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
            let op = Op::Binary(Binary { kind, clamp: Clamp::NONE });
            output = graph.add_node(op, &[output, constant], real.clone());
        }
        graph.outputs[0] = output;
    }
}

/// The first node that passes `test`, with its weights and biases, if it is a dense layer on one row.
fn dense(graph: &Graph, test: impl Fn(&Node) -> bool) -> Option<(usize, Conv, Vec<f32>, Vec<f32>)> {
    let index = graph.nodes.iter().position(test)?;
    let (conv, Parameters::F32 { weights, bias }) = graph.conv(&graph.nodes[index])? else {
        return None;
    };
    let Convolution { input, window, groups, .. } = conv.geometry;
    let is_dense = window == Window::POINT && input.pixels() == 1 && groups == 1;
    is_dense.then(|| (index, conv, weights.to_vec(), bias.to_vec()))
}

/// Gives the model an input scaling, and undoes that in its first layer, if the layer is dense.
pub(super) fn input(Model { graph, about }: &mut Model, examples: &[f32]) {
    let &[input] = &graph.inputs[..] else { return };
    let (columns, alone) = (graph[input].values(), graph.readers()[input.0] == 1);
    let first = dense(graph, |node| node.inputs[0] == input);
    let Some((index, conv, mut weights, mut bias)) =
        first.filter(|_| alone && about.scaling.is_none())
    else {
        return;
    };
    let spans = Spans::of(examples, columns, columns);
    let noise = |reach: &dyn Fn(usize) -> f32| {
        let term = |(at, weight): (usize, &f32)| f64::from(weight * reach(at % columns)).powi(2);
        weights.iter().enumerate().map(term).sum::<f64>().sqrt() as f32
    };
    let pays = noise(&|_| spans.shared_reach) > WORTHWHILE * noise(&|at| spans.reaches[at]);
    if !pays || weights.len() != columns * bias.len() {
        return;
    }
    for (filter, bias) in weights.chunks_mut(columns).zip(&mut bias) {
        for ((weight, middle), reach) in filter.iter_mut().zip(&spans.middles).zip(&spans.reaches) {
            *bias += *weight * middle;
            *weight *= reach;
        }
    }
    graph.set_conv(index, conv, Parameters::F32 { weights: &weights, bias: &bias });
    let gain = spans.reaches.iter().map(|reach| reach.recip()).collect();
    about.scaling = Some(Scaling { offset: spans.middles, gain });
}

/// Makes a regression's last layer, if it is dense, write -1..1, and gives the way back.
pub(super) fn output(model: &mut Model, examples: &[f32]) -> Result<Option<Spans>> {
    let Task::Regress(targets) = &model.about.task else { return Ok(None) };
    let mut runner = model.runner()?;
    let spans = Spans::of(&runner.run(examples)?, runner.output_values(), targets.len());
    let (id, graph) = (model.graph.outputs[0], &mut model.graph);
    let coarse = spans.reaches.iter().any(|reach| spans.shared_reach > WORTHWHILE * reach);
    let pays = coarse && graph.readers()[id.0] == 1;
    let last = dense(graph, |node| node.outputs == [id]);
    let Some((index, conv @ Conv { clamp: Clamp::NONE, .. }, mut weights, mut bias)) =
        last.filter(|last| pays && last.3.len() == targets.len())
    else {
        return Ok(None);
    };
    let filters = weights.chunks_mut(conv.geometry.filter_len()).zip(&mut bias);
    for ((filter, bias), (middle, reach)) in filters.zip(spans.middles.iter().zip(&spans.reaches)) {
        filter.iter_mut().for_each(|weight| *weight /= reach);
        *bias = (*bias - middle) / reach;
    }
    graph.set_conv(index, conv, Parameters::F32 { weights: &weights, bias: &bias });
    Ok(Some(spans))
}
