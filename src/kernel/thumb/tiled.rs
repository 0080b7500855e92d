//! An int8 convolution whose type says how it is planned.

use core::marker::PhantomData;
use core::ops::Range;

use super::patches::{self, Route, Site};
use super::plan::Plan;
use super::tile;
use super::types::Is;
use crate::int8::Placement;
use crate::kernel::BACKEND;
use crate::step::MaxPool;
use crate::window::{Axis, Shape, Window};

/// A layer of a compiled model whose arena has `ARENA` words, run by this core's own kernels.
///
/// `P` spells out its [`Plan`] with the [`types`](super::types).
pub struct Tiled<P, const ARENA: usize> {
    site: Site,
    plan: PhantomData<fn() -> P>,
}

impl<P: Is<Plan>, const ARENA: usize> Tiled<P, ARENA> {
    const POOL: Option<patches::Pool> = if P::VALUE.pool { Some(Self::pool) } else { None };

    /// Checks all that the assembly relies on. The table of tiles is apart from the other constants
    /// so that layers of different sizes can share their weights.
    ///
    /// # Panics
    /// If the plan does not suit this core, the layer does not lie in the arena, or the constants
    /// were packed for another plan. In a `static`, that fails the build.
    pub const fn new(
        input_zero_point: i8,
        at: Placement,
        table: &'static [u32],
        constants: &'static [u32],
    ) -> Self {
        const fn fits(start: usize, bytes: usize, words: usize) -> bool {
            start.is_multiple_of(4) && start / 4 + bytes.div_ceil(4) <= words
        }
        let plan = P::VALUE;
        assert!(plan.check(BACKEND.scalar()), "this core cannot run the layer as it is planned");
        assert!(fits(at.input, plan.geometry.input.values(), ARENA), "the input does not fit");
        assert!(fits(at.output, plan.output().values(), ARENA), "the output does not fit");
        assert!(fits(at.scratch, plan.layout().scratch, ARENA), "the scratch space does not fit");
        assert!(constants.len() == plan.constant_words(), "the constants are for another layer");
        assert!(table.len() == plan.table_words(), "the table is for another layer");
        let mut word = 0;
        while word < plan.table_words() {
            assert!(table[word] == plan.table_word(word), "the table is for another layer");
            word += 1;
        }
        // A pointer that is in a register anyway costs nothing to pass.
        let table = if table.is_empty() { constants } else { table };
        let padding = u32::from_ne_bytes([input_zero_point as u8; 4]);
        Self { site: Site { at, table, constants, padding }, plan: PhantomData }
    }

    /// Computes the output from the input, saturated to int8. Any narrower limits are left to the
    /// step that follows.
    #[inline(always)]
    pub fn run(&self, arena: &mut [u32; ARENA]) {
        let (site, route) = (&self.site, const { &Route::new(&P::VALUE) });
        // SAFETY: the route and the tile come from one plan. `new` has checked that plan, its table
        // and the length of its constants, and that the layer lies in the arena.
        unsafe {
            if const { P::VALUE.is_one_plain_patch() } {
                route.run_patch::<false>(site, arena, tile::patch::<P>, 0, (0, 0));
            } else if const { P::VALUE.is_staged() } {
                patches::run::<true>(route, site, arena, tile::patch::<P>, Self::POOL);
            } else {
                patches::run::<false>(route, site, arena, tile::patch::<P>, Self::POOL);
            }
        }
    }

    /// As [`call`](crate::step::call), where a row is one patch.
    #[inline(always)]
    pub fn call(&self, arena: &mut [u32; ARENA], rows: Option<Range<usize>>) {
        let Some(rows) = rows else { return self.run(arena) };
        let (site, route) = (&self.site, const { &Route::new(&P::VALUE) });
        let (all, across) = const { (P::VALUE.patches(), P::VALUE.across().count()) };
        let (tile, some) = (tile::patch::<P>, (rows.start..rows.end.min(all), across));
        // SAFETY: as in `run`, and the patches are among the plan's.
        unsafe {
            if const { P::VALUE.is_staged() } {
                patches::run_some::<true>(route, site, arena, tile, Self::POOL, some);
            } else {
                patches::run_some::<false>(route, site, arena, tile, Self::POOL, some);
            }
        }
    }

    fn pool(arena: &mut [u32], scratch: usize, mut output: usize) {
        const HALVE: Window = Window { rows: Axis::valid(2, 2), columns: Axis::valid(2, 2) };
        // Rows of a full-width patch are adjacent in the output too, so one call takes them all.
        let (pool, slab_bytes) = const {
            let plan = P::VALUE;
            let rows = if plan.across().count() == 1 { plan.patch.rows } else { 2 };
            let slab = Shape::new(rows, plan.patch.columns, plan.geometry.maps);
            &(MaxPool::new(slab, HALVE), slab.values())
        };
        let mut input = scratch + const { P::VALUE.layout().unpooled };
        while input < scratch + const { P::VALUE.layout().unpooled_end } {
            pool.run_at(arena, input, output);
            input += slab_bytes;
            output += const { P::VALUE.output().width * P::VALUE.geometry.maps };
        }
    }
}
