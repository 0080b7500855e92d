//! Every operator on real values in f64, an index at a time.

use thumbnet::window::{Axis, Convolution, Shape, Sharing, Window};
use thumbnet_build::graph::{
    ArgMax, Binary, BinaryKind, Clamp, Compare, Concat, Conv, Gather, Normalize, NormalizeKind, Op,
    Pad, Pool, PoolKind, Reduce, ReduceKind, Relation, Resize, Sampling, Slice, Softmax, Tile,
    Transpose, Unary,
};

/// A tensor of real values.
#[derive(Clone, Debug)]
pub struct Array {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
}

/// Every index of a shape, in row-major order.
fn indices(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    let index = move |mut flat: usize| {
        let mut index = vec![0; shape.len()];
        for (at, size) in index.iter_mut().zip(shape).rev() {
            (*at, flat) = (flat % size, flat / size);
        }
        index
    };
    (0..shape.iter().product()).map(index)
}

impl Array {
    fn from_fn(shape: &[usize], value: impl Fn(Vec<usize>) -> f64) -> Self {
        Self { shape: shape.to_vec(), values: indices(shape).map(value).collect() }
    }

    /// The value at an index, which may be of a shape that this one broadcasts to.
    fn at(&self, index: &[usize]) -> f64 {
        let own = index[index.len() - self.shape.len()..].iter().zip(&self.shape);
        self.values[own.fold(0, |flat, (at, size)| flat * size + at % size)]
    }

    fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self { values: self.values.into_iter().map(function).collect(), ..self }
    }

    fn clamp(self, Clamp { min, max }: Clamp) -> Self {
        self.map(|x| x.clamp(min.map_or(f64::MIN, f64::from), max.map_or(f64::MAX, f64::from)))
    }

    /// The values that differ from `index` only along `axes`.
    fn along(&self, index: &[usize], axes: &[usize]) -> Vec<f64> {
        let sizes: Vec<usize> = axes.iter().map(|&axis| self.shape[axis]).collect();
        let value = |moved: Vec<usize>| {
            let mut index = index.to_vec();
            axes.iter().zip(moved).for_each(|(&axis, at)| index[axis] = at);
            self.at(&index)
        };
        indices(&sizes).map(value).collect()
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn largest(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::MIN, f64::max)
}

fn log_sum_exp(values: &[f64]) -> f64 {
    let largest = largest(values);
    largest + values.iter().map(|value| (value - largest).exp()).sum::<f64>().ln()
}

/// The area under a bell curve, by the midpoint rule.
fn erf(x: f64) -> f64 {
    let width = x.clamp(-5.0, 5.0) / 500.0;
    let heights = (0..500).map(|strip| (-((f64::from(strip) + 0.5) * width).powi(2)).exp());
    heights.sum::<f64>() * width * std::f64::consts::FRAC_2_SQRT_PI
}

fn broadcast(arrays: &[&Array]) -> Vec<usize> {
    let size = |back| arrays.iter().filter_map(|array| array.shape.iter().rev().nth(back)).max();
    let mut shape: Vec<usize> = (0..).map_while(size).copied().collect();
    shape.reverse();
    shape
}

fn output_shape(input: Shape, window: Window, maps: usize) -> [usize; 4] {
    let count = |axis: Axis, inputs: usize| {
        (axis.before + inputs + axis.after - (axis.size - 1) * axis.dilation - 1) / axis.stride + 1
    };
    [1, count(window.rows, input.height), count(window.columns, input.width), maps]
}

/// The taps of one output that lie on the input, each with its pixel.
fn taps(input: Shape, window: Window, y: usize, x: usize) -> Vec<(usize, usize)> {
    let inside = |axis: Axis, output: usize, tap: usize, inputs: usize| {
        (output * axis.stride + tap * axis.dilation)
            .checked_sub(axis.before)
            .filter(|&i| i < inputs)
    };
    let pixel = |tap: usize| {
        let row = inside(window.rows, y, tap / window.columns.size, input.height)?;
        let column = inside(window.columns, x, tap % window.columns.size, input.width)?;
        Some((tap, row * input.width + column))
    };
    (0..window.rows.size * window.columns.size).filter_map(pixel).collect()
}

