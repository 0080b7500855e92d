//! Functions of one value: activations, clamps and changes of type.

use thumbnet::op::{Dequantize, Function, Lookup, Map, Quantize, Value};

use super::table::{self, Table};
use super::{Call, Lowered, Place, Reuse, Site};
use crate::compile::call::{At, DATA};
use crate::compile::{affine, rust_type};
use crate::graph::{Clamp, Element, Unary};

pub(super) fn unary(site: &Site, function: Unary) -> Lowered {
    let (from, to) = (site.inputs[0].element, site.output.element);
    if to != Element::F32 {
        return by_table(site, 0, &table::activation(function, from, to));
    }
    Lowered::new(vec![map(site, real_function(function))], Reuse::InPlace)
}

pub(super) fn convert(site: &Site) -> Lowered {
    let (from, to, len) = (site.inputs[0].element, site.output.element, site.output.values());
    let method = |stored: Element| {
        move |at: &At| {
            format!("run::<{}>(arena, {}, {})", rust_type(stored), at.inputs[0], at.output)
        }
    };
    match (from, to) {
        (Element::F32, Element::F32) => Lowered::new(Vec::new(), Reuse::Unchanged),
        (Element::F32, _) => {
            let (scale, zero_point) = affine(to);
            let step = Quantize { len, scale, zero_point };
            let run = move |arena: &mut [u32], at: &At, _: &[u32]| match to {
                Element::U8(_) => step.run::<u8>(arena, at.inputs[0], at.output),
                _ => step.run::<i8>(arena, at.inputs[0], at.output),
            };
            Lowered::overlapping(Call::new("Quantize", format!("{step:?}"), method(to), run), 0)
        }
        (_, Element::F32) => {
            let (scale, zero_point) = affine(from);
            let step = Dequantize { len, scale, zero_point };
            let run = move |arena: &mut [u32], at: &At, _: &[u32]| match from {
                Element::U8(_) => step.run::<u8>(arena, at.inputs[0], at.output),
                _ => step.run::<i8>(arena, at.inputs[0], at.output),
            };
            let call = Call::new("Dequantize", format!("{step:?}"), method(from), run);
            Lowered::overlapping(call, 3 * len)
        }
        _ => by_table(site, 0, &table::requantize(from, to)),
    }
}

/// The step that looks up each value of one input.
pub(super) fn by_table(site: &Site, input: usize, table: &Table) -> Lowered {
    if input == 0 && *table == table::identity() {
        return Lowered::new(Vec::new(), Reuse::Unchanged);
    }
    let call = lookup(site, Place::Input(input), table);
    Lowered::new(vec![call], Reuse::Below { inputs: vec![input], lead: 0 })
}

/// The call that clamps a step's output, unless that would change nothing.
pub(super) fn clamp_output(site: &Site, clamp: Clamp) -> Option<Call> {
    if site.output.element == Element::F32 {
        return (clamp != Clamp::NONE).then(|| map(site, real_function(Unary::Clamp(clamp))));
    }
    let (min, max) = limits(clamp, site.output.element);
    let table = table::of_int8(|value| value.clamp(min.into(), max.into()));
    (table != table::identity()).then(|| lookup(site, Place::Output, &table))
}

/// The int8 values that a clamp allows.
pub(super) fn limits(clamp: Clamp, element: Element) -> (i8, i8) {
    let (scale, zero_point) = affine(element);
    let stored = |real| i8::from_real(real, scale, zero_point).0;
    (clamp.min.map_or(i8::MIN, stored), clamp.max.map_or(i8::MAX, stored))
}

pub(super) fn real_function(function: Unary) -> Function {
    match function {
        Unary::Clamp(Clamp::RELU) => Function::Relu,
        Unary::Clamp(Clamp { min, max }) => {
            Function::Clamp(min.unwrap_or(f32::MIN), max.unwrap_or(f32::MAX))
        }
        Unary::LeakyRelu(slope) => Function::LeakyRelu(slope),
        Unary::HardSwish => Function::HardSwish,
        Unary::Sigmoid => Function::Sigmoid,
        Unary::Tanh => Function::Tanh,
    }
}

fn map(site: &Site, function: Function) -> Call {
    let len = site.output.values();
    let value = format!("Map {{ len: {len}, function: Function::{function:?} }}");
    Call::in_place("Map", value, move |arena, tensor| Map { len, function }.run(arena, tensor))
}

fn lookup(site: &Site, from: Place, table: &Table) -> Call {
    let (len, table) = (site.output.values(), *table);
    let value = format!("Lookup {{ len: {len}, table: &{DATA}.0 }}");
    let run = move |arena: &mut [u32], from, to, _: &[u32]| {
        Lookup { len, table: &table }.run(arena, from, to);
    };
    Call::unary(from, "Lookup", value, run).with_data(&table)
}
