//! Softmax and its logarithm.

use bytemuck::cast_slice;
use thumbnet::int8::Multiplier;
use thumbnet::op::{LogSoftmax, RealSoftmax, Softmax};

use super::fixed::{exp, radius};
use super::{Call, Lowered, Place, Reason, Reuse, Site};
use crate::compile::affine;
use crate::compile::call::DATA;
use crate::graph::Element;

pub(super) fn softmax(site: &Site, beta: f32, log: bool) -> Result<Lowered, Reason> {
    let input = site.inputs[0];
    let classes = input.shape.last().copied().unwrap_or(1);
    let rows = input.values() / classes;
    if input.element == Element::F32 {
        let step = RealSoftmax { rows, classes, beta, log };
        let run = move |arena: &mut [u32], tensor| step.run(arena, tensor);
        let call = Call::in_place("RealSoftmax", format!("{step:?}"), run);
        return Ok(Lowered::new(vec![call], Reuse::InPlace));
    }

    let (steps, zero_point) = if log { (16.0, 127) } else { (256.0, -128) };
    let found = affine(site.output.element);
    if (found.0 * steps - 1.0).abs() > 1e-3 || found.1 != zero_point {
        return Err(format!(
            "its output must have scale 1/{steps} and zero point {zero_point}, not {} and {}; \
             convert the model again",
            found.0, found.1
        ));
    }
    let step = f64::from(beta) * f64::from(affine(input.element).0);
    let multiplier = Multiplier::from_real(step * f64::from(1 << 26));
    if multiplier.exponent < 1 {
        return Err(format!(
            "its input's step of {step:e} is too small; calibrate the model again"
        ));
    }
    let within = 0..=radius(5, multiplier).min(255);
    let mut exponentials: Vec<i32> = within.map(|steps| exp(multiplier.apply(-steps), 5)).collect();
    if !log {
        // Anything smaller rounds to nothing, in the sum and in the output.
        exponentials
            .truncate(exponentials.iter().rposition(|&e| e >= 1 << 11).map_or(1, |i| i + 1));
    }

    let value =
        format!("Softmax {{ rows: {rows}, classes: {classes}, exponentials: {DATA}.values() }}");
    let (ty, value) = match log {
        true => {
            ("LogSoftmax", format!("LogSoftmax {{ softmax: {value}, multiplier: {multiplier:?} }}"))
        }
        false => ("Softmax", value),
    };
    let call = Call::unary(Place::Input(0), ty, value, move |arena, from, to, data| {
        let softmax = Softmax { rows, classes, exponentials: cast_slice(data) };
        match log {
            true => LogSoftmax { softmax, multiplier }.run(arena, from, to),
            false => softmax.run(arena, from, to),
        }
    });
    Ok(Lowered::overlapping(call.with_data(&exponentials), 0))
}
