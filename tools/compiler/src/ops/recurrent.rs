//! What the fused recurrent layers have in common.

use thumbnet::int8::{Multiplier, Quantization};

use super::operator::*;
use crate::backend::int16::matrix::reach;

/// The values of an input that has been checked to be constant.
pub(super) fn values<T: bytemuck::Pod>(tensor: &Tensor) -> &[T] {
    tensor.constant.as_ref().map_or(&[], |constant| constant.values())
}

/// Checks that a weight or a bias is a constant of the type of `like`, with no zero point.
pub(super) fn check_constant(tensor: &Tensor, like: Element) -> Result<()> {
    let suits = tensor.element.is_type_of(like) && tensor.element.steps().zero_point == 0;
    ensure!(
        suits && tensor.constant.is_some(),
        "{:?} is not a constant of symmetric {} values",
        tensor.name,
        like.name()
    );
    Ok(())
}

/// Quantizes f32 weights symmetrically, to the type of `like`, with steps of `finest` or more.
pub(super) fn quantize_weights(tensor: &mut Tensor, like: Element, finest: f32) {
    let largest = Range::of(values(tensor)).magnitude();
    let scale = (largest / like.ends().map_or(1, |ends| ends[1]) as f32).max(finest).max(1e-20);
    tensor.convert(like.with_steps(Quantization { scale, zero_point: 0 }));
}

/// The finest steps of a weight that keep a bias within 29 bits, on an input with these steps.
pub(super) fn finest_for(bias: &Tensor, input: Element) -> f32 {
    Range::of(values(bias)).magnitude() / input.steps().scale / 2f32.powi(29)
}

/// From the sums of an input and some weights to steps of `to`.
pub(super) fn multiplier(input: Element, weights: Element, to: f32) -> Multiplier {
    Multiplier::from_real(
        f64::from(input.steps().scale) * f64::from(weights.steps().scale) / f64::from(to),
    )
}

/// What a filter's sum starts from, with the input's zero point taken in, if it stays within `limit`.
pub(super) fn first_sum(
    filter: &[i8],
    bias: i64,
    input: Element,
    limit: i32,
) -> Result<i32, String> {
    let zero_point = i64::from(input.steps().zero_point);
    let first = bias
        .saturating_sub(zero_point * filter.iter().map(|&weight| i64::from(weight)).sum::<i64>());
    let lowest = input.ends().map_or(0, |ends| ends[0]);
    let reach = first.saturating_abs().saturating_add(reach(filter, -i64::from(lowest)));
    if reach > limit.into() {
        return Err(format!(
            "a sum can reach {reach}, which overflows 32 bits at its scale; give the layer fewer \
             inputs, or train it with smaller biases"
        ));
    }
    Ok(first as i32)
}

/// The calls of a layer that updates each of its `states` inputs, as the outputs after the first.
pub(super) fn updating(call: Call, states: &[usize], scratch_bytes: usize) -> Lowered {
    let mut lowered = Lowered { scratch_bytes, ..Lowered::new(vec![call], Reuse::Never) };
    lowered.reuse.extend(states.iter().map(|&state| Reuse::InPlace(state)));
    lowered.reaching_state()
}
