//! Bilinear resizing. Resizing to the nearest pixel is a tile or a gather.

use serde::{Deserialize, Serialize};
use thumbnet::step::Bilinear;
use thumbnet::window::Shape;

use super::operator::*;

/// The most rows or columns, each of which takes three words of flash.
const MAX_SIDE: usize = 1 << 16;

/// Resizes `[batch, rows, columns, channels]` by bilinear interpolation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resize {
    /// Downwards.
    pub rows: Sampling,
    /// Across.
    pub columns: Sampling,
}

/// Where the outputs along one axis lie among the inputs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sampling {
    /// How many outputs there are.
    pub len: usize,
    /// Inputs from one output to the next.
    pub stride: f32,
    /// Whether the first pixels share their edges, and not their centres.
    pub half_pixel: bool,
}

impl Sampling {
    /// Where an output lies, in inputs. It may be outside them.
    pub fn position(self, output: usize) -> f32 {
        let half = if self.half_pixel { 0.5 } else { 0.0 };
        (output as f32 + half) * self.stride - half
    }

    /// [`Bilinear`]'s entry for each output, among `inputs` that are `values` apart.
    fn table(self, inputs: usize, values: usize, real: bool) -> Vec<[u32; 3]> {
        let one = f64::from(1 << Bilinear::BITS);
        // TFLite Micro rounds the stride, so its positions drift.
        let stride = (f64::from(self.stride) * one).round();
        let first = if self.half_pixel { (stride / 2.0).floor() - one / 2.0 } else { 0.0 };
        let entry = |output| {
            let at = if real {
                self.position(output).into()
            } else {
                (first + output as f64 * stride) / one
            };
            let at = at.clamp(0.0, (inputs - 1) as f64);
            let weight =
                if real { (at.fract() as f32).to_bits() } else { (at.fract() * one) as u32 };
            [at.floor() as u32 * values as u32, at.ceil() as u32 * values as u32, weight]
        };
        (0..self.len).map(entry).collect()
    }
}

impl Operator for Resize {
    fn name(&self) -> &'static str {
        "resize"
    }

    fn arity(&self) -> RangeInclusive<usize> {
        1..=1
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        let &[batch, _, _, channels] = inputs[0] else {
            return Err(invalid!("it needs an image, but its input has shape {:?}", inputs[0]));
        };
        let (rows, columns) = (self.rows.len, self.columns.len);
        let fits = batch.saturating_mul(rows).max(columns) <= MAX_SIDE;
        ensure!(fits, "it gives more than {MAX_SIDE} rows or columns");
        Ok(vec![OutputShape::Exactly(vec![batch, rows, columns, channels])])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        for Sampling { stride, .. } in [self.rows, self.columns] {
            ensure!((0.0..1e9).contains(&stride), "its stride is {stride}");
        }
        check_type(inputs, outputs[0], is_f32_or_int8)?;
        check_same_steps(inputs, outputs[0])
    }

    fn macs(&self, _: &[&Tensor]) -> usize {
        0
    }

    fn needed_range(&self, seen: Seen, output: Range) -> Range {
        seen.values.union(output)
    }

    fn quantize(&self, inputs: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        outputs[0].element = inputs[0].element;
    }

    fn along(&self, _: &[&Tensor], _: usize) -> Along {
        Along::MIXES_ROWS
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        let Tensor { shape, element, .. } = site.inputs[0];
        let (input, real) = (Shape::new(shape[1], shape[2], shape[3]), element.is_real());
        let one = &self.rows.table(input.height, input.width * input.channels, real);
        let image = |index: usize| {
            let start = (index * input.values()) as u32;
            one.iter().map(move |&[above, below, weight]| [start + above, start + below, weight])
        };
        let down: Vec<_> = (0..shape[0]).flat_map(image).collect();
        let across = self.columns.table(input.width, input.channels, real);
        let output = Shape::new(down.len(), across.len(), input.channels);
        let operands =
            [Place::Input(0), Place::flash(&down), Place::flash(&across), Place::Output(0)];
        Ok(Lowered::new(vec![Call::new(spell!(Bilinear { output, real }), operands)], Reuse::Never))
    }
}
