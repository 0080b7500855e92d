//! The assembly that computes one patch, specialised for a layer's [`Plan`].
//!
//! `asm/README.md` has a glossary of its operands and variables.

use super::plan::{Method, Packing, Plan};
use super::types::Is;
use crate::window::Sharing;

/// Assembles the files, runs their `patch` macro, and forgets their macros.
macro_rules! assemble {
    ($($file:literal),*; $($name:ident = $value:expr,)*) => {
        core::arch::naked_asm!(
            // Each back end uses only some of the operands.
            concat!("@", $(" {", stringify!($name), "}",)*),
            $(include_str!(concat!("asm/", $file, ".s")),)*
            "patch",
            $(concat!("forget_", $file, "\n.purgem forget_", $file),)*
            ".purgem forget",
            ".unreq sum",
            ".unreq other",
            $($name = const $value as usize,)*
        )
    };
}

macro_rules! assemble_for_target {
    ($($operands:tt)*) => {
        #[cfg(dsp)]
        assemble!("loops", "patch", "slide", "thumb2", "dsp", "winograd", "roll"; $($operands)*);
        #[cfg(all(thumb2, not(dsp)))]
        assemble!("loops", "patch", "slide", "thumb2", "armv7m"; $($operands)*);
        #[cfg(not(thumb2))]
        assemble!("loops", "patch", "slide", "thumb1", "armv6m"; $($operands)*);
    };
}

/// Computes one patch.
///
/// # Safety
/// `P` must have passed [`Plan::check`] for this core. The patch's windows must be readable from
/// `source` and its units writable from `destination`. `stream`, `columns`, `table` and `biases`
/// must be aligned and as long as the plan says, and `table` must hold the plan's own entries.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn patch<P: Is<Plan>>(
    source: *const i8,
    destination: *mut i8,
    stream: *const u32,
    columns: *mut i8,
    table: *const u32,
    biases: *const u32,
) {
    assemble_for_target! {
        group_channels = P::VALUE.geometry.group_channels(),
        groups = P::VALUE.geometry.groups,
        maps = P::VALUE.geometry.maps,
        group_maps = P::VALUE.group_maps(),
        rows = P::VALUE.window().rows.size,
        taps = P::VALUE.window().columns.size,
        stride = P::VALUE.window().columns.stride,
        dilation = P::VALUE.window().columns.dilation,
        local = matches!(P::VALUE.geometry.sharing, Sharing::Nothing),
        unit_biases = matches!(P::VALUE.geometry.sharing, Sharing::Weights),

        runs = P::VALUE.runs(),
        run = P::VALUE.run(),
        pairs = P::VALUE.pairs(),
        row_step = P::VALUE.row_step(),
        column_step = P::VALUE.column_step(),
        tap_step = P::VALUE.tap_step(),
        lane_step = P::VALUE.lane_step(),
        aligned = P::VALUE.reads_aligned_words(),
        output_row = P::VALUE.destination_row(),
        output_lane_step = P::VALUE.destination_lane_step(),
        tiles = P::VALUE.tiles(),
        has_table = P::VALUE.table_words() > 0,
        entry_bytes = 2 * P::VALUE.entry_len(),

        slides = P::VALUE.tile.method.slides(),
        slide_padding = P::VALUE.slide_bytes().wrapping_neg() % 4,
        prescaled = P::VALUE.tile.is_prescaled(),
        winograd = matches!(P::VALUE.tile.method, Method::Winograd),
        rolls = P::VALUE.tile.method.rolls(),
        gathers = P::VALUE.tile.method.gathers(),
        keeps_source = cfg!(thumb2) && !P::VALUE.tile.method.gathers(),
        long_sums = matches!(P::VALUE.tile.packing, Packing::LongPairs),
        maps_per_word = P::VALUE.tile.packing.maps_per_word(),
        lanes = P::VALUE.tile.lanes,
        block = P::VALUE.tile.block,
        unroll = P::VALUE.tile.unroll,
        group_unroll = P::VALUE.group_unroll(),
        gather_unroll = P::VALUE.tile.gather_unroll(),
        quad_bytes = P::VALUE.tile.quad_bytes(),
        spill_bytes = P::VALUE.tile.spill_bytes(),

        patch_rows = P::VALUE.patch.rows,
        row_stride = P::VALUE.geometry.window.rows.stride,
        left_padding = P::VALUE.geometry.window.columns.before,
        top_rows = P::VALUE.rolling().rows.before,
        bottom_rows = P::VALUE.rolling().rows.after,
        left_units = P::VALUE.rolling().columns.before,
        middle_units = P::VALUE.rolling().columns.middle,
        right_units = P::VALUE.rolling().columns.after,
        read_columns = P::VALUE.rolling().read_columns,
        head_columns = P::VALUE.rolling().head_columns,
        steady_steps = P::VALUE.rolling().steady_steps,
        row_unroll = P::VALUE.rolling().row_unroll,
        edge_unroll = P::VALUE.rolling().edge_unroll,
        open_sums = P::VALUE.rolling().open_sums,
        weight_words = P::VALUE.rolling().weight_words,
        tile_words = P::VALUE.tile_words(),

        shift = P::VALUE.rounding.shift,
        rounds_negatives = P::VALUE.rounding.negatives,
        uniform = P::VALUE.rounding.uniform,
        rounding_words = P::VALUE.rounding.words(),

        optional_dsp = cfg!(optional_dsp),
        free_writeback = cfg!(dsp),
        pipelined_loads = cfg!(thumb2),
        load_reach = if cfg!(thumb2) { 4095 } else { 255 },
    }
}
