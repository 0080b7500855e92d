//! Replaces each call of a model's own functions by the function's nodes.

use std::collections::HashMap;

use prost::Message;

use super::proto::{Attribute, Function, Graph, Node};
use crate::Result;
use crate::error::ensure;
use crate::graph::MAX_NODES;
use crate::import::builder::MAX_NAME;

/// How deep functions and branches may nest.
const MAX_DEPTH: usize = 32;
/// The most nodes that calls may come to. Most are folded away, so it is more than a graph holds.
const MAX_INLINED: usize = 10 * MAX_NODES;

pub(super) fn inline(graph: &mut Graph, functions: &[Function], file_bytes: usize) -> Result<()> {
    let functions = functions.iter().map(|f| ([&*f.domain, &*f.name, &*f.overload], f)).collect();
    let mut inliner = Inliner { functions, nodes: 0, bytes_left: (16 << 20) + file_bytes };
    graph.nodes = inliner.expand(std::mem::take(&mut graph.nodes), 0)?;
    Ok(())
}

struct Inliner<'a> {
    functions: HashMap<[&'a str; 3], &'a Function>,
    /// The calls that have been met, and the nodes that they have made.
    nodes: usize,
    bytes_left: usize,
}

/// One call of a function.
struct Call<'a> {
    /// What the caller names the function's inputs and outputs.
    names: HashMap<&'a str, &'a str>,
    /// The caller's attributes, and the function's defaults for the others.
    attributes: HashMap<&'a str, &'a Attribute>,
    /// Sets its other names apart from those of other calls.
    number: usize,
}

impl Inliner<'_> {
    fn expand(&mut self, nodes: Vec<Node>, depth: usize) -> Result<Vec<Node>> {
        let mut expanded = Vec::new();
        for mut node in nodes {
            let key = [&*node.domain, &*node.operator, &*node.overload];
            if let Some(function) = self.functions.get(&key).copied() {
                ensure!(
                    depth < MAX_DEPTH,
                    "function {:?} calls itself, or is nested more than {MAX_DEPTH} deep",
                    function.name
                );
                let body = self.body(&node, function)?;
                expanded.extend(self.expand(body, depth + 1)?);
                continue;
            }
            for graph in node.attributes.iter_mut().filter_map(|a| a.graph.as_mut()) {
                graph.nodes = self.expand(std::mem::take(&mut graph.nodes), depth + 1)?;
            }
            expanded.push(node);
        }
        Ok(expanded)
    }

    /// The function's nodes, in the caller's terms.
    fn body(&mut self, caller: &Node, function: &Function) -> Result<Vec<Node>> {
        self.nodes += 1 + function.nodes.len();
        ensure!(self.nodes <= MAX_INLINED, "its functions come to over {MAX_INLINED} nodes");
        self.spend(function.encoded_len())?;
        // An input that the caller leaves out is absent inside too.
        let given = caller.inputs.iter().map(String::as_str).chain(std::iter::repeat(""));
        let wanted =
            function.outputs.iter().zip(&caller.outputs).filter(|(_, name)| !name.is_empty());
        let mut names: HashMap<_, _> =
            wanted.clone().map(|(own, name)| (&**own, &**name)).collect();
        names.extend(function.inputs.iter().map(String::as_str).zip(given));
        let attributes = function.defaults.iter().chain(&caller.attributes);
        let attributes = attributes.map(|attribute| (&*attribute.name, attribute)).collect();
        let call = Call { names, attributes, number: self.nodes };

        let mut nodes = function.nodes.clone();
        for node in &mut nodes {
            self.adapt(node, &call)?;
            let name = format!("{}/{}", caller.name, node.name);
            node.name = name.chars().take(MAX_NAME).collect();
        }
        // An output that is also an input, or another output, has no node to write it.
        for (own, name) in wanted.filter(|(own, name)| call.names[own.as_str()] != *name) {
            let (inputs, outputs) = (vec![call.names[own.as_str()].into()], vec![name.clone()]);
            self.spend(name.len() + call.names[own.as_str()].len())?;
            nodes.push(Node { operator: "Identity".into(), inputs, outputs, ..Node::default() });
        }
        Ok(nodes)
    }

    fn adapt(&mut self, node: &mut Node, call: &Call) -> Result<()> {
        node.inputs
            .iter_mut()
            .chain(&mut node.outputs)
            .try_for_each(|name| self.rename(name, call))?;
        for mut attribute in std::mem::take(&mut node.attributes) {
            if !attribute.reference.is_empty() {
                let Some(&given) = call.attributes.get(&*attribute.reference) else { continue };
                self.spend(given.encoded_len())?;
                attribute = Attribute { name: attribute.name, ..given.clone() };
            } else if let Some(graph) = &mut attribute.graph {
                let ports = graph.inputs.iter_mut().chain(&mut graph.outputs).map(|p| &mut p.name);
                let constants = graph.initializers.iter_mut().map(|tensor| &mut tensor.name);
                ports.chain(constants).try_for_each(|name| self.rename(name, call))?;
                graph.nodes.iter_mut().try_for_each(|node| self.adapt(node, call))?;
            }
            node.attributes.push(attribute);
        }
        Ok(())
    }

    fn rename(&mut self, name: &mut String, call: &Call) -> Result<()> {
        if !name.is_empty() {
            let outer = call.names.get(name.as_str());
            *name = outer.map_or_else(|| format!("{name} in call {}", call.number), |&o| o.into());
        }
        self.spend(name.len())
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.bytes_left = self.bytes_left.saturating_sub(bytes);
        ensure!(
            self.bytes_left > 0,
            "its functions come to far more than the file that holds them"
        );
        Ok(())
    }
}
