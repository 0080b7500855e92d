//! Layers with weights or windows. They read `[batch, rows, columns, channels]`.

use thumbnet::window::{Convolution, Shape, Sharing, Window};

use super::view::View;
use super::{Array, Builder, Value};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::{Clamp, Op, Parameters, PoolKind, count};

/// The constants of a layer.
pub(crate) struct Filters {
    /// `[maps, rows, columns, channels / groups]`, or `[units, inputs]`.
    pub weights: Array,
    pub bias: Option<Array>,
    /// The scales of int8 weights.
    pub scales: Option<Vec<f32>>,
}

impl Filters {
    fn parameters(self, weights: &[f64]) -> Parameters {
        let zeros = vec![0.0; self.weights.shape[0]];
        let bias = self.bias.as_ref().map_or(&zeros[..], |bias| &bias.values);
        let real = |values: &[f64]| values.iter().map(|&value| value as f32).collect();
        match self.scales {
            None => Parameters::F32 { weights: real(weights), bias: real(bias) },
            Some(scales) => Parameters::I8 {
                weights: weights.iter().map(|&weight| weight as i8).collect(),
                bias: bias.iter().map(|&bias| bias as i32).collect(),
                scales,
            },
        }
    }
}

fn image(x: &Value) -> Result<Shape> {
    match *x.shape() {
        [_, height, width, channels] => Ok(Shape::new(height, width, channels)),
        _ => Err(invalid!("it needs an image, but its input has shape {:?}", x.shape())),
    }
}

impl Builder {
    /// A convolution, with as many groups as the filters' depth leaves room for.
    pub fn conv(
        &mut self,
        x: &Value,
        filters: Filters,
        window: Window,
        clamp: Clamp,
    ) -> Result<Value> {
        let (input, weights) = (image(x)?, filters.weights.clone());
        let [maps, _, _, depth @ (1..)] = weights.shape[..] else {
            return Err(invalid!("its weights have shape {:?}", weights.shape));
        };
        self.spend(weights.values.len() + maps)?;
        let (groups, sharing) = (input.channels / depth, Sharing::WeightsAndBias);
        let geometry = Convolution { input, window, maps, groups, sharing };
        self.slide(Op::Conv { geometry, parameters: filters.parameters(&weights.values), clamp }, x)
    }

    /// A fully connected layer on each row of `x`, which gives `[rows, units]`.
    pub fn dense(&mut self, x: &Value, filters: Filters, clamp: Clamp) -> Result<Value> {
        let (mut view, weights) = (self.signal(x)?, filters.weights.clone());
        let values = count(x.shape())?;
        let (units, inputs) = match weights.shape[..] {
            [units, inputs] if values.is_multiple_of(inputs) => (units, inputs),
            _ => return Err(invalid!("weights {:?} do not fit {:?}", weights.shape, x.shape())),
        };
        self.spend(count(&[units.max(1), inputs])?)?;
        // Reordering the weights here saves reordering the input on the device.
        let mut ordered = weights.values.to_vec();
        if let Some(offsets) = view.row_offsets(inputs) {
            for (to, from) in ordered.chunks_mut(inputs).zip(weights.values.chunks(inputs)) {
                offsets.iter().zip(from).for_each(|(&offset, &weight)| to[offset] = weight);
            }
            view = View::plain(view.tensor, &view.shape);
        }
        let input = Shape::new(1, values / inputs, inputs);
        let geometry = Convolution { input, ..Convolution::dense(inputs, units) };
        let op = Op::Conv { geometry, parameters: filters.parameters(&ordered), clamp };
        let (stored, shape) = (self.store(&view)?, [input.width, units]);
        Ok(Value::Signal(View::plain(self.node(op, &[stored], &shape, self.element)?, &shape)))
    }

    /// `x` times a constant `[inputs, units]` matrix, along its last axis, or a matrix times `x`.
    pub fn matmul(&mut self, x: &Value, matrix: &Value) -> Result<Value> {
        if let (Value::Constant(_), Value::Signal(_), 2, rank @ 2..) =
            (x, matrix, x.rank(), matrix.rank())
        {
            let weights = self.transpose(x, &[1, 0])?;
            return self.with_last(matrix, rank - 2, |b, columns| b.matmul(columns, &weights));
        }
        let (rows, inputs) = x.shape().split_at(x.rank().saturating_sub(1));
        let (batch, sides) = matrix.shape().split_at(matrix.rank().saturating_sub(2));
        ensure!(
            inputs.first() == sides.first() && !sides.is_empty() && count(batch)? == 1,
            "it multiplies {:?} by {:?}, and only one constant matrix on the right is supported",
            x.shape(),
            matrix.shape()
        );
        let weights = self.transpose(&matrix.reshape_to_fit(&[sides[0] as i64, -1])?, &[1, 0])?;
        let filters = Filters { weights: weights.constant()?.clone(), bias: None, scales: None };
        let leading = &batch[..batch.len().saturating_sub(rows.len().saturating_sub(1))];
        self.dense(x, filters, Clamp::NONE)?.reshape(&[leading, rows, &sides[1..]].concat())
    }

    pub fn pool(
        &mut self,
        x: &Value,
        kind: PoolKind,
        window: Window,
        clamp: Clamp,
    ) -> Result<Value> {
        self.slide(Op::Pool { kind, input: image(x)?, window, clamp }, x)
    }

    /// Runs a window over each image of a batch.
    fn slide(&mut self, op: Op, x: &Value) -> Result<Value> {
        let one = |index| {
            let image = self.take(x, 0, &[index])?;
            let shape = op.output_shape(&[image.shape()])?;
            if let Op::Conv { geometry, .. } = &op {
                self.spend(geometry.weights())?;
            }
            let input = self.store(&self.signal(&image)?)?;
            let output = self.node(op.clone(), &[input], &shape, self.element)?;
            Ok(Value::Signal(View::plain(output, &shape)))
        };
        let images = (0..x.shape()[0]).map(one).collect::<Result<Vec<_>>>()?;
        self.concat(&images, 0)
    }
}
