//! int8 convolution on Cortex-M. Rust walks the patches of a layer, and assembly computes each.

mod stage;
mod tile;

use core::marker::PhantomData;

use crate::int8::plan::{Core, Layout, Plan};
use crate::int8::types::Is;
use crate::int8::{Limits, Placement};
use crate::op::max_pool;
use crate::window::{Axis, Shape, Window};

const CORE: Core = match (cfg!(dsp), cfg!(armv7m)) {
    (true, _) => Core::Dsp,
    (_, true) => Core::Armv7m,
    _ => Core::Armv6m,
};

/// A layer of a compiled model whose arena has `ARENA` words, run by this core's own kernels.
///
/// `P` spells out its [`Plan`] with the [`types`](crate::int8::types).
pub struct Tiled<P, const ARENA: usize> {
    limits: Limits,
    at: Placement,
    constants: &'static [u32],
    plan: PhantomData<fn() -> P>,
}

impl<P: Is<Plan>, const ARENA: usize> Tiled<P, ARENA> {
    const LAYOUT: Layout = P::VALUE.layout();

    /// Checks all that the assembly relies on.
    ///
    /// # Panics
    /// If the plan does not suit this core, the layer does not lie in the arena, or the constants
    /// were packed for another plan. In a `static`, that fails the build.
    pub const fn new(limits: Limits, at: Placement, constants: &'static [u32]) -> Self {
        const fn fits(start: usize, bytes: usize, words: usize) -> bool {
            start.is_multiple_of(4) && start / 4 + bytes.div_ceil(4) <= words
        }
        let plan = P::VALUE;
        assert!(plan.check(CORE), "the model was compiled for another kind of core");
        assert!(fits(at.input, plan.geometry.input.values(), ARENA), "the input does not fit");
        assert!(fits(at.output, plan.output().values(), ARENA), "the output does not fit");
        assert!(fits(at.scratch, Self::LAYOUT.scratch, ARENA), "the scratch space does not fit");
        assert!(constants.len() == plan.constant_words(), "the constants are for another layer");
        let mut word = 0;
        while word < plan.table_words() {
            assert!(
                constants[word] == plan.table_word(word),
                "the constants are for another layer"
            );
            word += 1;
        }
        Self { limits, at, constants, plan: PhantomData }
    }

    /// Computes the output from the input.
    #[inline(always)]
    pub fn run(&self, arena: &mut [u32; ARENA]) {
        if const { P::VALUE.is_one_plain_patch() } {
            self.run_patch(arena, 0, 0, 0);
        } else {
            self.run_patches(arena);
        }
        // The tiles only saturate, which for most layers is all that their limits ask.
        let Limits { min, max, .. } = self.limits;
        if min != i8::MIN || max != i8::MAX {
            let values: &mut [i8] = bytemuck::must_cast_slice_mut(arena);
            let output = self.at.output..self.at.output + const { P::VALUE.output().values() };
            for value in values.get_mut(output).unwrap_or_default() {
                *value = (*value).max(min).min(max);
            }
        }
    }

    #[inline(never)]
    fn run_patches(&self, arena: &mut [u32; ARENA]) {
        let (down, across) = const { (P::VALUE.down(), P::VALUE.across()) };
        let (mut index, mut row) = (0, 0);
        while row < const { P::VALUE.down().count() } {
            let mut column = 0;
            while column < const { P::VALUE.across().count() } {
                self.run_patch(arena, index, down.start(row), across.start(column));
                (index, column) = (index + 1, column + 1);
            }
            row += 1;
        }
    }

    /// Runs the patch whose first unit is at (`y`, `x`).
    #[inline(always)]
    fn run_patch(&self, arena: &mut [u32; ARENA], index: usize, y: usize, x: usize) {
        let (layout, maps) = (Self::LAYOUT, P::VALUE.geometry.maps);
        let (input, window) = (P::VALUE.geometry.input, P::VALUE.geometry.window);
        let (top, left) = (window.rows.input(y, 0), window.columns.input(x, 0));
        let output_width = const { P::VALUE.output().width };
        let (base, table) = (arena.as_mut_ptr().cast::<i8>(), self.constants.as_ptr());
        // SAFETY: `new` has checked the plan, the table and the length of the constants, and that
        // the input, output and scratch space lie in the arena. The patch lies among the plan's
        // units, so its windows lie in the stage or, if none touches padding, in the input.
        unsafe {
            let (tensor, scratch) = (base.add(self.at.input), base.add(self.at.scratch));
            let source = if const { P::VALUE.is_staged() } {
                let padding = u32::from(self.limits.input_zero_point as u8) * 0x0101_0101;
                let stage = const { &P::VALUE.stage() };
                stage::stage(stage, tensor, scratch, top as isize, left as isize, padding);
                scratch.add(stage.skew)
            } else {
                tensor.add((top * input.width + left) * input.channels)
            };
            let destination = match P::VALUE.pool {
                true => scratch.add(layout.unpooled),
                false => base.add(self.at.output + (y * output_width + x) * maps),
            };
            tile::patch::<P>(
                source,
                destination,
                table.add(layout.stream + index * layout.stream_step),
                scratch.add(layout.columns),
                table,
                table.add(layout.biases + index * layout.biases_step),
            );
        }
        if P::VALUE.pool {
            self.pool(arena, self.at.output + (y / 2 * output_width + x / 2) * maps);
        }
    }

    #[inline(always)]
    fn pool(&self, arena: &mut [u32; ARENA], mut output: usize) {
        const HALVE: Window = Window { rows: Axis::valid(2, 2), columns: Axis::valid(2, 2) };
        // Rows of a full-width patch are adjacent in the output too, so one call takes them all.
        let slab = const {
            let plan = P::VALUE;
            let rows = if plan.across().count() == 1 { plan.patch.rows } else { 2 };
            &Shape::new(rows, plan.patch.columns, plan.geometry.maps)
        };
        let mut input = self.at.scratch + Self::LAYOUT.unpooled;
        let end = self.at.scratch + Self::LAYOUT.unpooled_end;
        while input < end {
            max_pool(slab, &HALVE, arena, input, output);
            input += slab.values();
            output += const { P::VALUE.output().width * P::VALUE.geometry.maps };
        }
    }
}
