//! Cuts off the edges of a window that only ever lie on padding, as on a very small input.

use std::ops::Range;

use thumbnet::window::{Axis, Convolution, Window};

/// The same layer with the smallest window, and its weights.
pub fn crop(geometry: Convolution, weights: &[i8]) -> (Convolution, Vec<i8>) {
    let (rows, kept_rows) = crop_axis(geometry.window.rows, geometry.input.height);
    let (columns, kept_columns) = crop_axis(geometry.window.columns, geometry.input.width);
    let (taps, width) = (geometry.window.taps(), geometry.window.columns.size);
    let is_kept =
        |tap: usize| kept_rows.contains(&(tap / width)) && kept_columns.contains(&(tap % width));
    let pixels = weights.chunks(geometry.group_channels()).zip((0..taps).cycle());
    let weights = pixels.filter(|&(_, tap)| is_kept(tap)).flat_map(|(pixel, _)| pixel);
    (Convolution { window: Window { rows, columns }, ..geometry }, weights.copied().collect())
}

/// The narrower axis, and which of the old taps it has.
fn crop_axis(axis: Axis, inputs: usize) -> (Axis, Range<usize>) {
    let last_start = (axis.outputs(inputs) - 1) * axis.stride;
    let front = axis.before.saturating_sub(last_start) / axis.dilation;
    let overhang = axis.span().saturating_sub(axis.before + inputs);
    let front = front.min(axis.size - 1);
    let back = (overhang / axis.dilation).min(axis.size - 1 - front);
    let cropped = Axis {
        size: axis.size - front - back,
        before: axis.before - front * axis.dilation,
        after: axis.after - back * axis.dilation,
        ..axis
    };
    (cropped, front..axis.size - back)
}
