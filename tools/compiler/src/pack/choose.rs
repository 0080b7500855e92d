//! Picks the tile and the patch of a layer from its shape and its proven bounds.

use std::cell::Cell;

use thumbnet::int8::plan::{Core, Method, Packing, Patch, Plan, Tile};
use thumbnet::window::{Axis, Convolution, Shape, Sharing, Window};

use super::cost::Estimate;
use super::rounding::Maps;
use super::{Goal, Layer};

/// A model may store this many of its weights wider, for speed.
const WIDENABLE_WEIGHTS: usize = 20 << 10;
/// The flash that a small firmware takes anyway.
const FIRMWARE_BYTES: usize = 16 << 10;
/// On an M3 or M4, a longer loop would not stay in the flash cache beside the rest of its tile.
const CACHED_LOOP_BYTES: f32 = 830.0;
/// The longest loop that is safely within reach of a short branch.
const LOOP_BYTES: f32 = 1950.0;
/// Each tile of a patch costs a table entry.
const MOST_TILES: usize = 48;
/// The scratch space that a patch may take for a small gain.
const MODEST_SCRATCH: usize = 1792;
/// No saving of RAM makes up for a tile that is slower by more than this factor.
const LARGEST_RAM_PENALTY: f32 = 1.4;

/// What the layers of one model may spend on speed.
#[derive(Debug)]
pub struct Budget {
    /// The cycles that a byte of code has to save.
    cycles_per_byte: f32,
    /// Weights that may still be stored wider. Early layers reuse theirs most, and ask first.
    widenable_weights: Cell<usize>,
    /// The arena holds this much anyway, so a layer with smaller tensors has RAM to spare.
    largest_tensor: usize,
}

impl Budget {
    /// The budget of a model with these totals.
    pub fn new(goal: Goal, macs: usize, parameters: usize, largest_tensor: usize) -> Self {
        let (cycles_per_byte, widenable_weights) = match goal {
            // Ten percent more flash has to save four percent of the time.
            Goal::Speed => {
                (0.4 * macs as f32 / (parameters + FIRMWARE_BYTES) as f32, WIDENABLE_WEIGHTS)
            }
            // A hundred bytes are worth three percent of the time.
            Goal::Size => (0.0003 * macs as f32 + 100.0, 0),
        };
        Self { cycles_per_byte, widenable_weights: widenable_weights.into(), largest_tensor }
    }

    /// The cycles of a plan, with its code at their price.
    fn price(&self, plan: &Plan, core: Core) -> f32 {
        let estimate = Estimate { plan, core };
        estimate.cycles() + self.cycles_per_byte * estimate.code_bytes()
    }
}

/// The best plan, if the core's kernels can run the layer exactly.
pub fn choose(layer: &Layer, maps: &Maps, core: Core, budget: &Budget) -> Option<Plan> {
    let (pool, geometry) = (layer.spec.pool, layer.spec.geometry);
    let geometry = if pool { geometry } else { flatten(flatten(geometry)) };
    let left_if_widened = budget.widenable_weights.get().checked_sub(geometry.weights());
    let has_lowest_weight = layer.weights.contains(&i8::MIN);
    let group_maps = geometry.maps / geometry.groups;
    let suits = |tile: &Tile| {
        // One map at a time has nothing to share a word with.
        let is_affordable = left_if_widened.is_some()
            || tile.packing != Packing::Halfwords
            || (tile.method == Method::Direct && (group_maps == 1 || has_lowest_weight));
        // TFLite's weights stop at -127, and the products of two weights at once rely on it.
        let takes_lowest_weight = tile.packing == Packing::Bytes
            || (core == Core::Dsp && tile.packing == Packing::Halfwords);
        is_affordable && (takes_lowest_weight || !has_lowest_weight)
    };
    let tensors = geometry.input.values() + layer.spec.output().values();
    let spare = budget.largest_tensor.saturating_sub(tensors);
    let plans = tiles(core, group_maps).filter(suits).filter_map(|tile| {
        let (rounding, patch) = (maps.form(&tile, core)?, Patch { rows: 1, columns: 1 });
        let plan = with_best_patch(Plan { geometry, pool, tile, patch, rounding }, core, spare)?;
        with_best_unroll(plan, core, budget)
    });
    let modest = tensors.max(2 * MODEST_SCRATCH);
    let penalty = |plan: &Plan| ram_penalty(plan, spare, modest).min(LARGEST_RAM_PENALTY);
    let plan = cheapest(plans, |plan| budget.price(plan, core) * penalty(plan))?;
    if let (Packing::Halfwords, Some(left)) = (plan.tile.packing, left_if_widened) {
        budget.widenable_weights.set(left);
    }
    Some(plan)
}

