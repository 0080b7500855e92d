//! ONNX's normalisations by statistics of the input itself.

use super::Reader;
use super::proto::Node;
use crate::Result;
use crate::error::ensure;
use crate::graph::{BinaryKind, Clamp, Normalize, NormalizeKind, Op};
use crate::import::Operands;
use crate::import::builder::{Value, axis};

impl Reader<'_> {
    /// Layer or RMS normalisation, over an axis and all that follow it.
    pub(super) fn layer_norm(&mut self, node: &Node, kind: NormalizeKind) -> Result<Value> {
        let x = self.operand(node, 0)?;
        let kept = &x.shape()[..axis(node.int("axis", -1), x.rank())?];
        let rows = Vec::from_iter(kept.iter().map(|&size| size as i64).chain([-1]));
        let normal = self.standardise(node, kind, &x, &rows)?;
        self.gain_and_offset(node, normal, |operand| Ok(operand.clone()))
    }

    /// Group normalisation. Instance normalisation has a group for each channel.
    pub(super) fn group_norm(&mut self, node: &Node) -> Result<Value> {
        let x = self.operand(node, 0)?;
        ensure!(x.rank() >= 2, "its input has no channels");
        let (batch, channels) = (x.shape()[0] as i64, x.shape()[1] as i64);
        let groups = node.int("num_groups", channels);
        let normal = self.standardise(node, NormalizeKind::Layer, &x, &[batch, groups, -1])?;
        // Before opset 21, a group had one gain and one offset.
        let units = self.operand(node, 1)?.shape().iter().product::<usize>() as i64;
        let normal = normal.reshape_to_fit(&[batch, units, -1])?;
        self.gain_and_offset(node, normal, |operand| operand.reshape_to_fit(&[-1, 1]))?
            .reshape(x.shape())
    }

    pub(super) fn lp_norm(&mut self, node: &Node) -> Result<Value> {
        ensure!(node.int("p", 2) == 2, "it is not the L2 norm; divide by the sum of `abs` instead");
        let op = Op::Normalize(Normalize { kind: NormalizeKind::L2, epsilon: f32::MIN_POSITIVE });
        self.one(node, |b, x| b.normalise(op, x, axis(node.int("axis", -1), x.rank())?))
    }

    /// Normalises the last axis of `x` as it is under the shape `rows`.
    fn standardise(
        &mut self,
        node: &Node,
        kind: NormalizeKind,
        x: &Value,
        rows: &[i64],
    ) -> Result<Value> {
        let op = Op::Normalize(Normalize { kind, epsilon: node.float("epsilon", 1e-5) });
        self.b.normalise(op, &x.reshape_to_fit(rows)?, rows.len() - 1)?.reshape(x.shape())
    }

    /// Applies operands 1 and 2, unless they would change nothing.
    fn gain_and_offset(
        &mut self,
        node: &Node,
        mut x: Value,
        align: impl Fn(&Value) -> Result<Value>,
    ) -> Result<Value> {
        for (operand, kind, neutral) in [(1, BinaryKind::Mul, 1.0), (2, BinaryKind::Add, 0.0)] {
            let Some(operand) = self.optional(node, operand)? else { continue };
            if !operand.constant().is_ok_and(|all| all.values.iter().all(|&v| v == neutral)) {
                x = self.b.binary(kind, &x, &align(&operand)?, Clamp::NONE)?;
            }
        }
        Ok(x)
    }
}
