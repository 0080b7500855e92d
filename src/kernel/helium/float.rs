//! The innermost f32 steps. `portable` says what each one does.
//!
//! Each lane has an output of its own, and no product is fused with its sum, so the bits are the
//! host's. The one difference is that Helium takes subnormal numbers for zero.

use core::arch::{asm, naked_asm};
use core::mem::offset_of;

use crate::kernel::float::product::{Loop, Product};
use crate::kernel::float::rows::STRIP;
use crate::kernel::float::tile::ProductTile;
use crate::kernel::vfp;
pub use crate::kernel::vfp::{dots, sqrt};

/// The values in a vector.
pub const LANES: usize = 4;

/// A dense layer of at least [`LANES`] units. The last block of units steps back to end with it.
///
/// # Safety
/// There must be `units` rows of weights as long as `input`, and as many biases and outputs.
#[inline(always)]
pub unsafe fn dense(
    weights: *const f32,
    bias: *const f32,
    input: &[f32],
    output: *mut f32,
    units: usize,
) {
    let mut done = 0;
    while done < units {
        let is_wide = units - done > LANES && units >= 2 * LANES;
        let width = if is_wide { 2 * LANES } else { LANES };
        let first = done.min(units - width);
        // SAFETY: the block lies among the units.
        unsafe {
            let block = (weights.add(first * input.len()), bias.add(first), output.add(first));
            if is_wide { rows::<2>(block, input) } else { rows::<1>(block, input) }
        }
        done = first + width;
    }
}

/// Computes one or two vectors of outputs.
///
/// # Safety
/// The pointers must be valid for that many rows.
#[inline(always)]
unsafe fn rows<const VECTORS: usize>(
    (weights, bias, output): (*const f32, *const f32, *mut f32),
    input: &[f32],
) {
    // q0 and q1 hold sums, and q2 and q3 weights. q4 and q5 walk their rows, a value behind.
    // SAFETY: reads `input.len()` values from `input` and from each row.
    unsafe {
        asm!(
            ".cpu cortex-m55",
            "movs r0, #0",
            "vidup.u32 q4, r0, #4",
            "vmul.i32 q4, q4, {len}",
            "vmov.i32 q0, #0",
            "vadd.i32 q4, q4, {weights}",
            ".if {vectors} == 2",
            "lsls r0, {len}, #4",
            "vadd.i32 q5, q4, r0",
            "vmov.i32 q1, #0",
            "vmov.i32 q3, #0",
            ".endif",
            "wls lr, {len}, 3f",
            "2:",
            "vldrw.u32 q2, [q4, #4]!",
            ".if {vectors} == 2",
            "vadd.f32 q1, q1, q3",
            "ldr r0, [{input}], #4",
            "vldrw.u32 q3, [q5, #4]!",
            "vmul.f32 q2, q2, r0",
            "vmul.f32 q3, q3, r0",
            ".else",
            "ldr r0, [{input}], #4",
            "vmul.f32 q2, q2, r0",
            ".endif",
            "vadd.f32 q0, q0, q2",
            "le lr, 2b",
            "3:",
            "vldrw.32 q2, [{bias}]",
            "vadd.f32 q0, q2, q0",
            "vstrw.32 q0, [{output}]",
            ".if {vectors} == 2",
            "vadd.f32 q1, q1, q3",
            "vldrw.32 q2, [{bias}, #16]",
            "vadd.f32 q1, q2, q1",
            "vstrw.32 q1, [{output}, #16]",
            ".endif",
            vectors = const VECTORS,
            weights = in(reg) weights.wrapping_sub(1),
            bias = in(reg) bias,
            output = in(reg) output,
            input = inout(reg) input.as_ptr() => _,
            len = in(reg) input.len(),
            out("r0") _, out("lr") _,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _,
            out("d6") _, out("d7") _, out("d8") _, out("d9") _, out("d10") _, out("d11") _,
            options(nostack),
        );
    }
}

