//! Comparisons, and choices that follow from them. A truth is a byte that is 0 or 1.

use core::cell::Cell;
use core::ops::Range;

use bytemuck::Pod;

use super::arithmetic::Term;
use super::frame::{Frame, Step};
use super::walk::{Band, Loop, outer_turns, walk};

/// What a comparison asks. The other two are these with their operands swapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
pub enum Relation {
    /// `a < b`.
    Less,
    /// `a <= b`.
    LessOrEqual,
    /// `a == b`.
    Equal,
    /// `a != b`.
    NotEqual,
}

impl Relation {
    /// Whether it holds between two values.
    #[inline(always)]
    pub fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Self::Less => a < b,
            Self::LessOrEqual => a <= b,
            Self::Equal => a == b,
            Self::NotEqual => a != b,
        }
    }

    /// Whether it holds between two int8 values, to 1/256 of the scale that `terms` lead to.
    #[inline(always)]
    pub fn holds_for_int8(self, terms: &[Term; 2], a: i8, b: i8) -> bool {
        self.holds(terms[0].scale(a, 8), terms[1].scale(b, 8))
    }
}

/// Compares two tensors, either of which may be broadcast.
///
/// Operands: both inputs, wherever they are, and the output, which must not overlap them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compare<const RANK: usize> {
    /// What is asked of each pair.
    pub relation: Relation,
    /// How int8 inputs are brought to one scale; `None` for f32 and int32.
    pub terms: Option<[Term; 2]>,
    /// Whether the inputs are f32.
    pub real: bool,
    /// The loops over the output, from the inside out, with the strides of both inputs.
    pub loops: [Loop<2>; RANK],
}

impl<const RANK: usize> Step for Compare<RANK> {
    #[inline(always)]
    fn rows(&self) -> usize {
        outer_turns(&self.loops).unwrap_or(1)
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        match &self.terms {
            Some(terms) => self.each(frame, rows, |a, b| self.relation.holds_for_int8(terms, a, b)),
            None if self.real => self.each(frame, rows, |a: f32, b| self.relation.holds(a, b)),
            None => self.each(frame, rows, |a: i32, b| self.relation.holds(a, b)),
        }
    }
}

impl<const RANK: usize> Compare<RANK> {
    #[inline(always)]
    fn each<T: Pod>(
        &self,
        frame: Frame,
        rows: Range<usize>,
        holds: impl Fn(T, T) -> bool,
    ) -> Option<()> {
        let memory = frame.shared();
        let (a, b) = (memory.source(0)?, memory.source(1)?);
        fill(self.loops, rows, memory.tail(2)?, |at| {
            Some(u8::from(holds(a.get(at[0])?, b.get(at[1])?)))
        })
    }
}

/// Takes each value from one tensor where a truth holds, and from another where it does not.
///
/// Operands: the truths and those two, wherever they are, and the output, which must not overlap
/// them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Select<const RANK: usize> {
    /// The bytes in a value: 1, 2 or 4.
    pub width: usize,
    /// The loops over the output, from the inside out, with the strides of the three inputs.
    pub loops: [Loop<3>; RANK],
}

impl<const RANK: usize> Step for Select<RANK> {
    #[inline(always)]
    fn rows(&self) -> usize {
        outer_turns(&self.loops).unwrap_or(1)
    }

    #[inline(always)]
    fn run_rows(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        match self.width {
            1 => self.each::<u8>(frame, rows),
            2 => self.each::<u16>(frame, rows),
            _ => self.each::<u32>(frame, rows),
        }
    }
}

impl<const RANK: usize> Select<RANK> {
    #[inline(always)]
    fn each<T: Pod>(&self, frame: Frame, rows: Range<usize>) -> Option<()> {
        let memory = frame.shared();
        let (truths, yes, no) = (memory.source::<u8>(0)?, memory.source(1)?, memory.source(2)?);
        fill::<T, _, _>(self.loops, rows, memory.tail(3)?, |at| {
            if truths.get(at[0])? != 0 { yes.get(at[1]) } else { no.get(at[2]) }
        })
    }
}

/// Writes one output for each position in some `rows` of `loops`.
#[inline(always)]
fn fill<T, const N: usize, const RANK: usize>(
    loops: [Loop<N>; RANK],
    rows: Range<usize>,
    output: &[Cell<T>],
    value: impl Fn([usize; N]) -> Option<T>,
) -> Option<()> {
    let Band { loops, first, skipped } = Band::new(loops, rows);
    let mut outputs = output.get(skipped..)?.iter();
    walk(
        &loops,
        first,
        #[inline(always)]
        |at| {
            outputs.next()?.set(value(at)?);
            Some(())
        },
    )
}
