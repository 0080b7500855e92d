//! For windows that overlap: computes the rows that are new, and keeps those that are needed again.
//!
//! After a hop, a clean row is the same as one that an earlier window had further on. Rows that
//! padding reaches are not, and are computed for each window. So each tensor has up to three parts:
//! a front that is computed, a history, and a back that is computed and starts with the fresh rows.

use std::collections::HashMap;
use std::ops::Range;

use num_integer::gcd;

use super::Streamed;
use super::flow::{Flow, Rowed};
use super::means::Mean;
use super::pieces::{Cutter, Piece};
use crate::graph::{State, TensorId};
use crate::ops::keep::Keep;

const FRONT: usize = 0;
const BACK: usize = 1;

/// Some rows near the front of a tensor, and some near its back. Either may be none.
type Ends = [Range<usize>; 2];

/// One way to stream windows that overlap.
#[derive(Clone, Copy, Debug)]
pub struct Sliding {
    hop: usize,
    /// The steps that may stream.
    depth: usize,
    /// Whether the clean rows that a front reads are kept too, and not computed again.
    keeps_fronts: bool,
}

/// Where the rows of one tensor come from.
struct Supply {
    /// What its readers are given.
    given: Ends,
    computed: Ends,
    /// The rows of its history, which end with the fresh ones.
    kept: Option<Range<usize>>,
}

impl Sliding {
    /// The ways that are worth trying. The first streams all it can with the least RAM.
    pub fn candidates(flow: &Flow, hop: usize) -> Vec<Self> {
        let mut depths = flow.depths(|_, _| true);
        depths.insert(0, 0);
        depths.push(usize::MAX);
        let pads = flow.rules.iter().flatten().any(|rule| rule.reach.before > 0);
        let ways = |depth| [false, true].map(|keeps_fronts| Self { hop, depth, keeps_fronts });
        depths
            .into_iter()
            .rev()
            .flat_map(ways)
            .filter(|way| !way.keeps_fronts || (pads && way.depth > 0))
            .collect()
    }

    pub fn rewrite(self, flow: &Flow) -> Streamed {
        let streaming = flow.streaming(self.depth, |_, _| true);
        let (input, window) = (flow.input(), flow.window());
        let streams =
            |id| id == input || flow.streamed(&streaming).any(|(step, _)| flow.output(step) == id);
        let means = (0..streaming.len().min(self.depth))
            .filter_map(|step| Mean::new(flow, step, |tensor| self.pace(tensor)));
        let means: Vec<Mean> = means.filter(|mean| streams(mean.input)).collect();
        let mut replaced = streaming.clone();
        means.iter().for_each(|mean| replaced[mean.step] = true);
        let mut frontier = flow.frontier(&replaced);
        frontier.retain(|&id| streams(id));

        let whole = |&id: &TensorId| (id, [0..0, 0..flow.tensors[&id].rows]);
        let mut needed: HashMap<TensorId, Ends> = frontier.iter().map(whole).collect();
        for mean in &means {
            let ends = needed.entry(mean.input).or_default();
            *ends = [FRONT, BACK].map(|end| hull(&ends[end], &mean.reads[end]));
        }
        let mut supplies = HashMap::new();
        for (step, rule) in flow.streamed(&streaming).rev() {
            let supply =
                self.supply(&flow.tensors[&flow.output(step)], needed[&flow.output(step)].clone());
            for (_, id) in flow.rowed_inputs(step) {
                let ends = needed.entry(id).or_default();
                for (end, rows) in
                    ends.iter_mut().zip(&supply.computed).filter(|end| !end.1.is_empty())
                {
                    *end = hull(end, &rule.band(rows.clone(), flow.tensors[&id].rows).0);
                }
            }
            supplies.insert(flow.output(step), supply);
        }

        let mut cutter = Cutter::new(flow);
        let mut histories = Vec::new();
        let chunk = cutter.piece(input, self.hop);
        cutter.graph.inputs = vec![chunk.id];
        // The input cannot be computed again, so it keeps all that is read of it.
        let first = needed.get(&input).map_or(window, |[front, back]| hull(front, back).start);
        let rows = first.min(window - self.hop)..window;
        let ring = match rows.len() > self.hop {
            true => history(&mut cutter, &mut histories, chunk, rows.len(), 1),
            false => chunk,
        };
        let mut pieces = HashMap::from([(input, [(); 2].map(|()| Some((rows.start, ring))))]);
        let mut computed = vec![None; streaming.len()];
        for (step, rule) in flow.streamed(&streaming) {
            let supply = &supplies[&flow.output(step)];
            let made = [FRONT, BACK].map(|end| {
                let rows = Some(supply.computed[end].clone()).filter(|rows| !rows.is_empty())?;
                let (mut inputs, mut op) = (Vec::new(), None);
                for (place, id) in flow.rowed_inputs(step) {
                    let (read, banded) = rule.band(rows.clone(), flow.tensors[&id].rows);
                    inputs.push((place, rows_of(&mut cutter, pieces[&id][end], read)));
                    op = Some(banded);
                }
                Some((rows.start, cutter.redo(step, op?, &inputs, rows.len())))
            });
            computed[step] = Some(supply.computed.iter().map(Range::len).sum());
            let (fresh, slots) = self.pace(&flow.tensors[&flow.output(step)]);
            let mut back = made[BACK];
            if let Some(kept) = &supply.kept {
                let Range { start, end } = supply.given[BACK];
                let new = rows_of(&mut cutter, back, kept.end - fresh..kept.end);
                let mut parts = vec![history(&mut cutter, &mut histories, new, kept.len(), slots)];
                if start < kept.start {
                    parts.insert(0, rows_of(&mut cutter, made[FRONT], start..kept.start));
                }
                parts.extend((kept.end < end).then(|| rows_of(&mut cutter, back, kept.end..end)));
                back = Some((start, cutter.join(&parts)));
            }
            let front = if supply.given[FRONT].is_empty() { back } else { made[FRONT] };
            pieces.insert(flow.output(step), [front, back]);
        }
        for mean in &means {
            let [front, back] = [FRONT, BACK].map(|end| {
                let rows = Some(mean.reads[end].clone()).filter(|rows| !rows.is_empty())?;
                Some(rows_of(&mut cutter, pieces[&mean.input][end], rows))
            });
            histories.push(mean.rewrite(&mut cutter, front, back.expect("some rows are fresh")));
            computed[mean.step] = Some(mean.reads.iter().map(Range::len).sum());
        }
        for id in frontier {
            let whole = rows_of(&mut cutter, pieces[&id][BACK], 0..flow.tensors[&id].rows);
            cutter.restore(whole);
        }
        let count = histories.len();
        cutter.graph.states.splice(0..0, histories);
        let steps = cutter.finish(&replaced);
        // One chunk must end just as the window fills.
        let lead = window.next_multiple_of(self.hop) - window;
        Streamed { steps, chunk: self.hop, lead, turns: None, histories: count, computed }
    }

