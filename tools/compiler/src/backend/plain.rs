//! For dense layers that have the same weights at other scales, as the steps of an unrolled
//! recurrent layer do. Tuned kernels pack scales among their weights, and so could share nothing.

use std::collections::{HashMap, HashSet};

use thumbnet::int8::QuantizedConv;
use thumbnet::step::{Backend, PlainDense};
use thumbnet::window::Convolution;

use super::expense::Expense;
use super::vector::Vectorised;
use crate::graph::{Constant, Element, Op};
use crate::lower::call::{Call, Lowered, Place, Reuse};
use crate::lower::spell::spell;
use crate::passes::fuse::Steps;

/// The packed copies of some weights that speed is worth.
const MOST_COPIES: usize = 3;

/// The int8 weights that would be packed in too many ways.
pub fn shared_weights(Steps { graph, steps }: &Steps) -> HashSet<Constant> {
    let mut ways: HashMap<&Constant, HashSet<_>> = HashMap::new();
    for node in steps.iter().map(|step| &step.node).filter(|node| matches!(node.op, Op::Conv(_))) {
        let ends = [node.inputs[0], node.output()].map(|id| graph[id].element);
        if let ([Element::I8(from), Element::I8(to)], Some(weights)) =
            (ends, &graph[node.inputs[1]].constant)
        {
            let way = [from, to].map(|steps| (steps.scale.to_bits(), steps.zero_point));
            ways.entry(weights).or_default().insert(way);
        }
    }
    ways.into_iter()
        .filter(|(_, ways)| ways.len() > MOST_COPIES)
        .map(|(weights, _)| weights.clone())
        .collect()
}

/// Lowers a layer if it is dense and its weights are among the `shared`.
pub fn lower(
    layer: &QuantizedConv,
    shared: &HashSet<Constant>,
    backend: Backend,
) -> Option<Lowered> {
    let QuantizedConv { spec, weights, bias, multipliers } = *layer;
    let Convolution { input, maps, .. } = spec.geometry;
    if shared.is_empty() || spec.geometry != Convolution::dense(input.channels, maps) {
        return None;
    }
    let weights = Place::Flash(shared.get(&Constant::new(weights))?.clone());
    let operands =
        [Place::Input(0), weights, Place::flash(bias), Place::flash(multipliers), Place::Output(0)];
    let each = if backend.scalar() == Backend::Dsp { 3 } else { 10 };
    let cycles = (each * spec.geometry.macs() + 20 * each * maps) as f32;
    let cost = Expense { cycles, most_cycles: 2.0 * cycles, code_bytes: 250.0 };
    let call =
        Call::new(Vectorised::int8(spell!(PlainDense { spec }), spec), operands).costing(cost);
    Some(Lowered {
        kernel: Some("plain"),
        ..Lowered::new(vec![call], Reuse::Never).reaching_state()
    })
}
