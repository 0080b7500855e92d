//! Copies the field of a patch into scratch space with its padding, so that tiles meet no edges.

use core::arch::asm;

use super::plan::Route;

/// Stages the field that starts at this row and column of the padded input.
///
/// # Safety
/// The whole input must be readable from `input`, and a field writable from `to`.
#[inline(always)]
pub(super) unsafe fn stage(
    Route { before, input: shape, field, .. }: &Route,
    input: *const i8,
    to: *mut i8,
    (top, left): (usize, usize),
    padding: u32,
) {
    let (above, first_row, rows) = clip(top, field.height, before.0, shape.height);
    let (ahead, first_column, columns) = clip(left, field.width, before.1, shape.width);
    let (pixel, gap) = (shape.channels, field.width - columns);
    let first = if rows == 0 { 0 } else { above * field.width + ahead };
    // SAFETY: the clipped rectangle lies inside both the input and the field. The fills ahead of
    // it, between its rows and behind it are the rest of the field.
    unsafe {
        asm!(
            ".cpu cortex-m55",
            "vdup.8 q0, {padding}",
            "cmp {rows}, #0",
            "beq 6f",
            "2:",
            "wlstp.8 lr, {fill}, 4f",
            "3:",
            "vstrb.8 q0, [{next}], #16",
            "letp lr, 3b",
            "4:",
            "add {to}, {fill}",
            "mov {next}, {to}",
            "mov {padding}, {from}",
            "wlstp.8 lr, {len}, 9f",
            "5:",
            "vldrb.8 q1, [{padding}], #16",
            "vstrb.8 q1, [{next}], #16",
            "letp lr, 5b",
            "9:",
            "add {to}, {len}",
            "add {from}, {from_row}",
            "mov {next}, {to}",
            "mov {fill}, {gap}",
            "subs {rows}, #1",
            "bne 2b",
            "6:",
            "sub {fill}, {end}, {to}",
            "wlstp.8 lr, {fill}, 8f",
            "7:",
            "vstrb.8 q0, [{to}], #16",
            "letp lr, 7b",
            "8:",
            padding = inout(reg) padding => _,
            rows = inout(reg) rows => _,
            fill = inout(reg) first * pixel => _,
            to = inout(reg) to => _,
            next = inout(reg) to => _,
            from = inout(reg) input.wrapping_add((first_row * shape.width + first_column) * pixel) => _,
            len = in(reg) columns * pixel,
            from_row = in(reg) shape.width * pixel,
            gap = in(reg) gap * pixel,
            end = in(reg) to.add(field.values()),
            out("lr") _, out("d0") _, out("d1") _, out("d2") _, out("d3") _,
            options(nostack),
        );
    }
}

/// Of `len` places from `start` in a padded line: how many lie ahead of the inputs, the first
/// input among them, and how many are inputs.
#[inline(always)]
fn clip(start: usize, len: usize, before: usize, inputs: usize) -> (usize, usize, usize) {
    let ahead = before.saturating_sub(start).min(len);
    let first = start.saturating_sub(before).min(inputs);
    (ahead, first, (len - ahead).min(inputs - first))
}
