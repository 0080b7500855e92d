//! thumbnet's own model file: safetensors, with the graph as JSON in the metadata.

mod version_1;

use std::collections::HashMap;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};
use serde::{Deserialize, Serialize};

use crate::error::{ensure, invalid};
use crate::graph::{Constant, Element, Graph};
use crate::{About, Model, Result};

/// The only metadata key: several would be written in a random order.
const KEY: &str = "thumbnet";
const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Header<A, G> {
    version: u32,
    about: A,
    graph: G,
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

/// The file for a valid model.
pub(crate) fn write(Model { graph, about }: &Model) -> Result<Vec<u8>> {
    let constants = graph.tensors.iter().enumerate().filter_map(|(index, tensor)| {
        let bytes = tensor.constant.as_ref()?.values();
        let view = TensorView::new(dtype(tensor.element), tensor.shape.clone(), bytes);
        Some(view.map(|view| (array_name(index), view)))
    });
    let views = constants.collect::<Result<Vec<_>, SafeTensorError>>();
    let header = serde_json::to_string(&Header { version: VERSION, about, graph })
        .map_err(|error| invalid!("{error}"))?;
    let metadata = HashMap::from([(KEY.to_owned(), header)]);
    views
        .and_then(|views| safetensors::serialize(views, Some(metadata)))
        .map_err(|error| invalid!("{error}"))
}

/// The model in a file, not yet validated.
pub(crate) fn read(bytes: &[u8]) -> Result<Model> {
    let damaged = |error| invalid!("the safetensors file is truncated or damaged: {error}");
    let (_, metadata) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
    let header =
        metadata.metadata().as_ref().and_then(|entries| entries.get(KEY)).ok_or(invalid!(
            "this safetensors file holds weights but no thumbnet model; export the model itself as \
         .onnx or .tflite"
        ))?;
    let unreadable = |error| invalid!("the model's description is damaged: {error}");
    let Versioned { version } = serde_json::from_str(header).map_err(unreadable)?;
    let arrays = SafeTensors::deserialize(bytes).map_err(damaged)?;
    let (about, mut graph) = match version {
        1 => {
            let Header::<About, version_1::Graph> { about, graph, .. } =
                serde_json::from_str(header).map_err(unreadable)?;
            (about, graph.upgrade(&arrays)?)
        }
        VERSION => {
            let Header::<About, Graph> { about, graph, .. } =
                serde_json::from_str(header).map_err(unreadable)?;
            (about, graph)
        }
        _ => {
            return Err(invalid!(
                "the file has format version {version}, and this thumbnet reads 1 to {VERSION}"
            ));
        }
    };
    for (index, tensor) in graph.tensors.iter_mut().enumerate() {
        let (name, dtype) = (array_name(index), dtype(tensor.element));
        if let Ok(array) = arrays.tensor(&name) {
            ensure!(
                array.dtype() == dtype,
                "the array {name} holds {}, not {dtype}",
                array.dtype()
            );
            tensor.constant = Some(Constant::new(array.data()));
        }
    }
    Ok(Model { graph, about })
}

fn array_name(tensor: usize) -> String {
    format!("tensors.{tensor}")
}

fn dtype(element: Element) -> Dtype {
    match element {
        Element::F32 => Dtype::F32,
        Element::I8(_) => Dtype::I8,
        Element::U8(_) => Dtype::U8,
        Element::I16(_) => Dtype::I16,
        Element::I32(_) => Dtype::I32,
        Element::I64 => Dtype::I64,
        Element::Bool => Dtype::BOOL,
    }
}
