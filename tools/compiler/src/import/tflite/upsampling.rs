//! TFLite's resizing and transposed convolution.

use super::Reader;
use super::operators::activation;
use super::schema::Operator;
use super::weighted::window;
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::{Resize, Sampling};
use crate::import::Operands;
use crate::import::builder::Value;

impl Reader<'_> {
    pub(super) fn resize(&mut self, op: &Operator) -> Result<Value> {
        let (mut x, sides) = (self.operand(op, 0)?, self.integers(op, 1)?);
        let fits = x.rank() == 4 && sides.len() == 2 && sides.iter().all(|&side| side > 0);
        ensure!(fits, "it cannot resize shape {:?} to {sides:?}", x.shape());
        let is_bilinear = op.kind == "RESIZE_BILINEAR";
        let slot = if is_bilinear { 2 } else { 0 };
        let (align_corners, half_pixel) = (op.options.get(slot)?, op.options.get(slot + 1)?);
        let [rows, columns] = [0, 1].map(|direction| {
            let (inputs, len) = (x.shape()[1 + direction] as f32, sides[direction] as usize);
            let less = if align_corners && len > 1 { 1.0 } else { 0.0 };
            Sampling { len, stride: (inputs - less) / (len as f32 - less), half_pixel }
        });
        if is_bilinear {
            return self.b.resize_image(&x, Resize { rows, columns });
        }
        let round = if align_corners { f32::round } else { f32::floor };
        for (axis, Sampling { len, stride, .. }) in [(2, columns), (1, rows)] {
            let nearest = |output| round((output + if half_pixel { 0.5 } else { 0.0 }) * stride);
            x = self.b.resize_nearest(&x, (axis, len), nearest)?;
        }
        Ok(x)
    }

    pub(super) fn transposed_conv(&mut self, op: &Operator) -> Result<Value> {
        let (x, sizes) = (self.operand(op, 2)?, self.integers(op, 0)?);
        // Its weights and biases, in the places where other layers have theirs.
        let inputs = [2, 1, 3].map(|operand| op.optional(operand).unwrap_or(-1)).to_vec();
        let usual =
            Operator { kind: String::new(), inputs, outputs: Vec::new(), options: op.options };
        let filters = self.filters(&usual, &x, 0)?;
        let (&[_, height, width, _], &[_, rows, columns, _]) =
            (&sizes[..], &filters.weights.shape[..])
        else {
            return Err(invalid!(
                "weights {:?} cannot give shape {sizes:?}",
                filters.weights.shape
            ));
        };
        // The padding is that of the convolution that would lead back from the output.
        let sides = [height, width].map(|side| side.max(0) as usize);
        let output = self.b.array(&[1, sides[0], sides[1], 0], filters.weights.kind, || [])?;
        let window = window(op.options, &output.into(), [rows, columns], [1, 1])?;
        self.b.transposed_conv(&x, filters, (window, sides), activation(op.options, 3)?)
    }
}
