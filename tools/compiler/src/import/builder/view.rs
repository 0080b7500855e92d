//! Reshapes and transposes that have not been carried out, and may never need to be.

use crate::graph::TensorId;

/// Evenly spaced values of a row-major array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Run {
    pub size: usize,
    pub stride: usize,
}

/// All the values of a tensor, in some order and under some shape.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct View {
    pub(super) tensor: TensorId,
    pub(super) shape: Vec<usize>,
    /// Nested loops that visit the tensor in this view's order, outermost first.
    pub(super) runs: Vec<Run>,
}

impl View {
    /// The values in the order in which they are stored.
    pub(super) fn plain(tensor: TensorId, shape: &[usize]) -> Self {
        Self { tensor, shape: shape.to_vec(), runs: merge(row_major(shape)) }
    }

    pub(super) fn is_plain(&self) -> bool {
        self.runs.len() <= 1
    }

    /// The view with its axes in another order, unless an axis straddles runs unevenly.
    pub(super) fn transposed(&self, order: &[usize]) -> Option<Self> {
        let axes = self.split(&self.shape)?;
        Some(Self {
            tensor: self.tensor,
            shape: order.iter().map(|&axis| self.shape[axis]).collect(),
            runs: merge(order.iter().flat_map(|&axis| axes[axis].clone())),
        })
    }

    /// Where each value of a row is stored in it, if rows of `len` are stored whole and in order.
    pub(super) fn row_offsets(&self, len: usize) -> Option<Vec<usize>> {
        let rows = self.shape.iter().product::<usize>() / len;
        let axes = self.split(&[rows, len])?;
        let in_order = rows == 1 || axes[0] == [Run { size: rows, stride: len }];
        in_order.then(|| offsets(&axes[1]))
    }

    /// The runs of each axis of `shape`.
    fn split(&self, shape: &[usize]) -> Option<Vec<Vec<Run>>> {
        let mut remaining: Vec<Run> = self.runs.iter().rev().copied().collect();
        let mut next_axis = |mut size: usize| {
            let mut axis = Vec::new();
            while size > 1 {
                let mut run = remaining.pop()?;
                if run.size > size && run.size.is_multiple_of(size) {
                    let inner = run.size / size;
                    remaining.push(Run { size: inner, ..run });
                    run = Run { size, stride: run.stride * inner };
                }
                size = size.is_multiple_of(run.size).then(|| size / run.size)?;
                axis.push(run);
            }
            Some(axis)
        };
        shape.iter().map(|&size| next_axis(size)).collect()
    }
}

/// One run for each axis of an array that is stored in order.
pub(super) fn row_major(shape: &[usize]) -> Vec<Run> {
    let run = |axis: usize| Run { size: shape[axis], stride: shape[axis + 1..].iter().product() };
    (0..shape.len()).map(run).collect()
}

/// Every offset that nested runs visit.
pub(super) fn offsets(runs: &[Run]) -> Vec<usize> {
    runs.iter().fold(vec![0], |starts, &Run { size, stride }| {
        starts.into_iter().flat_map(|start| (0..size).map(move |i| start + i * stride)).collect()
    })
}

/// The fewest runs that visit the same offsets.
fn merge(runs: impl IntoIterator<Item = Run>) -> Vec<Run> {
    let mut merged: Vec<Run> = Vec::new();
    for run in runs.into_iter().filter(|run| run.size > 1) {
        match merged.last_mut() {
            Some(outer) if outer.stride == run.size * run.stride => {
                *outer = Run { size: outer.size * run.size, ..run };
            }
            _ => merged.push(run),
        }
    }
    merged
}
