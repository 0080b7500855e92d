//! The two parts of a classifier that learns.

use std::io::Write;

use thumbnet::learn::{Head, LastLayer};
use thumbnet::math;
use thumbnet::window::{Convolution, Sharing};

use crate::compile::Options;
use crate::error::{ensure, invalid};
use crate::graph::{Clamp, Conv, Element, Op, Parameters, Quantization, Softmax, Tensor, Unary};
use crate::{About, Model, Result, Task};

/// An int8 classifier in two parts.
#[derive(Clone, Debug)]
pub struct Split {
    /// From the input to the features.
    pub frozen: Model,
    /// From the features to the output: the last layer, and any softmax behind it.
    pub last: Model,
    whole: Model,
    /// The index of the last layer among the nodes of `whole`.
    node: usize,
    geometry: Convolution,
    features: Quantization,
    rows: Vec<i32>,
}

impl Model {
    /// Cuts the model before its last layer, which must be a dense int8 one that scores classes.
    pub fn split(&self) -> Result<Split> {
        self.validate()?;
        let graph = &self.graph;
        let classifier = matches!(self.about.task, Task::Classify(_) | Task::Unknown);
        ensure!(
            classifier && graph.outputs.len() == 1,
            "a head needs a classifier with one output"
        );
        ensure!(graph.states.is_empty(), "a head needs a model without state");
        let finishes =
            |op: &Op| matches!(op, Op::Softmax(_) | Op::LogSoftmax | Op::Unary(Unary::Sigmoid));
        let mut tail = Vec::new();
        let mut wanted = graph.outputs[0];
        let (node, layer) = loop {
            let source = graph.nodes.iter().enumerate().find(|(_, node)| node.output() == wanted);
            let (index, node) = source.ok_or_else(|| invalid!("the model has no layers"))?;
            tail.insert(0, node.clone());
            if !finishes(&node.op) && !matches!(node.op, Op::Reshape | Op::Convert) {
                break (index, node);
            }
            wanted = node.inputs[0];
        };
        let input = &graph[layer.inputs[0]];
        let (geometry, weights, bias, scales, features) = match (graph.conv(layer), input.element) {
            (
                Some((
                    Conv { geometry, clamp: Clamp::NONE },
                    Parameters::I8 { weights, bias, scales },
                )),
                Element::I8(features),
            ) if is_dense(&geometry) => (geometry, weights, bias, scales, features),
            _ => {
                return Err(invalid!(
                    "a head replaces a last layer that is dense and int8, with no activation but \
                     softmax or sigmoid; {:?} is not",
                    layer.name
                ));
            }
        };
        let squashed = tail.iter().any(|node| finishes(&node.op));
        let regression = geometry.maps == 1 && self.about.task == Task::Unknown && !squashed;
        ensure!(!regression, "a head needs a classifier, and this model gives one plain number");

        // One score for two classes is the second's lead over the first.
        let mut rows = vec![0; if geometry.maps == 1 { input.values() + 1 } else { 0 }];
        let filters = weights.chunks(input.values()).zip(bias).zip(scales.iter().cycle());
        for ((weights, &bias), &scale) in filters {
            let unit = f64::from(scale) * f64::from(features.scale) * f64::from(LastLayer::ONE);
            let bias = f64::from(bias) / f64::from(LastLayer::BIAS_FEATURE);
            for value in weights.iter().map(|&weight| f64::from(weight)).chain([bias]) {
                let fixed = i32::try_from((value * unit).round() as i64);
                rows.push(fixed.map_err(|_| invalid!("{:?} has too large weights", layer.name))?);
            }
        }

        let mut frozen = self.clone();
        frozen.about = About { task: Task::Unknown, front: None, events: None, ..frozen.about };
        frozen.graph.nodes.truncate(node);
        let flat = Tensor::new("features", &[1, input.values()], input.element);
        frozen.graph.outputs = vec![frozen.graph.add_node(Op::Reshape, &layer.inputs[..1], flat)];
        let mut last = Model { graph: graph.clone(), about: About::default() };
        (last.graph.inputs, last.graph.nodes) = (vec![layer.inputs[0]], tail);
        Ok(Split { frozen, last, whole: self.clone(), node, geometry, features, rows })
    }
}

/// Whether each output reads every input once, in order.
fn is_dense(geometry: &Convolution) -> bool {
    let (input, window) = (geometry.input, geometry.window);
    let covers = [(window.rows, input.height), (window.columns, input.width)]
        .iter()
        .all(|(axis, len)| axis.size == *len && axis.span() == *len && axis.before == 0);
    covers && geometry.groups == 1 && geometry.output().pixels() == 1
}

