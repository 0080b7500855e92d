//! A stream as a subject. A case is the rows that lead to the next answer.

use super::model::{self, HOP, INPUT_LEN, Row, WINDOW};

#[repr(C)]
pub struct Memory {
    pub stream: model::Stream,
    /// The rows of this case that are timed. Like all below, they are the harness's own.
    rows: [Row; HOP],
    count: usize,
}

impl Memory {
    /// Leaves a stream part of the way through a hop, with junk in it, and resets it.
    #[inline(always)]
    pub fn use_and_reset(&mut self) {
        for _ in 0..WINDOW + HOP / 2 {
            super::push(&mut self.stream, &[77 as _; INPUT_LEN]);
        }
        self.stream.reset();
    }

    /// The first case is a whole window, of which only the last hop is timed.
    #[inline(always)]
    pub fn load(&mut self, port: &mut crate::Port) {
        let is_first = self.count == 0;
        for _ in HOP..if is_first { WINDOW } else { 0 } {
            port.read(&mut self.rows[0]);
            super::push(&mut self.stream, &self.rows[0]);
        }
        self.count = if is_first { WINDOW.min(HOP) } else { HOP };
        for row in self.rows.iter_mut().take(self.count) {
            port.read(row);
        }
    }

    #[inline(always)]
    pub fn run(&mut self) {
        for (index, row) in self.rows.iter().enumerate().take(self.count) {
            if super::push(&mut self.stream, row) != (index + 1 == self.count) {
                // SAFETY: an answer out of time ends the run with a fault.
                unsafe { core::arch::asm!("udf #0", options(noreturn)) };
            }
        }
    }
}
