//! What operators are lowered to: calls of the core's steps, and the ones that many have in common.

pub mod broadcast;
pub mod call;
pub mod copy;
pub mod curves;
pub mod loops;
pub mod requantize;
pub mod spell;
pub mod table;

use crate::Refusal;
use crate::backend::{Expense, Target};
use crate::graph::{Clamp, Graph, Op, Unary};
use crate::ops::operator::Site;
use crate::passes::fuse::Fused;

/// The calls of a step whose tensors are in `graph`, each with its cost.
pub fn lower(graph: &Graph, step: &Fused, target: &Target) -> Result<call::Lowered, Refusal> {
    let Fused { node, pool, .. } = step;
    let (inputs, outputs) = (graph.all(&node.inputs), graph.all(&node.outputs));
    let rough = Expense::of(&node.op, &inputs, &outputs, target.backend);
    let clamp = Expense::of(&Op::Unary(Unary::Clamp(Clamp::RELU)), &[], &outputs, target.backend);
    let lowered = node.op.operator().lower(&Site { inputs, outputs, pools: *pool, target });
    let mut lowered = lowered.map_err(|reason| Refusal {
        node: node.name.clone(),
        operator: node.op.name().to_owned(),
        reason,
    })?;
    // A layer whose kernel does not apply its limits ends with a call that does.
    if let (Op::Conv(_) | Op::Pool(_), [_, .., last]) = (&node.op, &mut lowered.calls[..]) {
        last.cost.get_or_insert(clamp);
    }
    lowered.calls.iter_mut().for_each(|call| call.cost = call.cost.or(Some(rough)));
    Ok(lowered)
}
