//! Layers with weights.

use serde::{Deserialize, Serialize};
use thumbnet::int8::{ConvSpec, Multiplier, Quantization, QuantizedConv};
use thumbnet::op::I64;
use thumbnet::step::{RealConv, RealDense};
use thumbnet::unary::Clamp;
use thumbnet::window::{Axis, Convolution, Sharing, Window};

use super::operator::*;
use crate::backend::Vectorised;
use crate::backend::int16::Int16Layer;
use crate::lower::requantize::stored_ends;
use crate::lower::table::clamp_output;

/// Dense, convolution, depthwise or local connection.
///
/// Its first input may have any shape with as many values as `geometry.input`. The others are
/// constants: its [`Parameters`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conv {
    /// Sizes, and the layout of the weights.
    pub geometry: Convolution,
    /// The fused activation.
    pub clamp: Clamp,
}

/// The constants of a [`Conv`], in the layout of [`Convolution`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Parameters<'a> {
    /// For f32 tensors.
    F32 {
        /// `geometry.weights()` values.
        weights: &'a [f32],
        /// `geometry.biases()` values.
        bias: &'a [f32],
    },
    /// For int8 tensors, and for int16 ones whose biases are int32.
    I8 {
        /// `geometry.weights()` values, with a zero point of 0.
        weights: &'a [i8],
        /// `geometry.biases()` values, in units of the input's scale times the map's.
        bias: &'a [i32],
        /// The scale of each map's weights, or one scale for all.
        scales: &'a [f32],
    },
    /// For int16 tensors. The fields are as in `I8`.
    I16 {
        /// The weights.
        weights: &'a [i8],
        /// The biases.
        bias: &'a [I64],
        /// The weights' scales.
        scales: &'a [f32],
    },
}

impl<'a> Parameters<'a> {
    /// What these tensors hold, if they are constants of the right types.
    pub(crate) fn of(tensors: &[&'a Tensor]) -> Option<Self> {
        use Element::{F32, I8, I32};
        let typed = |tensor: &&'a Tensor| Some((tensor.element, tensor.constant.as_ref()?));
        match tensors.iter().map(typed).collect::<Option<Vec<_>>>()?[..] {
            [(F32, weights), (F32, bias)] => {
                Some(Self::F32 { weights: weights.values(), bias: bias.values() })
            }
            [(I8(_), weights), (I32(_), bias), (F32, scales)] => Some(Self::I8 {
                weights: weights.values(),
                bias: bias.values(),
                scales: scales.values(),
            }),
            [(I8(_), weights), (Element::I64, bias), (F32, scales)] => Some(Self::I16 {
                weights: weights.values(),
                bias: bias.values(),
                scales: scales.values(),
            }),
            _ => None,
        }
    }
}

impl Operator for Conv {
    fn name(&self) -> &'static str {
        match self.geometry {
            Convolution { sharing: Sharing::Nothing, .. } => "local",
            Convolution { groups: 1, window: Window::POINT, input, .. } if input.pixels() == 1 => {
                "dense"
            }
            Convolution { groups: 2.., .. } if self.geometry.group_channels() == 1 => "depthwise",
            _ => "conv",
        }
    }

    fn arity(&self) -> RangeInclusive<usize> {
        3..=4
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        Ok(vec![window_output(inputs[0], self.geometry.input, self.geometry.check())?])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        check_clamp(self.clamp)?;
        check_type(&inputs[..1], outputs[0], is_activation)?;
        let (maps, element) = (self.geometry.maps, inputs[0].element);
        let (found, scales) = match (Parameters::of(&inputs[1..]), element) {
            (Some(Parameters::F32 { weights, bias }), Element::F32) => {
                ((weights.len(), bias.len()), &[1.0][..])
            }
            (Some(Parameters::I8 { weights, bias, scales }), Element::I8(_) | Element::I16(_)) => {
                ((weights.len(), bias.len()), scales)
            }
            (Some(Parameters::I16 { weights, bias, scales }), Element::I16(_)) => {
                ((weights.len(), bias.len()), scales)
            }
            _ => {
                return Err(invalid!(
                    "its weights are not constants that suit its {} input",
                    element.name()
                ));
            }
        };
        ensure!([1, maps].contains(&scales.len()), "{} scales for {maps} maps", scales.len());
        ensure!(scales.iter().all(|&scale| scale >= 0.0), "a weight scale is negative");
        let expected = (self.geometry.weights(), self.geometry.biases());
        ensure!(found == expected, "it needs {expected:?} weights and biases, but has {found:?}");
        Ok(())
    }

