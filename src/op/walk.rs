//! Nested loops over strided tensors.

use bytemuck::Pod;

use crate::kernel::vector::{Memory, Source};

/// One loop over `N` tensors at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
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

/// Where a step finds an input.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Operand<'a, T> {
    /// At this byte offset in the arena.
    At(usize),
    /// In flash.
    Constant(&'a [T]),
}

impl<'a, T: Pod> Operand<'a, T> {
    #[inline(always)]
    pub(super) fn source(self, memory: Memory<'a>) -> Option<Source<'a, T>> {
        Some(match self {
            Self::At(offset) => Source::shared(memory.tail(offset)?),
            Self::Constant(values) => Source::constant(values),
        })
    }
}

/// Visits each position of `loops`, which are listed from the innermost out.
// Indices, because iterator adapters stay calls at opt-level `z`.
#[inline(always)]
pub(super) fn walk<const N: usize, const RANK: usize>(
    loops: &[Loop<N>; RANK],
    mut visit: impl FnMut([usize; N]) -> Option<()>,
) -> Option<()> {
    let (mut at, mut turns) = ([0; N], [0; RANK]);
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
