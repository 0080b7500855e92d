//! What a program needs, beside its stream, to take samples and give events.

use std::ops::Range;

use thumbnet::int8::Multiplier;
use thumbnet::signal::FeatureLine;
use thumbnet::unary::Unary;

use super::Front;
use super::design::{Design, Unit};
use super::events::Rule;
use crate::error::ensure;
use crate::graph::{Element, Graph, MAX_VALUES, Node, Op, Softmax, Tensor, TensorId};
use crate::program::{Channel, Port};
use crate::{About, Model, Result, Task};

/// More than the code of any front end and event rule.
const CODE_BYTES: usize = 5000;

/// The front end and the event rule of a [`Program`](crate::compile::Program).
#[derive(Clone, Debug)]
pub struct Listening {
    /// The front end's settings.
    pub front: Front,
    /// The frames that an answer is about.
    pub window: usize,
    /// The frames from one answer to the next.
    pub every: usize,
    /// The readings by which an event may follow its cause: a window, and the smoothing. A model
    /// with state is taken to remember a second.
    pub delay: usize,
    /// The stream's rows in a frame.
    pub(crate) rows: usize,
    pub(crate) design: Design,
    /// How each feature is stored, or how all are.
    pub(crate) lines: Vec<FeatureLine>,
    pub(crate) rule: Option<Rule>,
}

impl Front {
    /// A model that is this front end and nothing else: it answers with each frame's features.
    pub fn alone(self, element: Element) -> Model {
        let (mut graph, shape) = (Graph::default(), [1, self.features()]);
        let input = graph.add_input("features", &shape, element);
        graph.outputs =
            vec![graph.add_node(Op::Reshape, &[input], Tensor::new("features", &shape, element))];
        Model { graph, about: About { front: Some(self), ..About::default() } }
    }

    /// Checks that its frames make up the input of a valid `graph`.
    pub(crate) fn check_feeds(&self, graph: &Graph, channels: usize) -> Result<()> {
        let (inputs, input, features) =
            (graph.inputs.len(), &graph[graph.inputs[0]], self.features());
        ensure!(
            inputs == 1,
            "a front end feeds one input, and this model has {inputs}: tie the others to outputs, or fix them"
        );
        let is_storable = |id: TensorId| {
            matches!(
                graph[id].element,
                Element::F32 | Element::I8(_) | Element::U8(_) | Element::I16(_)
            )
        };
        ensure!(
            is_storable(graph.inputs[0]) && is_storable(graph.outputs[0]),
            "a front end needs a model that takes and gives f32, or integers of 8 or 16 bits"
        );
        let row = input.values() / input.rows();
        ensure!(
            input.values().is_multiple_of(features)
                && features.is_multiple_of(row)
                && features.is_multiple_of(channels),
            "the front end gives {features} features for each frame, and the model's input, of shape {:?}, is not such frames in order of time",
            input.shape
        );
        Ok(())
    }
}

impl Listening {
    /// For a valid `model` with this `front` end, whose scores are probabilities if it classifies.
    pub(crate) fn new(model: &Model, front: &Front, every: Option<usize>) -> Self {
        let Model { graph, about } = model;
        let (input, output) = (&graph[graph.inputs[0]], &graph[graph.outputs[0]]);
        let (design, window) = (front.design(), input.values() / front.features());
        let events = about.events.clone().unwrap_or_default();
        let every =
            every.or(events.every).unwrap_or(if graph.states.is_empty() { 1 } else { window });
        let channels = Port::new(input, 0, Some(about)).channels;
        let mut lines = Vec::from_iter(design.units.iter().zip(channels.iter().cycle()).map(line));
        if lines.iter().all(|line| *line == lines[0]) {
            lines.truncate(1);
        }
        let period = every as f64 * front.hop() as f64 / f64::from(front.rate().unwrap_or(1.0));
        let remembered = front.rate().filter(|_| !graph.states.is_empty()).unwrap_or(0.0) as usize;
        let smoothed = every.saturating_mul(events.smoothing - 1).min(MAX_VALUES);
        let delay = front.samples_for(window + smoothed) + remembered.min(MAX_VALUES);
        let rule = events.rule(&about.task, (output.values(), output.element), period);
        Self {
            front: front.clone(),
            window,
            every,
            delay,
            rows: input.rows() / window,
            design,
            lines,
            rule,
        }
    }

