//! Convolution and pooling.

use std::sync::Arc;

use bytemuck::cast_slice;
use thumbnet::int8::Multiplier;
use thumbnet::op::{self, AveragePool, MaxPool, RealConv, RealDense, RealPool};
use thumbnet::window::{Axis, Convolution, Shape, Window};

use super::activation::{clamp_output, limits};
use super::{Call, Lowered, Place, Reason, Reuse, Site};
use crate::compile::affine;
use crate::compile::call::{At, Code, DATA};
use crate::graph::{Clamp, Element, Parameters, PoolKind};
use crate::pack::{Layer, Placement, Source, Spec, pack};

pub(super) fn convolution(
    site: &Site,
    geometry: Convolution,
    parameters: &Parameters,
    clamp: Clamp,
) -> Result<Lowered, Reason> {
    let (weights, bias, scales) = match parameters {
        Parameters::I8 { weights, bias, scales } => (weights, bias, scales),
        Parameters::F32 { weights, bias } => {
            let call = real_convolution(geometry).with_data(&[&weights[..], bias].concat());
            return Ok(Lowered::new(vec![call], Reuse::Never).then(clamp_output(site, clamp)));
        }
    };
    let ends = (site.inputs[0].element, site.output.element);
    let (spec, multipliers) = requantization(geometry, scales, clamp, ends);
    let spec = Spec { pool: site.unit.pool, ..spec };
    let layer = Layer { spec, weights, bias, multipliers: &multipliers };
    let packed = Arc::new(pack(&layer, site.backend, site.budget).map_err(|e| e.to_string())?);

    let placement =
        |at: &At| Placement { input: at.inputs[0], output: at.output, scratch: at.scratch };
    let (to_run, to_write) = (packed.clone(), packed.clone());
    let call = Call {
        data: packed.constants.clone(),
        run: Box::new(move |arena, at, _| to_run.run(arena, placement(at))),
        code: Box::new(move |at| {
            let constants = format!("{DATA}.values()");
            let Source { ty, value } = to_write.source(placement(at), "ARENA_WORDS", &constants);
            Code { keyword: "static", ty, value, method: "run(arena)".into() }
        }),
    };
    let (scratch_bytes, kernel) = (packed.scratch_bytes, Some(packed.kernel));
    let lowered = Lowered { scratch_bytes, kernel, ..Lowered::overlapping(call, packed.lead) };
    Ok(if packed.clamps() { lowered } else { lowered.then(clamp_output(site, clamp)) })
}

/// An int8 convolution between two element types, and the multiplier of each of its maps.
pub fn requantization(
    geometry: Convolution,
    scales: &[f32],
    clamp: Clamp,
    (from, to): (Element, Element),
) -> (Spec, Vec<Multiplier>) {
    let (input, output) = (affine(from), affine(to));
    let multiplier =
        |&scale| Multiplier::from_real(f64::from(input.0) * f64::from(scale) / f64::from(output.0));
    let (min, max) = limits(clamp, to);
    let (input_zero_point, output_zero_point) = (input.1 as i8, output.1 as i8);
    (
        Spec { geometry, input_zero_point, output_zero_point, min, max, pool: false },
        scales.iter().map(multiplier).cycle().take(geometry.maps).collect(),
    )
}

fn real_convolution(geometry: Convolution) -> Call {
    let Convolution { input, window, maps: units, groups, sharing } = geometry;
    let covers = |axis: Axis, inputs| axis.size == inputs && axis.before + axis.after == 0;
    if groups == 1 && covers(window.rows, input.height) && covers(window.columns, input.width) {
        let inputs = input.values();
        let value = format!(
            "RealDense {{ inputs: {inputs}, units: {units}, parameters: {DATA}.values() }}"
        );
        return Call::unary(Place::Input(0), "RealDense", value, move |arena, from, to, data| {
            RealDense { inputs, units, parameters: cast_slice(data) }.run(arena, from, to);
        });
    }
    let value = format!(
        "RealConv::new(Convolution {{ input: {input:?}, window: {window:?}, maps: {units}, \
         groups: {groups}, sharing: Sharing::{sharing:?} }}, {DATA}.values())"
    );
    Call::unary(Place::Input(0), "RealConv", value, move |arena, from, to, data| {
        RealConv::new(geometry, cast_slice(data)).run(arena, from, to);
    })
}

pub(super) fn pool(
    site: &Site,
    kind: PoolKind,
    input: Shape,
    window: Window,
    clamp: Clamp,
) -> Lowered {
    let lowered = if site.output.element == Element::F32 {
        let (name, step) = match kind {
            PoolKind::Max => ("max", RealPool::max(input, window)),
            PoolKind::Average => ("average", RealPool::average(input, window)),
        };
        let value = format!("RealPool::{name}({input:?}, {window:?})");
        let run = move |arena: &mut [u32], from, to, _: &[u32]| step.run(arena, from, to);
        Lowered::new(vec![Call::unary(Place::Input(0), "RealPool", value, run)], Reuse::Never)
    } else {
        let name = if kind == PoolKind::Max { "MaxPool" } else { "AveragePool" };
        let call = Call::unary(
            Place::Input(0),
            name,
            format!("{name}::new({input:?}, {window:?})"),
            move |arena, from, to, _| match kind {
                PoolKind::Max => MaxPool::new(input, window).run(arena, from, to),
                PoolKind::Average => AveragePool::new(input, window).run(arena, from, to),
            },
        );
        Lowered::overlapping(call, op::pool_output_lead(input, window))
    };
    lowered.then(clamp_output(site, clamp))
}
