//! The passes of an integer FFT on ARMv6-M, where the compiler spills more than it computes.

use core::arch::naked_asm;

/// Does what `spectrum::fft::turn` does, with the same bits. Each part of a value is cut into its
/// low 15 bits and the rest, so that no product needs more than a word.
///
/// # Safety
/// As for that function.
#[unsafe(naked)]
pub unsafe extern "C" fn turn(value: *mut [i32; 2], end: *mut [i32; 2], twiddle: *const [i32; 2]) {
    naked_asm!(
        "push {{r4-r7, lr}}",
        "mov lr, r1",
        "2:",
        "ldm r2!, {{r6, r7}}", // The cosine and the sine.
        "adds r2, #16",
        "mov r12, r2",
        // The low parts, into r3 for the real result and r4 for the imaginary one.
        "ldr r1, [r0]",
        "ldr r5, [r0, #4]",
        "lsls r4, r1, #17",
        "lsrs r4, r4, #17",
        "lsls r5, r5, #17",
        "lsrs r5, r5, #17",
        "movs r3, r4",
        "muls r3, r6, r3",
        "muls r4, r7, r4",
        "movs r2, r5",
        "muls r2, r7, r2",
        "muls r5, r6, r5",
        "subs r3, r3, r2",
        "adds r4, r4, r5",
        "asrs r3, r3, #15",
        "asrs r4, r4, #15",
        // The high parts.
        "asrs r1, r1, #15",
        "movs r5, r1",
        "muls r5, r6, r5",
        "muls r1, r7, r1",
        "adds r3, r3, r5",
        "adds r4, r4, r1",
        "ldr r2, [r0, #4]",
        "asrs r2, r2, #15",
        "muls r7, r2, r7",
        "muls r6, r2, r6",
        "subs r3, r3, r7",
        "adds r4, r4, r6",
        "stm r0!, {{r3, r4}}",
        "mov r2, r12",
        "cmp r0, lr",
        "bne 2b",
        "pop {{r4-r7, pc}}",
    )
}

/// Leaves the sum of one part of all four values in the first, and in the third the first two less
/// the others. r2 is then the first less the second, and r3 the third less the fourth.
macro_rules! half_butterfly {
    () => {
        "ldr r2, [r0]
        ldr r3, [r0, r1]
        adds r4, r2, r3
        subs r2, r2, r3
        ldr r3, [r7]
        ldr r5, [r7, r1]
        adds r6, r3, r5
        subs r3, r3, r5
        adds r5, r4, r6
        subs r4, r4, r6
        str r5, [r0]
        str r4, [r7]"
    };
}

/// Does what `spectrum::fft::butterflies` does.
///
/// # Safety
/// As for that function.
#[unsafe(naked)]
pub unsafe extern "C" fn butterflies(work: *mut [i32; 2], quarter: usize) {
    naked_asm!(
        "push {{r4-r7, lr}}",
        "lsls r1, r1, #3", // From a value to the same one of the next quarter.
        "adds r7, r0, r1",
        "push {{r7}}",
        "adds r7, r7, r1",
        "2:",
        half_butterfly!(),
        "mov r12, r2",
        "mov lr, r3",
        "adds r0, #4",
        "adds r7, #4",
        half_butterfly!(),
        "mov r4, lr",
        "subs r5, r2, r4",
        "adds r2, r2, r4",
        "str r5, [r0, r1]",
        "str r2, [r7, r1]",
        "subs r0, #4",
        "subs r7, #4",
        "mov r4, r12",
        "adds r5, r4, r3",
        "subs r4, r4, r3",
        "str r5, [r0, r1]",
        "str r4, [r7, r1]",
        "adds r0, #8",
        "adds r7, #8",
        "ldr r2, [sp]",
        "cmp r0, r2",
        "bne 2b",
        "pop {{r3-r7, pc}}",
    )
}
