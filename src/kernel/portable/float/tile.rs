//! A tile in plain Rust, which a host vectorises across the lanes.

use core::hint::black_box;

use crate::kernel::float::product::{Operands, Product};
use crate::kernel::float::tile::ProductTile;
use crate::kernel::float::vectorised;

/// Runs a tile of `ROWS` by `COLUMNS` sums, whose operands have `A`, `B` and `C` lanes. It is never
/// `DIAGONAL`.
///
/// # Safety
/// Each operand is valid wherever the tile's loops take it, and `c` overlaps neither of the others.
pub unsafe extern "C" fn tile<
    const ROWS: usize,
    const COLUMNS: usize,
    const DIAGONAL: bool,
    const A: usize,
    const B: usize,
    const C: usize,
>(
    product: &Product,
    tile: &ProductTile,
) {
    if const { A == 1 } {
        // SAFETY: the caller's promise.
        unsafe { compute::<ROWS, COLUMNS, A, B, C>(product, *tile) }
    } else {
        vectorised(
            #[inline(always)]
            // SAFETY: the caller's promise.
            || unsafe { compute::<ROWS, COLUMNS, A, B, C>(product, *tile) },
        );
    }
}

#[inline(always)]
unsafe fn compute<
    const ROWS: usize,
    const COLUMNS: usize,
    const A: usize,
    const B: usize,
    const C: usize,
>(
    &Product { sides: [rows, columns], sums: [inner, outer], .. }: &Product,
    ProductTile { corner, repeat }: ProductTile,
) {
    for turn in 0..repeat.len {
        let corner = corner.after::<A, B, C>(&repeat, turn);
        let mut sums = [[[0.0; A]; COLUMNS]; ROWS];
        // SAFETY: the cursors and `c` are where the loops take them.
        unsafe {
            for line in 0..outer.len {
                let Operands { a, b, .. } = corner.after::<A, B, C>(&outer, line);
                let mut left = Cursors::<ROWS, A>::new(a, rows.steps[0]);
                let mut right = Cursors::<COLUMNS, B>::new(b, columns.steps[1]);
                for _ in 0..inner.len {
                    accumulate(&mut sums, left.read(), right.read());
                    left.advance(inner.steps[0]);
                    right.advance(inner.steps[1]);
                }
            }
            if C < A {
                // Seeing the lanes folded, LLVM would vectorise the loops above across the sums.
                sums = black_box(sums);
            }
            unroll!(row < ROWS => {
                let first = corner.after::<A, B, C>(&rows, row).c;
                store::<COLUMNS, A, C>(first, columns.steps[2], &sums[row]);
            });
        }
    }
}

/// Where each row, or each column, of a tile reads next.
struct Cursors<const COUNT: usize, const LANES: usize>([*const [f32; LANES]; COUNT]);

impl<const COUNT: usize, const LANES: usize> Cursors<COUNT, LANES> {
    #[inline(always)]
    fn new(first: *const f32, step: usize) -> Self {
        let mut cursors = [first.cast::<[f32; LANES]>(); COUNT];
        unroll!(index < COUNT => { cursors[index] = cursors[index].wrapping_add(index * step) });
        Self(cursors)
    }

    #[inline(always)]
    fn advance(&mut self, step: usize) {
        unroll!(index < COUNT => { self.0[index] = self.0[index].wrapping_add(step) });
    }

    #[inline(always)]
    unsafe fn read(&self) -> [[f32; LANES]; COUNT] {
        let mut values = [[0.0; LANES]; COUNT];
        // SAFETY: the caller knows that a value is there.
        unroll!(index < COUNT => { values[index] = unsafe { *self.0[index] } });
        values
    }
}

/// Adds the product of each of `left` with each of `right`.
#[inline(always)]
fn accumulate<const ROWS: usize, const COLUMNS: usize, const A: usize, const B: usize>(
    sums: &mut [[[f32; A]; COLUMNS]; ROWS],
    left: [[f32; A]; ROWS],
    right: [[f32; B]; COLUMNS],
) {
    unroll!(row < ROWS => {
        unroll!(column < COLUMNS => {
            for lane in 0..A {
                sums[row][column][lane] += left[row][lane] * right[column][lane % B];
            }
        });
    });
}

/// Adds a row of sums to the distinct values that are `step` apart from `first`.
#[inline(always)]
unsafe fn store<const COLUMNS: usize, const A: usize, const C: usize>(
    first: *mut f32,
    step: usize,
    sums: &[[f32; A]; COLUMNS],
) {
    let first = first.cast::<[f32; C]>();
    // SAFETY: the caller knows that the values are there.
    let mut totals = unsafe { Cursors::<COLUMNS, C>::new(first.cast(), step).read() };
    unroll!(column < COLUMNS => {
        let sum = fold_lanes::<A, C>(sums[column]);
        for lane in 0..C {
            totals[column][lane] += sum[lane];
        }
    });
    // SAFETY: as above.
    unroll!(column < COLUMNS => { unsafe { *first.add(column * step) = totals[column] } });
}

/// Adds the upper half of the lanes to the lower until `TO` are left.
#[inline(always)]
fn fold_lanes<const LANES: usize, const TO: usize>(mut lanes: [f32; LANES]) -> [f32; LANES] {
    const { assert!(LANES.is_power_of_two() && LANES <= 16) };
    unroll!(level < 4 => {
        let half = LANES >> (level + 1);
        if half >= TO {
            for lane in 0..half {
                lanes[lane] += lanes[lane + half];
            }
        }
    });
    lanes
}
