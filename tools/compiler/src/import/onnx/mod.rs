//! Reads ONNX files.

mod constants;
mod einsum;
mod functions;
mod norms;
mod operators;
mod proto;
mod quantized;
mod recurrent;
mod resize;
mod shapes;
pub(crate) mod side_files;
mod weighted;

use std::collections::HashMap;
use std::path::Path;

use constants::{Constants, encoding};
use prost::Message;
use prost::bytes::Bytes;
use proto::{Node, Port};
use quantized::Quantized;

use super::Operands;
use super::builder::{Builder, Encoding, Value};
use crate::error::{ensure, invalid};
use crate::graph::{Element, Quantization};
use crate::{ImportOptions, Model, Result};

/// Before this version, broadcasting followed other rules.
const OLDEST_OPSET: i64 = 7;
/// Operators that may be refused, and whose output is like their input.
const KEEP_THEIR_SHAPE: &str = "Acos Acosh Asin Asinh Atan Atanh BatchNormalization Cosh CumSum Dropout \
    Hardmax LpNormalization LRN MeanVarianceNormalization Mod ScatterElements ScatterND Shrink Sinh \
    Tan Trilu";

pub(crate) fn read(bytes: &[u8], folder: Option<&Path>, options: &ImportOptions) -> Result<Model> {
    let damaged = || invalid!("the ONNX file is truncated or damaged");
    let model = proto::Model::decode(Bytes::copy_from_slice(bytes)).map_err(|_| damaged())?;
    let mut opsets = model.opsets.iter().chain(model.functions.iter().flat_map(|f| &f.opsets));
    let opset = opsets.find(|opset| is_standard(&opset.domain));
    let (mut graph, opset) = model.graph.zip(opset.map(|o| o.version)).ok_or_else(damaged)?;
    ensure!(opset >= OLDEST_OPSET, "opset {opset} is too old; export with {OLDEST_OPSET} or later");

    functions::inline(&mut graph, &model.functions, bytes.len())?;

    let (mut b, constants) = (Builder::new(bytes.len(), true), Constants::new(folder));
    if graph.nodes.iter().any(|node| node.operator == "DequantizeLinear") {
        // A weight of one byte is made real, and then translated in both forms.
        b.allow(3 * bytes.len());
    }
    let declared = graph.declared.iter().map(|port| (&*port.name, port)).collect();
    let (values, quantized) = (HashMap::new(), Quantized::default());
    let mut reader = Reader { b, constants, opset, values, declared, quantized };
    reader.b.follow(options);
    reader.run(&graph)?;
    for Port { name, .. } in &graph.outputs {
        let value = reader.value(name);
        reader.b.output(name, value);
    }
    reader.b.finish()
}

fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

/// A value's axes, if the file lists them, and its type.
fn describe(port: &Port) -> (Option<&[proto::Size]>, Result<Element>) {
    let tensor = port.kind.as_ref().and_then(|kind| kind.tensor.as_ref());
    let element =
        encoding(tensor.map_or(0, |tensor| tensor.data_type)).and_then(|encoding| match encoding {
            Encoding::F32 => Ok(Element::F32),
            Encoding::I8 => Ok(Element::I8(Quantization::UNSCALED)),
            Encoding::U8 => Ok(Element::U8(Quantization::UNSCALED)),
            Encoding::I32 => Ok(Element::I32(Quantization::UNSCALED)),
            Encoding::I64 => Ok(Element::I64),
            Encoding::Bool => Ok(Element::Bool),
            other => Err(invalid!("it holds {other:?} values; export the model in f32")),
        });
    (tensor.and_then(|tensor| Some(&tensor.shape.as_ref()?.axes[..])), element)
}

/// The size of each axis, with `None` for those that may vary.
fn sizes(axes: &[proto::Size]) -> Vec<Option<usize>> {
    axes.iter().map(|size| size.value.filter(|&size| size > 0).map(|size| size as usize)).collect()
}

struct Reader<'a> {
    b: Builder,
    constants: Constants<'a>,
    opset: i64,
    values: HashMap<&'a str, Value>,
    /// What the file says that values are like.
    declared: HashMap<&'a str, &'a Port>,
    quantized: Quantized<'a>,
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
            self.begin(node);
            let values = self.node(node).unwrap_or_else(|error| {
                self.b.refuse(&node.operator, &error);
                node.outputs.iter().map(|name| self.stand_in(node, name)).collect()
            });
            let names = node.outputs.iter().map(String::as_str);
            self.quantized.writers.extend(names.clone().map(|name| (name, node)));
            self.values.extend(names.zip(values));
        }
        Ok(())
    }

    fn begin(&mut self, node: &Node) {
        let unnamed = node.outputs.first().filter(|_| node.name.is_empty());
        self.b.begin(unnamed.unwrap_or(&node.name));
    }

    /// What stands in for an output of a node that could not be translated.
    fn stand_in(&mut self, node: &Node, name: &str) -> Value {
        let operands = node.inputs.iter().filter_map(|name| self.values.get(name.as_str()));
        let Some(signal) = operands.into_iter().find(|x| matches!(x, Value::Signal(_))) else {
            return Value::Skipped;
        };
        let declared = self.declared.get(name).map(|port| describe(port));
        let declared = declared.and_then(|(axes, element)| {
            let (sizes, element) = (sizes(axes?), element.ok()?);
            let size = |(axis, size): (usize, &Option<usize>)| size.or((axis == 0).then_some(1));
            Some((sizes.iter().enumerate().map(size).collect::<Option<Vec<_>>>()?, element))
        });
        let alike = || (signal.shape().to_vec(), self.b.element_of(signal));
        let keeps_shape = KEEP_THEIR_SHAPE.split(' ').any(|known| known == node.operator);
        match declared.or(keeps_shape.then(alike)) {
            Some((shape, element)) => self.b.stand_in(&shape, element),
            None => Value::Skipped,
        }
    }

    fn input(&mut self, port: &Port) -> Result<Value> {
        let (axes, element) = describe(port);
        let names = Vec::from_iter(axes.into_iter().flatten().map(|size| size.name.as_str()));
        self.b.input(&port.name, axes.map(sizes).as_deref(), &names, element)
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
            "QuantizeLinear" => Ok(vec![self.quantize(node)?]),
            "DequantizeLinear" => Ok(vec![self.dequantize(node)?]),
            "Cast" => Ok(vec![self.same_bytes(node)?.map_or_else(|| self.operator(node), Ok)?]),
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
