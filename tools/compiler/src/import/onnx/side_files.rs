//! The files beside an ONNX model that hold its weights.

use std::collections::BTreeSet;

use prost::Message;
use prost::bytes::Bytes;

use super::proto::Model;

/// Their paths from the model's folder. A damaged model names none, and fails when it is read.
pub(crate) fn names(bytes: Vec<u8>) -> Vec<String> {
    let Ok(Model { graph: Some(graph), .. }) = Model::decode(Bytes::from(bytes)) else {
        return vec![];
    };
    let attributes = graph.nodes.iter().flat_map(|node| &node.attributes);
    let constants = attributes.filter_map(|attribute| attribute.tensor.as_deref());
    let entries = graph.initializers.iter().chain(constants).flat_map(|tensor| &tensor.external);
    let names = entries.filter(|entry| entry.key == "location").map(|entry| &entry.value);
    BTreeSet::from_iter(names).into_iter().cloned().collect()
}
