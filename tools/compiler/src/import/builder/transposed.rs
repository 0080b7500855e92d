//! Transposed convolution, as plain ones.
//!
//! With a stride of `s`, outputs that are `s` apart read the same taps, so each of the `s` phases is
//! a small convolution of stride 1. No zeros are inserted or multiplied.

use thumbnet::window::{Axis, Window};

use super::{Builder, Filters, Value, check_window};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::Clamp;
use crate::tensor::count;

const MAX_STRIDE: usize = 1 << 12;

/// The outputs of one direction that have the same remainder by the stride.
struct Phase {
    /// The taps that reach them, in the order of the inputs under those; none if only the bias does.
    taps: Vec<usize>,
    /// The inputs that they read.
    inputs: std::ops::Range<usize>,
    axis: Axis,
}

/// Tap `k` takes input `i` to output `i * stride + k * dilation - before`.
fn phases(axis: Axis, inputs: usize, outputs: usize) -> Vec<Phase> {
    let (stride, turns, end) =
        (axis.stride as i64, outputs.div_ceil(axis.stride) as i64, inputs as i64);
    let phase = |phase: usize| {
        // How far ahead of an output's turn the input under a tap is.
        let lead = |tap: usize| {
            let gap = (phase + axis.before) as i64 - (tap * axis.dilation) as i64;
            let lead = gap / stride;
            (gap % stride == 0 && lead > -turns && lead < end).then_some((tap, lead))
        };
        let (taps, leads): (Vec<_>, Vec<_>) = (0..axis.size).rev().filter_map(lead).unzip();
        let first = leads.first().copied().unwrap_or(0);
        let last = leads.last().copied().unwrap_or(0) + turns;
        let axis = Axis {
            dilation: leads.get(1).map_or(1, |second| (second - first) as usize),
            before: (-first).max(0) as usize,
            after: (last - end).max(0) as usize,
            ..Axis::valid(taps.len().max(1), 1)
        };
        Phase { taps, inputs: first.max(0) as usize..last.min(end) as usize, axis }
    };
    (0..axis.stride.min(outputs)).map(phase).collect()
}

impl Builder {
    /// Gives `[batch, rows, columns, maps]` for these `sides`. `window` is that of the convolution
    /// that would lead back, and `filters` are laid out as for [`conv`](Self::conv).
    pub fn transposed_conv(
        &mut self,
        x: &Value,
        filters: Filters,
        (window, sides): (Window, [usize; 2]),
        clamp: Clamp,
    ) -> Result<Value> {
        let (&[batch, height, width, channels], &[maps, rows, columns, depth]) =
            (x.shape(), &filters.weights.shape[..])
        else {
            return Err(invalid!("weights {:?} do not fit {:?}", filters.weights.shape, x.shape()));
        };
        let fits = count(&[batch, sides[0], sides[1], maps])? > 0
            && [rows, columns] == [window.rows.size, window.columns.size];
        ensure!(fits, "weights {:?} cannot give an image of {sides:?}", filters.weights.shape);
        for axis in [window.rows, window.columns] {
            check_window(axis)?;
            ensure!(axis.stride <= MAX_STRIDE, "its stride is past the limit of {MAX_STRIDE}");
            self.spend(axis.stride * axis.size)?;
        }
        let across = phases(window.columns, width, sides[1]);
        // Phases that read the same inputs are more maps of one layer, unless it has groups.
        let alike =
            |a: &Phase, b: &Phase| depth == channels && (&a.inputs, a.axis) == (&b.inputs, b.axis);
        let mut bands = Vec::new();
        for down in &phases(window.rows, height, sides[0]) {
            let x = self.take(x, 1, &Vec::from_iter(down.inputs.clone()))?;
            let mut parts = Vec::new();
            for group in across.chunk_by(alike) {
                let x = self.take(&x, 2, &Vec::from_iter(group[0].inputs.clone()))?;
                let filters = self.phase_filters(&filters, down, group)?;
                let window = Window { rows: down.axis, columns: group[0].axis };
                parts.push(self.conv(&x, filters, window, clamp)?);
            }
            // Joining channels interleaves the columns, and joining whole rows interleaves those.
            let band = self.concat(&parts, 3)?;
            bands
                .push(band.reshape(&[batch * band.shape()[1], band.shape()[2] * band.shape()[3]])?);
        }
        let width = bands[0].shape()[1] / maps;
        let mut image = self.concat(&bands, 1)?.reshape_to_fit(
            &[batch, 0, width, maps].map(|size| if size == 0 { -1 } else { size as i64 }),
        )?;
        for (direction, side) in sides.into_iter().enumerate() {
            image = self.take(&image, 1 + direction, &Vec::from_iter(0..side))?;
        }
        Ok(image)
    }

    /// The filters of one phase down and some across, one after another.
    fn phase_filters(&mut self, all: &Filters, down: &Phase, across: &[Phase]) -> Result<Filters> {
        let mut parts = Vec::new();
        for phase in across {
            let mut weights = Value::from(all.weights.clone());
            for (axis, Phase { taps, .. }) in [(1, down), (2, phase)] {
                weights = self.take(&weights, axis, if taps.is_empty() { &[0] } else { taps })?;
                if taps.is_empty() {
                    weights = self.map(weights.constant()?, |_| 0.0)?.into();
                }
            }
            parts.push(weights);
        }
        let weights = self.concat(&parts, 0)?.constant()?.clone();
        let mut repeated = |bias: &super::Array| {
            let bias = Value::from(bias.clone()).reshape_to_fit(&[-1])?;
            self.tile(&bias, &[across.len() as i64])?.constant().cloned()
        };
        let bias = all.bias.as_ref().map(&mut repeated).transpose()?;
        let scales =
            |scales: &Vec<f32>| scales.repeat(if scales.len() > 1 { across.len() } else { 1 });
        Ok(Filters { weights, bias, scales: all.scales.as_ref().map(scales) })
    }
}