    fn macs(&self, _: &[&Tensor]) -> usize {
        self.geometry.macs()
    }

    fn needed_range(&self, seen: Seen, _: Range) -> Range {
        seen.values
    }

    fn quantize(&self, inputs: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        let constants: Vec<&Tensor> = inputs[1..].iter().collect();
        let Some(Parameters::F32 { weights, bias }) = Parameters::of(&constants) else { return };
        let [from, to] = [&inputs[0], &outputs[0]].map(|tensor| tensor.element.steps().scale);
        let (weights, bias, scales) = &int8_parameters(&self.geometry, weights, bias, [from, to]);
        let wide = Vec::from_iter(bias.iter().map(|&bias| I64(bias.into())));
        let parameters = match inputs[0].element {
            Element::I16(_) => Parameters::I16 { weights, bias: &wide, scales },
            _ => Parameters::I8 { weights, bias, scales },
        };
        inputs.splice(1.., self.tensors(&outputs[0].name, parameters));
    }

    fn along(&self, _: &[&Tensor], rows: usize) -> Along {
        let Self { geometry, clamp } = *self;
        if geometry.sharing != Sharing::WeightsAndBias {
            return Along::Whole("each row has weights or biases of its own");
        }
        let remake = move |input, window| {
            Op::Conv(Self { geometry: Convolution { input, window, ..geometry }, clamp })
        };
        Along::sliding((geometry.input, geometry.window), rows, Some(0.0), remake)
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        let output = site.outputs[0];
        let (lowered, has_clamped) = match output.element {
            Element::F32 => (Lowered::new(vec![self.real_call()], Reuse::Never), false),
            Element::I8(_) => self
                .with_int8(&site.inputs, output, |layer| {
                    let spec = ConvSpec { pool: site.pools, ..layer.spec };
                    site.target.lower_int8(&QuantizedConv { spec, ..*layer })
                })
                .ok_or(no_kernel(output.element))??,
            Element::I16(_) => (self.lower_int16(site)?, true),
            other => return Err(no_kernel(other)),
        };
        Ok(if has_clamped { lowered } else { lowered.then(clamp_output(output, self.clamp)?) })
    }
}

impl Conv {
    /// The tensors that hold `parameters`, named after the layer.
    pub(crate) fn tensors(&self, name: &str, parameters: Parameters) -> Vec<Tensor> {
        let (geometry, output) = (&self.geometry, self.geometry.output());
        let filter =
            [geometry.window.rows.size, geometry.window.columns.size, geometry.group_channels()];
        let (maps, units) = ([output.channels], [output.height, output.width, output.channels]);
        let (filters, biases): (&[usize], &[usize]) = match geometry.sharing {
            Sharing::WeightsAndBias => (&maps, &maps),
            Sharing::Weights => (&maps, &units),
            Sharing::Nothing => (&units, &units),
        };
        let filters = &[filters, &filter].concat();
        let tensor =
            |part, shape: &[usize], element| Tensor::new(&format!("{name}.{part}"), shape, element);
        let quantized = |weights: &[i8], bias, scales: &[f32]| {
            vec![
                tensor("weights", filters, Element::I8(Quantization::UNSCALED)).holding(weights),
                bias,
                tensor("scales", &[scales.len()], Element::F32).holding(scales),
            ]
        };
        match parameters {
            Parameters::F32 { weights, bias } => vec![
                tensor("weights", filters, Element::F32).holding(weights),
                tensor("bias", biases, Element::F32).holding(bias),
            ],
            Parameters::I8 { weights, bias, scales } => quantized(
                weights,
                tensor("bias", biases, Element::I32(Quantization::UNSCALED)).holding(bias),
                scales,
            ),
            Parameters::I16 { weights, bias, scales } => {
                quantized(weights, tensor("bias", biases, Element::I64).holding(bias), scales)
            }
        }
    }

