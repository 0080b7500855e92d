//! Turns trained parameters into a model that answers in the data's own terms.

use thumbnet::window::Shape;
use thumbnet_build::graph::{
    Binary, BinaryKind, Clamp, Element, Graph, Op, Reduce, ReduceKind, Softmax, Tensor,
};
use thumbnet_build::network::Sequential;
use thumbnet_build::{About, Model, Scaling};
use thumbnet_data::{Dataset, Targets};

/// What follows the layers that are trained.
pub enum Ending {
    /// Nothing: they give each class's score.
    Scores,
    /// A softmax.
    Probabilities,
    /// The undoing of this scaling of the targets.
    Values(Scaling),
    /// The mean squared difference from the input.
    ReconstructionError,
}

/// All of a model but its parameters.
pub struct Mould {
    pub network: Sequential,
    pub ending: Ending,
    pub about: About,
}

impl Mould {
    /// Real examples as its network learns from them.
    pub fn scaled(&self, mut data: Dataset) -> Dataset {
        self.about.scaling.iter().for_each(|scaling| data.scale(scaling));
        match &self.ending {
            Ending::Values(scaling) => scale_targets(&mut data, scaling),
            Ending::ReconstructionError => data.targets = Targets::None,
            Ending::Scores | Ending::Probabilities => {}
        }
        data
    }

    pub fn cast(&self, parameters: &[f32]) -> Model {
        let mut network = self.network.clone();
        network.parameters = parameters.to_vec();
        if let Ending::Values(scaling) = &self.ending {
            unscale_outputs(&mut network, scaling);
        }
        let mut graph = network.to_graph();
        let (input, output) = (graph.inputs[0], graph.outputs[0]);
        let shape = graph[output].shape.clone();
        let mut add = |name, op, inputs: &[_], shape: &[usize]| {
            Graph::add_node(&mut graph, op, inputs, Tensor::new(name, shape, Element::F32))
        };
        let answer = match self.ending {
            Ending::Scores | Ending::Values(_) => output,
            Ending::Probabilities => {
                add("softmax", Op::Softmax(Softmax { beta: 1.0 }), &[output], &shape)
            }
            Ending::ReconstructionError => {
                let binary = |kind| Op::Binary(Binary { kind, clamp: Clamp::NONE });
                let flat = add("flat", Op::Reshape, &[input], &shape);
                let error = add("error", binary(BinaryKind::Sub), &[output, flat], &shape);
                let square = add("square", binary(BinaryKind::Mul), &[error, error], &shape);
                add(
                    "score",
                    Op::Reduce(Reduce { kind: ReduceKind::Mean, axes: vec![1] }),
                    &[square],
                    &[1, 1],
                )
            }
        };
        graph.outputs = vec![answer];
        Model { graph, about: self.about.clone() }
    }
}

/// Standardises the targets of a regression.
pub fn scale_targets(data: &mut Dataset, scaling: &Scaling) {
    if let Targets::Values { names, values } = &mut data.targets {
        let mut targets =
            Dataset::new(Shape::flat(names.len()), std::mem::take(values), Targets::None);
        targets.scale(scaling);
        *values = targets.inputs;
    }
}

/// Folds the undoing of `scaling` into the last layer, which is dense.
fn unscale_outputs(network: &mut Sequential, scaling: &Scaling) {
    let last = *network.plan().layers().last().expect("a network has a layer");
    let start = network.parameters.len() - last.parameters();
    let (weights, biases) = network.parameters[start..].split_at_mut(last.weights());
    let units = weights.chunks_exact_mut(last.input.values()).zip(biases);
    for ((weights, bias), (offset, gain)) in units.zip(scaling.offset.iter().zip(&scaling.gain)) {
        weights.iter_mut().for_each(|weight| *weight /= gain);
        *bias = *bias / gain + offset;
    }
}
