use crate::Model;
use crate::graph::{Op, Parameters, TensorId};

const CRC: crc::Crc<u32> = crc::Crc::<u32>::new(&crc::CRC_32_ISO_HDLC);

impl Model {
    /// A checksum of what the model computes, whatever its tensors are called.
    pub fn fingerprint(&self) -> u32 {
        let graph = &self.graph;
        // A tensor is known by where it comes from, so unused ones and their order do not count.
        let mut sources = vec![None; graph.tensors.len()];
        let written = graph.inputs.iter().chain(graph.nodes.iter().map(|node| &node.output));
        written.enumerate().for_each(|(index, id)| sources[id.0] = Some(index));
        let describe = |ids: &[TensorId]| {
            let facts = |id: &TensorId| {
                let tensor = &graph[*id];
                (sources[id.0], &tensor.shape, tensor.element, &tensor.constant)
            };
            format!("{:?}", Vec::from_iter(ids.iter().map(facts)))
        };
        let mut digest = CRC.digest();
        for node in &graph.nodes {
            digest.update(format!("{:?}{}", node.op, describe(&node.inputs)).as_bytes());
        }
        digest.update(format!("{:?}{}", self.about.scaling, describe(&graph.outputs)).as_bytes());
        digest.finalize()
    }

    /// As [`fingerprint`](Self::fingerprint), but blind to the values of f32 weights and biases.
    pub fn architecture_fingerprint(&self) -> u32 {
        let mut blank = self.clone();
        for node in &mut blank.graph.nodes {
            if let Op::Conv { parameters: parameters @ Parameters::F32 { .. }, .. } = &mut node.op {
                *parameters = Parameters::F32 { weights: vec![], bias: vec![] };
            }
        }
        blank.fingerprint()
    }
}
