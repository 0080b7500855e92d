//! Inner loops, and the choice among their families.
//!
//! | Folder | Holds |
//! |---|---|
//! | `portable` | The family for any target, and the reference for the others |
//! | `thumb` | The integer family for Cortex-M |
//! | `helium` | The family for Cortex-M with vectors, which leaves the rest to `thumb` and `vfp` |
//! | `vfp` | The f32 family for Cortex-M with an FPU |
//! | `elementwise`, `pool`, `float`, `int16`, `history`, `spectrum` | The loops round a family's innermost steps, which all share |
//! | `vector` | Layers with weights on a host's vector unit |
//!
//! The shared loops are unrolled by hand, so their speed does not depend on the opt-level. Each
//! checks its bounds once, and does nothing if they fail.

#![allow(unsafe_code)]

/// Repeats `$body` for each `$index` below a constant, unrolled at any opt-level up to four.
macro_rules! unroll {
    ($index:ident < $count:expr => $body:block) => {
        unroll!(@each $index < $count => $body, 0 1 2 3);
    };
    (@each $index:ident < $count:expr => $body:block, $($value:literal)*) => {
        $(if const { $count > $value } {
            let $index: usize = $value;
            $body
        })*
    };
}

mod backend;
pub mod dot;
pub mod elementwise;
pub mod float;
pub mod helium;
pub mod history;
pub mod int16;
pub mod memory;
pub mod pool;
pub mod portable;
pub mod spectrum;
pub mod thumb;
#[cfg(not(target_os = "none"))]
pub mod vector;
#[cfg(fpu)]
#[cfg_attr(helium_float, expect(dead_code, reason = "Helium replaces some of it"))]
mod vfp;

pub use backend::Backend;
#[cfg(helium_float)]
use helium::float as float_steps;
#[cfg(not(fpu))]
use portable::float as float_steps;
#[cfg(not(thumb2))]
pub use portable::scalar::saturate;
#[cfg(not(dsp))]
pub use portable::{scalar::add_high_product, word};
#[cfg(dsp)]
pub use thumb::dsp::{self as word, add_high_product};
#[cfg(thumb2)]
pub use thumb::thumb2::saturate;
#[cfg(all(fpu, not(helium_float)))]
use vfp as float_steps;
#[cfg(fpu)]
pub use vfp::quantize;

/// The back end that this build has.
pub const BACKEND: Backend = include!(concat!(env!("OUT_DIR"), "/backend.rs"));

/// Whether this is ARMv6-M, with its eight working registers and 32-bit products.
pub const BASELINE: bool = matches!(BACKEND, Backend::Armv6m);

/// Whether this is a computer with an operating system, and so with a vector unit.
pub const HOST: bool = cfg!(not(target_os = "none"));

/// Whether f32 arithmetic is a call into the soft-float library.
pub const SOFT_FLOAT: bool = cfg!(all(thumb, not(fpu)));

/// Keeps the loop around it from being unrolled, which costs much flash for little gain.
#[inline(always)]
pub fn keep_rolled() {
    core::hint::black_box(());
}

/// The same pointer, which the optimiser must now keep as it is. Without this, it unrolls loops
/// again, rewrites their addressing or hoists their loads, and runs out of registers.
#[inline(always)]
fn opaque<T>(pointer: *const T) -> *const T {
    #[cfg(thumb)]
    let mut pointer = pointer;
    #[cfg(thumb)]
    #[expect(clippy::pointers_in_nomem_asm_block, reason = "it is not read through")]
    // SAFETY: there is no instruction.
    unsafe {
        core::arch::asm!("/* {0} */", inout(reg) pointer, options(nomem, nostack, preserves_flags));
    }
    pointer
}
