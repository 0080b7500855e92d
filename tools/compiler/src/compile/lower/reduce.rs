//! Means and other reductions.

use thumbnet::int8::Multiplier;
use thumbnet::op::{Fold, Loop, Mean, RealReduce, Reduction, Rescale};

use super::loops::{for_host, merge, strides};
use super::{Call, Lowered, Place, Reason, Reuse, Site};
use crate::compile::affine;
use crate::graph::{Element, ReduceKind};

pub(super) fn reduce(site: &Site, kind: ReduceKind, axes: &[usize]) -> Result<Lowered, Reason> {
    let input = site.inputs[0];
    let loops = |collapsing: bool| {
        let all = input.shape.iter().zip(strides(&input.shape)).enumerate();
        let chosen = all.filter(|(axis, _)| axes.contains(axis) == collapsing);
        merge(chosen.map(|(_, (&count, stride))| Loop { count, strides: [stride] }))
    };
    let (columns, rows) = match loops(true)[..] {
        [] => (Loop::ONCE, Loop::ONCE),
        [columns] => (columns, Loop::ONCE),
        [columns, rows] => (columns, rows),
        _ => return Err("it collapses three separate runs of axes; split it in two".into()),
    };
    let kept = loops(false);
    let (channels, outer) = match &kept[..] {
        [Loop { count, strides: [1] }, outer @ ..] => (*count, outer),
        outer => (1, outer),
    };
    let over = Reduction { channels, columns, rows, outer: for_host(outer) };
    let over_code = format!(
        "over: Reduction {{ channels: {channels}, columns: {columns:?}, rows: {rows:?}, \
         outer: {outer:?} }}"
    );

    let call = if input.element == Element::F32 {
        let fold = match kind {
            ReduceKind::Mean => Fold::Mean,
            ReduceKind::Sum => Fold::Sum,
            ReduceKind::LogSumExp => Fold::LogSumExp,
        };
        Call::unary(
            Place::Input(0),
            format!("RealReduce<{}>", outer.len()),
            format!("RealReduce {{ {over_code}, fold: Fold::{fold:?} }}"),
            move |arena, from, to, _| RealReduce { over, fold }.run(arena, from, to),
        )
    } else if kind == ReduceKind::Mean {
        let ((scale, zero_point), (to_scale, to_zero)) =
            (affine(input.element), affine(site.output.element));
        let ratio = Multiplier::from_real(f64::from(scale) / f64::from(to_scale));
        let Multiplier { mantissa, exponent } = divide(ratio, over.cells());
        let output = Rescale::new(mantissa, exponent, to_zero);
        if over.cells() > output.limit() as usize / 255 {
            return Err("its sum could overflow 32 bits; pool the input first".into());
        }
        Call::unary(
            Place::Input(0),
            format!("Mean<{}>", outer.len()),
            format!(
                "Mean {{ {over_code}, zero_point: {zero_point}, \
                 output: Rescale::new({mantissa}, {exponent}, {to_zero}) }}"
            ),
            move |arena, from, to, _| Mean { over, zero_point, output }.run(arena, from, to),
        )
    } else {
        return Err("it has no int8 form; keep the model in f32".into());
    };
    Ok(Lowered::new(vec![call], Reuse::Never))
}

/// A multiplier over a count, truncated as TFLite Micro does it.
fn divide(Multiplier { mantissa, exponent }: Multiplier, count: usize) -> Multiplier {
    let bits = (count.ilog2() as i32).min(31 + exponent);
    let mantissa = ((i64::from(mantissa) << bits) / count as i64) as i32;
    Multiplier { mantissa, exponent: exponent - bits }
}
