//! Nested loops over the axes of row-major tensors.

use thumbnet::op::Loop;

use crate::graph::MAX_RANK;

/// The values between neighbours along each axis.
pub(super) fn strides(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| shape[axis + 1..].iter().product()).collect()
}

/// The fewest loops, from the inside out, that do what these do from the outside in.
pub(super) fn merge<const N: usize>(
    loops: impl DoubleEndedIterator<Item = Loop<N>>,
) -> Vec<Loop<N>> {
    let mut merged: Vec<Loop<N>> = Vec::new();
    for outer in loops.rev().filter(|outer| outer.count > 1) {
        match merged.last_mut() {
            Some(inner) if inner.strides.map(|stride| stride * inner.count) == outer.strides => {
                inner.count *= outer.count;
            }
            _ => merged.push(outer),
        }
    }
    merged
}

/// The same loops at the one rank for which the host compiles the steps.
pub(super) fn for_host<const N: usize>(loops: &[Loop<N>]) -> [Loop<N>; MAX_RANK] {
    std::array::from_fn(|level| loops.get(level).copied().unwrap_or(Loop::ONCE))
}