/// `weight` and `bias` take an index and the map that it belongs to.
pub fn convolve(
    geometry: &Convolution,
    input: &[f64],
    weight: impl Fn(usize, usize) -> f64,
    bias: impl Fn(usize, usize) -> f64,
) -> Array {
    let &Convolution { input: shape, window, maps, groups, sharing } = geometry;
    let (output, channels) = (output_shape(shape, window, maps), shape.channels / groups);
    Array::from_fn(&output, |at| {
        let (map, unit) = (at[3], (at[1] * output[2] + at[2]) * maps + at[3]);
        let filter = if sharing == Sharing::Nothing { unit } else { map };
        let mut sum = bias(if sharing == Sharing::WeightsAndBias { map } else { unit }, map);
        for (tap, pixel) in taps(shape, window, at[1], at[2]) {
            let weights = (filter * window.rows.size * window.columns.size + tap) * channels;
            let values = pixel * shape.channels + map / (maps / groups) * channels;
            sum += (0..channels).map(|c| weight(weights + c, map) * input[values + c]).sum::<f64>();
        }
        sum
    })
}

fn unknown(op: &Op) -> ! {
    panic!("{} has no reference", op.name())
}

/// `input_scale` gives int8 biases their meaning. A reshape keeps its input's shape.
pub fn evaluate(op: &Op, inputs: &[&Array], input_scale: f64) -> Array {
    let input = inputs[0];
    let (mut shape, last) = (input.shape.clone(), [input.shape.len() - 1]);
    match op {
        Op::Conv(Conv { geometry, clamp }) => {
            let scale = |map: usize| inputs.get(3).map_or(1.0, |scales| scales.values[map]);
            let weight = |i: usize, map| inputs[1].values[i] * scale(map);
            let bias = |i: usize, map| inputs[2].values[i] * scale(map) * input_scale;
            convolve(geometry, &input.values, weight, bias).clamp(*clamp)
        }
        &Op::Pool(Pool { kind, input: from, window, clamp }) => {
            let pool = |at: Vec<usize>| {
                let cell = |(_, pixel)| input.values[pixel * from.channels + at[3]];
                let cells: Vec<f64> =
                    taps(from, window, at[1], at[2]).into_iter().map(cell).collect();
                if kind == PoolKind::Max { largest(&cells) } else { mean(&cells) }
            };
            Array::from_fn(&output_shape(from, window, from.channels), pool).clamp(clamp)
        }
        Op::Reduce(Reduce { kind, axes }) => {
            axes.iter().for_each(|&axis| shape[axis] = 1);
            Array::from_fn(&shape, |at| match kind {
                ReduceKind::Mean => mean(&input.along(&at, axes)),
                ReduceKind::Sum => input.along(&at, axes).iter().sum(),
                ReduceKind::LogSumExp => log_sum_exp(&input.along(&at, axes)),
                _ => unknown(op),
            })
        }
        &Op::Binary(Binary { kind, clamp }) => {
            let (a, b) = (input, inputs[1]);
            let combine = |at: Vec<usize>| match kind {
                BinaryKind::Add => a.at(&at) + b.at(&at),
                BinaryKind::Sub => a.at(&at) - b.at(&at),
                BinaryKind::Mul => a.at(&at) * b.at(&at),
                BinaryKind::Div => a.at(&at) / b.at(&at),
                BinaryKind::Max => a.at(&at).max(b.at(&at)),
                BinaryKind::Min => a.at(&at).min(b.at(&at)),
                BinaryKind::SquaredDifference => (a.at(&at) - b.at(&at)).powi(2),
                BinaryKind::Prelu => a.at(&at) * if a.at(&at) < 0.0 { b.at(&at) } else { 1.0 },
                BinaryKind::Pow => a.at(&at).powf(b.at(&at)),
                _ => unknown(op),
            };
            Array::from_fn(&broadcast(inputs), combine).clamp(clamp)
        }
        &Op::Compare(Compare { relation }) => Array::from_fn(&broadcast(inputs), |at| {
            let (a, b) = (input.at(&at), inputs[1].at(&at));
            match relation {
                // int8 is compared to 1/256, so either answer will do.
                _ if input_scale != 1.0 && (a - b).abs() < 0.01 * input_scale.max(1.0) => 0.5,
                Relation::Less => (a < b).into(),
                Relation::LessOrEqual => (a <= b).into(),
                Relation::Equal => (a == b).into(),
                Relation::NotEqual => (a != b).into(),
            }
        }),
        Op::Select => Array::from_fn(&broadcast(inputs), |at| {
            inputs[if input.at(&at) == 0.0 { 2 } else { 1 }].at(&at)
        }),
        &Op::ArgMax(ArgMax { axis, smallest, last }) => {
            shape[axis] = 1;
            let signed = input.clone().map(|x| if smallest { -x } else { x });
            Array::from_fn(&shape, |at| {
                let values = signed.along(&at, &[axis]);
                let mut winners = (0..values.len()).filter(|&i| values[i] == largest(&values));
                if last { winners.next_back() } else { winners.next() }.unwrap() as f64
            })
        }
        Op::MatMul => {
            let (b, rank) = (inputs[1], shape.len());
            shape = broadcast(inputs);
            (shape[rank - 2], shape[rank - 1]) = (input.shape[rank - 2], b.shape[rank - 2]);
            Array::from_fn(&shape, |mut at| {
                let row = input.along(&at, &last);
                at[rank - 2] = at[rank - 1];
                row.iter().zip(b.along(&at, &last)).map(|(a, b)| a * b).sum()
            })
        }
        &Op::Normalize(Normalize { kind, epsilon }) => Array::from_fn(&shape, |at| {
            let row = input.along(&at, &last);
            let centre = if kind == NormalizeKind::Layer { mean(&row) } else { 0.0 };
            let squares: f64 = row.iter().map(|x| (x - centre).powi(2)).sum();
            let size = match kind {
                NormalizeKind::L2 => squares.sqrt().max(epsilon.into()),
                _ => (squares / row.len() as f64 + f64::from(epsilon)).sqrt(),
            };
            (input.at(&at) - centre) / size
        }),
        Op::Tile(Tile { copies }) => {
            shape.iter_mut().zip(copies).for_each(|(size, copies)| *size *= copies);
            Array::from_fn(&shape, |at| input.at(&at))
        }
        &Op::Gather(Gather { axis }) => {
            let (len, indices) = (shape[axis] as f64, &inputs[1].values);
            shape[axis] = indices.len();
            Array::from_fn(&shape, |mut at| {
                let index = indices[at[axis]];
                at[axis] =
                    (index + if index < 0.0 { len } else { 0.0 }).clamp(0.0, len - 1.0) as usize;
                input.at(&at)
            })
        }
        &Op::Resize(Resize { rows, columns }) => {
            (shape[1], shape[2]) = (rows.len, columns.len);
            // Each input counts for less the further it is, and for nothing a whole pixel away.
            let weight =
                |Sampling { stride, half_pixel, .. }, axis: usize, from: usize, to: usize| {
                    let half = if half_pixel { 0.5 } else { 0.0 };
                    let place = (to as f64 + half) * f64::from(stride) - half;
                    (1.0 - (place.clamp(0.0, input.shape[axis] as f64 - 1.0) - from as f64).abs())
                        .max(0.0)
                };
            Array::from_fn(&shape, |at| {
                let term = |from: Vec<usize>| {
                    let share =
                        weight(rows, 1, from[0], at[1]) * weight(columns, 2, from[1], at[2]);
                    share * input.at(&[at[0], from[0], from[1], at[3]])
                };
                indices(&input.shape[1..3]).map(term).sum()
            })
        }
        &Op::Concat(Concat { axis }) => {
            shape[axis] = inputs.iter().map(|input| input.shape[axis]).sum();
            Array::from_fn(&shape, |mut at| {
                let mut part = 0;
                while at[axis] >= inputs[part].shape[axis] {
                    at[axis] -= inputs[part].shape[axis];
                    part += 1;
                }
                inputs[part].at(&at)
            })
        }
        Op::Pad(Pad { padding, value }) => {
            shape.iter_mut().zip(padding).for_each(|(size, ends)| *size += ends.0 + ends.1);
            Array::from_fn(&shape, |at| {
                let inside = |axis: usize| {
                    at[axis].checked_sub(padding[axis].0).filter(|&at| at < input.shape[axis])
                };
                let index: Option<Vec<usize>> = (0..at.len()).map(inside).collect();
                index.map_or(f64::from(*value), |index| input.at(&index))
            })
        }
        &Op::Slice(Slice { axis, start, step, len }) => {
            shape[axis] = len;
            Array::from_fn(&shape, |mut at| {
                at[axis] = start + step * at[axis];
                input.at(&at)
            })
        }
        Op::Transpose(Transpose { permutation }) => {
            shape = permutation.iter().map(|&axis| input.shape[axis]).collect();
            Array::from_fn(&shape, |at| {
                let mut index = at.clone();
                permutation.iter().zip(at).for_each(|(&axis, at)| index[axis] = at);
                input.at(&index)
            })
        }
        Op::Reshape | Op::Convert => input.clone(),
        &Op::Unary(function) => match function {
            Unary::Clamp(clamp) => input.clone().clamp(clamp),
            Unary::LeakyRelu(slope) => {
                input.clone().map(|x| x.max(0.0) + x.min(0.0) * slope as f64)
            }
            Unary::HardSwish => input.clone().map(|x| x * (x + 3.0).clamp(0.0, 6.0) / 6.0),
            Unary::Sigmoid => input.clone().map(|x| 1.0 / (1.0 + (-x).exp())),
            Unary::Tanh => input.clone().map(f64::tanh),
            Unary::Gelu(false) => input.clone().map(|x| x * (1.0 + erf(x / 2f64.sqrt())) / 2.0),
            Unary::Elu(alpha) => {
                input.clone().map(|x| x.max(0.0) + f64::from(alpha) * x.min(0.0).exp_m1())
            }
            Unary::Power(exponent) => input.clone().map(|x| x.powf(exponent.into())),
            Unary::Neg => input.clone().map(|x| -x),
            Unary::Rsqrt => input.clone().map(|x| x.powf(-0.5)),
            Unary::Softplus => input.clone().map(|x| log_sum_exp(&[0.0, x])),
            Unary::Softsign => input.clone().map(|x| x / (1.0 + x.abs())),
            Unary::Sign => input.clone().map(|x| f64::from(x > 0.0) - f64::from(x < 0.0)),
            Unary::Erf => input.clone().map(erf),
            Unary::Abs => input.clone().map(f64::abs),
            Unary::Reciprocal => input.clone().map(f64::recip),
            Unary::Sqrt => input.clone().map(f64::sqrt),
            Unary::Exp => input.clone().map(f64::exp),
            Unary::Log => input.clone().map(f64::ln),
            Unary::Sin => input.clone().map(f64::sin),
            Unary::Cos => input.clone().map(f64::cos),
            Unary::Trunc => input.clone().map(f64::trunc),
            Unary::Floor => input.clone().map(f64::floor),
            Unary::Ceil => input.clone().map(f64::ceil),
            Unary::Round => input.clone().map(f64::round_ties_even),
            _ => unknown(op),
        },
        &Op::Softmax(Softmax { beta }) => {
            let scaled = input.clone().map(|x| x * f64::from(beta));
            evaluate(&Op::LogSoftmax, &[&scaled], input_scale).map(f64::exp)
        }
        Op::LogSoftmax => {
            Array::from_fn(&shape, |at| input.at(&at) - log_sum_exp(&input.along(&at, &last)))
        }
        _ => unknown(op),
    }
}
