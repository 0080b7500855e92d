//! Strided copies, which most operators that only move values come down to.

use std::cmp::Reverse;

use thumbnet::step::{Loop, Move};

use super::call::{Call, Place};
use super::loops::{merge, strides};
use super::spell::spell;
use crate::backend::Expense;
use crate::tensor::{Constant, Tensor};

/// Copies all of a tensor, and the padding that fills its last word.
pub fn duplicate(tensor: &Tensor, ends: [Place; 2]) -> Call {
    copy(ends, 4, [0, 0], vec![Loop { count: tensor.bytes().div_ceil(4), strides: [1, 1] }])
}

/// Copies `bytes` from and to these offsets.
pub fn copy_run(ends: [Place; 2], start: [usize; 2], bytes: usize) -> Call {
    copy_values(ends, 1, start, vec![Loop { count: bytes, strides: [1, 1] }])
}

/// Copies a constant, from a single value if it has only one.
pub fn initialise(tensor: &Tensor, constant: &Constant, to: Place) -> Call {
    let bytes: &[u8] = constant.values();
    let first = &bytes[..tensor.element.bytes().min(4)];
    match bytes.chunks(first.len()).all(|value| value == first) {
        true => fill(first, bytes.len(), to),
        false => duplicate(tensor, [Place::Flash(constant.clone()), to]),
    }
}

/// Fills `bytes` with copies of a value of up to four bytes.
pub fn fill(value: &[u8], bytes: usize, to: Place) -> Call {
    let everywhere = Loop { count: bytes.div_ceil(4), strides: [0, 1] };
    copy([Place::flash(&value.repeat(4 / value.len())), to], 4, [0, 0], vec![everywhere])
}

/// Copies input `index`, which is `tensor`, into the output from value `start`, with these strides
/// for its axes.
pub fn insert((index, tensor): (usize, &Tensor), targets: &[usize], start: usize) -> Call {
    let axes = tensor.shape.iter().zip(strides(&tensor.shape)).zip(targets);
    let loops = axes.map(|((&count, from), &to)| Loop { count, strides: [from, to] });
    copy_values(
        [Place::Input(index), Place::Output(0)],
        tensor.element.bytes(),
        [0, start],
        merge(loops),
    )
}

/// Copies values of `width` bytes, a word at a time if they allow it.
pub fn copy_values(
    ends: [Place; 2],
    width: usize,
    start: [usize; 2],
    mut loops: Vec<Loop<2>>,
) -> Call {
    if width > 4 {
        let words = width / 4;
        loops.iter_mut().for_each(|outer| outer.strides = outer.strides.map(|n| n * words));
        loops.insert(0, Loop { count: words, strides: [1, 1] });
        return copy(ends, 4, start.map(|start| start * words), merge(loops.into_iter().rev()));
    }
    let in_word = 4 / width;
    if let [run @ Loop { strides: [1, 1], .. }, outer @ ..] = &mut loops[..]
        && outer
            .iter()
            .flat_map(|outer| outer.strides)
            .chain(start)
            .chain([run.count])
            .all(|n| n % in_word == 0)
    {
        run.count /= in_word;
        outer.iter_mut().for_each(|outer| outer.strides = outer.strides.map(|n| n / in_word));
        return copy(ends, 4, start.map(|start| start / in_word), loops);
    }
    copy(ends, width, start, loops)
}

/// Ranks the loops of a copy as its innermost: a long run is best, and otherwise the longest loop.
pub fn haste(inner: &Loop<2>, width: usize) -> impl Ord + use<> {
    (inner.strides == [1, 1] && width * inner.count >= 32, inner.count)
}

fn copy(ends: [Place; 2], width: usize, start: [usize; 2], mut loops: Vec<Loop<2>>) -> Call {
    // Any order will do, so the fastest loop goes inside.
    loops.retain(|outer| outer.count > 1);
    loops.sort_by_key(|outer| Reverse(haste(outer, width)));
    let (&inner, outer) = loops.split_first().unwrap_or((&Loop::ONCE, &[]));
    let runs = outer.iter().map(|outer| outer.count).product();
    let cost = Expense::copy(runs, inner.count, width == 4 && inner.strides == [1, 1]);
    Call::new(spell!(Move { width, start, inner, outer }), ends).costing(cost)
}
