//! How far a kernel's output must stay below its input for the two to overlap.

use thumbnet::int8::plan::{Method, Plan};
use thumbnet::window::Convolution;

use super::Spec;

/// A piece of a layer's work.
struct Piece {
    /// The lowest input byte that it reads.
    reads_from: usize,
    /// The end of the output that it writes.
    writes_to: usize,
}

impl Piece {
    /// The piece whose first unit is at (`y`, `x`).
    fn new(geometry: &Convolution, (y, x): (usize, usize), writes_to: usize) -> Self {
        let Convolution { input, window, .. } = geometry;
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
fn lead(pieces: impl DoubleEndedIterator<Item = Piece>, reads_first: bool) -> usize {
    let (mut lead, mut later_reads) = (0, usize::MAX);
    for Piece { reads_from, writes_to } in pieces.rev() {
        let needed = if reads_first { later_reads } else { later_reads.min(reads_from) };
        lead = lead.max(writes_to.saturating_sub(needed));
        later_reads = later_reads.min(reads_from);
    }
    lead.next_multiple_of(4)
}

/// The lead of the portable kernel, which works a pixel at a time.
pub fn portable(spec: &Spec) -> usize {
    let (output, pool) = (spec.output(), spec.pool_size());
    let piece = |pixel: usize| {
        let unit = (pixel / output.width * pool, pixel % output.width * pool);
        Piece::new(&spec.geometry, unit, (pixel + 1) * output.channels)
    };
    lead((0..output.pixels()).map(piece), false)
}

/// The lead of a tiled layer.
pub fn tiled(plan: &Plan) -> usize {
    let (output, halve) = (plan.output(), u32::from(plan.pool));
    let end =
        |y: usize, x: usize| ((y >> halve) * output.width + (x >> halve) + 1) * output.channels;
    let origins = (0..plan.patches()).map(|patch| plan.origin(patch));
    if plan.is_staged() || plan.pool {
        let (rows, columns) = (plan.patch.rows, plan.patch.columns);
        let patch = |(y, x)| Piece::new(&plan.geometry, (y, x), end(y + rows - 1, x + columns - 1));
        return lead(origins.map(patch), true);
    }
    let tiles = origins.flat_map(|(top, left)| {
        (0..plan.tiles()).map(move |tile| {
            let lanes = (0..plan.tile.lanes).map(|lane| plan.lane(tile, lane));
            let pieces = lanes.map(|(y, x)| (top + y, left + x));
            pieces.map(|(y, x)| Piece::new(&plan.geometry, (y, x), end(y, x))).fold(
                Piece { reads_from: usize::MAX, writes_to: 0 },
                |all, lane| Piece {
                    reads_from: all.reads_from.min(lane.reads_from),
                    writes_to: all.writes_to.max(lane.writes_to),
                },
            )
        })
    });
    lead(tiles, plan.tile.method == Method::Wide && plan.geometry.groups == 1)
}
