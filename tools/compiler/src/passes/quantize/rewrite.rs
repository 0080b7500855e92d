//! Gives each node the quantized tensors that its operator asks for.

use std::collections::HashMap;

use crate::backend::{Backend, Target, Thrift, Totals};
use crate::graph::{Element, Graph, Node, Op, Tensor, TensorId};
use crate::ops::operator::Site;
use crate::range::Range;

/// The same graph, with each signal in the type of `like` over its range wherever its operator allows.
pub(super) fn to_integers(real: &Graph, ranges: &[Range], like: Element) -> Graph {
    let mut graph = Graph { nodes: Vec::new(), ..real.clone() };
    for (tensor, range) in graph.tensors.iter_mut().zip(ranges) {
        if tensor.constant.is_none() && tensor.element.is_real() {
            // int16 can spare a bit for values beyond the examples.
            let room = like.bytes() as f32;
            let [min, max] =
                [range.min, range.max].map(|end| (room * end).clamp(f32::MIN, f32::MAX));
            tensor.element = Range { min, max }.cover(like);
        }
    }
    let suggested = graph.tensors.iter().map(|tensor| tensor.element).collect();
    let mut rewrite = Rewrite { real, graph, suggested, converted: HashMap::new() };
    real.nodes.iter().for_each(|node| rewrite.node(node));
    for (index, &output) in real.outputs.iter().enumerate() {
        rewrite.graph.outputs[index] = rewrite.signal(output, rewrite.offer(output).element);
    }
    for (index, state) in real.states.iter().enumerate() {
        let element = rewrite.graph[state.before].element;
        rewrite.graph.states[index].after = rewrite.signal(state.after, element);
        let mut initial = real[state.initial].clone();
        initial.convert(element);
        rewrite.graph.states[index].initial = rewrite.graph.add_tensor(initial);
    }
    rewrite.graph.share_weights();
    rewrite.graph.drop_unused();
    rewrite.graph
}

struct Rewrite<'a> {
    real: &'a Graph,
    graph: Graph,
    /// For each tensor of the f32 graph, the type that calibration gave it.
    suggested: Vec<Element>,
    /// The other forms that each signal has been converted to.
    converted: HashMap<TensorId, Vec<TensorId>>,
}

impl Rewrite<'_> {
    fn node(&mut self, node: &Node) {
        let mut inputs: Vec<Tensor> = node.inputs.iter().map(|&id| self.offer(id)).collect();
        let mut outputs: Vec<Tensor> = node.outputs.iter().map(|&id| self.offer(id)).collect();
        let is_int16 = inputs.iter().chain(&outputs).any(|t| matches!(t.element, Element::I16(_)));
        node.op.operator().quantize(&mut inputs, &mut outputs);
        if (is_int16 || matches!(node.op, Op::Lstm(_) | Op::Svdf(_)))
            && !has_kernel(&node.op, &inputs, &outputs)
        {
            let real =
                |ids: &[TensorId]| Vec::from_iter(ids.iter().map(|&id| self.real[id].clone()));
            (inputs, outputs) = (real(&node.inputs), real(&node.outputs));
        }
        if let Op::Lstm(_) | Op::Svdf(_) = node.op {
            // These know best how to store a state that nothing has read yet.
            for (&id, wanted) in node.inputs.iter().zip(&inputs) {
                if self.real.states.iter().any(|state| state.before == id)
                    && !self.converted.contains_key(&id)
                {
                    self.graph[id].element = wanted.element;
                }
            }
        }
        let input = |(place, tensor): (usize, Tensor)| match tensor.constant {
            Some(_) => self.graph.add_tensor(tensor),
            None => self.signal(node.inputs[place], tensor.element),
        };
        let inputs = inputs.into_iter().enumerate().map(input).collect();
        node.outputs.iter().zip(outputs).for_each(|(&id, tensor)| self.graph[id] = tensor);
        self.graph.nodes.push(Node { inputs, ..node.clone() });
        if let Op::LoopEnd(_) = node.op {
            // What was converted inside the loop is gone with it.
            self.converted.clear();
        }
    }

    /// A tensor as it is, or quantized if its writer has left it in f32.
    fn offer(&self, id: TensorId) -> Tensor {
        let tensor = &self.graph[id];
        let element = if tensor.element.is_real() { self.suggested[id.0] } else { tensor.element };
        Tensor { element, ..tensor.clone() }
    }

    /// A tensor that holds the real values of the signal `id` as `element`.
    fn signal(&mut self, id: TensorId, element: Element) -> TensorId {
        let forms = self.converted.entry(id).or_insert(vec![id]);
        let known = forms.iter().copied().find(|&form| self.graph[form].element == element);
        known.unwrap_or_else(|| {
            let tensor = Tensor { element, ..self.graph[id].clone() };
            forms.push(self.graph.add_node(Op::Convert, &[id], tensor));
            forms[forms.len() - 1]
        })
    }
}

fn has_kernel(op: &Op, inputs: &[Tensor], outputs: &[Tensor]) -> bool {
    let target = &Target::new(Backend::Portable, Totals::default(), Thrift::MOST);
    let site = Site {
        inputs: inputs.iter().collect(),
        outputs: outputs.iter().collect(),
        pools: false,
        target,
    };
    op.operator().check(&site.inputs, &site.outputs).is_ok() && op.operator().lower(&site).is_ok()
}