impl Split {
    /// What a head starts from.
    pub fn last_layer(&self) -> LastLayer<'_> {
        let zero_point = self.features.zero_point as i8;
        LastLayer { features: self.geometry.filter_len(), zero_point, rows: &self.rows }
    }

    /// The [`Head::smoothing`] that keeps the model as sure of itself as it typically is on
    /// `inputs`, which are real and back to back. It recovers what the model was trained with.
    pub fn smoothing(&self, inputs: &[f32]) -> Result<u8> {
        let (layer, mut frozen) = (self.last_layer(), self.frozen.runner()?);
        let mut storage = vec![0f32; layer.storage(layer.classes())];
        let mut head = Head::new(layer, &mut storage).expect("the storage fits the layer");
        let mut doubts = Vec::new();
        for features in frozen.run_raw(&frozen.encode(inputs)?)?.chunks(layer.features) {
            let scores = head.scores(bytemuck::cast_slice(features)).expect("the features fit");
            doubts.push(1.0 - math::exp(scores[math::argmax(scores)] - math::log_sum_exp(scores)));
        }
        doubts.sort_by(f32::total_cmp);
        let doubt = doubts.get(doubts.len() / 2).unwrap_or(&0.0);
        let classes = layer.classes() as f32;
        Ok(((100.0 * doubt * classes / (classes - 1.0)).round() as u8).min(20))
    }

    /// Whether the model can take more classes. One with a single score for two cannot.
    pub fn can_grow(&self) -> bool {
        self.geometry.maps > 1
    }

    /// For a `build.rs`: emits the frozen layers as [`Model::emit`] does. Beside their module,
    /// `include_model!` then defines a [`LastLayer`] called `NAME_LAST_LAYER`.
    pub fn emit(&self, name: &str) -> Result<()> {
        self.emit_with(name, Options::new())
    }

    /// [`emit`](Self::emit), with options.
    pub fn emit_with(&self, name: &str, options: impl Into<Options>) -> Result<()> {
        self.frozen.emit_with(name, options)?;
        let folder = std::env::var_os("OUT_DIR").ok_or_else(|| invalid!("OUT_DIR is not set"))?;
        let path = std::path::Path::new(&folder).join(format!("{name}.rs"));
        let LastLayer { features, zero_point, rows } = self.last_layer();
        writeln!(
            std::fs::File::options().append(true).open(path)?,
            "\n/// The layer that followed [`{name}`].\n\
             pub const {}_LAST_LAYER: ::thumbnet::learn::LastLayer<'static> = \
             ::thumbnet::learn::LastLayer {{ features: {features}, zero_point: {zero_point}, \
             rows: &{rows:?} }};",
            name.to_uppercase(),
        )?;
        Ok(())
    }

    /// The real values that the model would give if its last layer gave a head's `scores`.
    pub fn finish(&self, scores: &[f32]) -> Vec<f32> {
        let mut values = match *scores {
            [first, second] if !self.can_grow() => vec![second - first],
            _ => scores.to_vec(),
        };
        for node in &self.last.graph.nodes {
            let total = math::log_sum_exp(&values);
            match node.op {
                Op::Softmax(Softmax { beta }) => {
                    values.iter_mut().for_each(|value| *value *= beta);
                    math::softmax(&mut values);
                }
                Op::LogSoftmax => values.iter_mut().for_each(|value| *value -= total),
                Op::Unary(Unary::Sigmoid) => values.iter_mut().for_each(|v| *v = math::sigmoid(*v)),
                _ => {}
            }
        }
        values
    }

    /// The whole model, with a last layer quantized from `rows`, which are laid out as
    /// [`LastLayer::rows`]. A model that names its classes takes `names` for them.
    pub fn join(&self, rows: &[i32], names: Vec<String>) -> Result<Model> {
        let width = self.geometry.filter_len() + 1;
        let mut rows: Vec<f64> = rows.iter().map(|&weight| f64::from(weight)).collect();
        ensure!(rows.len() == names.len() * width, "{} classes need as many rows", names.len());
        if !self.can_grow() {
            ensure!(names.len() == 2, "a model with one score has two classes");
            rows = (0..width).map(|index| rows[width + index] - rows[index]).collect();
        }

        let unit = f64::from(self.features.scale) * f64::from(LastLayer::ONE);
        let (mut weights, mut bias, mut scales) = (vec![], vec![], vec![]);
        for (offset, row) in rows.chunks(width).filter_map(<[f64]>::split_last) {
            let offset = offset * f64::from(LastLayer::BIAS_FEATURE);
            // The step is never so fine that the bias would overflow an accumulator.
            let finest = (offset.abs() / f64::from(1 << 24)).max(1.0);
            let step = row.iter().fold(finest, |step, weight| step.max(weight.abs() / 127.0));
            weights.extend(row.iter().map(|weight| (weight / step).round() as i8));
            bias.push((offset / step).round() as i32);
            scales.push((step / unit) as f32);
        }

        let mut model = self.whole.clone();
        let maps = scales.len();
        for node in &self.last.graph.nodes {
            let shape = &mut model.graph.tensors[node.output().0].shape;
            if let Some(axis) = shape.iter_mut().rfind(|size| **size == self.geometry.maps) {
                *axis = maps;
            }
        }
        let geometry = Convolution { maps, sharing: Sharing::WeightsAndBias, ..self.geometry };
        let parameters = Parameters::I8 { weights: &weights, bias: &bias, scales: &scales };
        model.graph.set_conv(self.node, Conv { geometry, clamp: Clamp::NONE }, parameters);
        if let Task::Classify(old) = &mut model.about.task {
            *old = names;
        }
        model.validate()?;
        Ok(model)
    }
}
