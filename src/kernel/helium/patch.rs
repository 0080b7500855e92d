//! The assembly that computes one patch, specialised for a layer's [`Plan`].

use super::plan::{Form, HEADER_WORDS, Plan};
use crate::kernel::thumb::types::Is;

/// Assembles the files, runs their `patch` macro, and forgets their macros.
macro_rules! assemble {
    ($($file:literal),*; $($name:ident = $value:expr,)*) => {
        core::arch::naked_asm!(
            ".cpu cortex-m55",
            $(include_str!(concat!("asm/", $file, ".s")),)*
            "patch",
            $(concat!("forget_", $file, "\n.purgem forget_", $file),)*
            $($name = const $value as usize,)*
        )
    };
}

/// Computes one patch.
///
/// # Safety
/// `P` must have passed [`Plan::check`]. `source` must be the patch's first window, in the stage if
/// the plan has one, and its outputs must be writable from `destination`. `constants` and `scratch`
/// must be aligned, and as long as the plan says.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn patch<P: Is<Plan>>(
    source: *const i8,
    destination: *mut i8,
    constants: *const u32,
    scratch: *mut i8,
) {
    assemble! {
        "moves", "dots", "channels", "finish", "patch";
        one_pixel = matches!(P::VALUE.form, Form::OnePixel),
        gathered = matches!(P::VALUE.form, Form::Gathered),
        channelwise = matches!(P::VALUE.form, Form::Channelwise),
        pool = P::VALUE.pool,
        negatives = P::VALUE.negatives,
        unroll = P::VALUE.unroll,

        maps = P::VALUE.geometry.maps,
        groups = P::VALUE.groups(),
        group_channels = P::VALUE.geometry.group_channels(),
        block = P::VALUE.block(),
        blocks = P::VALUE.blocks(),
        block_overlap = P::VALUE.blocks() * P::VALUE.block() - P::VALUE.group_maps(),
        stored_taps = P::VALUE.stored_taps(),
        header_bytes = 4 * HEADER_WORDS,
        weight_bytes = P::VALUE.weight_bytes(),

        patch_rows = P::VALUE.patch.0,
        patch_columns = P::VALUE.patch.1,
        windows = P::VALUE.scratch().windows,
        sums = P::VALUE.scratch().sums,
        slot = P::VALUE.slot(),

        lines = P::VALUE.walk().lines.count,
        line_step = P::VALUE.walk().lines.step,
        pixels = P::VALUE.walk().pixels.count,
        pixel_step = P::VALUE.walk().pixels.step,
        chunks = P::VALUE.walk().chunks(),
        rows = P::VALUE.walk().rows.count,
        runs = P::VALUE.walk().runs.count,
        run_chunks = P::VALUE.walk().run_chunks(),
        overlap = P::VALUE.walk().overlap(),

        source_lines = P::VALUE.source_walk().lines.count,
        source_line_step = P::VALUE.source_walk().lines.step,
        source_pixels = P::VALUE.source_walk().pixels.count,
        source_pixel_step = P::VALUE.source_walk().pixels.step,
        source_rows = P::VALUE.source_walk().rows.count,
        source_runs = P::VALUE.source_walk().runs.count,
        source_run = P::VALUE.source_walk().run,
        source_overlap = P::VALUE.source_walk().overlap(),
        row_step = P::VALUE.source_walk().rows.step,
        run_step = P::VALUE.source_walk().runs.step,
    }
}
