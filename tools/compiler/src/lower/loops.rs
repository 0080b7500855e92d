//! Nested loops over the axes of row-major tensors.

use thumbnet::step::Loop;

use super::spell::{Spell, Spelled};
use crate::tensor::MAX_RANK;

/// The values between neighbours along each axis.
pub fn strides(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| shape[axis + 1..].iter().product()).collect()
}

/// The positions before an axis, along it and behind it.
pub fn around(shape: &[usize], axis: usize) -> [usize; 3] {
    [shape[..axis].iter().product(), shape[axis], shape[axis + 1..].iter().product()]
}

/// The fewest loops, from the inside out, that do what these do from the outside in.
pub fn merge<const N: usize>(loops: impl DoubleEndedIterator<Item = Loop<N>>) -> Vec<Loop<N>> {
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

impl<const N: usize> Spell for Loop<N> {
    type Value = Self;

    fn spell(self) -> Spelled<Self> {
        Spelled { source: format!("{self:?}"), value: self }
    }
}

/// Firmware gets just these loops. The host's steps are compiled for one rank, so they get loops
/// of one turn too, inside the outermost, which has to stay last.
impl<const N: usize> Spell for &[Loop<N>] {
    type Value = [Loop<N>; MAX_RANK];

    fn spell(self) -> Spelled<Self::Value> {
        let mut value = [Loop::ONCE; MAX_RANK];
        if let Some((&outermost, inner)) = self.split_last() {
            value[..inner.len()].copy_from_slice(inner);
            value[MAX_RANK - 1] = outermost;
        }
        Spelled { source: format!("{self:?}"), value }
    }
}
