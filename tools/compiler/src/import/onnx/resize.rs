//! ONNX's `Resize`, and `Upsample` before it.

use super::Reader;
use super::proto::Node;
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::Sampling;
use crate::import::Operands;
use crate::import::builder::{Value, axis};

/// How an output's index maps to a position among the inputs.
#[derive(Clone, Copy, PartialEq)]
enum Coordinates {
    HalfPixel,
    /// The same, except that a single output is the first input.
    PytorchHalfPixel,
    /// The same, without taking the half off again.
    TfHalfPixel,
    AlignCorners,
    Asymmetric,
}

/// One axis that changes.
#[derive(Clone, Copy)]
struct Stretch {
    axis: usize,
    inputs: usize,
    outputs: usize,
    scale: f32,
}

impl Stretch {
    /// In onnxruntime's order of operations, on which ties depend.
    fn position(self, coordinates: Coordinates, output: f32) -> f32 {
        match coordinates {
            Coordinates::PytorchHalfPixel | Coordinates::AlignCorners if self.outputs == 1 => 0.0,
            Coordinates::HalfPixel | Coordinates::PytorchHalfPixel => {
                (output + 0.5) / self.scale - 0.5
            }
            Coordinates::TfHalfPixel => (output + 0.5) / self.scale,
            Coordinates::AlignCorners => {
                output * (self.inputs as f32 - 1.0) / (self.outputs as f32 - 1.0)
            }
            Coordinates::Asymmetric => output / self.scale,
        }
    }

    fn sampling(self, coordinates: Coordinates) -> Sampling {
        let (stride, half_pixel) = match coordinates {
            Coordinates::PytorchHalfPixel if self.outputs == 1 => (0.0, false),
            Coordinates::AlignCorners => (self.position(coordinates, 1.0), false),
            _ => (1.0 / self.scale, coordinates != Coordinates::Asymmetric),
        };
        Sampling { len: self.outputs, stride, half_pixel }
    }
}

impl Reader<'_> {
    pub(super) fn resize(&mut self, node: &Node) -> Result<Value> {
        let is_linear = match node.text("mode") {
            b"" | b"nearest" => false,
            b"linear" | b"bilinear" => true,
            _ => {
                return Err(invalid!("it is bicubic; resize with the nearest pixel or bilinearly"));
            }
        };
        let is_old = self.opset < 11;
        let coordinates = match node.text("coordinate_transformation_mode") {
            _ if is_old => Coordinates::Asymmetric,
            b"" | b"half_pixel" => Coordinates::HalfPixel,
            b"pytorch_half_pixel" => Coordinates::PytorchHalfPixel,
            b"tf_half_pixel_for_nn" if !is_linear => Coordinates::TfHalfPixel,
            b"align_corners" => Coordinates::AlignCorners,
            b"asymmetric" => Coordinates::Asymmetric,
            _ => {
                return Err(invalid!(
                    "its coordinates are not half_pixel, align_corners or asymmetric; use one of those"
                ));
            }
        };
        let stretches = matches!(node.text("keep_aspect_ratio_policy"), b"" | b"stretch");
        ensure!(stretches, "it keeps the aspect ratio; give it the sizes that result");
        let mut x = self.operand(node, 0)?;
        let changes = self.stretches(node, &x)?;
        if is_linear {
            let blurs = node.flag("antialias") && changes.iter().any(|change| change.scale < 1.0);
            ensure!(!blurs, "it antialiases; resize without that, or use average pooling");
            let axes = changes.iter().map(|change| (change.axis, change.sampling(coordinates)));
            return self.b.resize_linear(&x, &Vec::from_iter(axes));
        }
        // The last axis goes first, while there are fewest of its short copies to make.
        for change in changes.into_iter().rev() {
            let round: fn(f32) -> f32 = match node.text("nearest_mode") {
                _ if is_old && change.scale < 1.0 => f32::ceil,
                _ if is_old => f32::floor,
                b"floor" => f32::floor,
                b"ceil" => f32::ceil,
                b"round_prefer_ceil" => f32::round,
                _ => |at| (at - 0.5).ceil(),
            };
            let nearest = |output| round(change.position(coordinates, output));
            x = self.b.resize_nearest(&x, (change.axis, change.outputs), nearest)?;
        }
        Ok(x)
    }

    fn stretches(&mut self, node: &Node, x: &Value) -> Result<Vec<Stretch>> {
        let scales: Vec<f32> = match self.optional(node, if self.opset < 11 { 1 } else { 2 })? {
            Some(scales) => scales.constant()?.values.iter().take(8).map(|&s| s as f32).collect(),
            None => node.attribute("scales").map_or(Vec::new(), |scales| scales.floats.clone()),
        };
        let (sizes, mut axes) = (self.integers(node, 3, "")?, node.ints("axes").to_vec());
        if axes.is_empty() {
            axes = (0..x.rank() as i64).collect();
        }
        let given = if sizes.is_empty() { scales.len() } else { sizes.len() };
        ensure!(given == axes.len(), "its sizes or scales do not fit shape {:?}", x.shape());
        let mut changes = Vec::new();
        for (at, &index) in axes.iter().enumerate() {
            let axis = axis(index, x.rank())?;
            let inputs = x.shape()[axis];
            let (outputs, scale) = match sizes.get(at) {
                Some(&size) => (size.max(0) as usize, size as f32 / inputs as f32),
                None => ((inputs as f32 * scales[at]) as usize, scales[at]),
            };
            ensure!(inputs > 0 && outputs > 0, "it resizes axis {axis} to nothing");
            if scale != 1.0 {
                changes.push(Stretch { axis, inputs, outputs, scale });
            }
        }
        // onnxruntime leaves a tensor as it is if its shape stays, whatever the scales.
        if changes.iter().all(|change| change.inputs == change.outputs) {
            changes.clear();
        }
        Ok(changes)
    }
}
