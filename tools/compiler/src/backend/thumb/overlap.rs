//! How far a tiled layer's output must stay below its input.

use thumbnet::step::thumb::plan::{Method, Plan};

use crate::backend::overlap::{Piece, lead};
use crate::lower::call::Lead;

/// The lead of a tiled layer.
pub fn tiled(plan: &Plan) -> Lead {
    let (input, window) = (plan.geometry.input, plan.geometry.window);
    let (output, halve) = (plan.output(), u32::from(plan.pool));
    let end =
        |y: usize, x: usize| ((y >> halve) * output.width + (x >> halve) + 1) * output.channels;
    let origins = (0..plan.patches()).map(|patch| plan.origin(patch));
    let (rows, columns, rolls) = (plan.patch.rows, plan.patch.columns, plan.tile.method.rolls());
    if rolls && !plan.pool && input.channels == output.channels {
        // Each channel is done on its own. Whole pixels apart, it writes only over its own input.
        let unit = |(y, x)| Piece::new(input, window, (y, x), end(y, x));
        let rows = origins.flat_map(|(top, _)| top..top + rows);
        let units = rows.flat_map(|y| (0..columns).map(move |x| (y, x)));
        return Lead { bytes: lead(units.map(unit), false), multiple: input.channels };
    }
    if plan.is_staged() || plan.pool || rolls {
        let patch = |(y, x)| Piece::new(input, window, (y, x), end(y + rows - 1, x + columns - 1));
        return lead(origins.map(patch), plan.pool || !rolls).into();
    }
    let tiles = origins.flat_map(|(top, left)| {
        (0..plan.tiles()).map(move |tile| {
            let lanes = (0..plan.tile.lanes).map(|lane| plan.lane(tile, lane));
            let pieces = lanes.map(|(y, x)| (top + y, left + x));
            pieces.map(|(y, x)| Piece::new(input, window, (y, x), end(y, x))).fold(
                Piece { reads_from: usize::MAX, writes_to: 0 },
                |all, lane| Piece {
                    reads_from: all.reads_from.min(lane.reads_from),
                    writes_to: all.writes_to.max(lane.writes_to),
                },
            )
        })
    });
    lead(tiles, plan.tile.method == Method::Wide && plan.geometry.groups == 1).into()
}
