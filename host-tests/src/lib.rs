//! Naive f64 networks that share no code with `thumbnet`.
//!
//! Each output of a layer is written out as a list of the inputs and parameters behind it, straight
//! from the definition.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/manual.rs"));

/// Height, width and channels.
pub type Size = [usize; 3];

/// A window. Each pair is `[down, across]`.
#[derive(Clone, Copy, Debug)]
pub struct Slide {
    /// Taps.
    pub size: [usize; 2],
    /// Inputs between outputs.
    pub stride: [usize; 2],
    /// Inputs between taps.
    pub dilation: [usize; 2],
    /// Padding at the top and the left.
    pub before: [usize; 2],
    /// Padding at the bottom and the right.
    pub after: [usize; 2],
}

/// A layer.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Naive {
    Dense(usize),
    Conv { slide: Slide, maps: usize, groups: usize, own_weights: bool, own_bias: bool },
    MaxPool(Slide),
    AvgPool(Slide),
    Relu,
    Relu6,
    Sigmoid,
    Tanh,
    Softmax,
}

/// One output, and its partial derivatives by the inputs and the parameters that it depends on.
#[derive(Default)]
struct Unit {
    value: f64,
    by_input: Vec<(usize, f64)>,
    by_parameter: Vec<(usize, f64)>,
}

impl Unit {
    fn of(value: f64, by_input: Vec<(usize, f64)>) -> Self {
        Self { value, by_input, by_parameter: vec![] }
    }

    /// A bias plus products of `(input, weight)`.
    fn weighted(
        x: &[f64],
        w: &[f64],
        bias: usize,
        links: impl Iterator<Item = (usize, usize)>,
    ) -> Self {
        let mut unit = Self { value: w[bias], by_parameter: vec![(bias, 1.0)], ..Self::default() };
        for (input, weight) in links {
            unit.value += x[input] * w[weight];
            unit.by_input.push((input, w[weight]));
            unit.by_parameter.push((weight, x[input]));
        }
        unit
    }
}

impl Slide {
    fn outputs(&self, input: Size, axis: usize) -> usize {
        let padded = input[axis] + self.before[axis] + self.after[axis];
        (0..padded)
            .step_by(self.stride[axis])
            .filter(|at| at + (self.size[axis] - 1) * self.dilation[axis] < padded)
            .count()
    }

    /// Each tap of an output pixel that is not on padding, with the input pixel under it.
    fn cells(&self, input: Size, pixel: usize) -> Vec<(usize, usize)> {
        let output = [pixel / self.outputs(input, 1), pixel % self.outputs(input, 1)];
        let place = |axis: usize, tap: usize| {
            let padded = output[axis] * self.stride[axis] + tap * self.dilation[axis];
            padded.checked_sub(self.before[axis]).filter(|&at| at < input[axis])
        };
        let under = |tap| {
            Some((tap, place(0, tap / self.size[1])? * input[1] + place(1, tap % self.size[1])?))
        };
        (0..self.size[0] * self.size[1]).filter_map(under).collect()
    }
}

impl Naive {
    /// The size that it writes, which has a zero if its window does not fit.
    pub fn output(&self, input: Size) -> Size {
        let slid = |slide: Slide, maps| [slide.outputs(input, 0), slide.outputs(input, 1), maps];
        match *self {
            Self::Dense(units) => [1, 1, units],
            Self::Conv { slide, maps, .. } => slid(slide, maps),
            Self::MaxPool(slide) | Self::AvgPool(slide) => slid(slide, input[2]),
            _ => input,
        }
    }

    /// How many weights it has, and how many biases.
    pub fn parameters(&self, input: Size) -> [usize; 2] {
        let units: usize = self.output(input).iter().product();
        match *self {
            Self::Dense(_) => [units * input.iter().product::<usize>(), units],
            Self::Conv { slide, maps, groups, own_weights, own_bias } => {
                let filter = slide.size[0] * slide.size[1] * input[2] / groups;
                [
                    filter * if own_weights { units } else { maps },
                    if own_bias { units } else { maps },
                ]
            }
            _ => [0, 0],
        }
    }