    /// Calls `visit` with the layer in the core's terms, if it is int8.
    pub(crate) fn with_int8<T>(
        &self,
        inputs: &[&Tensor],
        output: &Tensor,
        visit: impl FnOnce(&QuantizedConv) -> T,
    ) -> Option<T> {
        let (Element::I8(from), Element::I8(to)) = (inputs[0].element, output.element) else {
            return None;
        };
        let Parameters::I8 { weights, bias, scales } = Parameters::of(&inputs[1..])? else {
            return None;
        };
        let multipliers = self.multipliers(from, scales, to);
        let (min, max) = self.clamp.int8_ends(to);
        let (input_zero_point, output_zero_point) = (from.zero_point as i8, to.zero_point as i8);
        let spec = ConvSpec {
            geometry: self.geometry,
            input_zero_point,
            output_zero_point,
            min,
            max,
            pool: false,
        };
        Some(visit(&QuantizedConv { spec, weights, bias, multipliers: &multipliers }))
    }

    /// For each map, from its sums to the output.
    fn multipliers(&self, from: Quantization, scales: &[f32], to: Quantization) -> Vec<Multiplier> {
        let multiplier = |&scale| {
            Multiplier::from_real(f64::from(from.scale) * f64::from(scale) / f64::from(to.scale))
        };
        scales.iter().map(multiplier).cycle().take(self.geometry.maps).collect()
    }

    fn lower_int16(&self, site: &Site) -> Result<Lowered, String> {
        site.require_symmetric()?;
        let (geometry, input, output) =
            (self.geometry, site.inputs[0].element, site.outputs[0].element);
        let (weights, bias, scales, rounds_once) = match Parameters::of(&site.inputs[1..]) {
            _ if geometry.sharing != Sharing::WeightsAndBias => return Err(no_kernel(output)),
            Some(Parameters::I8 { weights, bias, scales }) => {
                (weights, bias.iter().map(|&bias| bias.into()).collect(), scales, false)
            }
            Some(Parameters::I16 { weights, bias, scales }) => {
                (weights, bias.iter().map(|bias| bias.0).collect(), scales, true)
            }
            _ => return Err(no_kernel(output)),
        };
        let (multipliers, ends) = (
            self.multipliers(input.steps(), scales, output.steps()),
            stored_ends(self.clamp, output),
        );
        site.target.lower_int16(&Int16Layer {
            geometry,
            weights,
            bias,
            multipliers,
            rounds_once,
            ends,
        })
    }

    fn real_call(&self) -> Call {
        let geometry @ Convolution { input, window, maps: units, groups, .. } = self.geometry;
        let operands = [Place::Input(0), Place::Input(1), Place::Input(2), Place::Output(0)];
        let covers = |axis: Axis, inputs| axis.size == inputs && axis.before + axis.after == 0;
        if groups == 1 && covers(window.rows, input.height) && covers(window.columns, input.width) {
            let inputs = input.values();
            let step = spell!(RealDense { inputs, units });
            Call::new(Vectorised::real(step, Convolution::dense(inputs, units)), operands)
        } else {
            Call::new(Vectorised::real(spell!(RealConv::new(geometry)), geometry), operands)
        }
    }
}

/// Symmetric weights, their biases, and the scale of each map, between tensors of these scales.
fn int8_parameters(
    geometry: &Convolution,
    weights: &[f32],
    bias: &[f32],
    [input, output]: [f32; 2],
) -> (Vec<i8>, Vec<i32>, Vec<f32>) {
    let (maps, filter_len) = (geometry.maps, geometry.filter_len());
    // A nearly empty filter keeps a scale that the fixed-point multiplier and its bias can use.
    let mut scales = vec![(output / input / 2f32.powi(20)).max(f32::MIN_POSITIVE); maps];
    for (index, weight) in weights.iter().enumerate() {
        let scale = &mut scales[index / filter_len % maps];
        *scale = scale.max(weight.abs() / 127.0);
    }
    for (index, bias) in bias.iter().enumerate() {
        let scale = &mut scales[index % maps];
        *scale = scale.max(bias.abs() / input / 2f32.powi(30));
    }
    let weight =
        |(index, weight): (usize, &f32)| (weight / scales[index / filter_len % maps]).round() as i8;
    let offset =
        |(index, bias): (usize, &f32)| (bias / input / scales[index % maps]).round() as i32;
    (
        weights.iter().enumerate().map(weight).collect(),
        bias.iter().enumerate().map(offset).collect(),
        scales,
    )
}
