//! Takes one window through the front of a model in bands, so that no large tensor is ever whole.
//!
//! Each turn of a loop gives every tensor its next band. A band lags behind the input by the rows
//! that its windows look ahead, so the first and last turns have bands that hang over the ends.

use std::collections::HashMap;
use std::ops::Range;

use num_integer::lcm;
use thumbnet::window::Axis;

use super::Streamed;
use super::flow::{Flow, Rule};
use super::pieces::{Cutter, Piece};
use crate::graph::{LoopEnd, LoopStart, Op, Stack, TensorId};
use crate::ops::keep::Keep;
use crate::passes::fuse::Fused;

/// Enough to try every phase of five strides of 2.
const MOST_LEADS: usize = 32;

/// Where the bands of the input come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feed {
    /// The whole input is in the arena.
    Whole,
    /// The caller supplies a band before each turn.
    Chunks,
}

/// One way to cut a window into bands.
#[derive(Clone, Copy, Debug)]
pub struct Bands {
    /// The rows of the input in each turn.
    chunk: usize,
    /// The steps that may stream.
    depth: usize,
}

/// The band of a tensor. In turn `n` it starts at row `n * piece.rows - lag`.
#[derive(Clone, Copy)]
struct Band {
    piece: Piece,
    lag: usize,
}

impl Band {
    /// The turns in which it lies on a tensor of so many rows.
    fn turns(self, rows: usize) -> Range<usize> {
        self.lag / self.piece.rows..(rows + self.lag).div_ceil(self.piece.rows)
    }
}

/// Padding becomes rows of its value, so it must have one.
fn suits(_: usize, rule: &Rule) -> bool {
    !rule.pads() || rule.window.padding.is_some()
}

/// The lag of each tensor that streams, if the input's is `lead`.
fn lags(flow: &Flow, streaming: &[bool], lead: usize) -> HashMap<TensorId, usize> {
    let mut lags = HashMap::from([(flow.input(), lead)]);
    for (step, rule) in flow.streamed(streaming) {
        let (latest, Axis { size, stride, .. }) =
            (flow.rowed_inputs(step).map(|(_, id)| lags[&id]).max(), rule.reach);
        let ahead =
            (latest.unwrap_or(0) + size).saturating_add_signed(rule.start()).saturating_sub(stride);
        lags.insert(flow.output(step), ahead.div_ceil(stride));
    }
    lags
}

/// The row of its inputs at which a step starts to read in the first turn.
fn first_read(rule: &Rule, lag: usize) -> isize {
    rule.start() - (lag * rule.reach.stride) as isize
}

/// The size of all the histories.
fn kept_bytes(flow: &Flow, streaming: &[bool], lead: usize) -> usize {
    let lags = &lags(flow, streaming, lead);
    let of_step = |(step, rule)| {
        let first = first_read(rule, lags[&flow.output(step)]);
        flow.rowed_inputs(step).map(move |(_, id)| {
            let late = -(lags[&id] as isize) - first;
            late.max(0) as usize * flow.given.graph[id].bytes() / flow.tensors[&id].rows
        })
    };
    flow.streamed(streaming).flat_map(of_step).sum()
}

impl Bands {
    /// The ways that are worth trying.
    pub fn candidates(flow: &Flow) -> Vec<Self> {
        let ways = |depth| {
            let streaming = flow.streaming(depth, suits);
            let steps = flow.given.steps.iter().zip(streaming).filter(|step| step.1);
            let strides = steps.map(|(step, _)| flow.tensors[&step.node.output()].stride);
            let least = strides
                .fold(1, |all, stride| lcm(all, stride.min(flow.window())).min(flow.window()));
            // Kernels are faster on taller bands, up to a few rows.
            let chunks = (0..4).map(move |doublings| least << doublings);
            chunks
                .filter(move |&chunk| chunk == least || chunk <= (2 * least).max(8))
                .map(move |chunk| Self { chunk, depth })
        };
        let all = flow.depths(suits).into_iter().flat_map(ways);
        all.filter(|way| 2 * way.chunk <= flow.window()).collect()
    }

