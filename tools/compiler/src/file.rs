//! thumbnet's own model file: safetensors, with the graph as JSON in the metadata.

use std::collections::HashMap;

use bytemuck::{Pod, cast_slice, pod_collect_to_vec};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};
use serde::{Deserialize, Serialize};
use thumbnet::window::{Convolution, Sharing};

use crate::error::{ensure, invalid};
use crate::graph::{Element, Graph, Op, Parameters};
use crate::{About, Model, Result};

/// The only metadata key: several would be written in a random order.
const KEY: &str = "thumbnet";
const VERSION: u32 = 1;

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
    let mut arrays: Vec<(String, Dtype, Vec<usize>, &[u8])> = Vec::new();
    for (index, tensor) in graph.tensors.iter().enumerate() {
        if let Some(bytes) = &tensor.constant {
            let name = format!("tensors.{index}");
            arrays.push((name, dtype(tensor.element), tensor.shape.clone(), bytes));
        }
    }
    for (index, node) in graph.nodes.iter().enumerate() {
        let Op::Conv { geometry, parameters, .. } = &node.op else { continue };
        let (weights_shape, bias_shape) = shapes(geometry);
        let mut add = |part: &str, dtype, shape, bytes| {
            arrays.push((format!("nodes.{index}.{part}"), dtype, shape, bytes));
        };
        match parameters {
            Parameters::F32 { weights, bias } => {
                add("weights", Dtype::F32, weights_shape, cast_slice(weights));
                add("bias", Dtype::F32, bias_shape, cast_slice(bias));
            }
            Parameters::I8 { weights, bias, scales } => {
                add("weights", Dtype::I8, weights_shape, cast_slice(weights));
                add("bias", Dtype::I32, bias_shape, cast_slice(bias));
                add("scales", Dtype::F32, vec![scales.len()], cast_slice(scales));
            }
        }
    }
    let views = arrays
        .into_iter()
        .map(|(name, dtype, shape, bytes)| Ok((name, TensorView::new(dtype, shape, bytes)?)))
        .collect::<Result<Vec<_>, SafeTensorError>>();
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
    ensure!(
        version == VERSION,
        "the file has format version {version}, and this thumbnet reads version {VERSION}"
    );
    let Header::<About, Graph> { about, mut graph, .. } =
        serde_json::from_str(header).map_err(unreadable)?;

    let arrays = SafeTensors::deserialize(bytes).map_err(damaged)?;
    for (index, tensor) in graph.tensors.iter_mut().enumerate() {
        let name = format!("tensors.{index}");
        if metadata.info(&name).is_some() {
            tensor.constant = Some(values(&arrays, &name, dtype(tensor.element))?);
        }
    }
    for (index, node) in graph.nodes.iter_mut().enumerate() {
        let Op::Conv { parameters, .. } = &mut node.op else { continue };
        let name = |part: &str| format!("nodes.{index}.{part}");
        match parameters {
            Parameters::F32 { weights, bias } => {
                *weights = values(&arrays, &name("weights"), Dtype::F32)?;
                *bias = values(&arrays, &name("bias"), Dtype::F32)?;
            }
            Parameters::I8 { weights, bias, scales } => {
                *weights = values(&arrays, &name("weights"), Dtype::I8)?;
                *bias = values(&arrays, &name("bias"), Dtype::I32)?;
                *scales = values(&arrays, &name("scales"), Dtype::F32)?;
            }
        }
    }
    Ok(Model { graph, about })
}

fn values<T: Pod>(arrays: &SafeTensors, name: &str, dtype: Dtype) -> Result<Vec<T>> {
    let array = arrays.tensor(name).map_err(|_| invalid!("the array {name} is missing"))?;
    ensure!(array.dtype() == dtype, "the array {name} holds {}, not {dtype}", array.dtype());
    Ok(pod_collect_to_vec(array.data()))
}

fn dtype(element: Element) -> Dtype {
    match element {
        Element::F32 => Dtype::F32,
        Element::I8(_) => Dtype::I8,
        Element::U8(_) => Dtype::U8,
    }
}

/// The shapes of a layer's weights and biases, for other readers of the file.
fn shapes(geometry: &Convolution) -> (Vec<usize>, Vec<usize>) {
    let (window, output) = (geometry.window, geometry.output());
    let filter = [window.rows.size, window.columns.size, geometry.group_channels()];
    let (maps, units) = (vec![output.channels], vec![output.height, output.width, output.channels]);
    match geometry.sharing {
        Sharing::WeightsAndBias => ([&maps[..], &filter].concat(), maps),
        Sharing::Weights => ([&maps[..], &filter].concat(), units),
        Sharing::Nothing => ([&units[..], &filter].concat(), units),
    }
}
