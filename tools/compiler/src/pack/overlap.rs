//! How far a kernel's output must stay below its input for the two to overlap.

use super::Spec;

/// The offset of the lowest input byte that the unit at (`y`, `x`) or any later one reads.
pub fn first_read(spec: &Spec, y: usize, x: usize) -> usize {
    let (input, window) = (spec.geometry.input, spec.geometry.window);
    let at = |y: usize, x: usize| {
        let row = (y * window.rows.stride).saturating_sub(window.rows.before);
        let column = (x * window.columns.stride).saturating_sub(window.columns.before);
        (row * input.width + column.min(input.width)) * input.channels
    };
    at(y, x).min(at(y + 1, 0)).min(input.values())
}

/// The lead of a kernel that writes each pixel while it still reads that pixel's window.
pub fn pixel_by_pixel(spec: &Spec) -> usize {
    let (output, pool) = (spec.output(), spec.pool_size());
    let lead = |pixel: usize| {
        let read = first_read(spec, pixel / output.width * pool, pixel % output.width * pool);
        ((pixel + 1) * output.channels).saturating_sub(read)
    };
    (0..output.pixels()).map(lead).max().unwrap_or(0).next_multiple_of(4)
}
