//! Spells a plan as one of the types in `thumbnet::step::thumb`.

use thumbnet::step::thumb::plan::{Plan, Rounding, Tile};
use thumbnet::window::{Axis, Convolution, Shape, Sharing, Window};

pub fn plan_type(plan: &Plan) -> String {
    let Tile { method, packing, lanes, block, unroll } = plan.tile;
    let Rounding { shift, negatives, uniform } = plan.rounding;
    let planned = format!(
        "Planned<{}, Kernel<{method:?}, {packing:?}, {lanes}, {block}, {unroll}>, \
         Round<{shift}, {negatives}, {uniform}>, {}, {}>",
        layer_type(&plan.geometry),
        plan.patch.rows,
        plan.patch.columns,
    );
    if plan.pool { format!("Pooled<{planned}>") } else { planned }
}

pub fn layer_type(geometry: &Convolution) -> String {
    let Convolution { input: Shape { height, width, channels }, maps, groups, .. } = *geometry;
    if *geometry == Convolution::dense(channels, maps) {
        return format!("Dense<{channels}, {maps}>");
    }
    let Window { rows, columns } = geometry.window;
    let conv = format!(
        "Conv<Image<{height}, {width}, {channels}>, {}, {}, {}>",
        axis_type(rows),
        axis_type(columns),
        arguments(&[maps, groups], &[1]),
    );
    match geometry.sharing {
        Sharing::WeightsAndBias => conv,
        Sharing::Weights => format!("UnitBias<{conv}>"),
        Sharing::Nothing => format!("Local<{conv}>"),
    }
}

fn axis_type(Axis { size, stride, dilation, before, after }: Axis) -> String {
    format!("Taps<{}>", arguments(&[size, stride, before, after, dilation], &[1, 0, 0, 1]))
}

/// Generic arguments, without those at the end that equal their defaults.
fn arguments(values: &[usize], defaults: &[usize]) -> String {
    let same = values.iter().rev().zip(defaults.iter().rev()).take_while(|(a, b)| a == b).count();
    values[..values.len() - same].iter().map(usize::to_string).collect::<Vec<_>>().join(", ")
}
