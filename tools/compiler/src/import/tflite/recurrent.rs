//! TFLite's fused recurrent operators. Bare numbers are operands, or slots of their options.

use super::Reader;
use super::operators::activation;
use super::schema::Operator;
use crate::Result;
use crate::error::ensure;
use crate::graph::{Clamp, Element, Lstm, Op, Quantization, Svdf, Unary};
use crate::import::Operands;
use crate::import::builder::{Array, Encoding, Kind, Value};

const TANH: u8 = 4;

impl Reader<'_> {
    pub(super) fn lstm(&mut self, op: &Operator) -> Result<Value> {
        let extras =
            [("peepholes", 9..12), ("a projection", 16..18), ("layer normalisation", 20..24)];
        for (extra, mut operands) in extras {
            let absent = operands.all(|operand| op.optional(operand).is_none());
            ensure!(absent, "it has {extra}, which TFLite Micro lacks too; export it unfused");
        }
        ensure!(op.optional(1).is_some(), "it has no input gate; export it unfused");
        ensure!(op.options.get::<u8>(0)? == TANH, "its activation is not tanh; export it unfused");
        let clip = Some(op.options.get::<f32>(1)?).filter(|&clip| clip > 0.0);
        let lstm = Lstm { time_major: op.options.get(3)?, clip };
        let constants =
            (1..9).chain(12..16).map(|operand| self.parameter(op, op.required(operand)?));
        let constants = constants.collect::<Result<_>>()?;
        self.recurrent(op, Op::Lstm(lstm), &[18, 19], constants)
    }

    pub(super) fn svdf(&mut self, op: &Operator) -> Result<Value> {
        let (rank, is_real) = (op.options.get::<u32>(0)? as usize, self.b.element.is_real());
        let (weights, taps) =
            (self.parameter(op, op.required(1)?)?, self.parameter(op, op.required(2)?)?);
        let bias = match op.optional(3) {
            Some(bias) => self.parameter(op, bias)?,
            None => {
                let units = taps.0.shape.first().map_or(0, |filters| filters / rank.max(1));
                let element = if is_real { Element::F32 } else { Element::I32(taps.1.steps()) };
                (self.b.array(&[units], Kind::F32, || vec![0.0; units])?, element)
            }
        };
        let result =
            self.recurrent(op, Op::Svdf(Svdf { rank }), &[4], vec![weights, taps, bias])?;
        // TFLite Micro's integer kernel leaves the activation to the output's range.
        match activation(op.options, 1)? {
            clamp if is_real && clamp != Clamp::NONE => self.b.unary(&result, Unary::Clamp(clamp)),
            _ => Ok(result),
        }
    }

    /// A weight or a bias: as it is stored, or real if the operator's input is.
    fn parameter(&mut self, op: &Operator, index: i64) -> Result<(Array, Element)> {
        let x = self.operand(op, 0)?;
        if self.b.element_of(&x).is_real() {
            return Ok((self.real(index)?, Element::F32));
        }
        let tensor = self.scope.file.tensor(index)?;
        let element = match tensor.encoding()? {
            Encoding::I64 => Element::I64,
            Encoding::I32 => Element::I32(Quantization::UNSCALED),
            _ => tensor.element()?,
        };
        Ok((self.value(index)?.constant()?.clone(), element))
    }

    fn recurrent(
        &mut self,
        op: &Operator,
        layer: Op,
        states: &[usize],
        constants: Vec<(Array, Element)>,
    ) -> Result<Value> {
        let x = self.operand(op, 0)?;
        let states = states.iter().map(|&operand| self.variable_tensor(op.required(operand)?));
        let states = states.collect::<Result<Vec<_>>>()?;
        // An LSTM writes copies of its hidden state, whatever scale its output declares.
        if let Op::Lstm(_) = layer {
            self.b.element = self.b.element_of(&self.b.read(states[0]));
        }
        self.b.recurrent(layer, &x, &states, &constants)
    }
}
