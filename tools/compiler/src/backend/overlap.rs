//! How far a kernel's output must stay below its input for the two to overlap.

use thumbnet::window::{Shape, Window};

/// A piece of a layer's work.
pub struct Piece {
    /// The lowest input byte that it reads.
    pub reads_from: usize,
    /// The end of the output that it writes.
    pub writes_to: usize,
}

impl Piece {
    /// The piece whose first unit is at (`y`, `x`).
    pub fn new(input: Shape, window: Window, (y, x): (usize, usize), writes_to: usize) -> Self {
        let row = (y * window.rows.stride).saturating_sub(window.rows.before);
        let column = (x * window.columns.stride).saturating_sub(window.columns.before);
        Self {
            reads_from: (row * input.width + column.min(input.width)) * input.channels,
            writes_to,
        }
    }
}

/// The lead that keeps every write below what is still to be read. If `reads_first`, a piece has
/// read all it needs before it writes.
pub fn lead(pieces: impl DoubleEndedIterator<Item = Piece>, reads_first: bool) -> usize {
    let (mut lead, mut later_reads) = (0, usize::MAX);
    for Piece { reads_from, writes_to } in pieces.rev() {
        let needed = if reads_first { later_reads } else { later_reads.min(reads_from) };
        lead = lead.max(writes_to.saturating_sub(needed));
        later_reads = later_reads.min(reads_from);
    }
    lead.next_multiple_of(4)
}

/// The lead of a kernel that works a pixel at a time, each of which pools `pool` units each way.
pub fn lead_by_pixels(input: Shape, window: Window, output: Shape, pool: usize) -> usize {
    let piece = |pixel: usize| {
        let unit = (pixel / output.width * pool, pixel % output.width * pool);
        Piece::new(input, window, unit, (pixel + 1) * output.channels)
    };
    lead((0..output.pixels()).map(piece), false)
}
