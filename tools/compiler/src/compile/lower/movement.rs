//! Concatenation, padding, slicing and transposition, as strided copies.

use thumbnet::op::{Loop, Move, Value};

use super::loops::{for_host, merge, strides};
use super::{Call, Lowered, Place, Reuse, Site};
use crate::compile::affine;
use crate::graph::{Element, Tensor};

pub(super) fn concat(site: &Site, axis: usize) -> Lowered {
    let mut joined = site.inputs[0].shape.clone();
    joined[axis] = site.inputs.iter().map(|input| input.shape[axis]).sum();
    let (targets, mut start) = (strides(&joined), 0);
    let part = |(index, input): (usize, &&Tensor)| {
        let (place, data) = site.place(index);
        let call = insert(input, place, &targets, start).with_data(data);
        start += input.shape[axis] * targets[axis];
        call
    };
    Lowered::new(site.inputs.iter().enumerate().map(part).collect(), Reuse::Never)
}

pub(super) fn pad(site: &Site, padding: &[(usize, usize)], value: f32) -> Lowered {
    let input = site.inputs[0];
    let (scale, zero_point) = affine(input.element);
    let word = match input.element {
        Element::F32 => value.to_bits(),
        _ => u32::from_ne_bytes([i8::from_real(value, scale, zero_point).0 as u8; 4]),
    };
    let everywhere = Loop { count: site.output.bytes().div_ceil(4), strides: [0, 1] };
    let fill = copy(Place::Data, 4, [0, 0], vec![everywhere]).with_data(&[word]);
    let padded = input.shape.iter().zip(padding).map(|(size, ends)| ends.0 + size + ends.1);
    let targets = strides(&padded.collect::<Vec<_>>());
    let start = padding.iter().zip(&targets).map(|(ends, stride)| ends.0 * stride).sum();
    Lowered::new(vec![fill, insert(input, Place::Input(0), &targets, start)], Reuse::Never)
}

pub(super) fn transpose(site: &Site, permutation: &[usize]) -> Lowered {
    let input = site.inputs[0];
    if permutation.iter().filter(|&&axis| input.shape[axis] > 1).is_sorted() {
        return Lowered::new(Vec::new(), Reuse::Unchanged);
    }
    let shape: Vec<usize> = permutation.iter().map(|&axis| input.shape[axis]).collect();
    let mut targets = vec![0; shape.len()];
    permutation.iter().zip(strides(&shape)).for_each(|(&axis, stride)| targets[axis] = stride);
    Lowered::new(vec![insert(input, Place::Input(0), &targets, 0)], Reuse::Never)
}

pub(super) fn slice(site: &Site, axis: usize, start: usize, step: usize, len: usize) -> Lowered {
    let input = site.inputs[0];
    let (mut shape, mut sources) = (input.shape.clone(), strides(&input.shape));
    let start = [start * sources[axis], 0];
    (shape[axis], sources[axis]) = (len, step * sources[axis]);
    let axes = shape.iter().zip(sources).zip(strides(&shape));
    let loops = merge(axes.map(|((&count, from), to)| Loop { count, strides: [from, to] }));
    Lowered::new(vec![copy_values(Place::Input(0), input.element, start, loops)], Reuse::Never)
}

/// Copies the first input, which is this tensor, to the output.
pub(in crate::compile) fn duplicate(tensor: &Tensor) -> Call {
    copy(
        Place::Input(0),
        4,
        [0, 0],
        vec![Loop { count: tensor.bytes().div_ceil(4), strides: [1, 1] }],
    )
}

/// Copies a tensor into the output from value `start`, with these strides for its axes.
fn insert(tensor: &Tensor, from: Place, targets: &[usize], start: usize) -> Call {
    let axes = tensor.shape.iter().zip(strides(&tensor.shape)).zip(targets);
    let loops = axes.map(|((&count, from), &to)| Loop { count, strides: [from, to] });
    copy_values(from, tensor.element, [0, start], merge(loops))
}

/// Copies values, a word at a time if they allow it.
fn copy_values(from: Place, element: Element, start: [usize; 2], mut loops: Vec<Loop<2>>) -> Call {
    if element.bytes() == 1
        && let [run @ Loop { strides: [1, 1], .. }, outer @ ..] = &mut loops[..]
        && outer
            .iter()
            .flat_map(|outer| outer.strides)
            .chain(start)
            .chain([run.count])
            .all(|n| n % 4 == 0)
    {
        run.count /= 4;
        outer.iter_mut().for_each(|outer| outer.strides = outer.strides.map(|stride| stride / 4));
        return copy(from, 4, start.map(|start| start / 4), loops);
    }
    copy(from, element.bytes(), start, loops)
}

/// Copies units of 1 or 4 bytes.
fn copy(from: Place, unit: usize, start: [usize; 2], mut loops: Vec<Loop<2>>) -> Call {
    // Any order will do, so the longest loop goes inside.
    loops.retain(|outer| outer.count > 1);
    loops.sort_by_key(|outer| std::cmp::Reverse(outer.count));
    let (&inner, outer) = loops.split_first().unwrap_or((&Loop::ONCE, &[]));
    let step = Move { start, inner, outer: for_host(outer) };
    Call::new(
        format!("Move<{}>", outer.len()),
        format!("Move {{ start: {start:?}, inner: {inner:?}, outer: {outer:?} }}"),
        move |at| format!("run::<u{}>(arena, {}, {})", 8 * unit, at.operand_code(from), at.output),
        move |arena, at, data| match unit {
            1 => step.run::<u8>(arena, at.operand(from, data), at.output),
            _ => step.run::<u32>(arena, at.operand(from, data), at.output),
        },
    )
}
