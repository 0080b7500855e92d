//! How a layer is cut up for the Cortex-M kernels. The compiler packs by these rules, and the
//! kernels run by them.
//!
//! The units of a layer are covered by equal *patches*, and each patch by equal *tiles*. Where a
//! size does not divide, the last one steps back over the one before it. A tile's *lanes* are the
//! units that it computes together, a *block* of maps at a time.

mod check;
mod constants;
mod roll;
mod tile;

pub use roll::{Rolling, Zones};
pub use tile::{Method, Packing, Rounding, Tile};

use crate::window::{Axis, Convolution, Shape, Window};

/// Everything that a layer's machine code depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    /// The layer.
    pub geometry: Convolution,
    /// Whether a 2x2 max-pool of stride 2 follows.
    pub pool: bool,
    /// The inner loop.
    pub tile: Tile,
    /// The units that one call of it covers.
    pub patch: Patch,
    /// How sums become int8.
    pub rounding: Rounding,
}

/// A rectangle of units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Patch {
    /// Its height.
    pub rows: usize,
    /// Its width.
    pub columns: usize,
}

/// Equal steps that cover a length. The last steps back to end where the length does.
#[derive(Clone, Copy, Debug)]
pub struct Cover {
    len: usize,
    step: usize,
}

impl Cover {
    /// The number of steps.
    pub const fn count(self) -> usize {
        self.len.div_ceil(self.step)
    }

    /// Where a step starts.
    #[inline(always)]
    pub const fn start(self, index: usize) -> usize {
        let (start, last) = (index * self.step, self.len - self.step);
        if start < last { start } else { last }
    }

    /// Where the step after the one at `start` starts, if there is one.
    #[inline(always)]
    pub const fn after(self, start: usize) -> Option<usize> {
        let (next, last) = (start + self.step, self.len - self.step);
        if start == last { None } else { Some(if next < last { next } else { last }) }
    }
}

/// A padded copy of one patch's input, at the start of the scratch space.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    /// The whole input.
    pub input: Shape,
    /// Rows in the copy.
    pub rows: usize,
    /// Pixels in each row.
    pub columns: usize,
    /// Bytes from one row to the next.
    pub row: usize,
    /// Bytes ahead of the first row, which align the part of it that is not padding.
    pub skew: usize,
    /// The size of the copy.
    pub bytes: usize,
    /// Whether one patch spans the layer's width.
    pub full_width: bool,
    /// The padding above and to the left of the input.
    pub before: (usize, usize),
}

/// Where things lie in the scratch space, in bytes, and in the constants, in words.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The gathered windows of one tile.
    pub columns: usize,
    /// The units of one patch, before pooling.
    pub unpooled: usize,
    /// The end of those.
    pub unpooled_end: usize,
    /// The size of the scratch space.
    pub scratch: usize,
    /// The constants start with the stream: the biases, weights and rounding of every block, in the
    /// order in which they are read. This is how far it moves with each patch, in a local layer.
    pub stream_step: usize,
    /// The biases of a layer that shares only its weights.
    pub biases: usize,
    /// How far those move with each patch.
    pub biases_step: usize,
    /// How far the table moves with each patch.
    pub table_step: usize,
}

/// The inputs that `units` adjacent windows cover.
const fn extent(axis: Axis, units: usize) -> usize {
    (units - 1) * axis.stride + axis.span()
}

impl Plan {
    /// The units that are computed: pooling drops an odd last row or column.
    pub const fn units(&self) -> Shape {
        let Shape { height, width, channels } = self.geometry.output();
        let mask = !(self.pool as usize);
        Shape::new(height & mask, width & mask, channels)
    }

    /// The shape that the layer writes.
    pub const fn output(&self) -> Shape {
        let Shape { height, width, channels } = self.units();
        Shape::new(height >> self.pool as u32, width >> self.pool as u32, channels)
    }

    /// Maps in each group.
    pub const fn group_maps(&self) -> usize {
        self.geometry.maps / self.geometry.groups
    }

    /// Groups in each pass of their loop: more than one if a sliding tile is unrolled beyond its rows.
    /// A layer of one pixel does so little for each group that it can use the most.
    pub const fn group_unroll(&self) -> usize {
        let most = if self.units().pixels() == 1 { 8 } else { 2 };
        match self.tile.unroll / self.window().rows.size {
            room @ 2.. if self.tile.method.slides() && self.group_maps() == 1 => {
                if room < most {
                    room
                } else {
                    most
                }
            }
            _ => 1,
        }
    }

    /// The rows of patches.
    pub const fn down(&self) -> Cover {
        Cover { len: self.units().height, step: self.patch.rows }
    }

    /// The columns of patches.
    pub const fn across(&self) -> Cover {
        Cover { len: self.units().width, step: self.patch.columns }
    }

    /// The number of patches.
    pub const fn patches(&self) -> usize {
        self.down().count() * self.across().count()
    }

    /// The row and column of a patch's first unit.
    pub const fn origin(&self, patch: usize) -> (usize, usize) {
        let across = self.across();
        (self.down().start(patch / across.count()), across.start(patch % across.count()))
    }

