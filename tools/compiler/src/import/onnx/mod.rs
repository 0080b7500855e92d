//! Reads ONNX files.

mod constants;
mod operators;
mod proto;
mod recurrent;
mod shapes;
pub(crate) mod side_files;
mod weighted;

use std::collections::HashMap;
use std::path::Path;

use constants::{Constants, encoding};
use prost::Message;
use prost::bytes::Bytes;
use proto::{Node, Port};

use super::Operands;
use super::builder::{Builder, Encoding, Value};
use crate::error::{ensure, invalid};
use crate::graph::{Element, Quantization};
use crate::{ImportOptions, Model, Result};

/// Before this version, broadcasting followed other rules.
const OLDEST_OPSET: i64 = 7;

pub(crate) fn read(bytes: &[u8], folder: Option<&Path>, options: &ImportOptions) -> Result<Model> {
    let damaged = || invalid!("the ONNX file is truncated or damaged");
    let model = proto::Model::decode(Bytes::copy_from_slice(bytes)).map_err(|_| damaged())?;
    let opset = model.opsets.iter().find(|opset| is_standard(&opset.domain));
    let (graph, opset) = model.graph.as_ref().zip(opset.map(|o| o.version)).ok_or_else(damaged)?;
    ensure!(opset >= OLDEST_OPSET, "opset {opset} is too old; export with {OLDEST_OPSET} or later");

    let (b, constants) = (Builder::new(bytes.len(), true), Constants::new(folder));
    let mut reader = Reader { b, constants, opset, values: HashMap::new() };
    reader.b.follow(options);
    reader.run(graph)?;
    for Port { name, .. } in &graph.outputs {
        let value = reader.value(name);
        reader.b.output(name, value);
    }
    reader.b.finish()
}

fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

struct Reader<'a> {
    b: Builder,
    constants: Constants<'a>,
    opset: i64,
    values: HashMap<&'a str, Value>,
}

impl<'a> Reader<'a> {
    /// Translates or refuses each node. Only a damaged or missing file is an error.
    fn run(&mut self, graph: &'a proto::Graph) -> Result<()> {
        for tensor in &graph.initializers {
            let array = self.constants.tensor(&mut self.b, tensor);
            let array = array.map_err(|error| invalid!("tensor {:?}: {error}", tensor.name))?;
            self.values.insert(&tensor.name, array.into());
        }
        for port in &graph.inputs {
            // Old exporters list the weights among the inputs.
            if !self.values.contains_key(port.name.as_str()) {
                self.b.begin(&port.name);
                let input = self.input(port).unwrap_or_else(|error| self.b.refuse("input", &error));
                self.values.insert(&port.name, input);
            }
        }
        for node in &graph.nodes {
            let unnamed = node.outputs.first().filter(|_| node.name.is_empty());
            self.b.begin(unnamed.unwrap_or(&node.name));
            let values = self.node(node).unwrap_or_else(|error| {
                vec![self.b.refuse(&node.operator, &error); node.outputs.len()]
            });
            self.values.extend(node.outputs.iter().map(String::as_str).zip(values));
        }
        Ok(())
    }

    fn input(&mut self, port: &Port) -> Result<Value> {
        let tensor = port.kind.as_ref().and_then(|kind| kind.tensor.as_ref());
        let element = || match encoding(tensor.map_or(0, |tensor| tensor.data_type))? {
            Encoding::F32 => Ok(Element::F32),
            Encoding::U8 => Ok(Element::U8(Quantization::UNSCALED)),
            Encoding::I32 => Ok(Element::I32(Quantization::UNSCALED)),
            Encoding::I64 => Ok(Element::I64),
            Encoding::Bool => Ok(Element::Bool),
            other => Err(invalid!("it holds {other:?} values; export the model in f32")),
        };
        let axes = tensor.and_then(|tensor| Some(&tensor.shape.as_ref()?.axes));
        let size =
            |size: &proto::Size| size.value.filter(|&size| size > 0).map(|size| size as usize);
        let sizes = axes.map(|axes| Vec::from_iter(axes.iter().map(size)));
        let names = Vec::from_iter(axes.into_iter().flatten().map(|size| size.name.as_str()));
        self.b.input(&port.name, sizes.as_deref(), &names, element())
    }

    fn node(&mut self, node: &'a Node) -> Result<Vec<Value>> {
        ensure!(
            is_standard(&node.domain),
            "it is from the domain {:?}; export the model with standard operators only",
            node.domain
        );
        match node.operator.as_str() {
            "If" => self.branch(node),
            "LSTM" | "GRU" | "RNN" => self.recurrent(node),
            "Split" => self.split(node),
            _ => Ok(vec![self.operator(node)?]),
        }
    }

    /// PyTorch squeezes an axis inside an `If` when it cannot see that the axis has size 1.
    fn branch(&mut self, node: &'a Node) -> Result<Vec<Value>> {
        let holds = self.operand(node, 0)?.constant()?.single()? != 0.0;
        let branch = node.attribute(if holds { "then_branch" } else { "else_branch" });
        let graph = branch.and_then(|branch| branch.graph.as_ref());
        let graph =
            graph.filter(|graph| graph.inputs.is_empty()).ok_or(invalid!("it has no branch"))?;
        self.run(graph)?;
        graph.outputs.iter().map(|port| self.value(&port.name)).collect()
    }

    fn value(&mut self, name: &str) -> Result<Value> {
        let value =
            self.values.get(name).ok_or_else(|| invalid!("nothing supported writes {name:?}"))?;
        self.b.operand(value.clone())
    }

    fn optional(&mut self, node: &Node, operand: usize) -> Result<Option<Value>> {
        let name = node.inputs.get(operand).filter(|name| !name.is_empty());
        name.map(|name| self.value(name)).transpose()
    }

    /// A list that newer opsets give as an operand, and older ones as an attribute.
    fn integers(&mut self, node: &Node, operand: usize, attribute: &str) -> Result<Vec<i64>> {
        match self.optional(node, operand)? {
            Some(value) => value.constant()?.integers(),
            None => Ok(node.ints(attribute).to_vec()),
        }
    }

    /// A number that is given in the same two ways.
    fn number(&mut self, node: &Node, operand: usize, attribute: &str) -> Result<Option<f32>> {
        match self.optional(node, operand)? {
            Some(value) => Ok(Some(value.constant()?.single()? as f32)),
            None => Ok(node.attribute(attribute).map(|attribute| attribute.float)),
        }
    }
}
