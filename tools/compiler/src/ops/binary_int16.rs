//! Sums and products of int16 tensors.

use thumbnet::int8::Multiplier;
use thumbnet::step::{Int16Product, Int16Sum};

use super::binary::{Binary, BinaryKind};
use super::operator::*;
use crate::lower::broadcast::Broadcast;
use crate::lower::requantize::stored_ends;

impl Binary {
    pub(super) fn lower_int16(&self, site: &Site, pairs: &Broadcast) -> Result<Lowered, String> {
        site.require_symmetric()?;
        let scale = |tensor: &Tensor| f64::from(tensor.element.steps().scale);
        let ([a, b], to) = (pairs.order.map(|input| scale(site.inputs[input])), site.outputs[0]);
        let ends = stored_ends(self.clamp, to.element);
        if self.kind == BinaryKind::Mul {
            let output = Multiplier::from_real(a * b / scale(to));
            return Ok(pairs.lower(spell!(Int16Product { output, ends }), to));
        }
        let signs = match self.kind {
            BinaryKind::Add => [1, 1],
            BinaryKind::Sub => pairs.order.map(|input| if input == 1 { -1 } else { 1 }),
            _ => return Err(no_kernel(to.element)),
        };
        let common = 2.0 * a.max(b);
        let terms = [a, b].map(|scale| Multiplier::from_real(scale / common));
        let output =
            Multiplier::from_real(common / (f64::from(1 << Int16Sum::HEADROOM) * scale(to)));
        Ok(pairs.lower(spell!(Int16Sum { signs, terms, output, ends }), to))
    }
}