    /// Whether its answers make events: those of a classifier or of a detector.
    pub fn has_events(&self) -> bool {
        self.rule.is_some()
    }

    /// The readings that lead to the first answer, and those from one answer to the next.
    pub fn readings(&self) -> [usize; 2] {
        [self.front.samples_for(self.window), self.every * self.front.hop()]
    }

    /// The RAM that it adds to the stream's.
    pub fn memory_bytes(&self) -> usize {
        4 * (self.design.plan.words() + self.rule_words())
    }

    pub(crate) fn rule_words(&self) -> usize {
        self.rule.as_ref().map_or(0, |rule| rule.get().words())
    }

    /// A frame's stored features lie on the stack while the model runs.
    pub(crate) fn stack_bytes(&self) -> usize {
        4 * self.front.features() + 64
    }

    pub(crate) fn flash_bytes(&self) -> usize {
        CODE_BYTES + self.constant_bytes()
    }

    /// The flash that its tables take.
    pub fn constant_bytes(&self) -> usize {
        size_of_val(&self.design.real_tables[..]) + size_of_val(&self.lines[..])
    }
}

fn line((unit, channel): (&Unit, &Channel)) -> FeatureLine {
    let slope = unit.scale / channel.scale;
    let origin = ((channel.offset - unit.offset) / unit.scale).round() as i32;
    FeatureLine {
        origin,
        slope: Multiplier::from_real(slope),
        real_slope: (slope as f32).clamp(f32::MIN, f32::MAX),
    }
}

/// The model as a listener runs it, and where its own nodes now are.
pub(crate) fn prepared(model: &Model, front: &Front) -> (Model, Range<usize>) {
    let (mut model, count) = (model.clone(), model.graph.nodes.len());
    take_frames(&mut model.graph, front.features());
    let own = model.graph.nodes.len() - count..model.graph.nodes.len();
    if let Task::Classify(_) = model.about.task {
        give_probabilities(&mut model.graph);
    }
    (model, own)
}

/// Makes each frame one row of the input, where the model takes them all in a flat list.
fn take_frames(graph: &mut Graph, features: usize) {
    let given = graph.inputs[0];
    let shape = vec![1, graph[given].values() / features, features];
    if shape[1] == 1 || shape[1] == graph[given].rows() {
        return;
    }
    let mut readers = graph.nodes.iter().filter(|node| node.inputs.contains(&given));
    if readers.all(|node| node.op == Op::Reshape) && !graph.outputs.contains(&given) {
        graph.tensors[given.0].shape = shape;
        return;
    }
    let frames = graph.add_tensor(Tensor { shape, ..graph[given].clone() });
    let node =
        Node { name: "frames".into(), op: Op::Reshape, inputs: vec![frames], outputs: vec![given] };
    graph.nodes.insert(0, node);
    graph.inputs[0] = frames;
}

/// Adds a last layer that turns scores into probabilities, if there is none.
fn give_probabilities(graph: &mut Graph) {
    let mut scores = graph.outputs[0];
    let source = |id: TensorId| graph.nodes.iter().find(|node| node.outputs.contains(&id));
    while let Some(node) =
        source(scores).filter(|node| matches!(node.op, Op::Reshape | Op::Convert))
    {
        scores = node.inputs[0];
    }
    let is_squashed = source(scores)
        .is_some_and(|node| matches!(node.op, Op::Softmax(_) | Op::Unary(Unary::Sigmoid)));
    if is_squashed {
        return;
    }
    let (count, element) = (graph[scores].values(), graph[scores].element);
    let flat = graph.add_node(Op::Reshape, &[scores], Tensor::new("scores", &[1, count], element));
    let op =
        if count == 1 { Op::Unary(Unary::Sigmoid) } else { Op::Softmax(Softmax { beta: 1.0 }) };
    let mut probabilities = [Tensor::new("probabilities", &[1, count], element)];
    if !element.is_real() {
        op.operator().quantize(&mut vec![graph[flat].clone()], &mut probabilities);
    }
    let [probabilities] = probabilities;
    graph.outputs[0] = graph.add_node(op, &[flat], probabilities);
}
