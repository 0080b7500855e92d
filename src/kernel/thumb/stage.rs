//! Copies the input of a patch into scratch space with its padding, so that tiles meet no edges.

use core::arch::{asm, naked_asm};

use super::plan::Stage;

/// Stages the patch whose first window starts at this row and column of the padded input.
/// `padding` holds the zero point in every byte.
///
/// # Safety
/// The whole input must be readable from `input`, and `stage.bytes` writable from `scratch`,
/// which is aligned.
#[inline(never)]
pub(super) unsafe fn stage(
    stage: &Stage,
    input: *const i8,
    scratch: *mut i8,
    (row, column): (usize, usize),
    padding: u32,
) {
    let top = row as isize - stage.before.0 as isize;
    let left = column as isize - stage.before.1 as isize;
    let (first_row, rows) = clip(top, stage.rows, stage.input.height);
    let (first_column, columns) = clip(left, stage.columns, stage.input.width);
    let channels = stage.input.channels;
    let source_row = stage.input.width * channels;
    // SAFETY: the clipped rectangle lies inside both the input and the stage.
    unsafe {
        // Side padding survives from one patch to the next if every patch has the same.
        let sides_are_stale = !stage.full_width || row == 0;
        if top + stage.rows as isize > stage.input.height as isize
            || (sides_are_stale && (rows != stage.rows || columns != stage.columns))
        {
            fill(scratch, stage.bytes, padding);
        }
        if rows != 0 && columns != 0 {
            let (down, across) = (first_row as isize - top, first_column as isize - left);
            copy_rows(
                scratch.add(stage.skew + down as usize * stage.row + across as usize * channels),
                input.add(first_row * source_row + first_column * channels),
                columns * channels,
                rows,
                stage.row - columns * channels,
                source_row - columns * channels,
            );
        }
    }
}

/// The start and length of the part of a span that lies in `0..limit`.
#[inline(always)]
fn clip(start: isize, len: usize, limit: usize) -> (usize, usize) {
    let end = start + len as isize;
    let end = if end > limit as isize { limit as isize } else { end };
    let start = if start < 0 { 0 } else { start };
    (start as usize, if end > start { (end - start) as usize } else { 0 })
}

/// # Safety
/// `bytes`, a positive multiple of 16, must be writable from `to`, which is aligned.
#[inline(always)]
unsafe fn fill(to: *mut i8, bytes: usize, word: u32) {
    // SAFETY: the loop writes exactly `bytes` bytes.
    unsafe {
        asm!(
            "2:",
            "stm r0!, {{r2-r5}}",
            "subs r1, #16",
            "bne 2b",
            inout("r0") to => _,
            inout("r1") bytes => _,
            in("r2") word,
            in("r3") word,
            in("r4") word,
            in("r5") word,
            options(nostack),
        );
    }
}

/// Copies `rows` rows of `len` bytes, in rising order, skipping a gap after each.
///
/// # Safety
/// Neither count may be zero, and the rows must be readable from `from` and writable from `to`.
#[unsafe(naked)]
pub unsafe extern "C" fn copy_rows(
    to: *mut i8,
    from: *const i8,
    len: usize,
    rows: usize,
    to_gap: usize,
    from_gap: usize,
) {
    naked_asm!(
        "push {{r4-r7, lr}}",
        "mov r12, r2",
        "1:",
        "mov r2, r12",
        "cmp r2, #8",
        "bcc 5f",
        "lsls r4, r0, #30",
        "beq 61f",
        "6:", // Bytes, until the destination is aligned.
        "ldrb r4, [r1]",
        "adds r1, #1",
        "strb r4, [r0]",
        "adds r0, #1",
        "subs r2, #1",
        "lsls r4, r0, #30",
        "bne 6b",
        "61:",
        "lsls r4, r1, #30",
        "bne 3f",
        "subs r2, #32",
        "bcc 21f",
        "2:", // Aligned, 32 bytes at a time.
        "ldm r1!, {{r4-r7}}",
        "stm r0!, {{r4-r7}}",
        "ldm r1!, {{r4-r7}}",
        "stm r0!, {{r4-r7}}",
        "subs r2, #32",
        "bcs 2b",
        "21:",
        "adds r2, #32",
        "beq 7f",
        ".if {unaligned_words}",
        "3:",
        ".endif",
        "subs r2, #16",
        "bcc 31f",
        "30:", // 16 bytes at a time.
        "ldr r4, [r1]",
        "ldr r5, [r1, #4]",
        "ldr r6, [r1, #8]",
        "ldr r7, [r1, #12]",
        "stm r0!, {{r4-r7}}",
        "adds r1, #16",
        "subs r2, #16",
        "bcs 30b",
        "31:",
        "adds r2, #12",
        "bcc 41f",
        "4:", // Words.
        "ldr r4, [r1]",
        "stm r0!, {{r4}}",
        "adds r1, #4",
        "subs r2, #4",
        "bcs 4b",
        "41:",
        "adds r2, #4",
        "beq 7f",
        ".if !{unaligned_words}",
        "3:",
        ".endif",
        "5:", // The last bytes, with an index that rises to zero.
        "adds r0, r2",
        "adds r1, r2",
        "rsbs r4, r2, #0",
        "50:",
        "ldrb r5, [r1, r4]",
        "strb r5, [r0, r4]",
        "adds r4, #1",
        "bne 50b",
        "7:",
        "ldr r4, [sp, #20]",
        "ldr r5, [sp, #24]",
        "adds r0, r4",
        "adds r1, r5",
        "subs r3, #1",
        "bne 1b",
        "pop {{r4-r7, pc}}",
        unaligned_words = const cfg!(thumb2) as usize,
    );
}

/// Copies `len` bytes in rising order, eight words at a time.
///
/// # Safety
/// `len` must be a positive multiple of 64, and that many bytes readable from `from` and writable
/// from `to`, which are both aligned.
#[cfg(thumb2)]
#[unsafe(naked)]
pub unsafe extern "C" fn copy_blocks(to: *mut u8, from: *const u8, len: usize) {
    naked_asm!(
        "push {{r4-r8, lr}}",
        "2:",
        "ldm r1!, {{r3-r8, r12, lr}}",
        "stm r0!, {{r3-r8, r12, lr}}",
        "ldm r1!, {{r3-r8, r12, lr}}",
        "stm r0!, {{r3-r8, r12, lr}}",
        "subs r2, #64",
        "bne 2b",
        "pop {{r4-r8, pc}}",
    );
}
