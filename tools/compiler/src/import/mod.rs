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

/// The function of one value that an operator with no settings is. Both formats name these alike.
fn plain_function(operator: &str) -> Result<Unary> {
    Ok(match operator.to_ascii_lowercase().as_str() {
        "abs" => Unary::Abs,
        "ceil" => Unary::Ceil,
        "cos" => Unary::Cos,
        "erf" | "custom flexerf" => Unary::Erf,
        "exp" => Unary::Exp,
        "floor" => Unary::Floor,
        "log" => Unary::Log,
        "reciprocal" => Unary::Reciprocal,
        "round" => Unary::Round,
        "rsqrt" => Unary::Rsqrt,
        "sign" => Unary::Sign,
        "sin" => Unary::Sin,
        "softplus" => Unary::Softplus,
        "softsign" => Unary::Softsign,
        "sqrt" => Unary::Sqrt,
        _ => return Err(unknown_operator(operator)),
    })
}

/// Why an operator that no reader translates is refused, and what to do about it.
fn unknown_operator(operator: &str) -> Error {
    let operator = operator.to_ascii_lowercase().replace('_', "");
    let is_any = |words: &[&str]| words.iter().any(|word| operator.contains(word));
    let advice = if is_any(&["detectionpostprocess", "nonmaxsuppression", "topk"]) {
        "end the model at its scores and boxes, and pick the best in firmware"
    } else if is_any(&["flextensorlist", "loop", "scan"]) {
        "export the loop unrolled, or with a fixed batch and number of steps"
    } else if is_any(&["lstm", "gru", "rnn"]) {
        "export the layer unrolled"
    } else if is_any(&["dynamicquant", "qlinear", "integer"]) {
        "quantize it statically in the QDQ format, or export the f32 model and use `thumbnet quantize`"
    } else if is_any(&["fft", "dft", "stft", "mfcc", "spectrogram", "melweight", "signal"]) {
        "start the model at its features, and compute those in firmware"
    } else if is_any(&["random", "multinomial", "bernoulli"]) {
        "export the model in evaluation mode, or make the noise an input"
    } else if is_any(&["nonzero", "unique", "compress"]) || operator == "where" {
        "its output's size would depend on the input, so choose with a three-operand `where` instead"
    } else if operator == "attention" || operator == "rotaryembedding" {
        "export with an opset below 23, which writes it as simpler operators"
    } else if is_any(&["conv3d"]) {
        "fold the third direction into the channels or the batch"
    } else {
        "build the layer from the operators in docs/import.md, or move it out of the model"
    };
    invalid!("there is no kernel for this operator; {advice}")
}
