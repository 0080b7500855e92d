//! The kernel for any target, which also takes the few layers that a tuned family cannot.

use thumbnet::int8::QuantizedConv;
use thumbnet::step::{Backend, PortableConv};

use super::expense::Expense;
use super::family::{Family, Packed};
use super::overlap::lead_by_pixels;
use super::vector::Vectorised;
use crate::lower::call::{Call, Lead, Place};
use crate::lower::spell::spell;

pub struct Portable<'a>(pub &'a QuantizedConv<'a>, pub Backend);

impl Family for Portable<'_> {
    type Plan = ();

    const CLAMPS: bool = true;

    fn candidates(&self) -> Vec<()> {
        vec![()]
    }

    fn cost(&self, (): &()) -> f32 {
        self.0.spec.geometry.macs() as f32
    }

    fn pack(&self, (): &()) -> Packed {
        let QuantizedConv { spec, weights, bias, multipliers } = *self.0;
        let operands = [
            Place::Input(0),
            Place::flash(weights),
            Place::flash(bias),
            Place::flash(multipliers),
            Place::Output(0),
        ];
        let cost = Expense::portable(spec.geometry.macs(), spec.geometry.output().values(), self.1);
        let call = Call::new(Vectorised::int8(spell!(PortableConv { spec }), spec), operands)
            .costing(cost);
        Packed { call, kernel: "portable", scratch_bytes: 0, cycles: None }
    }

    fn lead(&self, (): &()) -> Lead {
        let spec = self.0.spec;
        lead_by_pixels(spec.geometry.input, spec.geometry.window, spec.output(), spec.pool_size())
            .into()
    }
}
