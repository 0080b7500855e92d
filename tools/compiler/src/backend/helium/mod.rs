//! The int8 kernels for Helium.

mod constants;
mod cost;

use thumbnet::int8::{ConvSpec, QuantizedConv};
use thumbnet::step::helium::plan::{Form, Plan};

use super::budget::Budget;
use super::expense::Expense;
use super::family::{Family, Packed, cheapest};
use super::overlap::{Piece, lead};
use super::thumb::{crop, flatten, layer_type};
use crate::lower::call::{Call, Lead, Place, Work};
use constants::Map;

/// With this many units in a patch, starting one takes under a cycle for each.
const MOST_UNITS: usize = 256;
/// The chunks in the longest inner loop. More would gain under 2%.
const LONGEST_UNROLL: usize = 12;
/// The bytes of RAM that are worth as much as all of a layer's time: 400 bytes must save 1%.
const RAM_WORTH_THE_TIME: f32 = 40_000.0;
/// The same, where RAM is short.
const DEAR_RAM_WORTH_THE_TIME: f32 = 3_000.0;

/// The leads of consecutive layers add up, where their scratch space is shared.
const LEAD_WEIGHT: usize = 3;

pub struct Helium<'a> {
    /// The layer without the taps that only ever lie on padding, and as one row where it can be.
    spec: ConvSpec,
    maps: Vec<Map>,
    budget: &'a Budget,
}

impl<'a> Helium<'a> {
    /// Looks at a layer, unless the kernels cannot round one of its maps.
    pub fn new(given: &QuantizedConv, budget: &'a Budget) -> Option<Self> {
        let (geometry, weights) = crop(given.spec.geometry, given.weights);
        let geometry = if given.spec.pool { geometry } else { flatten(flatten(geometry)) };
        let spec = ConvSpec { geometry, ..given.spec };
        let maps = constants::maps(&QuantizedConv { spec, weights: &weights, ..*given })?;
        Some(Self { spec, maps, budget })
    }

    /// The cycles of a plan, with its flash at its price.
    fn price(&self, plan: &Plan) -> f32 {
        let flash = cost::code_bytes(plan) + 4.0 * plan.constant_words() as f32;
        self.budget.turns as f32 * cost::cycles(plan) + self.budget.cycles_per_byte * flash
    }

    /// A little over one: a plan's scratch space and lead, as a share of its time.
    fn ram_penalty(&self, plan: &Plan) -> f32 {
        let (output, (rows, columns)) = (plan.output(), plan.patch);
        // A last patch that steps back reads old input again.
        let repeated = (output.height.next_multiple_of(rows) - output.height) * output.width;
        let ahead = if reads_first(plan) { 0 } else { rows * columns };
        let bytes = plan.scratch().bytes + LEAD_WEIGHT * (repeated + ahead) * output.channels;
        // Histories and stacks share the arena with every step of a loop.
        let is_crowded = self.budget.saves_ram && self.budget.turns > 1;
        let tensors = plan.geometry.input.values() + output.values();
        let spare = if is_crowded { 0 } else { self.budget.largest_tensor.saturating_sub(tensors) };
        let worth =
            if self.budget.saves_ram { DEAR_RAM_WORTH_THE_TIME } else { RAM_WORTH_THE_TIME };
        1.0 + bytes.saturating_sub(spare) as f32 / worth
    }
}

/// Whether a patch has read all its input before it writes.
fn reads_first(plan: &Plan) -> bool {
    plan.is_staged() || (plan.form == Form::Gathered && plan.groups() == 1)
}

impl Family for Helium<'_> {
    type Plan = Plan;

    const CLAMPS: bool = true;

    fn candidates(&self) -> Vec<Plan> {
        let ConvSpec { geometry, pool, .. } = self.spec;
        let (output, negatives) = (self.spec.output(), constants::has_negatives(&self.spec));
        let pixels = MOST_UNITS / self.spec.pool_size().pow(2);
        let strips = (1..=output.width.min(pixels)).map(|columns| (1, columns));
        let bands = (2..=output.height.min(pixels / output.width)).map(|rows| (rows, output.width));
        let best = |form| {
            let plan = |patch| Plan { geometry, pool, form, patch, unroll: 4, negatives };
            let fits =
                |plan: &Plan| plan.check() && self.budget.allows_row(|| cost::patch_cycles(plan));
            let plans = strips.clone().chain(bands.clone()).map(plan).filter(fits);
            let plan = cheapest(plans, |plan| cost::cycles(plan) * self.ram_penalty(plan))?;
            let plans = (1..=LONGEST_UNROLL).map(|unroll| Plan { unroll, ..plan });
            cheapest(plans.filter(fits), |plan| self.price(plan))
        };
        [Form::OnePixel, Form::TwoPixels, Form::Gathered, Form::Channelwise]
            .into_iter()
            .filter(|&form| form != Form::Channelwise || self.maps.iter().all(Map::pairs_fit))
            .filter_map(best)
            .collect()
    }

    fn cost(&self, plan: &Plan) -> f32 {
        self.price(plan) * self.ram_penalty(plan)
    }

    fn pack(&self, plan: &Plan) -> Packed {
        let Plan { geometry, pool, form, patch: (rows, columns), unroll, negatives } = plan;
        let layer = layer_type(geometry);
        let work = Work::Helium {
            plan: format!(
                "HeliumPlan<{layer}, {form:?}, {rows}, {columns}, {unroll}, {negatives}, {pool}>"
            ),
            rows: plan.patches(),
        };
        let constants = Place::flash(&constants::pack(plan, &self.spec, &self.maps));
        let operands = vec![Place::Input(0), Place::Output(0), Place::Scratch, constants];
        let cost = Expense::tuned(cost::cycles(plan), cost::code_bytes(plan));
        Packed {
            call: Call { work, operands, cost: Some(cost) },
            kernel: match form {
                Form::OnePixel => "one-pixel",
                Form::TwoPixels => "two-pixel",
                Form::Gathered => "gathered",
                Form::Channelwise => "channelwise",
            },
            scratch_bytes: plan.scratch().bytes,
            cycles: Some(cost.cycles as u64),
        }
    }

    fn lead(&self, plan: &Plan) -> Lead {
        let (route, output, size) = (plan.route(), plan.output(), self.spec.pool_size());
        let piece = |patch| {
            let (y, x) = route.origin(patch);
            let end = ((y + plan.patch.0 - 1) * output.width + x + plan.patch.1) * output.channels;
            Piece::new(plan.geometry.input, plan.geometry.window, (y * size, x * size), end)
        };
        lead((0..plan.patches()).map(piece), reads_first(plan)).into()
    }
}
