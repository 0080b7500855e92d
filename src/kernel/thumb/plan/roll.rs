//! The shape of a rolling tile's work. `asm/roll.s` says how it is done.

use super::Plan;
use crate::window::{Axis, Sharing};

/// The units along an axis: those that reach the padding before it, those that reach none, and
/// those that reach the padding after it.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "they are listed above")]
pub struct Zones {
    pub before: usize,
    pub middle: usize,
    pub after: usize,
}

impl Zones {
    const fn new(axis: Axis, inputs: usize, units: usize) -> Self {
        let end = min(Axis { after: 0, ..axis }.outputs(inputs), units);
        let before = min(axis.before.div_ceil(axis.stride), end);
        Self { before, middle: end - before, after: units - end }
    }

    /// The kinds of unit that need a bias each. All of the middle is one.
    pub const fn kinds(&self) -> usize {
        self.before + 1 + self.after
    }

    /// A unit of each kind.
    pub fn samples(self) -> impl Iterator<Item = usize> + Clone {
        let end = self.before + self.middle;
        (0..=self.before).chain(end..end + self.after)
    }
}

/// How a plan would roll.
#[derive(Clone, Copy, Debug)]
pub struct Rolling {
    /// Down the layer.
    pub rows: Zones,
    /// Across the layer.
    pub columns: Zones,
    /// The columns of input that a row reads.
    pub read_columns: usize,
    /// The first of those, which differ from the rest.
    pub head_columns: usize,
    /// The strides after them that are all alike.
    pub steady_steps: usize,
    /// Rows in each pass of their loop: two if the tile is unrolled beyond a row.
    pub row_unroll: usize,
    /// Steps in each pass along the top and the bottom row, which in a tall layer matter little.
    pub edge_unroll: usize,
    /// The most sums that have begun and are not done.
    pub open_sums: usize,
    /// Words of weights for each map.
    pub weight_words: usize,
}

impl Rolling {
    /// The most kinds of unit in a row, whose biases wait on the stack.
    pub(super) const MOST_KINDS: usize = 7;

    /// The registers for weights, open sums and a column. The other five hold two pointers, the
    /// bias, the multiplier and the addend.
    const REGISTERS: usize = 9;

    /// The registers that are left for a column, which needs two and can use three.
    pub const fn column_registers(&self) -> usize {
        Self::REGISTERS.saturating_sub(self.weight_words + self.open_sums)
    }

    /// Words of the stream for each map: its weights, multiplier, addend and biases.
    pub(super) const fn map_words(&self) -> usize {
        self.weight_words + 2 + self.rows.kinds() * self.columns.kinds()
    }
}

const fn min(a: usize, b: usize) -> usize {
    if a < b { a } else { b }
}

impl Plan {
    /// How it would roll, whatever its method.
    pub const fn rolling(&self) -> Rolling {
        let (input, window, units) = (self.geometry.input, self.geometry.window, self.units());
        let Axis { size: taps, stride, before, .. } = window.columns;
        let columns = Zones::new(window.columns, input.width, units.width);
        let head_columns = match taps.saturating_sub(stride + before) {
            0 => (before > 0) as usize,
            head => head,
        };
        let steady_end = ((columns.before + columns.middle) * stride).saturating_sub(before);
        let (pairs, singles) = (window.rows.size / 2 * taps, window.rows.size % 2 * taps);
        Rolling {
            rows: Zones::new(window.rows, input.height, units.height),
            columns,
            read_columns: min(
                input.width,
                ((units.width - 1) * stride + taps).saturating_sub(before),
            ),
            head_columns,
            steady_steps: steady_end.saturating_sub(head_columns) / stride,
            row_unroll: if self.tile.unroll >= 2 * units.width { 2 } else { 1 },
            edge_unroll: if units.height > 12 {
                min(self.tile.unroll, 3)
            } else {
                self.tile.unroll
            },
            open_sums: if taps == 1 { 1 } else { (taps - 1).div_ceil(stride) },
            weight_words: pairs + singles / 2 + 1,
        }
    }

    /// Whether the rolling tile can run it.
    pub(super) const fn can_roll(&self) -> bool {
        let (geometry, rolling) = (&self.geometry, self.rolling());
        let (rows, columns) = (geometry.window.rows, geometry.window.columns);
        let most_padding = (rows.size == 3) as usize;
        // Every patch needs a row that is no edge.
        let edges = rolling.rows.kinds() - 1;
        let edges = if self.patch.rows == self.units().height { edges } else { min(edges, 1) };
        matches!(geometry.sharing, Sharing::WeightsAndBias)
            && geometry.group_channels() == 1
            && (geometry.groups == 1 || self.group_maps() == 1)
            && rows.size <= 3
            && rows.dilation == 1
            && rows.before <= most_padding
            && rows.after <= most_padding
            && rolling.rows.middle > 0
            && columns.dilation == 1
            && columns.stride <= columns.size
            && columns.before < columns.size
            && columns.after < columns.size
            && rolling.columns.middle > 0
            && rolling.columns.kinds() <= Rolling::MOST_KINDS
            && rolling.column_registers() >= 2
            && self.patch.rows > edges
            && self.patch.columns == self.units().width
            && !self.rounding.uniform
            // Stores reach with their offset alone, and loads with one addition of eight bits.
            && 2 * columns.size * geometry.maps < 4096
            && 3 * self.source_row() < 1 << 19
    }

    /// The table's word for a patch: bit 0 if it has the top edge, and bit 1 if the bottom.
    pub(super) const fn edges(&self, patch: usize) -> u32 {
        let rows = self.rolling().rows;
        let (top, bottom) = (patch == 0, patch + 1 == self.patches());
        (top && rows.before > 0) as u32 | ((bottom && rows.after > 0) as u32) << 1
    }
}
