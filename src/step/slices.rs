//! Running a program a slice at a time.

use core::future::poll_fn;
use core::ops::Range;
use core::task::Poll;

/// The most that it costs to find a call and enter it.
pub const CALL_CYCLES: u32 = 400;

/// What a [`Cursor`] knows of one call of a step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Task {
    /// The step's [rows](super::Step::rows).
    pub rows: u32,
    /// The most cycles that one of them takes.
    pub row_cycles: u32,
    /// The turns in which it runs.
    pub turns: Range<u32>,
    /// If it ends a loop, the loop's first task and its number of turns.
    pub repeats: Option<(u32, u32)>,
}

/// The next row to compute. All zeros is the start of a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Cursor {
    task: u32,
    turn: u32,
    row: u32,
}

impl Cursor {
    /// The start of a program.
    pub const START: Self = Self { task: 0, turn: 0, row: 0 };
    /// Past the end of any program.
    pub const END: Self = Self { task: u32::MAX, turn: 0, row: 0 };

    /// Where a turn of a stream starts, if its loop has this `first` task and so many `turns`. The
    /// first turn includes the tasks before the loop, and the last those after it.
    pub const fn at_turn((first, turns): (usize, usize), turn: usize) -> Self {
        match turn {
            0 => Self::START,
            _ if turn < turns => Self { task: first as u32, turn: turn as u32, row: 0 },
            _ => Self::END,
        }
    }

    /// Works towards `end` for at most `cycles`, but on at least one row. Says whether it got
    /// there. `call` is given the index of a task, the turn and the rows.
    #[inline(always)]
    pub fn advance(
        &mut self,
        tasks: &[Task],
        (end, mut cycles): (Self, u32),
        mut call: impl FnMut(usize, usize, Range<usize>),
    ) -> bool {
        let mut least = 1;
        while *self != end
            && let Some(task) = tasks.get(self.task as usize)
        {
            if task.turns.contains(&self.turn) {
                cycles = cycles.saturating_sub(CALL_CYCLES);
                let affordable = cycles.checked_div(task.row_cycles).unwrap_or(u32::MAX);
                let rows = affordable.max(least).min(task.rows.saturating_sub(self.row));
                if rows == 0 {
                    return false;
                }
                let first = self.row;
                self.row = first.wrapping_add(rows);
                call(self.task as usize, self.turn as usize, first as usize..self.row as usize);
                if self.row < task.rows {
                    return false;
                }
                (cycles, least) = (cycles.saturating_sub(rows.wrapping_mul(task.row_cycles)), 0);
            }
            let (next_task, next_turn) = (self.task.wrapping_add(1), self.turn.wrapping_add(1));
            (self.task, self.turn) = match task.repeats {
                Some((first, turns)) if next_turn < turns => (first, next_turn),
                Some(_) => (next_task, 0),
                None => (next_task, self.turn),
            };
            self.row = 0;
        }
        true
    }
}

/// Calls `slice` once in each poll, until it says that it has finished. In between, the executor
/// runs its other tasks.
pub fn in_slices(mut slice: impl FnMut() -> bool) -> impl Future<Output = ()> {
    poll_fn(move |context| {
        if slice() {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
}
