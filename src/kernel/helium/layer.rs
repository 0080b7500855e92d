//! An int8 convolution whose type says how it is planned, and the walk over its patches.

use core::marker::PhantomData;
use core::ops::Range;

use super::patch::patch;
use super::plan::{HEADER_WORDS, Plan, Route};
use super::stage::stage;
use crate::int8::Placement;
use crate::kernel::thumb::types::Is;

/// A layer of a compiled model whose arena has `ARENA` words, run with Helium.
pub struct HeliumLayer<P, const ARENA: usize> {
    site: Site,
    plan: PhantomData<fn() -> P>,
}

/// Where one layer of a model finds its data.
struct Site {
    at: Placement,
    constants: &'static [u32],
}

type PatchKernel = unsafe extern "C" fn(*const i8, *mut i8, *const u32, *mut i8);

impl<P: Is<Plan>, const ARENA: usize> HeliumLayer<P, ARENA> {
    /// Checks all that the assembly relies on.
    ///
    /// # Panics
    /// If the plan cannot be run, the layer does not lie in the arena, or the constants were packed
    /// for another plan. In a `static`, that fails the build.
    pub const fn new(at: Placement, constants: &'static [u32]) -> Self {
        const fn fits(start: usize, bytes: usize, words: usize) -> bool {
            start.is_multiple_of(4) && start / 4 + bytes.div_ceil(4) <= words
        }
        let plan = P::VALUE;
        assert!(plan.check(), "this core cannot run the layer as it is planned");
        assert!(fits(at.input, plan.geometry.input.values(), ARENA), "the input does not fit");
        assert!(fits(at.output, plan.output().values(), ARENA), "the output does not fit");
        assert!(fits(at.scratch, plan.scratch().bytes, ARENA), "the scratch space does not fit");
        assert!(constants.len() == plan.constant_words(), "the constants are for another layer");
        Self { site: Site { at, constants }, plan: PhantomData }
    }

    /// As [`call`](crate::step::call), where a row is one patch.
    #[inline(always)]
    pub fn call(&self, arena: &mut [u32; ARENA], rows: Option<Range<usize>>) {
        let (site, route, all) =
            (&self.site, const { &P::VALUE.route() }, const { P::VALUE.patches() });
        let patches = rows.map_or(0..all, |rows| rows.start..rows.end.min(all));
        let arena = arena.as_mut_ptr().cast();
        // SAFETY: the route and the kernel come from one plan, and the patches are among its own.
        // `new` has checked that plan and its constants, and that the layer lies in the arena.
        unsafe {
            if const { P::VALUE.is_staged() } {
                run::<true>(route, site, arena, patch::<P>, patches);
            } else if all > 1 {
                run::<false>(route, site, arena, patch::<P>, patches);
            } else if !patches.is_empty() {
                run_patch::<false>(route, site, arena, patch::<P>, (0, 0));
            }
        }
    }
}

/// # Safety
/// `route`, `kernel`, `STAGED`, `patches` and the constants must all be those of one checked plan,
/// whose input, output and scratch space lie in the arena.
#[inline(never)]
unsafe fn run<const STAGED: bool>(
    route: &Route,
    site: &Site,
    arena: *mut i8,
    kernel: PatchKernel,
    patches: Range<usize>,
) {
    for index in patches {
        // SAFETY: the caller's.
        unsafe { run_patch::<STAGED>(route, site, arena, kernel, route.origin(index)) };
    }
}

/// # Safety
/// As for [`run`], and one of the plan's patches must start at this pixel of the output.
#[inline(always)]
unsafe fn run_patch<const STAGED: bool>(
    route: &Route,
    Site { at, constants }: &Site,
    arena: *mut i8,
    kernel: PatchKernel,
    (y, x): (usize, usize),
) {
    let (top, left, constants) = (y * route.strides.0, x * route.strides.1, constants.as_ptr());
    // SAFETY: the patch lies in the output, so its windows lie in the stage or, if the plan has
    // none, in the input.
    unsafe {
        let (input, scratch) = (arena.add(at.input), arena.add(at.scratch));
        let source = if STAGED {
            stage(route, input, scratch, (top, left), *constants.add(HEADER_WORDS - 1));
            scratch
        } else {
            input.add((top * route.input.width + left) * route.input.channels)
        };
        let destination = at.output + (y * route.output.width + x) * route.output.channels;
        kernel(source, arena.add(destination), constants, scratch);
    }
}
