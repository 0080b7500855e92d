//! Inner loops: a portable version of each, and one for each core that can do better.

#![allow(unsafe_code)]

#[cfg(armv6m)]
pub mod conv;
pub mod float;
pub mod vector;

/// The same pointer, which the optimiser must now keep as it is. Without this, it unrolls loops
/// again, rewrites their addressing or hoists their loads, and runs out of registers.
#[inline(always)]
fn opaque<T>(pointer: *const T) -> *const T {
    #[cfg(armv6m)]
    let mut pointer = pointer;
    #[cfg(armv6m)]
    #[expect(clippy::pointers_in_nomem_asm_block, reason = "it is not read through")]
    // SAFETY: there is no instruction.
    unsafe {
        core::arch::asm!("/* {0} */", inout(reg) pointer, options(nomem, nostack, preserves_flags));
    }
    pointer
}
