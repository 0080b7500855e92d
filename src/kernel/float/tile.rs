//! The part of a [`Product`] whose sums stay in registers.

use super::product::{Loop, Operands, Product};
use crate::kernel::SOFT_FLOAT;
use crate::kernel::float_steps::tile;

/// Whether there are tiles in which each column has an `a` of its own, as depthwise layers need.
pub const HAS_DIAGONALS: bool = cfg!(fpu);

/// A few rows of `a` and a few columns of `b`.
///
/// For each repeat, it sums the products of each row with each column over the product's
/// [`sums`](Product::sums), and then adds them to `c` a row at a time: rows of `c` may overlap.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ProductTile {
    pub corner: Operands,
    pub repeat: Loop,
}

/// The most rows in a tile whose values have `lanes` lanes.
pub const fn most_rows(lanes: usize) -> usize {
    match lanes {
        // The arithmetic dwarfs the loads, and larger tiles would only cost flash.
        _ if SOFT_FLOAT => 1,
        1 => 4,
        _ => 2,
    }
}

/// The rows of the next tile, when `left` remain.
#[inline(always)]
pub fn height<const LANES: usize>(left: usize) -> usize {
    // Two tiles of three reuse more than one of four and one of one or two.
    let most = const { most_rows(LANES) };
    if most == 4 && matches!(left, 5 | 6) { 3 } else { left.min(most) }
}

/// Runs the next tile of `product`, when `left` columns remain, and returns how many it took.
///
/// # Safety
/// As for [`Product::by_tiles`], and `rows` is from [`height`].
#[inline(always)]
pub unsafe fn run<const A: usize, const B: usize, const C: usize>(
    product: &Product,
    next: &ProductTile,
    rows: usize,
    left: usize,
) -> usize {
    macro_rules! pick {
        ($diagonal:literal, [$($rows:literal)*] x $columns:tt, $index:expr) => {{
            let table = const { &[$(pick!(@row $diagonal, $rows, $columns)),*] };
            // SAFETY: the caller's promise.
            unsafe { table[(rows - 1) % table.len()][$index](product, next) }
        }};
        (@row $diagonal:literal, $rows:literal, [$($columns:literal)*]) => {
            [$(tile::<$rows, $columns, $diagonal, A, B, C> as Kernel),*]
        };
    }
    type Kernel = unsafe extern "C" fn(&Product, &ProductTile);
    let doublings = usize::from(left >= 2) + usize::from(left >= 4);
    if const { SOFT_FLOAT } {
        pick!(false, [1] x [1], 0);
        1
    } else if const { A > 1 } {
        pick!(false, [1 2] x [1 2 4], doublings);
        1 << doublings
    } else if const { HAS_DIAGONALS } && product.sides[1].steps[0] != 0 {
        pick!(true, [1 2 3 4] x [1 2 4], doublings);
        1 << doublings
    } else {
        let columns = height::<1>(left);
        pick!(false, [1 2 3 4] x [1 2 3 4], (columns - 1) % 4);
        columns
    }
}