#[inline(always)]
pub unsafe fn add_scaled(target: *mut f32, scale: f32, source: *const f32, len: usize) {
    // SAFETY: reads and writes `len` values: the loop's last turn leaves out the lanes past them.
    unsafe {
        asm!(
            ".cpu cortex-m55",
            "wlstp.32 lr, {len}, 3f",
            "2:",
            "vldrw.32 q0, [{source}], #16",
            "vmul.f32 q0, q0, {scale}",
            "vldrw.32 q1, [{target}]",
            "vadd.f32 q1, q1, q0",
            "vstrw.32 q1, [{target}], #16",
            "letp lr, 2b",
            "3:",
            scale = in(reg) scale.to_bits(),
            source = inout(reg) source => _,
            target = inout(reg) target => _,
            len = in(reg) len,
            out("lr") _, out("d0") _, out("d1") _, out("d2") _, out("d3") _,
            options(nostack),
        );
    }
}

#[inline(always)]
pub unsafe fn add_outer(first: *mut f32, step: usize, scales: &[f32], strip: &[f32; STRIP]) {
    // q0 to q3 hold the strip, q4 and q5 products, and q6 and q7 targets.
    // SAFETY: reads the two slices, and reads and writes a strip of each row.
    unsafe {
        asm!(
            ".cpu cortex-m55",
            "vldmia {scale}, {{d0-d7}}",
            "wls lr, {rows}, 4f",
            "2:",
            "ldr {scale}, [{scales}], #4",
            "lsls {rows}, {scale}, #1",
            "beq 3f",
            "vmul.f32 q4, q0, {scale}",
            "vldrw.32 q6, [{row}]",
            "vadd.f32 q6, q6, q4",
            "vldrw.32 q7, [{row}, #16]",
            "vmul.f32 q5, q1, {scale}",
            "vstrw.32 q6, [{row}]",
            "vadd.f32 q7, q7, q5",
            "vldrw.32 q6, [{row}, #32]",
            "vmul.f32 q4, q2, {scale}",
            "vstrw.32 q7, [{row}, #16]",
            "vadd.f32 q6, q6, q4",
            "vldrw.32 q7, [{row}, #48]",
            "vmul.f32 q5, q3, {scale}",
            "vstrw.32 q6, [{row}, #32]",
            "vadd.f32 q7, q7, q5",
            "vstrw.32 q7, [{row}, #48]",
            "3:",
            "add {row}, {step}",
            "le lr, 2b",
            "4:",
            scale = inout(reg) strip.as_ptr() => _,
            scales = inout(reg) scales.as_ptr() => _,
            rows = inout(reg) scales.len() => _,
            row = inout(reg) first => _,
            step = in(reg) 4 * step,
            out("lr") _,
            out("d0") _, out("d1") _, out("d2") _, out("d3") _, out("d4") _, out("d5") _,
            out("d6") _, out("d7") _, out("d8") _, out("d9") _, out("d10") _, out("d11") _,
            out("d12") _, out("d13") _, out("d14") _, out("d15") _,
            options(nostack),
        );
    }
}

/// As [`vfp::tile`], which takes a single column.
///
/// # Safety
/// Each operand is valid wherever the tile's loops take it, and `c` overlaps neither of the others.
pub unsafe extern "C" fn tile<
    const ROWS: usize,
    const COLUMNS: usize,
    const DIAGONAL: bool,
    const A: usize,
    const B: usize,
    const C: usize,
>(
    product: &Product,
    tile: &ProductTile,
) {
    // SAFETY: the caller's.
    unsafe {
        if const { COLUMNS == 1 || (DIAGONAL && COLUMNS < LANES) } {
            vfp::tile::<ROWS, COLUMNS, DIAGONAL, A, B, C>(product, tile);
        } else {
            vector_tile::<ROWS, DIAGONAL>(product, tile, COLUMNS - 1);
        }
    }
}

/// # Safety
/// As for [`tile`], with columns up to `last_column`. If it is `DIAGONAL`, they must fill a vector.
#[unsafe(naked)]
unsafe extern "C" fn vector_tile<const ROWS: usize, const DIAGONAL: bool>(
    product: &Product,
    tile: &ProductTile,
    last_column: usize,
) {
    naked_asm!(
        ".cpu cortex-m55",
        include_str!("asm/float_tile.s"),
        rows = const ROWS,
        diagonal = const DIAGONAL as u8,
        row_steps = const offset_of!(Product, sides) + offset_of!(Loop, steps),
        column_steps = const offset_of!(Product, sides) + size_of::<Loop>() + offset_of!(Loop, steps),
        inner = const offset_of!(Product, sums),
        outer = const offset_of!(Product, sums) + size_of::<Loop>(),
    );
}
