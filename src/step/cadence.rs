//! When the rows that arrive in a stream make work due.

use core::ops::Range;

/// How a stream takes its rows.
///
/// If windows overlap, a chunk is one hop and the program has one turn, which runs for every chunk.
/// Otherwise each chunk of a window gets a turn of its own, and the last gets all that are left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cadence {
    /// The rows that an answer is about.
    pub window: u32,
    /// The rows from one answer to the next.
    pub hop: u32,
    /// The rows that are collected before any work is done.
    pub chunk: u32,
    /// The rows by which the first chunk is short. They are missing at its start.
    pub lead: u32,
    /// The turns that lead to an answer.
    pub turns: u32,
}

/// How far a stream has got. No count grows past a window or a hop, so it can run for ever.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Position {
    /// The rows that the next answer has so far.
    rows: u32,
    /// Of those, the ones in the chunk.
    collected: u32,
    turn: u32,
    /// Rows that are still to come before the next window starts.
    gap: u32,
}

impl Position {
    /// Before the first row.
    pub const START: Self = Self { rows: 0, collected: 0, turn: 0, gap: 0 };
}

/// What to do with one row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Due {
    /// Its place in the chunk.
    pub slot: usize,
    /// The turns to run once it is there; often none.
    pub turns: Range<usize>,
    /// Whether they give an answer.
    pub answers: bool,
}

impl Cadence {
    /// Whether one window shares rows with the next.
    #[inline(always)]
    pub const fn overlaps(&self) -> bool {
        self.hop < self.window
    }

    /// Counts a row. Gives `None` if it lies between two windows.
    #[inline(always)]
    pub fn push(&self, at: &mut Position) -> Option<Due> {
        let Self { window, hop, chunk, lead, turns } = *self;
        if hop > window && at.gap > 0 {
            at.gap -= 1;
            return None;
        }
        if at.rows == 0 {
            at.collected = lead;
        }
        let (slot, first) = (at.collected, at.turn);
        (at.rows, at.collected) = (at.rows.wrapping_add(1), slot.wrapping_add(1));
        let answers = at.rows == window;
        let end = if answers {
            let (rows, gap) = (window.saturating_sub(hop), hop.saturating_sub(window));
            *at = Position { rows, gap, ..Position::START };
            turns
        } else if at.collected == chunk {
            (at.collected, at.turn) = (0, first.wrapping_add(u32::from(!self.overlaps())));
            first.wrapping_add(1)
        } else {
            first
        };
        Some(Due { slot: slot as usize, turns: first as usize..end as usize, answers })
    }
}
