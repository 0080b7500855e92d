//! Layers with weights or windows. They read `[batch, rows, columns, channels]`.

use thumbnet::op::I64;
use thumbnet::window::{Axis, Convolution, Shape, Sharing, Window};

use super::layout::{axis, to_last};
use super::view::View;
use super::{Array, Builder, Kind, Value};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::{Clamp, Conv, Element, Op, Parameters, Pool, PoolKind, TensorId};
use crate::tensor::count;

/// The constants of a layer.
pub(crate) struct Filters {
    /// `[maps, rows, columns, channels / groups]`, or `[units, inputs]`.
    pub weights: Array,
    pub bias: Option<Array>,
    /// The scales of int8 weights.
    pub scales: Option<Vec<f32>>,
}

/// Checks that arithmetic on one direction of a window cannot overflow.
pub(crate) fn check_window(axis: Axis) -> Result<()> {
    let Axis { size, stride, dilation, before, after } = axis;
    axis.check().map_err(|_| {
        invalid!(
            "a window cannot have size {size}, stride {stride}, dilation {dilation} and padding \
             {before}+{after}"
        )
    })
}

fn image(x: &Value) -> Result<Shape> {
    match *x.shape() {
        [_, height, width, channels] => Ok(Shape::new(height, width, channels)),
        _ => Err(invalid!("it needs an image, but its input has shape {:?}", x.shape())),
    }
}

impl Builder {
    /// Adds the constants of a layer, with `weights` in place of the filters' own.
    fn constants(
        &mut self,
        conv: Conv,
        filters: &Filters,
        weights: &[f64],
    ) -> Result<Vec<TensorId>> {
        fn cast<T>(values: &[f64], cast: fn(f64) -> T) -> Vec<T> {
            values.iter().copied().map(cast).collect()
        }
        let Shape { height, width, channels } = conv.geometry.input;
        Op::Conv(conv).output_shape(&[&[height, width, channels]])?;
        let zeros = vec![0.0; conv.geometry.maps];
        let bias = filters.bias.as_ref().map_or(&zeros[..], |bias| &bias.values);
        let tensors = match &filters.scales {
            None => {
                let [weights, bias] = &[weights, bias].map(|values| cast(values, |v| v as f32));
                conv.tensors(&self.name, Parameters::F32 { weights, bias })
            }
            Some(scales) if filters.bias.as_ref().is_some_and(|bias| bias.kind == Kind::I64) => {
                let (weights, bias) = (&cast(weights, |v| v as i8), &cast(bias, |v| I64(v as i64)));
                conv.tensors(&self.name, Parameters::I16 { weights, bias, scales })
            }
            Some(scales) => {
                let (weights, bias) = (&cast(weights, |v| v as i8), &cast(bias, |v| v as i32));
                conv.tensors(&self.name, Parameters::I8 { weights, bias, scales })
            }
        };
        tensors
            .into_iter()
            .map(|tensor| tensor.validate().map(|()| self.graph.add_tensor(tensor)))
            .collect()
    }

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
        let conv = Conv { geometry, clamp };
        let constants = self.constants(conv, &filters, &weights.values)?;
        self.slide(Op::Conv(conv), x, &constants)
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
        let conv = Conv { geometry, clamp };
        let constants = self.constants(conv, &filters, &ordered)?;
        let (stored, shape) = (self.store(&view)?, [input.width, units]);
        let inputs = [&[stored], &constants[..]].concat();
        Ok(Value::Signal(View::plain(
            self.node(Op::Conv(conv), &inputs, &shape, self.element)?,
            &shape,
        )))
    }

    /// `x` times `matrix`, as in NumPy. If either is one constant matrix, this is a dense layer.
    pub fn matmul(&mut self, x: &Value, matrix: &Value) -> Result<Value> {
        if let (Value::Constant(_), Value::Signal(_), 2, rank @ 2..) =
            (x, matrix, x.rank(), matrix.rank())
        {
            let weights = self.transpose(x, &[1, 0])?;
            return self.with_last(matrix, rank - 2, |b, columns| b.matmul(columns, &weights));
        }
        let (rows, inputs) = x.shape().split_at(x.rank().saturating_sub(1));
        let (batch, sides) = matrix.shape().split_at(matrix.rank().saturating_sub(2));
        let fits = inputs.first() == sides.first() && !sides.is_empty();
        ensure!(fits, "it cannot multiply {:?} by {:?}", x.shape(), matrix.shape());
        let scales = match (matrix, self.element_of(matrix)) {
            (Value::Constant(_), Element::F32) if count(batch)? == 1 => None,
            (Value::Constant(_), Element::I8(steps))
                if count(batch)? == 1 && steps.zero_point == 0 =>
            {
                Some(vec![steps.scale])
            }
            _ => return self.batch_matmul(x, matrix),
        };
        let weights = self.transpose(&matrix.reshape_to_fit(&[sides[0] as i64, -1])?, &[1, 0])?;
        let filters = Filters { weights: weights.constant()?.clone(), bias: None, scales };
        let leading = &batch[..batch.len().saturating_sub(rows.len().saturating_sub(1))];
        self.dense(x, filters, Clamp::NONE)?.reshape(&[leading, rows, &sides[1..]].concat())
    }

    fn batch_matmul(&mut self, a: &Value, b: &Value) -> Result<Value> {
        // A vector is a matrix of one row on the left, or of one column on the right.
        let rows = if a.rank() == 1 { a.unsqueeze(&[0])? } else { a.clone() };
        let columns = if b.rank() == 1 { b.unsqueeze(&[0])? } else { self.swap_last(b)? };
        let product = self.shaped_node(Op::MatMul, &[rows, columns], self.element)?;
        let added = [(a, -2), (b, -1)].into_iter().filter(|(x, _)| x.rank() == 1);
        match &Vec::from_iter(added.map(|(_, axis)| axis))[..] {
            [] => Ok(product),
            axes => product.squeeze(axes),
        }
    }

    /// Transposes each matrix in the last two axes.
    pub fn swap_last(&mut self, x: &Value) -> Result<Value> {
        self.transpose(x, &to_last(axis(-2, x.rank())?, x.rank()))
    }

    pub fn pool(
        &mut self,
        x: &Value,
        kind: PoolKind,
        window: Window,
        clamp: Clamp,
    ) -> Result<Value> {
        self.slide(Op::Pool(Pool { kind, input: image(x)?, window, clamp }), x, &[])
    }

    /// Runs a window over each image of a batch.
    fn slide(&mut self, op: Op, x: &Value, constants: &[TensorId]) -> Result<Value> {
        let one = |index| {
            let image = self.take(x, 0, &[index])?;
            let shape = op.output_shape(&[image.shape()])?;
            // The weights are stored once, but each layer that reads them is packed on its own.
            self.spend(constants.first().map_or(0, |&weights| self.graph[weights].values()))?;
            let view = self.signal(&image)?;
            let input = self.store(&view)?;
            let output =
                self.node(op.clone(), &[&[input], constants].concat(), &shape, self.element)?;
            Ok(Value::Signal(View::plain(output, &shape)))
        };
        let images = (0..x.shape()[0]).map(one).collect::<Result<Vec<_>>>()?;
        self.concat(&images, 0)
    }
}
