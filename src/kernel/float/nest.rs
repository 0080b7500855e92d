//! The loops of a layer with weights, cut into blocks that avoid the padding.

use core::ops::Range;

use super::product::Loop;
use super::{WrongSize, require, require_len, require_shape, require_window};
use crate::window::{Axis, Convolution, Sharing};

/// The tensor that each of a loop's steps moves.
pub const INPUT: usize = 0;
pub const WEIGHT: usize = 1;
pub const OUTPUT: usize = 2;

/// The loops of a whole layer. Their steps move the input, the weights and the output.
pub struct Nest<'a> {
    geometry: &'a Convolution,
    /// Values in the output.
    pub units: usize,
    pub groups: Loop,
    /// Within a group.
    pub maps: Loop,
    /// Within a group.
    pub channels: Loop,
    /// Down and across the output.
    pixels: [Loop; 2],
    /// Down and across the window.
    taps: [Loop; 2],
}

/// Outputs and taps of which every pair falls on the input.
pub struct Block {
    /// One turn of this reaches the first triple.
    pub start: Loop,
    /// The longer loop over the pixels, if they share their weights.
    pub side: Loop,
    /// The other loops over the pixels, the longer first.
    pub pixels: [Loop; 2],
    /// Over a filter, innermost first, in as few loops as possible.
    pub taps: [Loop; 3],
}

impl<'a> Nest<'a> {
    /// Checks the geometry against the lengths of the input, the weights and the output.
    #[inline(always)]
    pub fn new(
        geometry: &'a Convolution,
        lens: [usize; 3],
        lanes: usize,
    ) -> Result<Self, WrongSize> {
        let Convolution { input, window, maps, groups, sharing } = geometry;
        require_window(window)?;
        require_shape(lens[INPUT], input, lanes)?;
        let output = geometry.output();
        require_shape(lens[OUTPUT], &output, lanes)?;
        let channels = geometry.group_channels();
        let group_maps = maps.checked_div(*groups).ok_or(WrongSize)?;
        require(channels * groups == input.channels && group_maps * groups == *maps)?;
        let (rows, columns) = (&window.rows, &window.columns);
        let filters = if *sharing == Sharing::Nothing { output.values() } else { *maps };
        require_len(lens[WEIGHT], [filters, rows.size, columns.size, channels])?;

        let filter = window.taps() * channels;
        let own = if *sharing == Sharing::Nothing { maps * filter } else { 0 };
        let (pixel, line) = (input.channels, input.width * input.channels);
        let over = |len, steps| Loop { len, steps };
        Ok(Self {
            geometry,
            units: output.values(),
            groups: over(*groups, [channels, group_maps * filter, group_maps]),
            maps: over(group_maps, [0, filter, 1]),
            channels: over(channels, [1, 1, 0]),
            pixels: [
                over(
                    output.height,
                    [rows.stride.wrapping_mul(line), output.width * own, output.width * maps],
                ),
                over(output.width, [columns.stride.wrapping_mul(pixel), own, *maps]),
            ],
            taps: [
                over(rows.size, [rows.dilation.wrapping_mul(line), columns.size * channels, 0]),
                over(columns.size, [columns.dilation.wrapping_mul(pixel), channels, 0]),
            ],
        })
    }

    #[inline(always)]
    pub fn is_local(&self) -> bool {
        self.geometry.sharing == Sharing::Nothing
    }

    /// Over the biases, moving `b` and `c`.
    #[inline(always)]
    pub fn biases(&self) -> Loop {
        let shared = self.geometry.sharing == Sharing::WeightsAndBias;
        Loop { len: if shared { self.geometry.maps } else { self.units }, steps: [0, 1, 1] }
    }

    #[inline(always)]
    pub fn each_block(&self, cut: Cut, mut visit: impl FnMut(&Block)) {
        let Convolution { input, window, .. } = self.geometry;
        let mut rows = Spans::new(&window.rows, input.height, self.pixels[0].len, cut);
        while let Some(down) = rows.next() {
            let mut columns = Spans::new(&window.columns, input.width, self.pixels[1].len, cut);
            while let Some(across) = columns.next() {
                visit(&self.block(&down, &across));
            }
        }
    }

