//! The plans that the kernels can run.

use super::{Core, Method, Packing, Plan, Tile};
use crate::window::{Axis, Sharing};

/// The largest offset that a Thumb-2 load or store can encode, less room for one step.
const REACH: usize = 3900;

/// Keeps every product of sizes inside 32 bits.
const LARGEST: usize = 1 << 24;

impl Tile {
    /// Whether the core has this tile, and the registers for it.
    pub const fn exists_on(&self, core: Core) -> bool {
        use {Core::*, Method::*, Packing::*};
        let (lanes, block) = match (core, self.method, self.packing) {
            (_, Slide | SlideDown, Bytes) | (Dsp, Slide | SlideDown, Halfwords) => (6, 1),
            (Dsp, Wide, Pairs | LongPairs) => (2, 4),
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
    pub const fn check(&self, core: Core) -> bool {
        self.tile.exists_on(core)
            && self.tile.unroll > 0
            && self.rounding.shift < 32
            && self.is_a_layer()
            && self.tile.block <= self.group_maps()
            && self.patch_fits()
            && self.suits_method(core)
    }

    const fn is_a_layer(&self) -> bool {
        const fn is_sound(axis: Axis) -> bool {
            let all = axis.size | axis.stride | axis.dilation | axis.before | axis.after;
            axis.size > 0 && axis.stride > 0 && axis.dilation > 0 && all < LARGEST
        }
        let geometry = &self.geometry;
        is_sound(geometry.window.rows)
            && is_sound(geometry.window.columns)
            && geometry.groups > 0
            && geometry.input.channels.is_multiple_of(geometry.groups)
            && geometry.maps.is_multiple_of(geometry.groups)
            && geometry.input.values() > 0
            && self.units().values() > 0
            && (geometry.input.values() | self.units().values() | geometry.filter_len()) < LARGEST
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
            && self.source(patch.rows - 1, patch.columns - 1) <= u16::MAX as usize
            && self.destination(patch.rows - 1, patch.columns - 1) <= u16::MAX as usize
    }

    const fn suits_method(&self, core: Core) -> bool {
        let (geometry, lanes) = (&self.geometry, self.tile.lanes);
        let (rows, columns) = (self.window().rows, self.window().columns);
        let lane_reach = (lanes - 1) * self.lane_step();
        let loads_reach = match self.tile.method {
            Method::Wide => true,
            Method::Direct => lane_reach < REACH,
            Method::Slide | Method::SlideDown => {
                lane_reach + columns.span() * self.column_step() < REACH
                    || matches!(core, Core::Armv6m)
            }
            Method::Winograd => {
                matches!((rows.size, rows.stride, rows.dilation), (3, 1, 1))
                    && matches!(geometry.sharing, Sharing::WeightsAndBias)
                    && columns.dilation == 1
                    && geometry.groups == 1
                    && geometry.input.channels.is_multiple_of(4)
                    && !self.rounding.uniform
                    && 5 * self.source_row() < REACH
                    && 5 * 2 * (lane_reach + self.run()) < REACH
            }
        };
        let stores_reach =
            (lanes - 1) * self.destination_lane_step() < REACH || matches!(core, Core::Armv6m);
        loads_reach && stores_reach && (lanes == 1 || !matches!(geometry.sharing, Sharing::Nothing))
    }
}