    /// Whether tiles read a [`Stage`] and not the input itself.
    pub const fn is_staged(&self) -> bool {
        let (Convolution { input, window, .. }, units) = (self.geometry, self.units());
        if self.tile.method.rolls() {
            return false;
        }
        matches!(self.tile.method, Method::Winograd)
            || window.rows.before + window.columns.before > 0
            || extent(window.rows, units.height) > input.height
            || extent(window.columns, units.width) > input.width
    }

    /// Whether the whole layer is one call of the tile.
    pub const fn is_one_plain_patch(&self) -> bool {
        self.patches() == 1 && !self.is_staged() && !self.pool
    }

    /// The stage that a patch needs.
    pub const fn stage(&self) -> Stage {
        let Convolution { input, window, .. } = self.geometry;
        let rows = extent(window.rows, self.patch.rows);
        let columns = extent(window.columns, self.patch.columns);
        let row = (columns * input.channels).next_multiple_of(4);
        let skew = (window.columns.before * input.channels).wrapping_neg() % 4;
        Stage {
            input,
            rows,
            columns,
            row,
            skew,
            bytes: (skew + rows * row).next_multiple_of(16),
            full_width: self.across().count() == 1,
            before: (window.rows.before, window.columns.before),
        }
    }

    /// Bytes from one row of what the tiles read to the next.
    pub const fn source_row(&self) -> usize {
        let input = self.geometry.input;
        if self.is_staged() { self.stage().row } else { input.width * input.channels }
    }

    /// Bytes from one row of what the tiles write to the next.
    pub const fn destination_row(&self) -> usize {
        self.geometry.maps * if self.pool { self.patch.columns } else { self.units().width }
    }

    /// The window as a tile sees it: on its side, if the tile slides down.
    pub const fn window(&self) -> Window {
        let Window { rows, columns } = self.geometry.window;
        if self.is_sideways() {
            Window { rows: columns, columns: rows }
        } else {
            Window { rows, columns }
        }
    }

    const fn is_sideways(&self) -> bool {
        matches!(self.tile.method, Method::SlideDown)
    }

    /// Bytes from one pixel to the next along a tile.
    pub const fn column_step(&self) -> usize {
        if self.is_sideways() { self.source_row() } else { self.geometry.input.channels }
    }

    /// Bytes from one row of the [`window`](Self::window) to the next.
    pub const fn row_step(&self) -> usize {
        let row = if self.is_sideways() { self.geometry.input.channels } else { self.source_row() };
        self.window().rows.dilation * row
    }

    /// Bytes from one lane's output to its neighbour's.
    pub const fn destination_lane_step(&self) -> usize {
        if self.is_sideways() { self.destination_row() } else { self.geometry.maps }
    }

    /// Runs of adjacent bytes in each row of a window: one, or one for each tap.
    pub const fn runs(&self) -> usize {
        let columns = self.geometry.window.columns;
        if columns.dilation == 1 && self.geometry.groups == 1 { 1 } else { columns.size }
    }

    /// Bytes in each run.
    pub const fn run(&self) -> usize {
        self.geometry.window.columns.size / self.runs() * self.geometry.group_channels()
    }

    /// Bytes from one run to the next.
    pub const fn tap_step(&self) -> usize {
        let step = self.geometry.window.columns.dilation * self.geometry.input.channels;
        if self.runs() == 1 { self.run() } else { step }
    }

    /// Bytes from one lane's window to its neighbour's.
    pub const fn lane_step(&self) -> usize {
        self.window().columns.stride * self.column_step()
    }

    /// Pairs of values in a window. A run of odd length ends in a pair that is half empty.
    pub const fn pairs(&self) -> usize {
        self.geometry.window.rows.size * self.runs() * self.run().div_ceil(2)
    }

    /// Whether every run starts at a multiple of four bytes.
    pub const fn reads_aligned_words(&self) -> bool {
        let skew = if self.is_staged() { self.stage().skew } else { 0 };
        let (units, geometry) = (self.units(), &self.geometry);
        let steps = skew
            | if units.width > 1 { self.lane_step() } else { 0 }
            | if units.height > 1 || geometry.window.rows.size > 1 { self.source_row() } else { 0 }
            | if self.runs() > 1 { self.tap_step() } else { 0 }
            | if geometry.groups > 1 { geometry.group_channels() } else { 0 };
        steps.is_multiple_of(4)
    }

    /// The tiles of a patch, down and across. Lanes that are gathered one by one can run on from
    /// one row into the next, if the rows are adjacent where they are written.
    const fn grid(&self) -> (Cover, Cover) {
        let (Patch { rows, columns }, (height, width)) = (self.patch, self.tile.size());
        let runs_on = matches!(self.tile.method, Method::Wide)
            && self.destination_row() == columns * self.geometry.maps;
        let (rows, columns) = if runs_on { (1, rows * columns) } else { (rows, columns) };
        (Cover { len: rows, step: height }, Cover { len: columns, step: width })
    }

    /// Tiles in a patch.
    pub const fn tiles(&self) -> usize {
        let (down, across) = self.grid();
        down.count() * across.count()
    }

    /// The row and column of a tile's lane within its patch.
    pub const fn lane(&self, tile: usize, lane: usize) -> (usize, usize) {
        let (down, across) = self.grid();
        let first =
            down.start(tile / across.count()) * across.len + across.start(tile % across.count());
        let unit = first + lane * if self.is_sideways() { across.len } else { 1 };
        (unit / self.patch.columns, unit % self.patch.columns)
    }
}
