//! Picks the tile and the patch of a layer from its shape and its proven bounds.

use thumbnet::int8::plan::{Core, Method, Packing, Patch, Plan, Tile};
use thumbnet::window::{Axis, Convolution, Shape, Sharing, Window};

use super::cost::Estimate;
use super::rounding::Maps;
use super::{Goal, Layer};

/// A layer with at most this many weights may store them wider, for speed.
const WIDENABLE_WEIGHTS: usize = 10 << 10;
/// A longer inner loop would not stay in the flash cache beside the rest of its tile.
const LOOP_BYTES: f32 = 830.0;
/// The longest loop that cannot be made shorter, and is still within reach of a short branch.
const LONGEST_LOOP_BYTES: f32 = 1500.0;
/// Each tile of a patch costs a table entry.
const MOST_TILES: usize = 48;
/// Scratch space beyond this has to earn much more speed.
const MODEST_SCRATCH: usize = 1792;

/// The fastest plan, if the core's kernels can run the layer exactly.
pub fn choose(layer: &Layer, maps: &Maps, core: Core, goal: Goal) -> Option<Plan> {
    let (pool, geometry) = (layer.spec.pool, layer.spec.geometry);
    let geometry = if pool { geometry } else { flatten(flatten(geometry)) };
    let may_widen = goal == Goal::Speed && geometry.weights() <= WIDENABLE_WEIGHTS;
    let has_lowest_weight = layer.weights.contains(&i8::MIN);
    let group_maps = geometry.maps / geometry.groups;
    let suits = |tile: &Tile| {
        // One map at a time has nothing to share a word with.
        let is_affordable = may_widen
            || tile.packing != Packing::Halfwords
            || (tile.method == Method::Direct && (group_maps == 1 || has_lowest_weight));
        // TFLite's weights stop at -127, and the products of two weights at once rely on it.
        let takes_lowest_weight = tile.packing == Packing::Bytes
            || (core == Core::Dsp && tile.packing == Packing::Halfwords);
        is_affordable && (takes_lowest_weight || !has_lowest_weight)
    };
    tiles(core, group_maps)
        .filter(suits)
        .filter_map(|tile| {
            let rounding = maps.form(&tile, core)?;
            let patch = Patch { rows: 1, columns: 1 };
            with_best_patch(
                with_best_unroll(Plan { geometry, pool, tile, patch, rounding }, core, goal)?,
                core,
            )
        })
        .min_by(|a, b| score(a, core).total_cmp(&score(b, core)))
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
    let methods = [Method::Direct, Method::Wide, Method::Slide, Method::SlideDown, Method::Winograd];
    let packings = [Packing::Pairs, Packing::LongPairs, Packing::Bytes, Packing::Halfwords];
    let kinds = methods.into_iter().flat_map(move |m| packings.map(|packing| (m, packing)));
    kinds.flat_map(move |(method, packing)| {
        (1..=6).filter_map(move |lanes| {
            let tile = |block| Tile { method, packing, lanes, block, unroll: 1 };
            (1..=maps.min(8)).rev().map(tile).find(|tile| tile.exists_on(core))
        })
    })
}

fn with_best_unroll(plan: Plan, core: Core, goal: Goal) -> Option<Plan> {
    let unrolled = |unroll| Plan { tile: Tile { unroll, ..plan.tile }, ..plan };
    let bytes = |plan: &Plan| Estimate { plan, core }.code_bytes();
    let most = if goal == Goal::Speed { 32 } else { 1 };
    (1..=most)
        .rev()
        .map(unrolled)
        .filter(|plan| bytes(plan) <= LOOP_BYTES)
        .min_by_key(|plan| (Estimate { plan, core }.passes(), bytes(plan) as usize))
        .or_else(|| (bytes(&plan) <= LONGEST_LOOP_BYTES).then_some(plan))
}

fn with_best_patch(plan: Plan, core: Core) -> Option<Plan> {
    let (units, (height, width)) = (plan.units(), plan.tile.size());
    let strips = (1..=MOST_TILES).map(|tiles| tiles * width).filter(|&strip| strip < units.width);
    let weigh = |plan: &Plan| {
        let excess = plan.layout().scratch.saturating_sub(MODEST_SCRATCH);
        score(plan, core) * (1.0 + excess as f32 / 10_000.0)
    };
    [units.width]
        .into_iter()
        .chain(strips)
        .flat_map(|columns| {
            let most_rows = MOST_TILES * height * width / columns;
            let rows = 1..=units.height.min(most_rows.max(2 * height));
            rows.map(move |rows| Plan { patch: Patch { rows, columns }, ..plan })
        })
        .filter(|plan| plan.check(core) && plan.tiles() <= 2 * MOST_TILES)
        .map(|plan| (weigh(&plan), plan))
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, plan)| plan)
}

/// Cycles, with a small price on RAM and on the table.
fn score(plan: &Plan, core: Core) -> f32 {
    // A narrow patch writes several rows ahead of the input that its neighbours still need.
    let ahead = if plan.across().count() > 1 { plan.patch.rows - 1 } else { 0 };
    let ram = plan.layout().scratch + ahead * plan.units().width * plan.geometry.maps;
    let price = ram as f32 / 60_000.0 + plan.table_words() as f32 / 10_000.0;
    Estimate { plan, core }.cycles() * (1.0 + price)
}