    /// The rows that a tensor moves on by, and the hops that this takes. Unless its stride divides
    /// the hop, its rows line up only with those of several hops ago.
    fn pace(self, tensor: &Rowed) -> (usize, usize) {
        let common = gcd(self.hop, tensor.stride);
        (self.hop / common, tensor.stride / common)
    }

    fn supply(self, tensor: &Rowed, [mut front, mut back]: Ends) -> Supply {
        let (clean, (fresh, _)) = (&tensor.clean, self.pace(tensor));
        let is_worth_keeping = self.keeps_fronts && front.end > clean.start;
        if !back.is_empty() && (front.end >= back.start || is_worth_keeping) {
            (front, back) = (0..0, hull(&front, &back));
        }
        let kept = back.start.max(clean.start)..back.end.min(clean.end);
        let given = [front.clone(), back.clone()];
        if kept.len() <= fresh {
            return Supply { computed: given.clone(), given, kept: None };
        }
        let computed = [hull(&front, &(back.start..kept.start)), kept.end - fresh..back.end];
        Supply { given, computed, kept: Some(kept) }
    }
}

/// The smallest range that holds both.
fn hull(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b.clone(),
        (_, true) => a.clone(),
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}

/// Some `rows` of a tensor, out of a piece and the row at which that starts.
fn rows_of(cutter: &mut Cutter, source: Option<(usize, Piece)>, rows: Range<usize>) -> Piece {
    let (first, piece) = source.expect("what is needed has been supplied");
    cutter.part(piece, rows.start - first..rows.end - first)
}

/// The last `rows` of a tensor, of which `fresh` has the newest and the others are `slots` hops old.
fn history(
    cutter: &mut Cutter,
    states: &mut Vec<State>,
    fresh: Piece,
    rows: usize,
    slots: usize,
) -> Piece {
    let (keep, stored) = match slots {
        1 => (Keep::Shift, rows),
        _ => (Keep::Delay { slots }, slots * (rows - fresh.rows)),
    };
    let state = cutter.piece(fresh.of, stored);
    states.push(cutter.state(state.id));
    cutter.keep(keep, &[state, fresh], rows)
}
