//! A detector is calibrated on normal data, and its job is all the rest.
//!
//! Steps that only covered the examples would clip a fault until it looked normal. So:
//!
//! - The input gets half as much room again, and the other tensors are also calibrated on made-up
//!   faults within that room, up to those that score well above the threshold.
//! - An input that saturates even so adds a penalty, which is enough to flag it.

use thumbnet::window::{Axis, Shape, Window};

use crate::graph::{
    Binary, BinaryKind, Clamp, Element, Graph, Op, Pool, PoolKind, Quantization, Tensor, Unary,
};
use crate::range::Range;
use crate::{Model, Result, Task};

/// The width of the input's range, over that of the examples. Normal data hardly ever passes it,
/// and it costs just over half a bit.
const ROOM: f32 = 1.5;
/// A clustering gets only enough to keep its examples off the ends, because any coarser steps tie
/// its two nearest centres more often.
const HAIR: f32 = 1.02;
/// Made-up faults: enough to try each of a few dozen channels at many levels.
const FAULTS: usize = 2048;

pub(super) struct Detector {
    /// The standardised cases to calibrate on.
    pub cases: Vec<f32>,
    input: Range,
    /// A score that is clearly not normal.
    alarming: f32,
    /// What a saturated input adds to the scores.
    penalty: f32,
}

impl Detector {
    /// For a model that scores how unusual its one input is, and the standardised `examples`.
    pub fn new(model: &Model, examples: &[f32]) -> Result<Option<Self>> {
        let (graph, task) = (&model.graph, &model.about.task);
        let (&[input], &[_], Task::Anomaly { .. } | Task::Cluster) =
            (&graph.inputs[..], &graph.outputs[..], task)
        else {
            return Ok(None);
        };
        let (len, mut runner) = (graph[input].values(), model.runner()?);
        // The distance to the nearest centre stands in for a clustering's score.
        let mut score = |cases: &[f32]| -> Result<Vec<f32>> {
            let outputs = runner.run_raw(bytemuck::cast_slice(cases))?;
            let outputs = runner.decode(&outputs)?;
            Ok(outputs.chunks(runner.output_values()).map(|row| Range::of(row).min).collect())
        };
        let scores = score(examples)?;
        let Range { min: lowest, max: highest } = Range::of(&scores);
        let Task::Anomaly { threshold } = *task else {
            let (input, alarming) = (widened(Range::of(examples), HAIR), HAIR * highest);
            return Ok(Some(Self { cases: examples.to_vec(), input, alarming, penalty: alarming }));
        };
        let lowest = lowest.min(threshold);
        let alarming = threshold + (threshold - lowest).max(threshold.abs() / 8.0);
        let up_to_alarming = |cases: &[f32], scores: Vec<f32>| -> Vec<f32> {
            let kept = cases.chunks(len).zip(scores).filter(|&(_, score)| score <= alarming);
            kept.flat_map(|(case, _)| case).copied().collect()
        };

        let mut cases = up_to_alarming(examples, scores);
        if cases.is_empty() {
            cases = examples.to_vec();
        }
        let room = widened(Range::of(&cases), ROOM);
        let channels = graph[input].shape.last().copied().unwrap_or(1);
        let faults = stuck_channels(&cases, len, channels, room);
        cases.extend(up_to_alarming(&faults, score(&faults)?));
        Ok(Some(Self { cases, input: room, alarming, penalty: alarming - lowest }))
    }

    /// Makes the input's range cover the room, and the output's an alarming score.
    pub fn widen(&self, graph: &Graph, ranges: &mut [Range]) {
        let [input, output] = [graph.inputs[0].0, graph.outputs[0].0];
        ranges[input] = ranges[input].union(self.input);
        ranges[output] = ranges[output].with(self.alarming);
    }

    /// Adds the penalty to the quantized graph.
    pub fn guard(&self, graph: &mut Graph) {
        let (mut input, scores, layers) = (graph.inputs[0], graph.outputs[0], graph.nodes.len());
        if let Element::I16(_) = graph[input].element {
            let coarse = Tensor { element: Element::I8(self.input.int8()), ..graph[input].clone() };
            input = graph.add_node(Op::Convert, &[input], coarse);
        }
        let steps = graph[input].element.steps();
        let real = |stored: f32| steps.scale * (stored - steps.zero_point as f32);
        // Zero is always within the steps, so an end that is zero is one that normal data reaches.
        let limit = |end: f32, inside: f32| (real(end) != 0.0).then(|| real(inside));
        let limits = Clamp { min: limit(-128.0, -127.5), max: limit(127.0, 126.5) };
        let flag = |shape: &[usize], scale| {
            Tensor::new("saturation", shape, Element::I8(Quantization { scale, zero_point: 0 }))
        };

        let len = graph[input].values();
        let each = graph.add_node(Op::Unary(Unary::Outside(limits)), &[input], flag(&[len], 1.0));
        let window = Window { rows: Axis::POINT, columns: Axis::valid(len, 1) };
        let pool =
            Pool { kind: PoolKind::Max, input: Shape::new(1, len, 1), window, clamp: Clamp::NONE };
        let any = graph.add_node(Op::Pool(pool), &[each], flag(&[1], 1.0));
        let mut penalty =
            graph.add_node(Op::Reshape, &[any], flag(&[1], self.penalty.max(f32::MIN_POSITIVE)));
        if let element @ Element::I16(_) = graph[scores].element {
            let fine = Tensor { element, ..graph[penalty].clone() };
            penalty = graph.add_node(Op::Convert, &[penalty], fine);
        }
        // These go first, so that the layers can still overwrite the input.
        graph.nodes.rotate_left(layers);
        let add = Op::Binary(Binary { kind: BinaryKind::Add, clamp: Clamp::NONE });
        graph.outputs[0] = graph.add_node(add, &[scores, penalty], graph[scores].clone());
    }
}

/// The range about the same middle that is `factor` times as wide.
fn widened(range: Range, factor: f32) -> Range {
    let margin = (factor - 1.0) * range.span() / 2.0;
    Range { min: range.min - margin, max: range.max + margin }
}

/// Examples in which one channel is stuck at some level of `room`.
fn stuck_channels(examples: &[f32], len: usize, channels: usize, room: Range) -> Vec<f32> {
    let mut random = thumbnet::random::Random::new(1);
    let fault = |index: usize| {
        let first = random.below(examples.len() / len) * len;
        let (mut case, level) =
            (examples[first..][..len].to_vec(), room.min + random.unit() * room.span());
        case.iter_mut().skip(index % channels).step_by(channels).for_each(|value| *value = level);
        case
    };
    (0..FAULTS).flat_map(fault).collect()
}
