//! Which steps can work on some rows without the others.

use std::collections::HashMap;
use std::ops::Range;

use thumbnet::window::Axis;

use crate::graph::{Graph, Op, Tensor, TensorId};
use crate::ops::operator::{Along, RowWindow};
use crate::passes::fuse::{Fused, Steps};

/// A tensor whose rows follow those of the input.
#[derive(Clone, Debug)]
pub(super) struct Rowed {
    pub rows: usize,
    /// The rows of the input from one of its rows to the next.
    pub stride: usize,
    /// The rows that owe nothing to padding, and so are the same wherever a window has them.
    pub clean: Range<usize>,
}

/// How the rows of the input pass through some steps.
pub struct Flow<'a> {
    pub(super) given: &'a Steps,
    pub(super) tensors: HashMap<TensorId, Rowed>,
    /// For each step, its window over the rows or why it has none.
    pub(super) rules: Vec<Result<Rule, &'static str>>,
}

/// How a step that streams reads its rows.
pub(super) struct Rule {
    pub window: RowWindow,
    /// The window that a row of its output reads, which is larger if a pool is fused into it.
    pub reach: Axis,
}

impl Rule {
    /// The rows of an input of `inputs` rows that these `outputs` read, and the operator for them.
    pub fn band(&self, outputs: Range<usize>, inputs: usize) -> (Range<usize>, Op) {
        let RowWindow { axis, skipped, ref banded, .. } = self.window;
        let (rows, Axis { before, after, .. }) = self.reach.band(outputs, inputs - skipped);
        (
            skipped + rows.start..skipped + rows.end,
            banded(rows.len(), Axis { before, after, ..axis }),
        )
    }

    /// The row at which the window of the first output starts.
    pub fn start(&self) -> isize {
        self.window.skipped as isize - self.reach.before as isize
    }

    pub fn pads(&self) -> bool {
        self.reach.before + self.reach.after > 0
    }
}

impl<'a> Flow<'a> {
    /// Follows the rows of the first input.
    pub fn new(given: &'a Steps) -> Self {
        let (input, graph) = (given.graph.inputs[0], &given.graph);
        let rows = graph[input].rows();
        let tensors = HashMap::from([(input, Rowed { rows, stride: 1, clean: 0..rows })]);
        let mut flow = Self { given, tensors, rules: Vec::new() };
        for step in &given.steps {
            let followed = flow.follow(graph, step).map(|(rule, output)| {
                flow.tensors.insert(step.node.output(), output);
                rule
            });
            flow.rules.push(followed);
        }
        flow
    }

    /// The rows of the input.
    pub fn window(&self) -> usize {
        self.tensors[&self.input()].rows
    }

