//! Nested loops of multiply-accumulates: the one computation behind a layer with weights and both
//! of its gradients.

use super::is_zero;
use super::tile::{self, ProductTile};
use crate::kernel::{SOFT_FLOAT, float_steps};

/// One loop of a [`Product`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Loop {
    /// Turns, at least one.
    pub len: usize,
    /// How many values each turn moves `a`, `b` and `c`.
    pub steps: [usize; 3],
}

impl Loop {
    /// No loop.
    pub const ONCE: Self = Self { len: 1, steps: [0; 3] };
}

/// `c += a * b`, inside nine loops. Each value of `c` gains one sum for each turn of the loops
/// that are not [`sums`](Self::sums).
#[repr(C)]
pub struct Product {
    /// The first does not move `b` and the second does not move `a`, so that a tile of the two
    /// reuses what it loads. Where [`tile::HAS_DIAGONALS`], the second may also move `a` by one.
    pub sides: [Loop; 2],
    /// These do not move `c`. The first is innermost.
    pub sums: [Loop; 2],
    /// Any others. The first is innermost.
    pub repeats: [Loop; 5],
}

/// Where `a`, `b` and `c` are.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Operands {
    pub a: *const f32,
    pub b: *const f32,
    pub c: *mut f32,
}

impl Operands {
    /// The operands after `turns` of a loop, where their values have `A`, `B` and `C` lanes.
    #[inline(always)]
    pub fn after<const A: usize, const B: usize, const C: usize>(
        self,
        along: &Loop,
        turns: usize,
    ) -> Self {
        let [a, b, c] = along.steps;
        Self {
            a: self.a.wrapping_add(turns.wrapping_mul(a * A)),
            b: self.b.wrapping_add(turns.wrapping_mul(b * B)),
            c: self.c.wrapping_add(turns.wrapping_mul(c * C)),
        }
    }
}

impl Product {
    /// Runs the loops, a tile of the two sides at a time.
    ///
    /// Values of `a` have `A` lanes. Those of `b` and `c` have as many, or one: a single `b` serves
    /// every lane, and a single `c` gains the sum of the lanes.
    ///
    /// # Safety
    /// Each operand is valid wherever the loops take it, and `c` overlaps neither of the others.
    #[inline(always)]
    pub unsafe fn by_tiles<const A: usize, const B: usize, const C: usize>(&self, start: Operands) {
        let [rows, columns] = &self.sides;
        // SAFETY: the caller's promise.
        unsafe {
            // The edges of a small layer are one tile each, and setting up loops would dwarf them.
            if A == 1
                && self.turns() == 1
                && rows.len <= tile::most_rows(A)
                && matches!(columns.len, 1 | 2 | 4)
                && !SOFT_FLOAT
            {
                tile::run::<A, B, C>(
                    self,
                    &ProductTile { corner: start, repeat: self.repeats[0] },
                    rows.len,
                    columns.len,
                );
            } else {
                self.by_many_tiles::<A, B, C>(start);
            }
        }
    }

    /// Turns of every repeat but the innermost.
    #[inline(always)]
    fn turns(&self) -> usize {
        self.repeats[1].len * self.repeats[2].len * self.repeats[3].len * self.repeats[4].len
    }

    #[inline(never)]
    unsafe fn by_many_tiles<const A: usize, const B: usize, const C: usize>(
        &self,
        start: Operands,
    ) {
        let ([rows, columns], most) = (&self.sides, const { tile::most_rows(A) });
        let mut turns = Turns::new(self);
        let mut at = start;
        loop {
            let (mut top, mut left) = (at, rows.len);
            while left > 0 {
                let height = tile::height::<A>(left);
                let (mut repeat, mut taken) = (self.repeats[0], height);
                if repeat.len == 1 && left >= 3 * most {
                    // With nothing else to repeat, one call goes down most of the rows.
                    let [a, b, c] = rows.steps;
                    repeat = Loop {
                        len: (left - most + 1) / most,
                        steps: [a * most, b * most, c * most],
                    };
                    taken = repeat.len * most;
                }
                let (mut next, mut columns_left) =
                    (ProductTile { corner: top, repeat }, columns.len);
                while columns_left > 0 {
                    // SAFETY: the tile lies inside the two sides.
                    let width = unsafe { tile::run::<A, B, C>(self, &next, height, columns_left) };
                    next.corner = next.corner.after::<A, B, C>(columns, width);
                    columns_left -= width;
                }
                (top, left) = (top.after::<A, B, C>(rows, taken), left - taken);
            }
            let Some(next) = turns.next::<A, B, C>(at) else { return };
            at = next;
        }
    }

    /// Whether [`by_runs`](Self::by_runs) can run these loops.
    #[inline(always)]
    pub fn has_runs(&self) -> bool {
        matches!(self.sides[1].steps, [0, 1, 1]) && self.repeats[0].steps[0] == 0
    }

    /// Runs loops of one lane by adding a run of `b`, scaled, for each `a` that is not zero. That
    /// beats tiles where most are zero, and where a tile would reuse nothing.
    ///
    /// # Safety
    /// As for [`by_tiles`](Self::by_tiles), and [`has_runs`](Self::has_runs) is true.
    #[inline(never)]
    pub unsafe fn by_runs(&self, start: Operands) {
        let ([rows, run], [inner, outer]) = (&self.sides, &self.sums);
        let (long, short) = if rows.len > inner.len { (rows, inner) } else { (inner, rows) };
        let mut turns = Turns::new(self);
        let mut at = start;
        loop {
            for far in 0..outer.len {
                for near in 0..short.len {
                    let line = at.after::<1, 1, 1>(outer, far).after::<1, 1, 1>(short, near);
                    // SAFETY: the caller's promise.
                    unsafe { add_runs(line, long, &self.repeats[0], run.len) };
                }
            }
            let Some(next) = turns.next::<1, 1, 1>(at) else { return };
            at = next;
        }
    }
}

/// The inner loops of [`Product::by_runs`], which has the same contract.
#[inline(never)]
unsafe fn add_runs(start: Operands, along: &Loop, repeat: &Loop, len: usize) {
    let mut scale = start.a;
    for turn in 0..along.len {
        // SAFETY: the caller's promise.
        unsafe {
            if !is_zero(*scale) {
                let mut at = start.after::<1, 1, 1>(along, turn);
                for _ in 0..repeat.len {
                    float_steps::add_scaled(at.c, *scale, at.b, len);
                    at = at.after::<1, 1, 1>(repeat, 1);
                }
            }
        }
        scale = scale.wrapping_add(along.steps[0]);
    }
}

/// Counts through every repeat but the innermost.
struct Turns<'a> {
    loops: &'a [Loop; 5],
    counts: [usize; 4],
    left: usize,
}

impl<'a> Turns<'a> {
    #[inline(always)]
    fn new(product: &'a Product) -> Self {
        Self { loops: &product.repeats, counts: [0; 4], left: product.turns() - 1 }
    }

    #[inline(always)]
    fn next<const A: usize, const B: usize, const C: usize>(
        &mut self,
        mut at: Operands,
    ) -> Option<Operands> {
        self.left = self.left.checked_sub(1)?;
        for level in 0..4 {
            let (along, count) = (&self.loops[level + 1], &mut self.counts[level]);
            if *count + 1 < along.len {
                *count += 1;
                return Some(at.after::<A, B, C>(along, 1));
            }
            at = at.after::<A, B, C>(along, count.wrapping_neg());
            *count = 0;
        }
        None
    }
}
