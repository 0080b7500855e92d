//! Makes a state of an output and the input that it feeds.

use thumbnet::op::Scaling;

use crate::error::{ensure, invalid};
use crate::graph::{Graph, Op, State, Tensor, TensorId};
use crate::{Model, Result};

impl Model {
    /// Ties each named output to its input.
    pub(crate) fn tie(&mut self, ties: &[(String, String)]) -> Result<()> {
        let graph = &mut self.graph;
        let (mut untied, inputs) = (graph.outputs.clone(), graph.inputs.clone());
        for (output, input) in ties {
            let after = find(graph, &graph.outputs, "output", output)?;
            let before = find(graph, &inputs, "input", input)?;
            ensure!(graph.inputs.contains(&before), "input {input:?} is tied twice");
            ensure!(graph.inputs.len() > 1, "with {input:?} tied, the model would have no input");
            let is_scaled = self.about.scaling.is_some() && before == inputs[0];
            ensure!(!is_scaled, "input {input:?} has a scaling, and cannot be tied");
            add_state(graph, before, after)?;
            graph.inputs.retain(|&id| id != before);
            untied.retain(|&id| id != after);
        }
        graph.outputs = if untied.is_empty() { graph.outputs[..1].into() } else { untied };
        Ok(())
    }
}

fn find(graph: &Graph, ports: &[TensorId], kind: &str, name: &str) -> Result<TensorId> {
    let names = Vec::from_iter(ports.iter().map(|&id| &graph[id].name));
    let index = names.iter().position(|&known| known == name);
    Ok(ports
        [index.ok_or(invalid!("there is no {kind} {name:?} to tie; the {kind}s are {names:?}"))?])
}

fn add_state(graph: &mut Graph, before: TensorId, mut after: TensorId) -> Result<()> {
    let (input, output) = (graph[before].clone(), &graph[after]);
    let long_axes =
        |tensor: &Tensor| Vec::from_iter(tensor.shape.iter().copied().filter(|&size| size > 1));
    ensure!(
        long_axes(&input) == long_axes(output),
        "output {:?} has shape {:?}, and cannot feed input {:?} of shape {:?}",
        output.name,
        output.shape,
        input.name,
        input.shape
    );
    // A converter calibrates the two ends apart.
    if output.element != input.element {
        after = graph.add_node(
            Op::Convert,
            &[after],
            Tensor { element: input.element, ..output.clone() },
        );
    }
    let zeros = input.element.store(&vec![0.0; input.values()], Scaling::NONE);
    let initial = graph.add_tensor(input.holding(&zeros));
    graph.states.push(State { initial, before, after });
    Ok(())
}
