//! Changes of scale between integer types, of which one at least is wider than a byte.

use thumbnet::int8::Multiplier;
use thumbnet::step::{Integer, Requantize};
use thumbnet::unary::Clamp;

use super::call::{Call, Lowered, Reuse};
use super::spell::spell;
use crate::ops::operator::no_kernel;
use crate::tensor::Element;

pub fn integer(element: Element) -> Result<Integer, String> {
    match element {
        Element::I8(_) => Ok(Integer::I8),
        Element::U8(_) => Ok(Integer::U8),
        Element::I16(_) => Ok(Integer::I16),
        Element::I32(_) => Ok(Integer::I32),
        Element::F32 | Element::I64 | Element::Bool => Err(no_kernel(element)),
    }
}

/// The lowest and the highest stored values that a clamp allows.
pub fn stored_ends(clamp: Clamp, element: Element) -> [i32; 2] {
    let (steps, [lowest, highest]) = (element.steps(), element.ends().unwrap_or_default());
    let stored = |real: f32| {
        ((real / steps.scale).round() as i32)
            .saturating_add(steps.zero_point)
            .clamp(lowest, highest)
    };
    [clamp.min.map_or(lowest, stored), clamp.max.map_or(highest, stored)]
}

/// Scales `len` values by the first factor if they are negative, and otherwise by the second.
pub fn requantize(
    [input, output]: [Element; 2],
    len: usize,
    factors: [f64; 2],
    clamp: Clamp,
) -> Result<Lowered, String> {
    if input == output && factors == [1.0; 2] && clamp == Clamp::NONE {
        return Ok(Lowered::new(Vec::new(), Reuse::Unchanged(0)));
    }
    let (from, to, ends) = (integer(input)?, integer(output)?, stored_ends(clamp, output));
    let zero_points = [input, output].map(|element| element.steps().zero_point);
    let multipliers = factors.map(Multiplier::from_real);
    let step = spell!(Requantize { len, from, to, zero_points, multipliers, ends });
    Ok(Lowered::overlapping(Call::unary(step), output.bytes().saturating_sub(input.bytes()) * len))
}
