//! A layer with weights and its two gradients, each as a [`Product`].
//!
//! All three visit the same triples of input, weight and output, and differ only in which of them
//! gains the product of the other two.
//!
//! Without `WINDOWS` a layer is known to be dense, and the general loops are not linked.

use super::nest::{Cut, INPUT, Nest, OUTPUT, WEIGHT};
use super::product::{Loop, Operands, Product};
use super::tile::HAS_DIAGONALS;
use super::{WrongSize, dense, require, rows, vectorised};
use crate::window::{Axis, Convolution};

/// Any layer with weights: convolution, depthwise, locally connected or dense.
pub fn convolve(
    geometry: &Convolution,
    weights: &[f32],
    bias: &[f32],
    input: &[f32],
    output: &mut [f32],
) -> Result<(), WrongSize> {
    convolve_lanes::<1, true>(geometry, weights, bias, input, output)
}

/// [`convolve`] on `LANES` examples.
#[inline(never)]
pub fn convolve_lanes<const LANES: usize, const WINDOWS: bool>(
    geometry: &Convolution,
    weights: &[f32],
    bias: &[f32],
    input: &[f32],
    output: &mut [f32],
) -> Result<(), WrongSize> {
    if LANES == 1 && (!WINDOWS || is_dense(geometry)) {
        require(input.len() == geometry.input.channels && output.len() == geometry.maps)?;
        return dense(weights, bias, input, output);
    }
    let nest = Nest::new(geometry, [input.len(), weights.len(), output.len()], LANES)?;
    require(bias.len() == nest.biases().len)?;
    spread::<LANES>(bias, output);
    let all = Operands { a: input.as_ptr(), b: weights.as_ptr(), c: output.as_mut_ptr() };
    let is_diagonal =
        HAS_DIAGONALS && nest.maps.len == 1 && nest.channels.len == 1 && nest.groups.len > 1;
    let (maps, groups) =
        if is_diagonal { (&nest.groups, &nest.maps) } else { (&nest.maps, &nest.groups) };
    nest.each_block(
        Cut::ByOutputs,
        #[inline(always)]
        |block| {
            let product = Product {
                sides: [block.side, *maps],
                sums: [block.taps[0], block.taps[1]],
                repeats: [block.pixels[0], block.pixels[1], *groups, block.taps[2], Loop::ONCE],
            };
            // SAFETY: a block stays inside the tensors, whose lengths `Nest::new` checked.
            unsafe {
                product.by_tiles::<LANES, 1, LANES>(all.after::<LANES, 1, LANES>(&block.start, 1))
            };
        },
    );
    Ok(())
}

/// How much of the gradient at a layer's output is expected not to be zero.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Density {
    /// Half or more.
    High,
    /// A quarter or less, as behind a max-pool.
    Low,
}

/// Adds to `by_input` the gradient of the loss by the input, given that `by_output`.
#[inline(never)]
pub fn input_gradient<const LANES: usize, const WINDOWS: bool>(
    geometry: &Convolution,
    weights: &[f32],
    by_output: &[f32],
    density: Density,
    by_input: &mut [f32],
) -> Result<(), WrongSize> {
    if LANES == 1 && (!WINDOWS || is_dense(geometry)) {
        return rows::input_gradient(weights, by_output, by_input);
    }
    let nest = Nest::new(geometry, [by_input.len(), weights.len(), by_output.len()], LANES)?;
    let all = Operands { a: by_output.as_ptr(), b: weights.as_ptr(), c: by_input.as_mut_ptr() };
    let roles = |along: Loop| along.reordered::<OUTPUT, WEIGHT, INPUT>();
    let sparse = is_worth_skipping_zeros::<LANES>(geometry, density);
    nest.each_block(
        if sparse { Cut::ByOutputs } else { Cut::ByTaps },
        #[inline(always)]
        |block| {
            let [run, lines, planes] = block.taps;
            let [near, far] = block.pixels;
            let product = Product {
                sides: [roles(block.side), roles(run)],
                sums: [roles(nest.maps), Loop::ONCE],
                repeats: [roles(lines), roles(near), roles(far), roles(nest.groups), roles(planes)],
            };
            let start = all.after::<LANES, 1, LANES>(&roles(block.start), 1);
            // SAFETY: a block stays inside the tensors, whose lengths `Nest::new` checked.
            unsafe {
                run_gradient::<LANES, 1, LANES>(&product, start, sparse || block.side.len == 1)
            };
        },
    );
    Ok(())
}