    #[inline(always)]
    fn block(&self, down: &Span, across: &Span) -> Block {
        let Convolution { input, window, .. } = self.geometry;
        let part =
            |along: &Loop, range: &Range<usize>| Loop { len: range.end - range.start, ..*along };
        let [_, filters, maps] = self.pixels[1].steps;
        let pixel = down.outputs.start * self.pixels[1].len + across.outputs.start;
        let tap = down.taps.start * window.columns.size + across.taps.start;
        let y = window.rows.input(down.outputs.start, down.taps.start);
        let x = window.columns.input(across.outputs.start, across.taps.start);
        let steps = [
            (y * input.width + x) * input.channels,
            pixel * filters + tap * self.channels.len,
            pixel * maps,
        ];

        let (rows, columns) =
            (part(&self.pixels[0], &down.outputs), part(&self.pixels[1], &across.outputs));
        let (long, short) = if rows.len > columns.len { (rows, columns) } else { (columns, rows) };
        let (side, pixels) =
            if self.is_local() { (Loop::ONCE, [long, short]) } else { (long, [short, Loop::ONCE]) };

        let (rows, columns) = (part(&self.taps[0], &down.taps), part(&self.taps[1], &across.taps));
        let taps = if columns.steps[INPUT] == self.channels.len || columns.len == 1 {
            [Loop { len: columns.len * self.channels.len, ..self.channels }, rows, Loop::ONCE]
        } else if self.channels.len == 1 {
            [columns, rows, Loop::ONCE]
        } else {
            [self.channels, columns, rows]
        };
        Block { start: Loop { len: 1, steps }, side, pixels, taps }
    }
}

/// How an axis is cut.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    /// Each output is in one block, with all its taps.
    ByOutputs,
    /// Each tap is in one block, with all its outputs.
    ByTaps,
}

/// One axis of a [`Block`]. Neither range is empty.
struct Span {
    outputs: Range<usize>,
    taps: Range<usize>,
}

/// The spans of an axis.
struct Spans<'a> {
    axis: &'a Axis,
    inputs: usize,
    /// The count and the step of what is cut, which is outputs or taps, and of the other.
    major: (usize, usize),
    minor: (usize, usize),
    cut: Cut,
    done: usize,
}

impl<'a> Spans<'a> {
    #[inline(always)]
    fn new(axis: &'a Axis, inputs: usize, outputs: usize, cut: Cut) -> Self {
        let (outputs, taps) = ((outputs, axis.stride), (axis.size, axis.dilation));
        let (major, minor) = if cut == Cut::ByOutputs { (outputs, taps) } else { (taps, outputs) };
        Self { axis, inputs, major, minor, cut, done: 0 }
    }

    #[inline(always)]
    fn next(&mut self) -> Option<Span> {
        let ((count, step), (minor_count, minor_step)) = (self.major, self.minor);
        let (first, end) = (self.axis.before, self.axis.before + self.inputs);
        while self.done < count {
            let (start, position) = (self.done, self.done * step);
            let reach = (minor_count - 1) * minor_step;
            let minor = if position >= first && position + reach < end {
                // Nothing is clipped, from here to the far edge.
                self.done = ((end - reach - 1).checked_div(step)? + 1).min(count);
                0..minor_count
            } else {
                self.done += 1;
                let below = |edge: usize| {
                    (edge.saturating_sub(position) + minor_step - 1).checked_div(minor_step)
                };
                below(first)?..below(end)?.min(minor_count)
            };
            if minor.start < minor.end {
                return Some(match self.cut {
                    Cut::ByOutputs => Span { outputs: start..self.done, taps: minor },
                    Cut::ByTaps => Span { outputs: minor, taps: start..self.done },
                });
            }
        }
        None
    }
}
