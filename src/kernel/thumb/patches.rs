//! The walk over a layer's patches, which all the layers of a program share.

use core::ops::Range;

use super::plan::{Cover, Layout, Plan, Stage};
use super::stage;
use crate::int8::Placement;
use crate::kernel::opaque;

/// A layer's own [`patch`](super::tile::patch).
type PatchKernel =
    unsafe extern "C" fn(*const i8, *mut i8, *const u32, *mut i8, *const u32, *const u32);

/// Pools the patch in the scratch space at one offset into the output at another.
pub(super) type Pool = fn(&mut [u32], usize, usize);

/// Where one layer of a model finds its data.
pub(super) struct Site {
    pub at: Placement,
    pub table: &'static [u32],
    pub constants: &'static [u32],
    /// The input's zero point, in every byte.
    pub padding: u32,
}

/// What the walk needs of a [`Plan`], worked out by the compiler.
pub(super) struct Route {
    down: Cover,
    across: Cover,
    /// Input pixels from one unit to the next, down and across.
    strides: (usize, usize),
    /// Bytes from one pixel of the output to the next, down and across.
    output_steps: (usize, usize),
    pools: bool,
    stage: Stage,
    layout: Layout,
}

impl Route {
    pub const fn new(plan: &Plan) -> Self {
        let (window, output) = (plan.geometry.window, plan.output());
        Self {
            down: plan.down(),
            across: plan.across(),
            strides: (window.rows.stride, window.columns.stride),
            output_steps: (output.width * output.channels, output.channels),
            pools: plan.pool,
            stage: plan.stage(),
            layout: plan.layout(),
        }
    }

    #[inline(always)]
    fn output(&self, site: &Site, y: usize, x: usize) -> usize {
        site.at.output + y * self.output_steps.0 + x * self.output_steps.1
    }

    /// Runs the patch whose first unit is at (`y`, `x`).
    ///
    /// # Safety
    /// As for [`run`], and the patch must be the plan's own of that index.
    #[inline(always)]
    pub unsafe fn run_patch<const STAGED: bool>(
        &self,
        site: &Site,
        arena: &mut [u32],
        tile: PatchKernel,
        index: usize,
        (y, x): (usize, usize),
    ) {
        let (layout, input) = (&self.layout, &self.stage.input);
        let (top, left) = (y * self.strides.0, x * self.strides.1);
        let (base, constants) = (arena.as_mut_ptr().cast::<i8>(), site.constants.as_ptr());
        // SAFETY: the patch lies among the plan's units, so its windows lie in the stage or, but
        // for padding that the tile skips, in the input.
        unsafe {
            let (tensor, scratch) = (base.add(site.at.input), base.add(site.at.scratch));
            let source = if STAGED {
                stage::stage(&self.stage, tensor, scratch, (top, left), site.padding);
                scratch.add(self.stage.skew)
            } else {
                tensor.add((top * input.width + left) * input.channels)
            };
            let destination = match self.pools {
                true => scratch.add(layout.unpooled),
                false => base.add(self.output(site, y, x)),
            };
            tile(
                source,
                destination,
                constants.add(index * layout.stream_step),
                scratch.add(layout.columns),
                site.table.as_ptr().add(if STAGED { 0 } else { index * layout.table_step }),
                constants.add(layout.biases + index * layout.biases_step),
            );
        }
    }
}

/// Runs every patch.
///
/// # Safety
/// `route`, `tile`, `STAGED` and the constants must all be those of one checked plan, whose input,
/// output and scratch space lie in the arena.
#[inline(never)]
pub(super) unsafe fn run<const STAGED: bool>(
    route: &Route,
    site: &Site,
    arena: &mut [u32],
    tile: PatchKernel,
    pool: Option<Pool>,
) {
    let (mut index, mut y, mut x) = (0, 0, 0);
    loop {
        // SAFETY: these are the same references. Reading them afresh keeps the frame small.
        let (route, site) = unsafe { (&*opaque(route), &*opaque(site)) };
        // SAFETY: the caller's; the covers give each patch of the plan in turn.
        unsafe { route.run_patch::<STAGED>(site, arena, tile, index, (y, x)) };
        if let Some(pool) = pool {
            pool(arena, site.at.scratch, route.output(site, y / 2, x / 2));
        }
        (y, x) = match (route.across.after(x), route.down.after(y)) {
            (Some(x), _) => (y, x),
            (None, Some(y)) => (y, 0),
            (None, None) => return,
        };
        index += 1;
    }
}

/// Runs the `patches` with these indices, where the layer has `across` of them in a row.
///
/// # Safety
/// As for [`run`], and `across` must be the plan's and `patches` end within it.
#[inline(never)]
pub(super) unsafe fn run_some<const STAGED: bool>(
    route: &Route,
    site: &Site,
    arena: &mut [u32],
    tile: PatchKernel,
    pool: Option<Pool>,
    (patches, across): (Range<usize>, usize),
) -> Option<()> {
    for index in patches {
        let row = index.checked_div(across)?;
        let (y, x) = (route.down.start(row), route.across.start(index - row * across));
        // SAFETY: the caller's; this is where the plan has the patch of that index.
        unsafe { route.run_patch::<STAGED>(site, arena, tile, index, (y, x)) };
        if let Some(pool) = pool {
            pool(arena, site.at.scratch, route.output(site, y / 2, x / 2));
        }
    }
    Some(())
}