    /// Why a step cannot stream, if it cannot.
    pub fn obstacle(&self, step: usize) -> Option<&'static str> {
        self.rules[step].as_ref().err().copied()
    }

    /// The rows that a step gives or, if it gives none, those that it reads.
    pub fn rows(&self, step: usize) -> Option<usize> {
        let ends = [self.output(step), self.given.steps[step].node.inputs[0]];
        ends.iter().find_map(|id| Some(self.tensors.get(id)?.rows))
    }

    pub(super) fn input(&self) -> TensorId {
        self.given.graph.inputs[0]
    }

    pub(super) fn output(&self, step: usize) -> TensorId {
        self.given.steps[step].node.output()
    }

    /// The steps that are `streaming`, each with its rule.
    pub(super) fn streamed(
        &self,
        streaming: &[bool],
    ) -> impl DoubleEndedIterator<Item = (usize, &Rule)> {
        let rules = self.rules.iter().enumerate().filter(|rule| streaming[rule.0]);
        rules.filter_map(|(step, rule)| Some((step, rule.as_ref().ok()?)))
    }

    /// The inputs of a step that have rows, each with its place among the inputs.
    pub(super) fn rowed_inputs(&self, step: usize) -> impl Iterator<Item = (usize, TensorId)> {
        let inputs = self.given.steps[step].node.inputs.iter().copied().enumerate();
        inputs.filter(|(_, id)| self.tensors.contains_key(id))
    }

    /// For each step, whether it streams when only the first `depth` that `suit` do.
    pub(super) fn streaming(
        &self,
        depth: usize,
        suits: impl Fn(usize, &Rule) -> bool,
    ) -> Vec<bool> {
        let mut streams = vec![false; self.given.graph.tensors.len()];
        streams[self.input().0] = true;
        let each = |(index, step): (usize, &Fused)| {
            let can = self.rules[index].as_ref().is_ok_and(|rule| suits(index, rule));
            let does =
                index < depth && can && self.rowed_inputs(index).all(|(_, id)| streams[id.0]);
            streams[step.node.output().0] = does;
            does
        };
        self.given.steps.iter().enumerate().map(each).collect()
    }

    /// The tensors that stream, and that the other steps or the caller need whole.
    pub(super) fn frontier(&self, streaming: &[bool]) -> Vec<TensorId> {
        let Steps { graph, steps } = self.given;
        let mut is_needed = vec![false; graph.tensors.len()];
        let others = steps.iter().zip(streaming).filter(|step| !step.1);
        let read = others.flat_map(|(step, _)| step.node.inputs.iter().copied());
        read.chain(graph.results()).for_each(|id| is_needed[id.0] = true);
        let written =
            steps.iter().zip(streaming).filter(|step| *step.1).map(|step| step.0.node.output());
        [self.input()].into_iter().chain(written).filter(|id| is_needed[id.0]).collect()
    }

    /// The numbers of steps at which streaming is worth stopping: those that leave less to be held
    /// whole than any before them, and the last.
    pub(super) fn depths(&self, suits: impl Fn(usize, &Rule) -> bool) -> Vec<usize> {
        /// Far more than any model that fits a microcontroller streams.
        const MOST_STEPS: usize = 256;
        let all = self.streaming(MOST_STEPS, suits);
        let (mut streaming, mut least, mut depths) =
            (vec![false; all.len()], usize::MAX, Vec::new());
        for step in (0..all.len()).filter(|&step| all[step]) {
            streaming[step] = true;
            let held =
                self.frontier(&streaming).iter().map(|&id| self.given.graph[id].bytes()).sum();
            if held < least {
                least = held;
                depths.push(step + 1);
            }
        }
        depths
    }

    fn follow(&self, graph: &Graph, step: &Fused) -> Result<(Rule, Rowed), &'static str> {
        let node = &step.node;
        let signals = node.inputs.iter().filter(|&&id| graph[id].constant.is_none());
        let rowed: Option<Vec<&Rowed>> = signals.map(|id| self.tensors.get(id)).collect();
        let rowed = rowed.filter(|all| !all.is_empty()).ok_or("it reads what does not stream")?;
        let Rowed { rows, stride, .. } = *rowed[0];
        if rows == 1 {
            return Err("only one row is left");
        } else if rowed.iter().any(|other| (other.rows, other.stride) != (rows, stride)) {
            return Err("the rows of its inputs do not line up");
        }
        let inputs = graph.all(&node.inputs);
        let window = match node.op.operator().along(&inputs, rows) {
            Along::Whole(reason) => return Err(reason),
            Along::Window(window) => window,
            Along::Within(axis) => {
                check_row_by_row(&inputs, rows, axis)?;
                let op = node.op.clone();
                let banded = Box::new(move |_, _| op.clone());
                RowWindow { axis: Axis::POINT, skipped: 0, outputs: rows, padding: None, banded }
            }
        };
        let (axis, pooled) = (window.axis, usize::from(step.pool));
        let (size, outputs) = (axis.span() + pooled * axis.stride, window.outputs >> pooled);
        let reach = Axis { size, dilation: 1, stride: axis.stride << pooled, ..axis };
        if axis.before.max(axis.after) >= axis.span() {
            return Err("some of its windows lie wholly on padding");
        } else if node.outputs.len() > 1 || !graph[node.output()].values().is_multiple_of(outputs) {
            return Err("its output is not in rows");
        }
        let rule = Rule { window, reach };
        let first = rowed.iter().map(|input| input.clean.start).max().unwrap_or(0) as isize;
        let end = rowed.iter().map(|input| input.clean.end).min().unwrap_or(0) as isize;
        // How many windows start ahead of a row.
        let ahead_of =
            |row: isize| ((row - rule.start()).max(0) as usize).div_ceil(reach.stride).min(outputs);
        let clean = ahead_of(first)..ahead_of(end + 1 - size as isize);
        Ok((rule, Rowed { rows: outputs, stride: stride.saturating_mul(reach.stride), clean }))
    }
}

/// Checks that an operator that works within the axes from `within` on keeps the rows apart.
fn check_row_by_row(inputs: &[&Tensor], rows: usize, within: usize) -> Result<(), &'static str> {
    // Shapes broadcast from their ends.
    let from_end = |tensor: &Tensor| tensor.row_axis().map_or(0, |axis| tensor.shape.len() - axis);
    let (constants, signals): (Vec<&Tensor>, _) = inputs.iter().partition(|t| t.constant.is_some());
    let leading =
        |tensor: &Tensor| tensor.row_axis().map(|axis| (from_end(tensor), tensor.shape[axis]));
    let is_apart = |tensor: &&Tensor| {
        tensor
            .row_axis()
            .is_some_and(|axis| axis < within && tensor.shape[axis].is_multiple_of(rows))
    };
    if !signals.iter().all(is_apart) {
        Err("it works across the rows")
    } else if signals.iter().any(|signal| leading(signal) != leading(signals[0])) {
        Err("the rows of its inputs do not line up")
    } else if constants.iter().any(|constant| from_end(constant) >= from_end(signals[0])) {
        Err("it has a constant that differs from row to row")
    } else {
        Ok(())
    }
}
