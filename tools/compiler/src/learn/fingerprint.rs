//! What a board knows a model by.
//!
//! A board finds its checkpoints by these checksums, so the text under them must never change for
//! a model that a release could open. `host-tests/released` pins them.

use crate::Model;
use crate::graph::{Node, Op, Parameters, TensorId};

const CRC: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);

impl Model {
    /// A checksum of what the model computes, whatever its tensors are called.
    pub fn fingerprint(&self) -> u32 {
        self.checksum(|parameters| parameters)
    }

    /// As [`fingerprint`](Self::fingerprint), but blind to the values of f32 weights and biases.
    pub fn architecture_fingerprint(&self) -> u32 {
        self.checksum(|parameters| match parameters {
            Parameters::F32 { .. } => Parameters::F32 { weights: &[], bias: &[] },
            quantized => quantized,
        })
    }

    fn checksum(&self, counted: fn(Parameters) -> Parameters) -> u32 {
        let graph = &self.graph;
        // A tensor is known by where it comes from, so unused ones and their order do not count.
        let mut sources = vec![None; graph.tensors.len()];
        let written = graph.inputs.iter().chain(graph.nodes.iter().flat_map(|node| &node.outputs));
        let written = written.chain(graph.states.iter().map(|state| &state.before));
        written.enumerate().for_each(|(index, id)| sources[id.0] = Some(index));
        let describe = |ids: &[TensorId]| {
            let facts = |id: &TensorId| {
                let tensor = &graph[*id];
                let bytes = tensor.constant.as_ref().map(|constant| constant.values::<u8>());
                (sources[id.0], &tensor.shape, tensor.element, bytes)
            };
            format!("{:?}", Vec::from_iter(ids.iter().map(facts)))
        };
        let describe_node = |node: &Node| match (graph.conv(node), &node.op) {
            (Some((conv, parameters)), _) => format!(
                "Conv {{ geometry: {:?}, parameters: {:?}, clamp: {:?} }}{}",
                conv.geometry,
                counted(parameters),
                conv.clamp,
                describe(&node.inputs[..1])
            ),
            (_, op @ Op::Unary(_)) => format!("{op:?}{}", describe(&node.inputs)),
            (_, op) => format!("{:?}{}", op.operator(), describe(&node.inputs)),
        };
        let mut digest = CRC.digest();
        graph.nodes.iter().for_each(|node| digest.update(describe_node(node).as_bytes()));
        for state in &graph.states {
            digest.update(describe(&[state.initial, state.after]).as_bytes());
        }
        digest.update(format!("{:?}{}", self.about.scaling, describe(&graph.outputs)).as_bytes());
        digest.finalize()
    }
}
