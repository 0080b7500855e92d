//! A tile in assembly.

use core::arch::naked_asm;
use core::mem::offset_of;

use crate::kernel::float::tile::Tile;

/// Runs a tile of `ROWS` by `COLUMNS` sums. The lanes are those of the portable tile, and all one.
///
/// # Safety
/// Each operand is valid wherever the tile's loops take it, and `c` overlaps neither of the others.
#[inline(always)]
pub unsafe fn tile<
    const ROWS: usize,
    const COLUMNS: usize,
    const A: usize,
    const B: usize,
    const C: usize,
>(
    tile: &Tile,
) {
    const { assert!(A == 1, "a microcontroller works on one example at a time") };
    // SAFETY: the caller's promise.
    unsafe { compute::<ROWS, COLUMNS>(tile) }
}

/// r0-r3 walk the rows of `a` and r4-r7 the columns of `b`, by r8 and r9. r10 and r11 count the
/// inner and the outer loop, and lr points at the tile. The stack holds `a`, `b`, `c` and the
/// repeats left. s0-s3 hold products, s4-s7 values of `a`, s8-s11 of `b`, and s12-s27 the sums.
#[unsafe(naked)]
unsafe extern "C" fn compute<const ROWS: usize, const COLUMNS: usize>(tile: &Tile) {
    naked_asm!(
        ".fpu fpv4-sp-d16",
        // Assemble an instruction only if the tile has that row, or that column.
        ".macro row index, instruction:vararg",
        r".if \index < {rows}",
        r"\instruction",
        ".endif",
        ".endm",
        ".macro column index, instruction:vararg",
        r".if \index < {columns}",
        r"\instruction",
        ".endif",
        ".endm",
        ".macro each_row action",
        r"row 0, \action s4, s12, s13, s14, s15",
        r"row 1, \action s5, s16, s17, s18, s19",
        r"row 2, \action s6, s20, s21, s22, s23",
        r"row 3, \action s7, s24, s25, s26, s27",
        ".endm",

        ".macro clear value, w, x, y, z",
        r"column 0, vmov \w, r12",
        r"column 1, vmov \x, r12",
        r"column 2, vmov \y, r12",
        r"column 3, vmov \z, r12",
        ".endm",

        ".macro gather value, w, x, y, z",
        r"column 0, vadd.f32 \w, \w, s0",
        r"column 1, vadd.f32 \x, \x, s1",
        r"column 2, vadd.f32 \y, \y, s2",
        r"column 3, vadd.f32 \z, \z, s3",
        ".endm",

        ".macro multiply value, sums:vararg",
        r"column 0, vmul.f32 s0, \value, s8",
        r"column 1, vmul.f32 s1, \value, s9",
        r"column 2, vmul.f32 s2, \value, s10",
        r"column 3, vmul.f32 s3, \value, s11",
        r"gather \value, \sums",
        ".endm",

        ".macro term offset",
        r"row 0, vldr s4, [r0, \offset]",
        r"row 1, vldr s5, [r1, \offset]",
        r"row 2, vldr s6, [r2, \offset]",
        r"row 3, vldr s7, [r3, \offset]",
        r"column 0, vldr s8, [r4, \offset]",
        r"column 1, vldr s9, [r5, \offset]",
        r"column 2, vldr s10, [r6, \offset]",
        r"column 3, vldr s11, [r7, \offset]",
        "each_row multiply",
        ".endm",

        ".macro move_a bytes",
        r"row 0, add r0, \bytes",
        r"row 1, add r1, \bytes",
        r"row 2, add r2, \bytes",
        r"row 3, add r3, \bytes",
        ".endm",
        ".macro move_b bytes",
        r"column 0, add r4, \bytes",
        r"column 1, add r5, \bytes",
        r"column 2, add r6, \bytes",
        r"column 3, add r7, \bytes",
        ".endm",
        ".macro spread_b values",
        r"column 1, add r5, r4, \values, lsl #2",
        r"column 2, add r6, r5, \values, lsl #2",
        r"column 3, add r7, r6, \values, lsl #2",
        ".endm",

        // r0 is the row of `c`, r10 the values to the next, and r11 those between its columns.
        ".macro store value, w, x, y, z",
        "mov r4, r0",
        "spread_b r11",
        "add r0, r0, r10, lsl #2",
        "column 0, vldr s0, [r4]",
        "column 1, vldr s1, [r5]",
        "column 2, vldr s2, [r6]",
        "column 3, vldr s3, [r7]",
        r"gather \value, \w, \x, \y, \z",
        r"column 0, vstr \w, [r4]",
        r"column 1, vstr \x, [r5]",
        r"column 2, vstr \y, [r6]",
        r"column 3, vstr \z, [r7]",
        ".endm",

        "push {{r4-r11, lr}}",
        "row 1, vpush {{s16-s19}}",
        "row 2, vpush {{s20-s27}}",
        "mov lr, r0",
        "ldm r0, {{r0, r4, r5, r6}}",
        "push {{r0, r4, r5, r6}}",
        "ldrd r8, r9, [lr, #{inner_steps}]",
        "lsl r8, r8, #2",
        "lsl r9, r9, #2",

        "1:", // Each repeat.
        "ldrd r10, r11, [lr, #{apart}]",
        "row 1, add r1, r0, r10, lsl #2",
        "row 2, add r2, r1, r10, lsl #2",
        "row 3, add r3, r2, r10, lsl #2",
        "spread_b r11",
        "mov r12, #0",
        "each_row clear",
        "ldr r11, [lr, #{outer}]",
        "ldr r10, [lr, #{inner}]",

        // Where values are adjacent, four terms share their address arithmetic.
        "cmp r10, #4",
        "bhs 5f",
        "3:",
        "term #0",
        "move_a r8",
        "move_b r9",
        "subs r10, #1",
        "bne 3b",
        "4:",
        "subs r11, #1",
        "beq 7f",
        "ldr r10, [lr, #{inner}]",
        "ldr r12, [lr, #{outer_steps}]",
        "lsl r12, r12, #2",
        "mls r12, r10, r8, r12",
        "move_a r12",
        "ldr r12, [lr, #{outer_steps} + 4]",
        "lsl r12, r12, #2",
        "mls r12, r10, r9, r12",
        "move_b r12",
        "cmp r10, #4",
        "blo 3b",
        "5:",
        "cmp r8, #4",
        "it eq",
        "cmpeq r9, #4",
        "bne 3b",
        "sub r10, #4",
        "6:",
        "term #0",
        "term #4",
        "term #8",
        "term #12",
        "move_a #16",
        "move_b #16",
        "subs r10, #4",
        "bhs 6b",
        "adds r10, #4",
        "bne 3b",
        "b 4b",

        "7:",
        "ldr r0, [sp, #8]",
        "ldrd r10, r11, [lr, #{targets}]",
        "each_row store",
        "pop {{r0, r4, r5, r6}}",
        "subs r6, #1",
        "beq 8f",
        "ldr r1, [lr, #{repeat_steps}]",
        "ldr r2, [lr, #{repeat_steps} + 4]",
        "ldr r3, [lr, #{repeat_steps} + 8]",
        "add r0, r0, r1, lsl #2",
        "add r4, r4, r2, lsl #2",
        "add r5, r5, r3, lsl #2",
        "push {{r0, r4, r5, r6}}",
        "b 1b",
        "8:",
        "row 2, vpop {{s20-s27}}",
        "row 1, vpop {{s16-s19}}",
        "pop {{r4-r11, pc}}",

        ".irp name, row, column, each_row, clear, gather, multiply, term, move_a, move_b, spread_b, store",
        r".purgem \name",
        ".endr",
        rows = const ROWS,
        columns = const COLUMNS,
        inner = const offset_of!(Tile, inner),
        outer = const offset_of!(Tile, outer),
        apart = const offset_of!(Tile, steps.apart),
        targets = const offset_of!(Tile, steps.targets),
        inner_steps = const offset_of!(Tile, steps.inner),
        outer_steps = const offset_of!(Tile, steps.outer),
        repeat_steps = const offset_of!(Tile, steps.repeat),
    );
}
