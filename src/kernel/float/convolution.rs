//! A layer with weights and its two gradients, each as a [`Product`].
//!
//! All three visit the same triples of input, weight and output, and differ only in which of them
//! gains the product of the other two.

use super::nest::{Cut, INPUT, Nest, OUTPUT, WEIGHT};
use super::product::{Loop, Operands, Product};
use super::{WrongSize, dense, require, vectorised};
use crate::window::{Axis, Convolution};

/// Any layer with weights: convolution, depthwise, locally connected or dense.
pub fn convolve(
    geometry: &Convolution,
    weights: &[f32],
    bias: &[f32],
    input: &[f32],
    output: &mut [f32],
) -> Result<(), WrongSize> {
    convolve_lanes::<1>(geometry, weights, bias, input, output)
}

/// [`convolve`] on `LANES` examples.
#[inline(never)]
pub fn convolve_lanes<const LANES: usize>(
    geometry: &Convolution,
    weights: &[f32],
    bias: &[f32],
    input: &[f32],
    output: &mut [f32],
) -> Result<(), WrongSize> {
    if LANES == 1 && is_dense(geometry) {
        require(input.len() == geometry.input.channels && output.len() == geometry.maps)?;
        return dense(weights, bias, input, output);
    }
    let nest = Nest::new(geometry, [input.len(), weights.len(), output.len()], LANES)?;
    require(bias.len() == nest.biases().len)?;
    spread::<LANES>(bias, output);
    let all = Operands { a: input.as_ptr(), b: weights.as_ptr(), c: output.as_mut_ptr() };
    nest.each_block(Cut::ByOutputs, |block| {
        let product = Product {
            sides: [block.shared[0], nest.maps],
            sums: [block.taps[0], block.taps[1]],
            repeats: [block.shared[1], nest.groups, block.taps[2], block.own[0], block.own[1]],
        };
        // SAFETY: a block stays inside the tensors, whose lengths `Nest::new` checked.
        unsafe {
            product.by_tiles::<LANES, 1, LANES>(all.after::<LANES, 1, LANES>(&block.start, 1))
        };
    });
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
pub fn input_gradient<const LANES: usize>(
    geometry: &Convolution,
    weights: &[f32],
    by_output: &[f32],
    density: Density,
    by_input: &mut [f32],
) -> Result<(), WrongSize> {
    let nest = Nest::new(geometry, [by_input.len(), weights.len(), by_output.len()], LANES)?;
    let all = Operands { a: by_output.as_ptr(), b: weights.as_ptr(), c: by_input.as_mut_ptr() };
    let roles = |along: Loop| along.reordered::<OUTPUT, WEIGHT, INPUT>();
    let sparse = is_worth_skipping_zeros::<LANES>(geometry, density);
    nest.each_block(if sparse { Cut::ByOutputs } else { Cut::ByTaps }, |block| {
        let [run, lines, planes] = block.taps;
        let ([pixels, more_pixels], [own, more_own]) = (block.shared, block.own);
        let (pixels_or_own, more) =
            if nest.is_local() { (own, more_own) } else { (more_pixels, Loop::ONCE) };
        let product = Product {
            sides: [roles(pixels), roles(run)],
            sums: [roles(nest.maps), Loop::ONCE],
            repeats: [
                roles(lines),
                roles(pixels_or_own),
                roles(more),
                roles(nest.groups),
                roles(planes),
            ],
        };
        let start = all.after::<LANES, 1, LANES>(&roles(block.start), 1);
        // SAFETY: a block stays inside the tensors, whose lengths `Nest::new` checked.
        unsafe { run_gradient::<LANES, 1, LANES>(&product, start, sparse || pixels.len == 1) };
    });
    Ok(())
}

/// Adds to `by_weights` and `by_bias` the gradient of the loss, summed over the lanes.
#[inline(never)]
pub fn parameter_gradient<const LANES: usize>(
    geometry: &Convolution,
    input: &[f32],
    by_output: &[f32],
    density: Density,
    by_weights: &mut [f32],
    by_bias: &mut [f32],
) -> Result<(), WrongSize> {
    let nest = Nest::new(geometry, [input.len(), by_weights.len(), by_output.len()], LANES)?;
    let biases = nest.biases();
    require(by_bias.len() == biases.len)?;
    let all = Operands { a: by_output.as_ptr(), b: input.as_ptr(), c: by_weights.as_mut_ptr() };
    let roles = |along: Loop| along.reordered::<OUTPUT, INPUT, WEIGHT>();
    let sparse = is_worth_skipping_zeros::<LANES>(geometry, density);
    // A single tap over a few channels is too narrow to fill a tile.
    let cut = if sparse || nest.channels.len < 4 { Cut::ByOutputs } else { Cut::ByTaps };
    nest.each_block(cut, |block| {
        let ([run, lines, planes], [own, more_own]) = (block.taps, block.own);
        let product = Product {
            sides: [roles(nest.maps), roles(run)],
            sums: [roles(block.shared[0]), roles(block.shared[1])],
            repeats: [roles(lines), roles(own), roles(more_own), roles(nest.groups), roles(planes)],
        };
        let start = all.after::<LANES, LANES, 1>(&roles(block.start), 1);
        let by_runs = sparse || block.shared[0].len == 1;
        // SAFETY: a block stays inside the tensors, whose lengths `Nest::new` checked.
        unsafe { run_gradient::<LANES, LANES, 1>(&product, start, by_runs) };
    });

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

#[inline(always)]
fn is_dense(geometry: &Convolution) -> bool {
    let is_point = |axis: &Axis| axis.size == 1 && axis.stride > 0 && axis.before | axis.after == 0;
    let Convolution { input, window, groups, .. } = geometry;
    input.height == 1
        && input.width == 1
        && *groups == 1
        && is_point(&window.rows)
        && is_point(&window.columns)
}

/// Fills `output` with copies of `bias`, the same in every lane.
#[inline(always)]
fn spread<const LANES: usize>(bias: &[f32], output: &mut [f32]) {
    let (output, _) = output.as_chunks_mut::<LANES>();
    let (fours, ones) = bias.as_chunks::<4>();
    vectorised(
        #[inline(always)]
        || {
            let mut rest = output;
            while let Some((copy, tail)) = rest.split_at_mut_checked(bias.len().max(1)) {
                let (copy_fours, copy_ones) = copy.as_chunks_mut::<4>();
                super::zip(copy_fours, fours, |copy, bias| {
                    unroll!(index < 4 => { copy[index] = [bias[index]; LANES] });
                });
                super::zip(copy_ones, ones, |copy, &bias| *copy = [bias; LANES]);
                rest = tail;
            }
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
