//! `Einsum` of one or two operands, as sums, transposes and a product of matrices.

use super::Reader;
use super::proto::Node;
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::ReduceKind;
use crate::import::Operands;
use crate::import::builder::{Builder, Value};

/// A value, and a letter for each of its axes.
struct Labelled {
    value: Value,
    labels: Vec<u8>,
}

/// The letters of a term, with digits for the `unnamed` axes that its ellipsis stands for.
fn labels(term: &str, unnamed: usize) -> Vec<u8> {
    let digits = String::from_iter((b'0'..=b'9').take(unnamed).rev().map(char::from));
    term.replace("...", &digits).replace(' ', "").into_bytes()
}

impl Labelled {
    fn sizes(&self, labels: &[u8]) -> Vec<usize> {
        let axis = |label| self.labels.iter().position(|own| own == label);
        labels.iter().filter_map(axis).map(|axis| self.value.shape()[axis]).collect()
    }

    /// The value with just these axes, in this order, and summed over the others.
    fn arranged(&self, b: &mut Builder, labels: &[u8]) -> Result<Value> {
        let axes = 0..self.labels.len();
        let summed = Vec::from_iter(axes.filter(|&axis| !labels.contains(&self.labels[axis])));
        let value = match summed[..] {
            [] => self.value.clone(),
            _ => b.reduce(ReduceKind::Sum, &self.value, &summed)?,
        };
        let kept =
            labels.iter().filter_map(|label| self.labels.iter().position(|own| own == label));
        b.transpose(&value, &Vec::from_iter(kept.chain(summed)))?.reshape(&self.sizes(labels))
    }

    /// The product of two, with only the `wanted` axes left.
    fn times(&self, b: &mut Builder, other: &Self, wanted: &[u8]) -> Result<Self> {
        let group = |of: &Self, with: &Self, is_shared: bool, is_wanted: bool| {
            let belongs =
                |l: &&u8| (with.labels.contains(l), wanted.contains(l)) == (is_shared, is_wanted);
            Vec::from_iter(of.labels.iter().filter(belongs).copied())
        };
        let (batch, depth) = (group(self, other, true, true), group(self, other, true, false));
        let (rows, columns) = (group(self, other, false, true), group(other, self, false, true));
        let shared = [&batch[..], &depth].concat();
        ensure!(
            self.sizes(&shared) == other.sizes(&shared),
            "it broadcasts; expand its operands first"
        );
        let mut matrices = |x: &Self, groups: [&[u8]; 3]| {
            x.arranged(b, &groups.concat())?
                .reshape(&groups.map(|group| x.sizes(group).iter().product()))
        };
        let (left, right) = (
            matrices(self, [&batch, &rows, &depth])?,
            matrices(other, [&batch, &depth, &columns])?,
        );
        let shape = [self.sizes(&batch), self.sizes(&rows), other.sizes(&columns)].concat();
        Ok(Self {
            value: b.matmul(&left, &right)?.reshape(&shape)?,
            labels: [batch, rows, columns].concat(),
        })
    }
}

impl Reader<'_> {
    pub(super) fn einsum(&mut self, node: &Node) -> Result<Value> {
        let equation = String::from_utf8_lossy(node.text("equation"));
        let parts =
            equation.split_once("->").filter(|_| node.inputs.len() <= 2 && equation.len() < 100);
        let (terms, result) =
            parts.ok_or(invalid!("write it with `->`, and one or two operands at a time"))?;
        let (mut operands, mut most_unnamed) = (Vec::new(), 0);
        for (operand, term) in terms.split(',').enumerate() {
            let value = self.operand(node, operand)?;
            let unnamed = value.rank().saturating_sub(labels(term, 0).len());
            let labels = labels(term, unnamed);
            let are_distinct = (0..labels.len()).all(|at| !labels[..at].contains(&labels[at]));
            ensure!(
                labels.len() == value.rank(),
                "{term:?} does not fit shape {:?}",
                value.shape()
            );
            ensure!(are_distinct, "it takes a diagonal; multiply by an identity matrix instead");
            most_unnamed = most_unnamed.max(unnamed);
            operands.push(Labelled { value, labels });
        }
        let wanted = labels(result, most_unnamed);
        match &operands[..] {
            [x, y] => x.times(&mut self.b, y, &wanted)?.arranged(&mut self.b, &wanted),
            _ => operands[0].arranged(&mut self.b, &wanted),
        }
    }
}
