//! The integer kernels for Cortex-M, which cover a layer with tiles of assembly.

mod choose;
mod cost;
mod crop;
mod overlap;
mod roll;
mod rounding;
mod source;
mod stream;

use thumbnet::int8::{ConvSpec, QuantizedConv};
use thumbnet::step::Backend;
use thumbnet::step::thumb::plan::{Method, Packing, Patch, Plan, Tile};

use super::budget::Budget;
use super::expense::Expense;
use super::family::{Family, Packed};
use crate::lower::call::{Call, Lead, Place, Work};
pub use choose::flatten;
pub use crop::crop;
use rounding::Maps;
pub use source::layer_type;

/// No saving of RAM makes up for a tile that is slower by more than this factor. Without a limit,
/// Winograd would lose to tiles of half its speed wherever its planes are large.
const LARGEST_RAM_PENALTY: f32 = 1.4;

/// The code of a max-pool inside a layer.
const POOL_BYTES: f32 = 350.0;

pub struct Thumb<'a> {
    /// The layer as it was given.
    given: &'a QuantizedConv<'a>,
    /// Its shape and weights without the taps that only ever lie on padding.
    cropped: (ConvSpec, Vec<i8>),
    maps: Maps,
    backend: Backend,
    budget: &'a Budget,
}

impl<'a> Thumb<'a> {
    pub fn new(given: &'a QuantizedConv<'a>, backend: Backend, budget: &'a Budget) -> Self {
        let (geometry, weights) = crop::crop(given.spec.geometry, given.weights);
        let spec = ConvSpec { geometry, ..given.spec };
        let maps = Maps::new(&QuantizedConv { spec, weights: &weights, ..*given });
        Self { given, cropped: (spec, weights), maps, backend, budget }
    }

    fn layer(&self) -> QuantizedConv<'_> {
        QuantizedConv { spec: self.cropped.0, weights: &self.cropped.1, ..*self.given }
    }

    /// The bytes of the input and the output, and the scratch space that costs nothing because
    /// the arena holds a larger tensor anyway.
    fn tensors_and_spare(&self) -> (usize, usize) {
        let tensors = self.given.spec.geometry.input.values() + self.given.spec.output().values();
        // Histories and stacks share the arena with every step of a loop.
        let is_crowded = self.budget.saves_ram && self.budget.turns > 1;
        (tensors, if is_crowded { 0 } else { self.budget.largest_tensor.saturating_sub(tensors) })
    }

    /// The weights that later layers may still widen, if this one can afford to.
    fn left_if_widened(&self) -> Option<usize> {
        self.budget.widenable_weights.get().checked_sub(self.layer().weights.len())
    }
}

impl Family for Thumb<'_> {
    type Plan = Plan;

    const CLAMPS: bool = false;

    fn candidates(&self) -> Vec<Plan> {
        let (layer, backend) = (self.layer(), self.backend);
        let ConvSpec { pool, geometry, .. } = layer.spec;
        let geometry = if pool { geometry } else { choose::flatten(choose::flatten(geometry)) };
        let mut filters =
            layer.weights.chunks(geometry.filter_len()).zip((0..geometry.maps).cycle());
        let has_lowest_weight =
            filters.any(|(filter, map)| filter.contains(&i8::MIN) && !self.maps.is_constant(map));
        let group_maps = geometry.maps / geometry.groups;
        let suits = |tile: &Tile| {
            // One map at a time has nothing to share a word with.
            let is_affordable = self.left_if_widened().is_some()
                || tile.packing != Packing::Halfwords
                || (tile.method == Method::Direct && (group_maps == 1 || has_lowest_weight));
            // TFLite's weights stop at -127, and the products of two weights at once rely on it.
            let takes_lowest_weight = tile.packing == Packing::Bytes
                || (backend == Backend::Dsp && tile.packing == Packing::Halfwords);
            is_affordable && (takes_lowest_weight || !has_lowest_weight)
        };
        let plans = choose::tiles(backend, group_maps).filter(suits).filter_map(|tile| {
            let (rounding, patch) =
                (self.maps.form(&tile, backend)?, Patch { rows: 1, columns: 1 });
            let plan = Plan { geometry, pool, tile, patch, rounding };
            let plan =
                choose::with_best_patch(plan, backend, self.budget, self.tensors_and_spare().1)?;
            choose::with_best_unroll(plan, backend, self.budget)
        });
        plans.collect()
    }

    fn cost(&self, plan: &Plan) -> f32 {
        let (tensors, spare) = self.tensors_and_spare();
        let penalty = match self.budget.saves_ram {
            true => choose::ram_penalty(plan, spare, 0),
            false => choose::ram_penalty(plan, spare, tensors.max(2 * choose::MODEST_SCRATCH))
                .min(LARGEST_RAM_PENALTY),
        };
        choose::price(plan, self.backend, self.budget) * penalty
    }

    fn pack(&self, plan: &Plan) -> Packed {
        if let (Packing::Halfwords, Some(left)) = (plan.tile.packing, self.left_if_widened()) {
            self.budget.widenable_weights.set(left);
        }
        let (layer, backend) = (&self.layer(), self.backend);
        let constants = stream::Packer { layer, maps: &self.maps, plan, backend }.constants();
        let work = Work::Tiled {
            plan: source::plan_type(plan),
            input_zero_point: layer.spec.input_zero_point,
            rows: plan.patches(),
        };
        let table: Vec<u32> = (0..plan.table_words()).map(|word| plan.table_word(word)).collect();
        let [table, constants] = [table, constants].map(|words| Place::flash(&words));
        let operands = vec![Place::Input(0), Place::Output(0), Place::Scratch, table, constants];
        let estimate = cost::Estimate { plan, backend };
        let cost = Expense::tuned(
            estimate.cycles(),
            estimate.code_bytes() + if plan.pool { POOL_BYTES } else { 0.0 },
        );
        Packed {
            call: Call { work, operands, cost: Some(cost) },
            kernel: match plan.tile.method {
                Method::Wide => "wide",
                Method::Direct => "direct",
                Method::Slide | Method::SlideDown => "slide",
                Method::Winograd => "winograd",
                Method::Roll => "roll",
            },
            scratch_bytes: plan.layout().scratch,
            cycles: Some(estimate.cycles() as u64),
        }
    }

    fn lead(&self, plan: &Plan) -> Lead {
        overlap::tiled(plan)
    }
}
