//! A block of a [`Product`] whose sums stay in registers.

use core::ptr::{null, null_mut};

use super::backend;
use super::product::{Operands, Product};

/// Without an FPU the arithmetic dwarfs the loads, and larger tiles would only cost flash.
pub const SOFT_FLOAT: bool = cfg!(all(armv6m, not(fpu)));

/// The rows of the next tile, when `left` remain and values have `LANES` lanes.
#[inline(always)]
pub fn height<const LANES: usize>(left: usize) -> usize {
    if LANES == 1 { width::<1>(left) } else { left.min(2) }
}

/// The columns of the next tile, when `left` remain and values have `LANES` lanes.
#[inline(always)]
pub fn width<const LANES: usize>(left: usize) -> usize {
    match left {
        _ if SOFT_FLOAT => 1,
        3 if LANES > 1 => 2,
        0..=4 => left,
        5 | 6 if LANES == 1 => 3,
        _ => 4,
    }
}

/// The innermost loops of a [`Product`], for a few rows of `a` and a few columns of `b`.
///
/// For each repeat, it sums the products of each row with each column over the two other loops,
/// and then adds the sums to `c` a row at a time: rows of `c` may overlap.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Tile {
    pub a: *const f32,
    pub b: *const f32,
    pub c: *mut f32,
    /// Turns of each loop, at least one.
    pub repeats: usize,
    pub inner: usize,
    pub outer: usize,
    pub steps: Steps,
}

/// Distances in values.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Steps {
    /// Between the rows of `a`, and between the columns of `b`.
    pub apart: [usize; 2],
    /// Between the rows of `c`, and between its columns.
    pub targets: [usize; 2],
    /// How each loop moves `a`, `b` and `c`.
    pub inner: [usize; 2],
    pub outer: [usize; 2],
    pub repeat: [usize; 3],
}

impl Tile {
    /// The tiles of `product`, not yet placed. With `SWAP`, `a` and `b` change places.
    #[inline(always)]
    pub fn new<const SWAP: bool>(product: &Product) -> Self {
        let Product { sides, sums: [inner, outer], repeats: [repeat, ..] } = product;
        let (a, b) = if SWAP { (1, 0) } else { (0, 1) };
        let steps = Steps {
            apart: [sides[a].steps[a], sides[b].steps[b]],
            targets: [sides[a].steps[2], sides[b].steps[2]],
            inner: [inner.steps[a], inner.steps[b]],
            outer: [outer.steps[a], outer.steps[b]],
            repeat: [repeat.steps[a], repeat.steps[b], repeat.steps[2]],
        };
        let (repeats, inner, outer) = (repeat.len, inner.len, outer.len);
        Self { a: null(), b: null(), c: null_mut(), repeats, inner, outer, steps }
    }
}

/// Runs the `height` by `width` part of `product` that starts at `corner`.
///
/// # Safety
/// As for [`Product::by_tiles`], and the sizes are from [`height`] and [`width`].
#[inline(always)]
pub unsafe fn run<const A: usize, const B: usize, const C: usize>(
    product: &Product,
    Operands { a, b, c }: Operands,
    height: usize,
    width: usize,
) {
    // With one lane the two factors are alike, so a tall tile is a wide one on its side.
    let (tile, size) = if A == 1 && height > width {
        (Tile { a: b, b: a, c, ..Tile::new::<true>(product) }, (width, height))
    } else {
        (Tile { a, b, c, ..Tile::new::<false>(product) }, (height, width))
    };
    macro_rules! by_size {
        ($(($rows:literal, $columns:literal))*) => {
            match size {
                // SAFETY: the caller's promise.
                $(($rows, $columns) => unsafe { backend::tile::<$rows, $columns, A, B, C>(&tile) },)*
                _ => {}
            }
        };
    }
    if const { SOFT_FLOAT } {
        by_size! { (1, 1) }
    } else if const { A > 1 } {
        by_size! { (1, 1) (1, 2) (1, 4) (2, 1) (2, 2) (2, 4) }
    } else {
        by_size! { (1, 1) (1, 2) (1, 3) (1, 4) (2, 2) (2, 3) (2, 4) (3, 3) (3, 4) (4, 4) }
    }
}
