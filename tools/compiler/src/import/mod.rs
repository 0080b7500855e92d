//! Readers of `.tflite` and ONNX files. Each translates its operators into calls on one builder.

mod builder;
pub(crate) mod onnx;
mod options;
pub(crate) mod tflite;

use builder::{Builder, Value};
pub use options::ImportOptions;

use crate::error::invalid;
use crate::graph::Unary;
use crate::{Error, Result};

/// A reader of a format whose nodes are `N`.
trait Operands<N> {
    fn builder(&mut self) -> &mut Builder;

    /// An operand that the node must have.
    fn operand(&mut self, node: &N, operand: usize) -> Result<Value>;

    /// Runs `layer` on the node's first operand.
    fn one(
        &mut self,
        node: &N,
        layer: impl FnOnce(&mut Builder, &Value) -> Result<Value>,
    ) -> Result<Value> {
        let x = self.operand(node, 0)?;
        layer(self.builder(), &x)
    }

    /// Runs `layer` on the node's first two operands.
    fn two(
        &mut self,
        node: &N,
        layer: impl FnOnce(&mut Builder, &Value, &Value) -> Result<Value>,
    ) -> Result<Value> {
        let y = self.operand(node, 1)?;
        self.one(node, |builder, x| layer(builder, x, &y))
    }

    fn unary(&mut self, node: &N, function: Unary) -> Result<Value> {
        self.one(node, |builder, x| builder.unary(x, function))
    }
}

/// Why an operator that no reader translates is refused, and what to do about it.
fn unknown_operator(operator: &str) -> Error {
    let operator = operator.to_ascii_lowercase();
    let is_any = |words: &[&str]| words.iter().any(|word| operator.contains(word));
    let advice = if is_any(&["flextensorlist", "loop", "scan"]) {
        "export the loop unrolled, or with a fixed batch and number of steps"
    } else if is_any(&["lstm", "gru", "rnn"]) {
        "export the layer unrolled"
    } else if is_any(&["argm", "arg_m", "topk"]) {
        "end the model at its scores, and pick the best in firmware"
    } else if is_any(&["quant", "qlinear", "integer"]) {
        "export the f32 model, and make it int8 with `thumbnet quantize`"
    } else if is_any(&["elu", "erf", "softplus", "softsign", "mish"]) {
        "retrain with ReLU, leaky ReLU, hard swish, sigmoid or tanh"
    } else if is_any(&["gathernd"]) {
        "if it is adaptive pooling, choose an output size that divides the input's"
    } else if is_any(&["norm", "sqrt", "squared_difference"]) {
        "if it normalises, retrain with batch normalisation"
    } else {
        "build the layer from the operators in docs/import.md, or move it out of the model"
    };
    invalid!("there is no kernel for this operator; {advice}")
}
