//! The sizes of a layer's constants and scratch space, and its table of tiles.

use super::{Layout, Method, Packing, Plan};
use crate::window::Sharing;

impl Plan {
    /// Halfwords in a tile's entry: where it writes, then where each gathered lane reads.
    pub const fn entry_len(&self) -> usize {
        1 + if matches!(self.tile.method, Method::Wide) { self.tile.lanes } else { 1 }
    }

    /// Words in the table, which a patch of one unit does without. A rolling tile has a word for
    /// each patch, if they differ in their edges.
    pub const fn table_words(&self) -> usize {
        if self.tile.method.rolls() {
            let differ = self.patches() > 1 && self.rolling().rows.kinds() > 1;
            return if differ { self.patches() } else { 0 };
        }
        match self.patch.rows * self.patch.columns {
            1 => 0,
            _ => (self.tiles() * self.entry_len()).div_ceil(2),
        }
    }

    /// A word of the table.
    pub const fn table_word(&self, index: usize) -> u32 {
        if self.tile.method.rolls() {
            return self.edges(index);
        }
        (self.offset(2 * index) | self.offset(2 * index + 1) << 16) as u32
    }

    const fn offset(&self, index: usize) -> usize {
        let (tile, field) = (index / self.entry_len(), index % self.entry_len());
        if tile == self.tiles() {
            return 0;
        }
        let (y, x) = self.lane(tile, field.saturating_sub(1));
        if field == 0 { self.destination(y, x) } else { self.source(y, x) }
    }

    /// Where the window of a patch's unit starts.
    pub(super) const fn source(&self, y: usize, x: usize) -> usize {
        let (window, channels) = (self.geometry.window, self.geometry.input.channels);
        y * window.rows.stride * self.source_row() + x * window.columns.stride * channels
    }

    /// Where a patch's unit is written.
    pub(super) const fn destination(&self, y: usize, x: usize) -> usize {
        y * self.destination_row() + x * self.geometry.maps
    }

    /// Bytes of weights in a filter that slides. Three halfwords take two words, as two pairs.
    pub const fn slide_bytes(&self) -> usize {
        let taps = self.window().columns.size;
        let row =
            if self.tile.is_prescaled() { taps / 3 * 8 + (taps % 3).div_ceil(2) * 4 } else { taps };
        self.geometry.filter_len() / taps * row
    }

    /// Words of the stream that a block of `maps` maps reads.
    const fn block_words(&self, maps: usize) -> usize {
        if maps == 0 {
            return 0;
        }
        let geometry = &self.geometry;
        let words = maps.div_ceil(self.tile.packing.maps_per_word());
        let weights = match (self.tile.method, self.tile.packing) {
            (Method::Slide | Method::SlideDown, _) => self.slide_bytes().div_ceil(4),
            (Method::Roll, _) => return self.rolling().map_words(),
            (Method::Winograd, _) => geometry.filter_len() * maps,
            (_, Packing::Bytes) => geometry.filter_len() * words,
            _ => self.pairs() * words,
        };
        let biases = if matches!(geometry.sharing, Sharing::Weights) { 0 } else { maps };
        let roundings = if self.rounding.uniform { 1 } else { maps };
        biases + weights + roundings * self.rounding.words()
    }

    /// Words of the stream that a tile reads.
    pub const fn tile_words(&self) -> usize {
        let (maps, block) = (self.group_maps(), self.tile.block);
        let group = maps / block * self.block_words(block) + self.block_words(maps % block);
        self.geometry.groups * group
    }

    /// Words in all the constants: the stream, then any biases of units.
    pub const fn constant_words(&self) -> usize {
        let layout = self.layout();
        layout.biases + self.patches() * layout.biases_step
    }

    /// Where everything lies.
    pub const fn layout(&self) -> Layout {
        let (geometry, tile) = (&self.geometry, &self.tile);
        let columns = if self.is_staged() { self.stage().bytes } else { 0 };
        let gathered = match (tile.method, tile.packing) {
            (Method::Direct | Method::Slide | Method::SlideDown | Method::Roll, _) => 0,
            (Method::Wide, Packing::Bytes) => geometry.filter_len().next_multiple_of(4),
            (Method::Wide, _) => 4 * self.pairs() * tile.lanes,
            (Method::Winograd, _) => 6 * 2 * (3 * self.lane_step() + self.run()),
        };
        let unpooled = columns + gathered;
        let unpooled_end = unpooled + self.pool as usize * self.patch.rows * self.destination_row();

        let (stream_step, biases_step) = match geometry.sharing {
            Sharing::WeightsAndBias => (0, 0),
            Sharing::Weights => (0, self.tiles() * tile.lanes * geometry.maps),
            Sharing::Nothing => (self.tiles() * self.tile_words(), 0),
        };
        let stream_len =
            if stream_step == 0 { self.tile_words() } else { self.patches() * stream_step };
        Layout {
            columns,
            unpooled,
            unpooled_end,
            scratch: unpooled_end.next_multiple_of(4),
            stream_step,
            biases: stream_len,
            biases_step,
            table_step: (tile.method.rolls() && self.table_words() > 0) as usize,
        }
    }
}