fn cheapest(plans: impl Iterator<Item = Plan>, price: impl Fn(&Plan) -> f32) -> Option<Plan> {
    plans.map(|plan| (price(&plan), plan)).min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

/// The same layer as one row of pixels, where it can be seen that way, because tiles and runs
/// are longest along a row.
fn flatten(geometry: Convolution) -> Convolution {
    let Convolution { input, window: Window { rows, columns }, groups, .. } = geometry;
    let spans_width = columns.before + columns.after == 0
        && columns.size == input.width
        && (groups == 1 || input.width == 1);
    let (input, window) = if geometry.window == Window::POINT {
        (Shape::new(1, input.pixels(), input.channels), Window::POINT)
    } else if spans_width {
        let input = Shape::new(1, input.height, input.width * input.channels);
        (input, Window { rows: Axis::POINT, columns: rows })
    } else {
        (input, geometry.window)
    };
    let is_one_unit = geometry.output().pixels() == 1;
    let sharing = if is_one_unit { Sharing::WeightsAndBias } else { geometry.sharing };
    Convolution { input, window, sharing, ..geometry }
}

/// The core's tiles, each with the largest block that it and the layer allow.
fn tiles(core: Core, maps: usize) -> impl Iterator<Item = Tile> {
    let methods =
        [Method::Direct, Method::Wide, Method::Slide, Method::SlideDown, Method::Winograd];
    let packings = [Packing::Pairs, Packing::LongPairs, Packing::Bytes, Packing::Halfwords];
    let kinds = methods.into_iter().flat_map(move |m| packings.map(|packing| (m, packing)));
    kinds.flat_map(move |(method, packing)| {
        (1..=6).filter_map(move |lanes| {
            let tile = |block| Tile { method, packing, lanes, block, unroll: 1 };
            (1..=maps.min(8)).rev().map(tile).find(|tile| tile.exists_on(core))
        })
    })
}

fn with_best_unroll(plan: Plan, core: Core, budget: &Budget) -> Option<Plan> {
    let fits = |plan: &Plan| {
        let is_cached = core != Core::Armv6m && plan.tile.unroll > 1;
        Estimate { plan, core }.loop_bytes()
            <= if is_cached { CACHED_LOOP_BYTES } else { LOOP_BYTES }
    };
    let plans = (1..=32).map(|unroll| Plan { tile: Tile { unroll, ..plan.tile }, ..plan });
    cheapest(plans.filter(fits), |plan| budget.price(plan, core))
}

fn with_best_patch(plan: Plan, core: Core, spare: usize) -> Option<Plan> {
    let (units, (height, width)) = (plan.units(), plan.tile.size());
    let strips = (1..=MOST_TILES).map(|tiles| tiles * width).filter(|&strip| strip < units.width);
    let plans = [units.width].into_iter().chain(strips).flat_map(|columns| {
        let most_rows = (MOST_TILES * height * width / columns).max(2 * height);
        let rows = 1..=units.height.min(most_rows);
        rows.map(move |rows| Plan { patch: Patch { rows, columns }, ..plan })
    });
    cheapest(plans.filter(|plan| plan.check(core) && plan.tiles() <= 2 * MOST_TILES), |plan| {
        Estimate { plan, core }.cycles() * ram_penalty(plan, spare, MODEST_SCRATCH)
    })
}

/// A little over one: a plan's scratch space, lead and table, as a share of its time. The first
/// `spare` bytes of scratch space are free, and any beyond `modest` more have to earn a lot.
fn ram_penalty(plan: &Plan, spare: usize, modest: usize) -> f32 {
    let (units, rows) = (plan.units(), plan.patch.rows);
    // Narrow patches write ahead of input that their neighbours still need, and a last patch that
    // steps back reads old input again.
    let ahead = if plan.across().count() > 1 { rows - 1 } else { 0 };
    let lead = (ahead + plan.down().count() * rows - units.height) * units.width * units.channels;
    let scratch = plan.layout().scratch.saturating_sub(spare);
    let dear = scratch.saturating_sub(modest) + plan.table_words();
    1.0 + (scratch + lead) as f32 / 60_000.0 + dear as f32 / 10_000.0
}
