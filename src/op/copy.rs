//! Steps that move or replace bytes.

use bytemuck::Pod;

use super::walk::{Loop, Operand, walk};
use crate::kernel::vector::{Memory, copy, lookup};

/// Any function of one 8-bit value: an activation, or a change of scale.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Lookup<'a> {
    /// Values in the tensor.
    pub len: usize,
    /// The output for each input byte.
    pub table: &'a [u8; 256],
}

impl Lookup<'_> {
    /// The output may start at or below the input.
    #[inline(always)]
    pub fn run(&self, arena: &mut [u32], input: usize, output: usize) {
        let memory = Memory::new(arena);
        if let (Some(input), Some(output)) =
            (memory.tensor(input, self.len), memory.tensor(output, self.len))
        {
            lookup(self.table, input, output);
        }
    }
}

/// A strided copy: a transposition, a slice, or one part of a concatenation or of padding.
///
/// Strides are of the input, then the output. An input stride of 0 fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Move<const RANK: usize> {
    /// The first value that is read, and the first that is written.
    pub start: [usize; 2],
    /// The innermost loop.
    pub inner: Loop<2>,
    /// The loops around it, from the inside out.
    pub outer: [Loop<2>; RANK],
}

impl<const RANK: usize> Move<RANK> {
    /// Moves values of type `T`, which is `u8` or `u32`. The output must not overlap the input.
    #[inline(always)]
    pub fn run<T: Pod>(&self, arena: &mut [u32], input: Operand<T>, output: usize) {
        let memory = Memory::new(arena);
        let (Some(input), Some(output)) = (input.source(memory), memory.tail(output)) else {
            return;
        };
        let Loop { count, strides } = self.inner;
        walk(
            &self.outer,
            #[inline(always)]
            |[from, to]| {
                let first = [from.wrapping_add(self.start[0]), to.wrapping_add(self.start[1])];
                copy(input, output, first, count, strides)
            },
        );
    }
}
