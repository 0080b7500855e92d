//! The order of an LSTM's work.

use core::ops::Range;

use crate::step::int16::split;

/// The sizes of an LSTM. A row is a span of its units, at one time of one sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sequence {
    /// Separate sequences, each with a state of its own.
    pub batch: usize,
    /// The length of each.
    pub times: usize,
    /// Whether time is the outermost axis.
    pub time_major: bool,
    /// Values that it reads at each time.
    pub inputs: usize,
    /// Values that it writes at each time.
    pub units: usize,
    /// The most units in a row.
    pub span: usize,
}

/// The values that one row works on.
pub(super) struct Row {
    pub units: Range<usize>,
    /// In the input.
    pub input: Range<usize>,
    /// Every unit's, in each state.
    pub state: Range<usize>,
    /// Its own units', in each state.
    pub updated: Range<usize>,
    /// Its own units', in the output.
    pub output: Range<usize>,
}

impl Sequence {
    #[inline(always)]
    fn spans(&self) -> usize {
        self.units.div_ceil(self.span.max(1))
    }

    #[inline(always)]
    pub(super) fn rows(&self) -> usize {
        self.batch * self.times * self.spans()
    }

    #[inline(always)]
    pub(super) fn row(&self, row: usize) -> Option<Row> {
        let (position, span) = split(row, self.spans())?;
        let sequence = match self.time_major || self.batch == 1 {
            true => split(position, self.batch)?.1,
            false => split(position, self.times)?.0,
        };
        let first = span * self.span;
        let len = (self.units - first).min(self.span);
        let (input, state) = (position * self.inputs, sequence * self.units);
        let output = position * self.units + first;
        Some(Row {
            units: first..first + len,
            input: input..input + self.inputs,
            state: state..state + self.units,
            updated: state + first..state + first + len,
            output: output..output + len,
        })
    }
}
