//! The plans that the kernels can run.

use super::{Method, Packing, Plan, Tile};
use crate::kernel::Backend;
use crate::window::{Axis, Convolution, MAX_VALUES, Sharing, Window, is_within};

/// The largest offset that a Thumb-2 load or store can encode, less room for one step.
const MAX_OFFSET: usize = 3900;

/// The most bytes that a step through the padded input may reach. With this and
/// [`Convolution::check`], a plan's arithmetic stays within 32 bits.
const MAX_REACH: usize = 1 << 26;

impl Tile {
    /// Whether the core has this tile, and the registers for it.
    pub const fn exists_on(&self, backend: Backend) -> bool {
        use {Backend::*, Method::*, Packing::*};
        let (lanes, block) = match (backend, self.method, self.packing) {
            (_, Slide | SlideDown, Bytes) | (Dsp, Slide | SlideDown, Halfwords) => (6, 1),
            (Dsp, Wide, Pairs | LongPairs) => (2, 4),
            (Dsp, Wide, Halfwords) if self.lanes == 4 => (4, 2),
            (Dsp, Roll, Halfwords) => (1, 1),
            (Dsp, Direct, Pairs | LongPairs) if self.lanes == 1 => (1, 6),
            (Dsp, Direct, Pairs | LongPairs) if self.block == 2 => (3, 2),
            (Dsp, Direct, Halfwords) => (6, 1),
            (Dsp, Winograd, Halfwords) if self.lanes == 4 => (4, 2),
            (Armv7m, Wide, Pairs | Halfwords) => (3, 2),
            (Armv7m, Direct, Pairs | Halfwords) => (1, 6),
            (Armv6m, Wide, Halfwords) => (1, 3),
            (Armv6m, Wide, Bytes) => (1, 8),
            _ => (0, 0),
        };
        self.lanes > 0 && self.lanes <= lanes && self.block > 0 && self.block <= block
    }
}

impl Plan {
    /// Whether the core's kernels can run this plan without leaving its memory.
    pub const fn check(&self, backend: Backend) -> bool {
        self.tile.exists_on(backend)
            && self.tile.unroll > 0
            && self.tile.unroll <= MAX_VALUES
            && self.rounding.shift < 32
            && self.is_a_layer()
            && self.tile.block <= self.group_maps()
            && self.patch_fits()
            && self.suits_method(backend)
    }

    const fn is_a_layer(&self) -> bool {
        /// The padded input, and one step beyond it.
        const fn reach(axis: Axis, inputs: usize) -> usize {
            axis.before + inputs + axis.after + axis.stride + axis.dilation - 2
        }
        let Convolution { input, window: Window { rows, columns }, .. } = self.geometry;
        // Nothing may be added or multiplied before the first check has bounded it.
        self.geometry.check().is_ok()
            && is_within(
                [reach(rows, input.height), reach(columns, input.width), input.channels],
                MAX_REACH,
            )
            && self.units().values() > 0
    }

    const fn patch_fits(&self) -> bool {
        let (patch, units) = (self.patch, self.units());
        patch.rows > 0
            && patch.columns > 0
            && patch.rows <= units.height
            && patch.columns <= units.width
            && (!self.pool || (patch.rows | patch.columns).is_multiple_of(2))
            && self.grid().0.step <= self.grid().0.len
            && self.grid().1.step <= self.grid().1.len
            && (self.tile.method.rolls() || self.offsets_fit_the_table())
    }

    const fn offsets_fit_the_table(&self) -> bool {
        let (y, x) = (self.patch.rows - 1, self.patch.columns - 1);
        self.source(y, x) <= u16::MAX as usize && self.destination(y, x) <= u16::MAX as usize
    }

    const fn suits_method(&self, backend: Backend) -> bool {
        let (geometry, lanes) = (&self.geometry, self.tile.lanes);
        let (rows, columns) = (self.window().rows, self.window().columns);
        let lane_reach = (lanes - 1) * self.lane_step();
        let loads_reach = match self.tile.method {
            Method::Wide => true,
            Method::Roll => self.can_roll(),
            Method::Direct => lane_reach < MAX_OFFSET,
            Method::Slide | Method::SlideDown => {
                lane_reach + columns.span() * self.column_step() < MAX_OFFSET
                    || matches!(backend, Backend::Armv6m)
            }
            Method::Winograd => {
                matches!((rows.size, rows.stride, rows.dilation), (3, 1, 1))
                    && matches!(geometry.sharing, Sharing::WeightsAndBias)
                    && columns.dilation == 1
                    && geometry.groups == 1
                    && geometry.input.channels.is_multiple_of(4)
                    && !self.rounding.uniform
                    && 5 * self.source_row() < MAX_OFFSET
                    && 5 * 2 * (lane_reach + self.run()) < MAX_OFFSET
            }
        };
        let stores_reach = (lanes - 1) * self.destination_lane_step() < MAX_OFFSET
            || matches!(backend, Backend::Armv6m);
        loads_reach && stores_reach && (lanes == 1 || !matches!(geometry.sharing, Sharing::Nothing))
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Patch, Rounding};
    use super::*;

    #[test]
    fn no_size_passes_by_wrapping() {
        let tile =
            Tile { method: Method::Wide, packing: Packing::Pairs, lanes: 1, block: 1, unroll: 1 };
        let plan = Plan {
            geometry: Convolution::dense(4, 4),
            pool: false,
            tile,
            patch: Patch { rows: 1, columns: 1 },
            rounding: Rounding { shift: 1, negatives: true, uniform: false },
        };
        assert!(plan.check(Backend::Dsp));
        let fields: [fn(&mut Plan) -> &mut usize; 13] = [
            |plan| &mut plan.geometry.input.height,
            |plan| &mut plan.geometry.input.width,
            |plan| &mut plan.geometry.input.channels,
            |plan| &mut plan.geometry.maps,
            |plan| &mut plan.geometry.groups,
            |plan| &mut plan.geometry.window.rows.size,
            |plan| &mut plan.geometry.window.rows.stride,
            |plan| &mut plan.geometry.window.rows.before,
            |plan| &mut plan.geometry.window.columns.dilation,
            |plan| &mut plan.geometry.window.columns.after,
            |plan| &mut plan.patch.rows,
            |plan| &mut plan.patch.columns,
            |plan| &mut plan.tile.unroll,
        ];
        // Four times each of these wraps to almost nothing, on this host or in 32 bits.
        for huge in [usize::MAX / 4 + 2, usize::MAX / 4 + 5, (1 << 30) + 1, usize::MAX] {
            for (first, second) in fields.iter().flat_map(|a| fields.iter().map(move |b| (a, b))) {
                let mut plan = plan;
                *second(&mut plan) = 4;
                *first(&mut plan) = huge;
                assert!(!plan.check(Backend::Dsp), "{plan:?}");
            }
        }
    }
}
