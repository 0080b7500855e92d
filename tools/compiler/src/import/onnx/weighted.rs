//! ONNX's operators with weights or windows.

use thumbnet::window::{Axis, Window};

use super::Reader;
use super::proto::Node;
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::{BinaryKind, Clamp, PoolKind};
use crate::import::Operands;
use crate::import::builder::{Builder, Kind, Value, check_window};

impl Reader<'_> {
    pub(super) fn conv(&mut self, node: &Node) -> Result<Value> {
        let (x, weights, window) = self.conv_parts(node)?;
        let weights = channels_last(&mut self.b, &weights)?;
        let filters = self.filters(node, &x, &weights)?;
        on_image(&mut self.b, &x, |b, x| b.conv(x, filters, window, Clamp::NONE))
    }

    pub(super) fn transposed_conv(&mut self, node: &Node) -> Result<Value> {
        let (x, weights, window) = self.conv_parts(node)?;
        // The weights are those of the convolution that would lead back.
        let (groups, taps) =
            (node.int("group", 1), [window.rows.size, window.columns.size].map(|n| n as i64));
        let split =
            weights.reshape_to_fit(&[groups, -1, weights.shape()[1] as i64, taps[0], taps[1]])?;
        let weights = self.b.transpose(&split, &[0, 2, 3, 4, 1])?;
        let weights = weights.reshape_to_fit(&[-1, taps[0], taps[1], split.shape()[1] as i64])?;
        let filters = self.filters(node, &x, &weights)?;

        let (mut axes, mut sides) = ([window.rows, window.columns], [1; 2]);
        for (back, &inputs) in x.shape()[2..].iter().rev().enumerate() {
            let given =
                |name| node.ints(name).iter().rev().nth(back).map(|&size| size.max(0) as usize);
            let axis = &mut axes[1 - back];
            let whole = (inputs.saturating_sub(1) * axis.stride + axis.span())
                .saturating_add(given("output_padding").unwrap_or(0));
            let same =
                node.text("auto_pad").starts_with(b"SAME").then(|| whole.min(inputs * axis.stride));
            sides[1 - back] = match given("output_shape").or(same) {
                Some(side) => {
                    let (cut, is_upper) =
                        (whole.saturating_sub(side), node.text("auto_pad") == b"SAME_UPPER");
                    axis.before = if is_upper { cut / 2 } else { cut.div_ceil(2) };
                    side
                }
                None => whole.saturating_sub(axis.before + axis.after),
            };
        }
        let window = Window { rows: axes[0], columns: axes[1] };
        on_image(&mut self.b, &x, |b, x| {
            b.transposed_conv(x, filters, (window, sides), Clamp::NONE)
        })
    }

    /// The input, the weights and the window of either kind of convolution.
    fn conv_parts(&mut self, node: &Node) -> Result<(Value, Value, Window)> {
        let weights = self.operand(node, 1)?;
        let sizes: Vec<i64> = weights.shape().iter().skip(2).map(|&size| size as i64).collect();
        check_directions(&sizes)?;
        let x = self.operand(node, 0)?;
        let window = window(node, &x, &sizes)?;
        Ok((x, weights, window))
    }

    pub(super) fn pool(&mut self, node: &Node, kind: PoolKind) -> Result<Value> {
        check_directions(node.ints("kernel_shape"))?;
        let x = self.operand(node, 0)?;
        let declared = window(node, &x, node.ints("kernel_shape"))?;
        on_image(&mut self.b, &x, |b, x| {
            let (mut axes, mut zeros) = ([declared.rows, declared.columns], [(0, 0); 4]);
            for (direction, axis) in axes.iter_mut().enumerate() {
                let Axis { before, after, .. } = *axis;
                if node.flag("ceil_mode") {
                    *axis = round_up(*axis, x.shape()[1 + direction]);
                }
                // Padding that counts towards the mean is made real. What rounding up adds is not.
                if kind == PoolKind::Average && node.flag("count_include_pad") {
                    let after = after.min(axis.after);
                    zeros[1 + direction] = (before as i64, after as i64);
                    (axis.before, axis.after) = (0, axis.after - after);
                }
            }
            let x = b.pad(x, &zeros, 0.0)?;
            b.pool(&x, kind, Window { rows: axes[0], columns: axes[1] }, Clamp::NONE)
        })
    }

    pub(super) fn gemm(&mut self, node: &Node) -> Result<Value> {
        let mut matrix = |operand, transposed| {
            let matrix = self.operand(node, operand)?;
            self.b.transpose(&matrix, if node.flag(transposed) { &[1, 0] } else { &[0, 1] })
        };
        let (x, weights) = (matrix(0, "transA")?, matrix(1, "transB")?);
        let product = self.b.matmul(&x, &weights)?;
        let scaled = |b: &mut Builder, x: Value, factor| match node.float(factor, 1.0) {
            1.0 => Ok(x),
            factor => b.with_scalar(BinaryKind::Mul, &x, factor.into()),
        };
        let product = scaled(&mut self.b, product, "alpha")?;
        let Some(bias) = self.optional(node, 2)? else { return Ok(product) };
        let bias = scaled(&mut self.b, bias, "beta")?;
        self.b.binary(BinaryKind::Add, &product, &bias, Clamp::NONE)
    }

    /// A gain and an offset for each channel, which fold into a convolution before them.
    pub(super) fn batch_norm(&mut self, node: &Node) -> Result<Value> {
        let training = node.flag("training_mode") || node.outputs.len() > 1;
        ensure!(!training, "it is in training mode; call `model.eval()` before export");
        let x = self.operand(node, 0)?;
        // In f64, the gain and the offset are rounded only once.
        let [scale, shift, mean, variance] = [1, 2, 3, 4].map(|operand| -> Result<Value> {
            Ok(self.operand(node, operand)?.constant()?.with_kind(Kind::F64).into())
        });
        let (b, epsilon) = (&mut self.b, f64::from(node.float("epsilon", 1e-5)));
        let gain =
            b.fold(&scale?, &variance?, |scale, variance| scale / (variance + epsilon).sqrt())?;
        let moved = b.fold(&mean?, &gain, |mean, gain| mean * gain)?;
        let offset = b.fold(&shift?, &moved, |shift, moved| shift - moved)?;
        ensure!(
            x.rank() >= 2 && offset.shape() == &x.shape()[1..2],
            "its statistics do not fit its input"
        );
        b.with_last(&x, 1, |b, x| {
            let x = b.binary(BinaryKind::Mul, x, &gain, Clamp::NONE)?;
            b.binary(BinaryKind::Add, &x, &offset, Clamp::NONE)
        })
    }
}