/// Adds to `by_weights` and `by_bias` the gradient of the loss, summed over the lanes.
#[inline(never)]
pub fn parameter_gradient<const LANES: usize, const WINDOWS: bool>(
    geometry: &Convolution,
    input: &[f32],
    by_output: &[f32],
    density: Density,
    by_weights: &mut [f32],
    by_bias: &mut [f32],
) -> Result<(), WrongSize> {
    if LANES == 1 && (!WINDOWS || is_dense(geometry)) {
        return rows::parameter_gradient(input, by_output, by_weights, by_bias);
    }
    let nest = Nest::new(geometry, [input.len(), by_weights.len(), by_output.len()], LANES)?;
    let biases = nest.biases();
    require(by_bias.len() == biases.len)?;
    let all = Operands { a: by_output.as_ptr(), b: input.as_ptr(), c: by_weights.as_mut_ptr() };
    let roles = |along: Loop| along.reordered::<OUTPUT, INPUT, WEIGHT>();
    let sparse = is_worth_skipping_zeros::<LANES>(geometry, density);
    // A single tap over a few channels is too narrow to fill a tile.
    let cut = if sparse || nest.channels.len < 4 { Cut::ByOutputs } else { Cut::ByTaps };
    nest.each_block(
        cut,
        #[inline(always)]
        |block| {
            let ([run, lines, planes], [near, far]) = (block.taps, block.pixels);
            let (shared, own) =
                if nest.is_local() { (Loop::ONCE, near) } else { (near, Loop::ONCE) };
            let product = Product {
                sides: [roles(nest.maps), roles(run)],
                sums: [roles(block.side), roles(shared)],
                repeats: [roles(lines), roles(own), roles(far), roles(nest.groups), roles(planes)],
            };
            let start = all.after::<LANES, LANES, 1>(&roles(block.start), 1);
            let by_runs = sparse || block.side.len == 1;
            // SAFETY: a block stays inside the tensors, whose lengths `Nest::new` checked.
            unsafe { run_gradient::<LANES, LANES, 1>(&product, start, by_runs) };
        },
    );

    // A bias is a weight whose input is always one.
    let users = Loop {
        len: nest.units.checked_div(biases.len).ok_or(WrongSize)?,
        steps: [0, biases.len, 0],
    };
    let product = Product {
        sides: [Loop::ONCE, biases],
        sums: [users, Loop::ONCE],
        repeats: [Loop::ONCE; 5],
    };
    let one = [1.0; LANES];
    let start = Operands { a: one.as_ptr(), b: by_output.as_ptr(), c: by_bias.as_mut_ptr() };
    // SAFETY: the loops cover `by_output` and `by_bias` exactly, and do not move `one`.
    unsafe { run_gradient::<LANES, LANES, 1>(&product, start, users.len == 1) };
    Ok(())
}

/// # Safety
/// As for [`Product::by_tiles`].
#[inline(always)]
unsafe fn run_gradient<const A: usize, const B: usize, const C: usize>(
    product: &Product,
    start: Operands,
    prefer_runs: bool,
) {
    // SAFETY: the caller's promise.
    unsafe {
        if A == 1 && prefer_runs && product.has_runs() {
            product.by_runs(start);
        } else {
            product.by_tiles::<A, B, C>(start);
        }
    }
}

/// Finding the zeros pays only if each saves enough work.
#[inline(always)]
fn is_worth_skipping_zeros<const LANES: usize>(geometry: &Convolution, density: Density) -> bool {
    LANES == 1 && density == Density::Low && geometry.groups == 1 && geometry.filter_len() >= 24
}

/// Whether the layer is a matrix times its whole input.
#[inline(always)]
pub const fn is_dense(geometry: &Convolution) -> bool {
    #[inline(always)]
    const fn is_point(axis: &Axis) -> bool {
        axis.size == 1 && axis.stride > 0 && axis.before | axis.after == 0
    }
    let Convolution { input, window, groups, .. } = geometry;
    input.height == 1
        && input.width == 1
        && *groups == 1
        && is_point(&window.rows)
        && is_point(&window.columns)
}

/// Fills `output` with copies of `bias`, the same in every lane.
#[inline(never)]
fn spread<const LANES: usize>(bias: &[f32], output: &mut [f32]) {
    /// Fills the next `N` maps, if there are as many.
    #[inline(always)]
    fn fill<const LANES: usize, const N: usize>(
        bias: &[f32],
        done: &mut usize,
        output: &mut [[f32; LANES]],
    ) -> bool {
        let Some(next) = bias.get(*done..).and_then(<[f32]>::first_chunk::<N>) else {
            return false;
        };
        let mut values = [[0.0; LANES]; N];
        unroll!(map < N => { values[map] = [next[map]; LANES] });
        let mut target = output.as_mut_ptr().wrapping_add(*done);
        for _ in 0..output.len().checked_div(bias.len()).unwrap_or(0) {
            // SAFETY: these maps are inside each whole copy of `bias` in `output`.
            unroll!(map < N => { unsafe { *target.add(map) = values[map] } });
            target = target.wrapping_add(bias.len());
        }
        *done += N;
        true
    }
    let (output, mut done) = (output.as_chunks_mut::<LANES>().0, 0);
    vectorised(
        #[inline(always)]
        move || {
            while fill::<LANES, 4>(bias, &mut done, output) {}
            fill::<LANES, 2>(bias, &mut done, output);
            fill::<LANES, 1>(bias, &mut done, output);
        },
    );
}

impl Loop {
    /// The same loop with other tensors as `a`, `b` and `c`.
    #[inline(always)]
    fn reordered<const A: usize, const B: usize, const C: usize>(self) -> Self {
        Self { len: self.len, steps: [self.steps[A], self.steps[B], self.steps[C]] }
    }
}
