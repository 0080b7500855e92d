//! What a call is expected to cost, for choosing among plans and for cutting a run into slices.
//!
//! Tuned kernels have cost models of their own. The figures here are for everything else, and are
//! rough on the high side.

use thumbnet::step::{Backend, Sweep};

use crate::graph::BinaryKind::{Div, Pow, SquaredDifference};
use crate::graph::ReduceKind::{Mean, Sum};
use crate::graph::{Binary, Op, Reduce, Tensor, Unary};

/// A tuned kernel takes less than this many times what its cost model expects.
pub const TUNED_MARGIN: f32 = 1.3;

/// The cost of one call.
#[derive(Clone, Copy, Debug)]
pub struct Expense {
    pub cycles: f32,
    /// What it takes at worst.
    pub most_cycles: f32,
    pub code_bytes: f32,
}

impl Expense {
    /// From the cost model of a tuned kernel, which counts only the code of its inner loops.
    pub fn tuned(cycles: f32, code_bytes: f32) -> Self {
        Self { cycles, most_cycles: TUNED_MARGIN * cycles, code_bytes: 1.1 * code_bytes + 300.0 }
    }

    /// Of copying runs of values, which is fast if they lie side by side in whole words.
    pub fn copy(runs: usize, values: usize, is_by_words: bool) -> Self {
        let cycles = runs as f32 * (50.0 + values as f32 * if is_by_words { 3.0 } else { 7.0 });
        Self { cycles, most_cycles: 2.0 * cycles, code_bytes: 60.0 }
    }

    /// Of copying or filling one part of a sequence.
    pub fn sweep(Sweep { part, .. }: Sweep) -> Self {
        let is_by_words = part.is_multiple_of(4);
        Self {
            code_bytes: 120.0,
            ..Self::copy(1, if is_by_words { part / 4 } else { part }, is_by_words)
        }
    }

    /// Of any other call of a node that has these tensors.
    pub fn of(op: &Op, inputs: &[&Tensor], outputs: &[&Tensor], backend: Backend) -> Self {
        let signals = inputs.iter().filter(|tensor| tensor.constant.is_none());
        let tensors = || signals.clone().chain(outputs);
        let values = tensors().map(|tensor| tensor.values()).max().unwrap_or(0);
        let is_real = tensors().any(|tensor| tensor.element.is_real());
        // Cycles on a Cortex-M4 for each MAC or value, and bytes of code.
        let (work, each, code_bytes) = match (op, is_real) {
            (Op::Conv(_), true) => {
                let code_bytes = if op.name() == "dense" { 4000.0 } else { 12000.0 };
                (op.operator().macs(inputs) + 4 * values, 4.0, code_bytes)
            }
            (Op::Unary(Unary::Clamp(_)), true) => (values, 10.0, 300.0),
            (Op::Pool(pool), _) => {
                let (cells, units) = (pool.window.taps(), outputs[0].values());
                ((cells + 4) * units, if is_real { 10.0 } else { 4.0 }, 1000.0)
            }
            (Op::MatMul, _) => (op.operator().macs(inputs) + 8 * outputs[0].values(), 4.0, 800.0),
            (Op::Unary(Unary::Power(_)) | Op::Binary(Binary { kind: Pow, .. }), true) => {
                (values, 300.0, 2000.0)
            }
            (Op::Binary(Binary { kind: Div | SquaredDifference, .. }), false) => {
                (values, 55.0, 1000.0)
            }
            (Op::Unary(_) | Op::Binary(_), false) if outputs[0].element.bytes() == 2 => {
                (values, 24.0, 200.0)
            }
            (Op::Unary(_), false) => (values, 6.0, 100.0),
            (Op::Binary(_) | Op::Reduce(_), false) => (values, 14.0, 700.0),
            (Op::Reduce(Reduce { kind: Mean | Sum, .. }), true) => (values, 8.0, 600.0),
            (Op::Binary(_), true) => (values, 20.0, 400.0),
            _ => (values + op.operator().macs(inputs) / 8, 80.0, 800.0),
        };
        let slower = match (backend, is_real) {
            (Backend::Armv6m, true) => 50.0,
            (Backend::Armv7m, true) => 30.0,
            (Backend::Armv6m, false) => 5.0,
            (Backend::Armv7m, false) => 2.0,
            _ => 1.0,
        };
        let cycles = 100.0 + slower * each * work as f32;
        Self { cycles, most_cycles: 2.0 * cycles, code_bytes }
    }

    /// Of a layer with weights that has no tuned kernel.
    pub fn portable(macs: usize, units: usize, backend: Backend) -> Self {
        let slower = if backend == Backend::Armv6m { 3.0 } else { 1.0 };
        let cycles = slower * (12 * macs + 60 * units) as f32;
        Self { cycles, most_cycles: 2.0 * cycles, code_bytes: 800.0 }
    }
}