    fn unit(&self, input: Size, x: &[f64], w: &[f64], index: usize) -> Unit {
        let (channels, maps) = (input[2], self.output(input)[2]);
        let (pixel, map) = (index / maps, index % maps);
        let [weights, biases] = self.parameters(input);
        let pooled =
            |slide: Slide| slide.cells(input, pixel).into_iter().map(|(_, at)| at * channels + map);
        let curve = |value: f64, slope: f64| Unit::of(value, vec![(index, slope)]);
        match *self {
            Self::Dense(_) => Unit::weighted(
                x,
                w,
                weights + index,
                (0..x.len()).map(|i| (i, index * x.len() + i)),
            ),
            Self::Conv { slide, groups, own_weights, .. } => {
                let (depth, group) = (channels / groups, map / (maps / groups));
                let filter = if own_weights { index } else { map } * slide.size[0] * slide.size[1];
                let links = slide.cells(input, pixel).into_iter().flat_map(|(tap, at)| {
                    (0..depth).map(move |c| {
                        (at * channels + group * depth + c, (filter + tap) * depth + c)
                    })
                });
                Unit::weighted(x, w, weights + index % biases, links)
            }
            Self::MaxPool(slide) => {
                let best = pooled(slide).reduce(|a, b| if x[b] > x[a] { b } else { a }).unwrap();
                Unit::of(x[best], vec![(best, 1.0)])
            }
            Self::AvgPool(slide) => {
                let share = 1.0 / pooled(slide).count() as f64;
                Unit::of(
                    pooled(slide).map(|at| x[at] * share).sum(),
                    pooled(slide).map(|at| (at, share)).collect(),
                )
            }
            Self::Relu => curve(x[index].max(0.0), f64::from(x[index] > 0.0)),
            Self::Relu6 => {
                curve(x[index].clamp(0.0, 6.0), f64::from(x[index] > 0.0 && x[index] < 6.0))
            }
            Self::Sigmoid => {
                curve(0.5 + 0.5 * (x[index] / 2.0).tanh(), 0.25 / (x[index] / 2.0).cosh().powi(2))
            }
            Self::Tanh => curve(x[index].tanh(), x[index].cosh().powi(-2)),
            Self::Softmax => {
                let peers = pixel * channels..(pixel + 1) * channels;
                let share = |at: usize| {
                    1.0 / peers.clone().map(|peer| (x[peer] - x[at]).exp()).sum::<f64>()
                };
                let slopes = peers
                    .clone()
                    .map(|at| (at, share(index) * (f64::from(at == index) - share(at))));
                Unit::of(share(index), slopes.collect())
            }
        }
    }
}

/// The right answer, which also chooses the loss.
#[derive(Clone, Debug)]
pub enum Label {
    /// Softmax cross-entropy.
    Class(usize),
    /// The sum of squared errors.
    Values(Vec<f64>),
}

/// What a network does with one example.
#[derive(Debug)]
pub struct Pass {
    /// Its output.
    pub output: Vec<f64>,
    /// Its loss.
    pub loss: f64,
    /// The gradient of the loss by each parameter.
    pub gradients: Vec<f64>,
}

/// Runs `layers` forwards and backwards.
pub fn pass(
    layers: &[Naive],
    mut size: Size,
    parameters: &[f64],
    input: &[f64],
    label: &Label,
) -> Pass {
    let (mut values, mut start, mut tape) = (input.to_vec(), 0, Vec::new());
    for layer in layers {
        let outputs = 0..layer.output(size).iter().product();
        let units: Vec<Unit> =
            outputs.map(|index| layer.unit(size, &values, &parameters[start..], index)).collect();
        let inputs = std::mem::replace(&mut values, units.iter().map(|unit| unit.value).collect());
        tape.push((units, inputs.len(), start));
        start += layer.parameters(size).iter().sum::<usize>();
        size = layer.output(size);
    }
    let (loss, mut slopes): (f64, Vec<f64>) = match label {
        Label::Class(class) => {
            let total: f64 = values.iter().map(|value| value.exp()).sum();
            let slope = |(at, value): (usize, &f64)| value.exp() / total - f64::from(at == *class);
            (total.ln() - values[*class], values.iter().enumerate().map(slope).collect())
        }
        Label::Values(targets) => {
            let errors = values.iter().zip(targets).map(|(value, target)| value - target);
            (
                errors.clone().map(|error| error * error).sum(),
                errors.map(|error| 2.0 * error).collect(),
            )
        }
    };
    let mut gradients = vec![0.0; parameters.len()];
    for (units, inputs, start) in tape.into_iter().rev() {
        let mut below = vec![0.0; inputs];
        for (unit, slope) in units.iter().zip(slopes) {
            unit.by_input.iter().for_each(|&(at, partial)| below[at] += slope * partial);
            unit.by_parameter
                .iter()
                .for_each(|&(at, partial)| gradients[start + at] += slope * partial);
        }
        slopes = below;
    }
    Pass { output: values, loss, gradients }
}
