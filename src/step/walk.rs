//! Nested loops over strided tensors.

use core::ops::Range;

/// One loop over `N` tensors at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loop<const N: usize> {
    /// Turns of the loop; at least 1.
    pub count: usize,
    /// The values that each tensor advances in one turn.
    pub strides: [usize; N],
}

impl<const N: usize> Loop<N> {
    /// A loop of one turn.
    pub const ONCE: Self = Self { count: 1, strides: [0; N] };
}

/// The turns of the outermost loop, unless there is only one.
#[inline(always)]
pub(super) fn outer_turns<const N: usize>(loops: &[Loop<N>]) -> Option<usize> {
    loops.last().map(|outermost| outermost.count).filter(|&count| count > 1)
}

/// Some turns of the outermost loop.
pub(super) struct Band<const N: usize, const RANK: usize> {
    /// The loops that make just those.
    pub loops: [Loop<N>; RANK],
    /// Where they start in each tensor.
    pub first: [usize; N],
    /// The positions that come before them.
    pub skipped: usize,
}

impl<const N: usize, const RANK: usize> Band<N, RANK> {
    #[inline(always)]
    pub fn new(mut loops: [Loop<N>; RANK], turns: Range<usize>) -> Self {
        let (mut first, mut skipped) = ([0; N], 0);
        if let Some((outermost, inner)) = loops.split_last_mut() {
            advance(&mut first, &outermost.strides, turns.start);
            outermost.count = turns.len();
            skipped = inner.iter().fold(turns.start, |positions, inner| positions * inner.count);
        }
        Self { loops, first, skipped }
    }
}

/// Visits each position of `loops`, which are listed from the innermost out, starting at `at`.
// Indices, because iterator adapters stay calls at opt-level `z`.
#[inline(always)]
pub(super) fn walk<const N: usize, const RANK: usize>(
    loops: &[Loop<N>; RANK],
    mut at: [usize; N],
    mut visit: impl FnMut([usize; N]) -> Option<()>,
) -> Option<()> {
    let mut turns = [0; RANK];
    loop {
        visit(at)?;
        let mut level = 0;
        loop {
            if level == RANK {
                return Some(());
            }
            let Loop { count, strides } = &loops[level];
            turns[level] += 1;
            if turns[level] < *count {
                advance(&mut at, strides, 1);
                break;
            }
            advance(&mut at, strides, 1usize.wrapping_sub(*count));
            turns[level] = 0;
            level += 1;
        }
    }
}

#[inline(always)]
fn advance<const N: usize>(at: &mut [usize; N], strides: &[usize; N], turns: usize) {
    let mut tensor = 0;
    while tensor < N {
        at[tensor] = at[tensor].wrapping_add(strides[tensor].wrapping_mul(turns));
        tensor += 1;
    }
}