    pub fn rewrite(self, flow: &Flow, feed: Feed) -> Streamed {
        let (streaming, input) = (flow.streaming(self.depth, suits), flow.input());
        let mut cutter = Cutter::new(flow);
        let chunk = cutter.piece(input, self.chunk);
        // A stride that falls badly on the edge of a band keeps a row for longer.
        let leads = 0..self.chunk.min(MOST_LEADS);
        let lead = leads.min_by_key(|&lead| kept_bytes(flow, &streaming, lead)).unwrap_or(0);
        let lags = lags(flow, &streaming, lead);
        let mut bands = HashMap::from([(input, Band { piece: chunk, lag: lead })]);
        let (mut histories, mut computed) = (Vec::new(), vec![None; streaming.len()]);
        for (step, rule) in flow.streamed(&streaming) {
            let (output, reach) = (flow.output(step), rule.reach);
            let (rows, lag) = (self.chunk / flow.tensors[&output].stride, lags[&output]);
            let (first, read) = (first_read(rule, lag), (rows - 1) * reach.stride + reach.size);
            let gather = |(place, id): (usize, TensorId)| {
                let Band { piece: fresh, lag } = bands[&id];
                let mut piece = fresh;
                let late = -(lag as isize) - first;
                if late > 0 {
                    let history = cutter.piece(id, late as usize);
                    histories.push(history);
                    piece = cutter.keep(
                        Keep::Delay { slots: 1 },
                        &[history, fresh],
                        history.rows + fresh.rows,
                    );
                }
                let start = late.min(0).unsigned_abs();
                piece = cutter.part(piece, start..start + read);
                if let Some(padding) = rule.window.padding.filter(|_| rule.pads()) {
                    let (sequence, rows) = (cutter.graph[id].bytes(), flow.tensors[&id].rows);
                    let [start, stride] =
                        [first, fresh.rows as isize].map(|n| n * (sequence / rows) as isize);
                    piece = cutter.keep(
                        Keep::Blank { sequence, start, stride, padding },
                        &[piece],
                        read,
                    );
                }
                (place, piece)
            };
            let inputs: Vec<_> = flow.rowed_inputs(step).map(gather).collect();
            let op = (rule.window.banded)(read, Axis { before: 0, after: 0, ..rule.window.axis });
            let band = Band { piece: cutter.redo(step, op, &inputs, rows), lag };
            cutter.steps.last_mut().expect("it was just added").turns =
                Some(band.turns(flow.tensors[&output].rows));
            computed[step] = Some(rows);
            bands.insert(output, band);
        }

        let mut stacked = flow.frontier(&streaming);
        stacked.retain(|&id| id != input || feed == Feed::Chunks);
        let last_turns =
            stacked.iter().chain([&input]).map(|id| bands[id].turns(flow.tensors[id].rows).end);
        let turns = last_turns.max().unwrap_or(1);
        for active in cutter.steps.iter_mut().filter_map(|step| step.turns.as_mut()) {
            *active = active.start.min(turns)..active.end.min(turns);
        }
        // A loop carries at least one value.
        if histories.is_empty() {
            histories.push(cutter.piece(input, 1));
        }
        let (name, carried) = (cutter.graph[input].name.clone(), histories.len());
        let handed: Vec<TensorId> = histories.iter().map(|history| history.id).collect();
        let mut first: Vec<TensorId> =
            histories.iter().map(|&history| cutter.zeros(history.id)).collect();
        let (mut outputs, mut parts) = (handed.clone(), Vec::new());
        match feed {
            Feed::Chunks => cutter.graph.inputs = vec![chunk.id],
            Feed::Whole => {
                first.push(input);
                outputs.push(chunk.id);
                parts.push(cutter.graph[chunk.id].values());
            }
        }
        let skipped = lead * cutter.row_values(input);
        let start = Op::LoopStart(LoopStart { turns, carried, parts, skipped, backwards: false });
        cutter.steps.insert(0, Fused::extra(&name, start, first, outputs));

        let stack = |&id: &TensorId| Stack {
            values: cutter.graph[id].values(),
            skipped: bands[&id].lag * cutter.row_values(id),
        };
        let end =
            LoopEnd { carried, stacks: stacked.iter().map(stack).collect(), backwards: false };
        let inputs =
            handed.repeat(2).into_iter().chain(stacked.iter().map(|id| bands[id].piece.id));
        let last = histories.iter().map(|history| cutter.piece(history.of, history.rows).id);
        let outputs = last.chain(stacked.iter().copied()).collect();
        cutter.steps.push(Fused::extra(&name, Op::LoopEnd(end), inputs.collect(), outputs));
        let steps = cutter.finish(&streaming);
        Streamed { steps, chunk: self.chunk, lead, turns: Some(turns), histories: 0, computed }
    }
}
