//! Which nodes a loop repeats, and the rules that keep it apart from the rest.

use super::{Graph, Op};
use crate::Result;
use crate::error::{ensure, invalid};

/// The most nodes that one run may pass through, with each counted once for every turn.
const MAX_NODE_TURNS: usize = 1 << 24;

/// How many times each of these runs. A loop's two ends are part of it.
pub(crate) fn turns_of<'a>(ops: impl Iterator<Item = &'a Op>) -> Vec<usize> {
    let mut turns = 1;
    let each = |op: &Op| match op {
        Op::LoopStart(start) => {
            turns = start.turns;
            turns
        }
        Op::LoopEnd(_) => std::mem::replace(&mut turns, 1),
        _ => turns,
    };
    ops.map(each).collect()
}

impl Graph {
    /// For each node, how many times it runs. A loop's two ends are part of it.
    pub fn turns(&self) -> Vec<usize> {
        turns_of(self.nodes.iter().map(|node| &node.op))
    }

    /// For each node, whether its outputs exist only within one turn of a loop.
    pub fn within_loops(&self) -> Vec<bool> {
        let mut within = false;
        let each = |op: &Op| {
            within = matches!(op, Op::LoopStart(_)) || (within && !matches!(op, Op::LoopEnd(_)));
            within
        };
        self.nodes.iter().map(|node| &node.op).map(each).collect()
    }

    /// Checks the loops of a graph whose nodes are valid.
    pub(super) fn validate_loops(&self) -> Result<()> {
        let (mut open, mut inner, mut gone) = (None, Vec::new(), vec![false; self.tensors.len()]);
        for node in &self.nodes {
            let name = &node.name;
            ensure!(node.inputs.iter().all(|id| !gone[id.0]), "node {name:?} reads into a loop");
            match &node.op {
                Op::LoopStart(start) => {
                    ensure!(
                        open.replace((node, start)).is_none(),
                        "loop {name:?} is inside another"
                    );
                }
                Op::LoopEnd(end) => {
                    let (first, start) =
                        open.take().ok_or(invalid!("loop {name:?} has no start"))?;
                    let handed = &first.outputs[..start.carried];
                    ensure!(
                        node.inputs[..end.carried] == *handed,
                        "loop {name:?} loses a carried value"
                    );
                    for (stack, &part) in end.stacks.iter().zip(&node.inputs[2 * end.carried..]) {
                        let made = start.turns.saturating_mul(self[part].values());
                        let fills = match end.backwards {
                            true => made == stack.values,
                            false => made.checked_sub(stack.skipped) >= Some(stack.values),
                        };
                        ensure!(
                            fills && made < 1 << 28,
                            "loop {name:?} does not fill its sequence"
                        );
                    }
                    inner.drain(..).for_each(|id: super::TensorId| gone[id.0] = true);
                }
                _ => {}
            }
            inner.extend(node.outputs.iter().filter(|_| open.is_some()));
        }
        ensure!(open.is_none(), "a loop has no end");
        ensure!(self.results().all(|id| !gone[id.0]), "an output is inside a loop");
        let total: usize = self.turns().into_iter().sum();
        ensure!(total <= MAX_NODE_TURNS, "its loops come to over {MAX_NODE_TURNS} nodes");
        Ok(())
    }
}