/// `[batch, channels, rows, columns]`, or the same without rows, as a channels-last image.
fn channels_last(b: &mut Builder, x: &Value) -> Result<Value> {
    let x = if x.rank() == 3 { x.unsqueeze(&[2])? } else { x.clone() };
    b.transpose(&x, &[0, 2, 3, 1])
}

/// Runs a channels-last layer on a channels-first signal or image.
fn on_image(
    b: &mut Builder,
    x: &Value,
    layer: impl FnOnce(&mut Builder, &Value) -> Result<Value>,
) -> Result<Value> {
    let image = channels_last(b, x)?;
    let result = layer(b, &image)?;
    let result = b.transpose(&result, &[0, 3, 1, 2])?;
    if x.rank() == 3 { result.squeeze(&[2]) } else { Ok(result) }
}

fn check_directions(sizes: &[i64]) -> Result<()> {
    ensure!(
        matches!(sizes.len(), 1 | 2),
        "its window is not 1-D or 2-D; fold the third direction into the channels or the batch"
    );
    Ok(())
}

fn window(node: &Node, x: &Value, sizes: &[i64]) -> Result<Window> {
    ensure!(x.rank() == sizes.len() + 2, "its window does not fit shape {:?}", x.shape());
    let axis = |at: usize| -> Result<Axis> {
        let get =
            |name, at: usize, default| node.ints(name).get(at).map_or(default, |&n| n as usize);
        let axis = Axis {
            size: sizes[at] as usize,
            stride: get("strides", at, 1),
            dilation: get("dilations", at, 1),
            before: get("pads", at, 0),
            after: get("pads", at + sizes.len(), 0),
        };
        check_window(axis)?;
        let same = axis.same(x.shape()[2 + at]);
        match node.text("auto_pad") {
            b"" | b"NOTSET" => Ok(axis),
            b"VALID" => Ok(Axis { before: 0, after: 0, ..axis }),
            b"SAME_UPPER" => Ok(same),
            b"SAME_LOWER" => Ok(Axis { before: same.after, after: same.before, ..same }),
            _ => Err(invalid!("its auto_pad is unknown")),
        }
    };
    let rows = if sizes.len() == 2 { axis(0)? } else { Axis::POINT };
    Ok(Window { rows, columns: axis(sizes.len() - 1)? })
}

/// Pads for a last window that overhangs the end, unless it would start past the input.
fn round_up(axis: Axis, inputs: usize) -> Axis {
    let outputs = Axis { after: axis.after + axis.stride - 1, ..axis }.outputs(inputs);
    let last = outputs.min((axis.before + inputs).div_ceil(axis.stride)).saturating_sub(1);
    Axis { after: (last * axis.stride + axis.span()).saturating_sub(axis.before + inputs), ..axis }
}
