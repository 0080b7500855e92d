//! The tiles, patches and unrolling that are worth trying for a layer.

use thumbnet::step::Backend;
use thumbnet::step::thumb::plan::{Method, Packing, Patch, Plan, Tile};
use thumbnet::window::{Axis, Convolution, Shape, Sharing, Window};

use super::cost::Estimate;
use crate::backend::budget::Budget;
use crate::backend::family::cheapest;

/// An STM32F4's flash cache holds 1 KB, and a loop that outgrows it stalls on every line. This
/// leaves room for the rest of the tile.
const CACHED_LOOP_BYTES: f32 = 830.0;
/// An ARMv6-M branch reaches back 2,048 bytes, and the size of a loop is only an estimate.
const LOOP_BYTES: f32 = 1950.0;
/// Each tile of a patch costs a table entry in flash. With this many, starting a patch already
/// takes only about a cycle for each.
const MOST_TILES: usize = 48;
/// The scratch space that a patch may take for a small gain: under an eighth of a 16 KB chip.
pub const MODEST_SCRATCH: usize = 1792;
/// The bytes of RAM that are worth as much as all of a layer's time: 600 bytes must save 1%.
const RAM_WORTH_THE_TIME: f32 = 60_000.0;
/// The same, on top of that, for scratch beyond the modest amount and for words of the table.
const DEAR_RAM_WORTH_THE_TIME: f32 = 10_000.0;

/// The cycles of a plan, with its code at their price.
pub fn price(plan: &Plan, backend: Backend, budget: &Budget) -> f32 {
    let estimate = Estimate { plan, backend };
    // A wide tile gains only a little from wider weights, so it has to pay for them.
    let widens = plan.tile.method == Method::Wide && plan.tile.is_prescaled();
    let bytes = estimate.code_bytes() + if widens { plan.geometry.weights() as f32 } else { 0.0 };
    // A rolling tile has several times the code of the others, and would lose if each twin paid.
    let payers = if plan.tile.method.rolls() { budget.twins } else { 1 };
    budget.turns as f32 * estimate.cycles() + budget.cycles_per_byte * bytes / payers as f32
}

/// The same layer as one row of pixels, where it can be seen that way, because tiles and runs
/// are longest along a row.
pub fn flatten(geometry: Convolution) -> Convolution {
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
pub fn tiles(backend: Backend, maps: usize) -> impl Iterator<Item = Tile> {
    let methods = [
        Method::Direct,
        Method::Wide,
        Method::Slide,
        Method::SlideDown,
        Method::Winograd,
        Method::Roll,
    ];
    let packings = [Packing::Pairs, Packing::LongPairs, Packing::Bytes, Packing::Halfwords];
    let kinds = methods.into_iter().flat_map(move |m| packings.map(|packing| (m, packing)));
    kinds.flat_map(move |(method, packing)| {
        (1..=6).filter_map(move |lanes| {
            let tile = |block| Tile { method, packing, lanes, block, unroll: 1 };
            (1..=maps.min(8)).rev().map(tile).find(|tile| tile.exists_on(backend))
        })
    })
}

pub fn with_best_unroll(plan: Plan, backend: Backend, budget: &Budget) -> Option<Plan> {
    let fits = |plan: &Plan| {
        let is_cached = backend != Backend::Armv6m && plan.tile.unroll > 1;
        Estimate { plan, backend }.loop_bytes()
            <= if is_cached { CACHED_LOOP_BYTES } else { LOOP_BYTES }
    };
    let plans = (1..=32).map(|unroll| Plan { tile: Tile { unroll, ..plan.tile }, ..plan });
    cheapest(plans.filter(fits), |plan| price(plan, backend, budget))
}

pub fn with_best_patch(
    plan: Plan,
    backend: Backend,
    budget: &Budget,
    spare: usize,
) -> Option<Plan> {
    let (units, (height, width)) = (plan.units(), plan.tile.size());
    // A rolling tile has no entries in the table, and its patches span the layer.
    let rolls = plan.tile.method.rolls();
    let strips = (1..=MOST_TILES).map(|tiles| tiles * width);
    let strips = strips.filter(|&strip| strip < units.width && !rolls);
    let plans = [units.width].into_iter().chain(strips).flat_map(|columns| {
        let most_rows = (MOST_TILES * height * width / columns).max(2 * height);
        let rows = 1..=if rolls { units.height } else { units.height.min(most_rows) };
        rows.map(move |rows| Plan { patch: Patch { rows, columns }, ..plan })
    });
    let cycles = |plan: &Plan| Estimate { plan, backend }.cycles();
    let fits = |plan: &Plan| {
        plan.check(backend)
            && (rolls || plan.tiles() <= 2 * MOST_TILES)
            && budget.allows_row(|| cycles(plan) / plan.patches() as f32)
    };
    let modest = if budget.saves_ram { 0 } else { MODEST_SCRATCH };
    cheapest(plans.filter(fits), |plan| cycles(plan) * ram_penalty(plan, spare, modest))
}

/// A little over one: a plan's scratch space, lead and table, as a share of its time. The first
/// `spare` bytes of scratch space are free, and any beyond `modest` more have to earn a lot.
/// If `modest` is 0, so does the lead.
pub fn ram_penalty(plan: &Plan, spare: usize, modest: usize) -> f32 {
    let (units, rows) = (plan.units(), plan.patch.rows);
    // Narrow patches write ahead of input that their neighbours still need, and a last patch that
    // steps back reads old input again.
    let ahead = if plan.across().count() > 1 { rows - 1 } else { 0 };
    let lead = (ahead + plan.down().count() * rows - units.height) * units.width * units.channels;
    // A rolling tile reads the rows of its patch again for each map that shares them.
    let rereads = plan.tile.method.rolls() && plan.group_maps() > 1 && !plan.pool;
    let lead = lead + usize::from(rereads) * rows * plan.window().rows.stride * plan.source_row();
    let scratch = plan.layout().scratch.saturating_sub(spare);
    let dear = if modest == 0 { scratch + lead } else { scratch.saturating_sub(modest) };
    let dear = dear + plan.table_words();
    1.0 + (scratch + lead) as f32 / RAM_WORTH_THE_TIME + dear as f32 / DEAR_RAM_WORTH_THE_TIME
}
