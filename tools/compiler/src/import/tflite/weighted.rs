//! TFLite's operators with weights or windows.

use thumbnet::window::{Axis, Window};

use super::Reader;
use super::operators::activation;
use super::schema::{Operator, Scales, Table};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::{Clamp, Element, PoolKind};
use crate::import::Operands;
use crate::import::builder::{Encoding, Filters, Kind, Value, check_window};

impl Reader<'_> {
    pub(super) fn conv(&mut self, operator: &Operator) -> Result<Value> {
        let x = self.operand(operator, 0)?;
        let (filters, window, clamp) = self.conv_parts(operator, &x)?;
        self.b.conv(&x, filters, window, clamp)
    }

    pub(super) fn conv_parts(
        &mut self,
        operator: &Operator,
        x: &Value,
    ) -> Result<(Filters, Window, Clamp)> {
        let depthwise = operator.kind == "DEPTHWISE_CONV_2D";
        let mut filters = self.filters(operator, x, if depthwise { 3 } else { 0 })?;
        if depthwise {
            let weights = self.b.transpose(&filters.weights.into(), &[3, 1, 2, 0])?;
            filters.weights = weights.constant()?.clone();
        }
        let [_, rows, columns, _] = filters.weights.shape[..] else {
            return Err(invalid!("its weights have shape {:?}", filters.weights.shape));
        };
        // The depth multiplier, which the shapes imply, has a slot before these.
        let (options, slot) = (operator.options, 3 + usize::from(depthwise));
        let dilation = |slot| options.optional::<u32>(slot).map(|d| d.unwrap_or(1) as usize);
        let dilations = [dilation(slot + 2)?, dilation(slot + 1)?];
        let window = window(options, x, [rows, columns], dilations)?;
        Ok((filters, window, activation(options, slot)?))
    }

    pub(super) fn fully_connected(&mut self, operator: &Operator) -> Result<Value> {
        let (x, options) = (self.operand(operator, 0)?, operator.options);
        ensure!(options.get::<i8>(1)? == 0, "its weights are shuffled; convert the model again");
        let filters = self.filters(operator, &x, 0)?;
        let rows = self.b.dense(&x, filters, activation(options, 0)?)?;
        match x.shape().split_last() {
            Some((_, leading)) if options.get(2)? => {
                rows.reshape(&[leading, &rows.shape()[1..]].concat())
            }
            _ => Ok(rows),
        }
    }

    pub(super) fn batch_matmul(&mut self, operator: &Operator) -> Result<Value> {
        let mut operands = [self.operand(operator, 0)?, self.operand(operator, 1)?];
        for (slot, operand) in operands.iter_mut().enumerate() {
            if self.b.element.is_real() && operand.constant().is_ok() {
                *operand = self.real(operator.required(slot)?)?.into();
            }
            if operator.options.get(slot)? && operand.rank() >= 2 {
                *operand = self.b.swap_last(operand)?;
            }
        }
        self.b.matmul(&operands[0], &operands[1])
    }

    pub(super) fn pool(&mut self, operator: &Operator, kind: PoolKind) -> Result<Value> {
        let (x, options) = (self.operand(operator, 0)?, operator.options);
        let size = [options.get::<u32>(4)? as usize, options.get::<u32>(3)? as usize];
        let window = window(options, &x, size, [1, 1])?;
        // TFLite Micro pools the stored values, whatever the output's scale.
        let x = self.b.relabel(&x, self.b.element)?;
        self.b.pool(&x, kind, window, activation(options, 5)?)
    }

    /// The weights and biases for the input `x`. The weights' axis `maps_axis` counts the maps.
    pub(super) fn filters(
        &mut self,
        operator: &Operator,
        x: &Value,
        maps_axis: usize,
    ) -> Result<Filters> {
        let (weights, bias) = (operator.required(1)?, operator.optional(2));
        if self.b.element_of(x).is_real() {
            let bias = bias.map(|bias| self.real(bias)).transpose()?;
            return Ok(Filters { weights: self.real(weights)?, bias, scales: None });
        }
        let tensor = self.scope.file.tensor(weights)?;
        let int8 = tensor.encoding()? == Encoding::I8;
        let Some(Scales { scales, zero_points, axis }) = tensor.scales()?.filter(|_| int8) else {
            return Err(invalid!("its weights are not int8; convert the model to int8, not uint8"));
        };
        ensure!(
            zero_points.iter().all(|&zero| zero == 0) && (scales.len() == 1 || axis == maps_axis),
            "its weights are not symmetric for each output channel; convert the model again"
        );
        let weights = self.value(weights)?.constant()?.clone();
        let is_int16 = matches!(self.b.element_of(x), Element::I16(_));
        let bias = match bias {
            Some(bias) => Some(self.value(bias)?.constant()?.clone()),
            // The type that its biases would have still decides how a layer rounds.
            None if is_int16 && !sums_in_32_bits(operator)? => {
                let maps = weights.shape.get(maps_axis).copied().unwrap_or(0);
                Some(self.b.array(&[maps], Kind::I64, || vec![0.0; maps])?)
            }
            None => None,
        };
        let suits = |kind| kind == Kind::Plain(Encoding::I32) || (is_int16 && kind == Kind::I64);
        ensure!(
            bias.iter().all(|bias| suits(bias.kind)),
            "its biases are not int32; convert the model again"
        );
        Ok(Filters { weights, bias, scales: Some(scales) })
    }
}

/// Whether an int16 layer with no biases asks for int32 sums.
fn sums_in_32_bits(operator: &Operator) -> Result<bool> {
    const INT32: i8 = 2;
    Ok(match operator.kind.as_str() {
        "FULLY_CONNECTED" => operator.options.get::<i8>(4)? == INT32,
        "CONV_2D" => operator.options.get::<i8>(6)? == INT32,
        _ => false,
    })
}

/// Convolutions and pools keep their padding and strides in the same slots.
pub(super) fn window(
    options: Table,
    x: &Value,
    size: [usize; 2],
    dilation: [usize; 2],
) -> Result<Window> {
    let axis = |direction: usize| -> Result<Axis> {
        let stride = options.get::<u32>(2 - direction)? as usize;
        let axis = Axis { dilation: dilation[direction], ..Axis::valid(size[direction], stride) };
        check_window(axis)?;
        match options.get::<i8>(0)? {
            0 => Ok(axis.same(x.shape().get(1 + direction).copied().unwrap_or(1))),
            1 => Ok(axis),
            code => Err(invalid!("its padding has the unknown code {code}")),
        }
    };
    Ok(Window { rows: axis(0)?, columns: axis(1)? })
}
