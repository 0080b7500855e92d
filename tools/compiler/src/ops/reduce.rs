//! Means and other reductions.

use serde::{Deserialize, Serialize};
use thumbnet::int8::Multiplier;
use thumbnet::step::{Fold, Int16Mean, Loop, Mean, RealReduce, Reduction, Rescale};

use super::operator::*;
use crate::lower::loops::{merge, strides};
use crate::lower::spell::Spelled;

/// Collapses some axes, which stay with size 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reduce {
    /// How values are combined.
    pub kind: ReduceKind,
    /// The input's axes that collapse, ascending.
    pub axes: Vec<usize>,
}

/// The kinds of [`Reduce`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReduceKind {
    /// The mean.
    Mean,
    /// The sum.
    Sum,
    /// The logarithm of the sum of the exponentials.
    LogSumExp,
}

impl Operator for Reduce {
    fn name(&self) -> &'static str {
        match self.kind {
            ReduceKind::Mean => "mean",
            ReduceKind::Sum => "sum",
            ReduceKind::LogSumExp => "log-sum-exp",
        }
    }

    fn arity(&self) -> RangeInclusive<usize> {
        1..=1
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        let (axes, mut shape) = (&self.axes, inputs[0].to_vec());
        let valid = axes.is_sorted_by(|a, b| a < b) && axes.iter().all(|&axis| axis < shape.len());
        ensure!(valid, "cannot reduce axes {axes:?} of shape {shape:?}");
        axes.iter().for_each(|&axis| shape[axis] = 1);
        Ok(vec![OutputShape::Like(shape)])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        match self.kind {
            ReduceKind::Mean | ReduceKind::Sum => check_type(inputs, outputs[0], is_activation),
            ReduceKind::LogSumExp => check_type(inputs, outputs[0], Element::is_real),
        }
    }

    fn macs(&self, _: &[&Tensor]) -> usize {
        0
    }

    fn needed_range(&self, seen: Seen, _: Range) -> Range {
        seen.values
    }

    fn quantize(&self, inputs: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        match self.kind {
            ReduceKind::Mean | ReduceKind::Sum => {}
            ReduceKind::LogSumExp => {
                (inputs[0].element, outputs[0].element) = (Element::F32, Element::F32)
            }
        }
    }

    fn along(&self, _: &[&Tensor], _: usize) -> Along {
        self.axes.first().copied().map_or(Along::VALUES, Along::Within)
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        let (axes, input) = (&self.axes, site.inputs[0]);
        let loops = |collapsing: bool| {
            let all = input.shape.iter().zip(strides(&input.shape)).enumerate();
            let chosen = all.filter(|(axis, _)| axes.contains(axis) == collapsing);
            merge(chosen.map(|(_, (&count, stride))| Loop { count, strides: [stride] }))
        };
        let (columns, rows) = match loops(true)[..] {
            [] => (Loop::ONCE, Loop::ONCE),
            [columns] => (columns, Loop::ONCE),
            [columns, rows] => (columns, rows),
            _ => return Err("it collapses three separate runs of axes; split it in two".into()),
        };
        let kept = loops(false);
        let (channels, outer) = match &kept[..] {
            [Loop { count, strides: [1] }, outer @ ..] => (*count, outer),
            outer => (1, outer),
        };
        let over = spell!(Reduction { channels, columns, rows, outer });

        let call = match (input.element, site.outputs[0].element) {
            (Element::F32, Element::F32) => {
                let fold = match self.kind {
                    ReduceKind::Mean => Fold::Mean,
                    ReduceKind::Sum => Fold::Sum,
                    ReduceKind::LogSumExp => Fold::LogSumExp,
                };
                Call::unary(spell!(RealReduce { over, fold }))
            }
            (Element::I8(from), Element::I8(_)) => {
                let (zero_point, output) =
                    (from.zero_point, self.kind.rescale(site, over.value.cells())?);
                Call::unary(spell!(Mean { over, zero_point, output }))
            }
            (Element::I16(_), Element::I16(_)) => {
                site.require_symmetric()?;
                if over.value.cells() >= 1 << 16 {
                    return Err(OVERFLOW.into());
                }
                let output = self.kind.multiplier(site, over.value.cells())?;
                Call::unary(spell!(Int16Mean { over, output }))
            }
            (other, _) => return Err(no_kernel(other)),
        };
        Ok(Lowered::new(vec![call], Reuse::Never))
    }
}

const OVERFLOW: &str = "its sum could overflow 32 bits; pool the input first";

impl ReduceKind {
    /// From the sum of so many int8 cells to the output.
    pub(super) fn rescale(self, site: &Site, cells: usize) -> Result<Spelled<Rescale>, String> {
        let Multiplier { mantissa, exponent } = self.multiplier(site, cells)?;
        let zero_point = site.outputs[0].element.steps().zero_point;
        let output = spell!(Rescale::new(mantissa, exponent, zero_point));
        if cells > output.value.limit() as usize / 255 { Err(OVERFLOW.into()) } else { Ok(output) }
    }

    /// From the sum of so many cells to the output.
    fn multiplier(self, site: &Site, cells: usize) -> Result<Multiplier, String> {
        let [from, to] =
            [site.inputs[0], site.outputs[0]].map(|tensor| tensor.element.steps().scale);
        let ratio = Multiplier::from_real(f64::from(from) / f64::from(to));
        match self {
            ReduceKind::Mean => Ok(divide(ratio, cells)),
            ReduceKind::Sum => Ok(ratio),
            ReduceKind::LogSumExp => Err(no_kernel(site.inputs[0].element)),
        }
    }
}

/// A multiplier over a count, truncated as TFLite Micro does it.
fn divide(Multiplier { mantissa, exponent }: Multiplier, count: usize) -> Multiplier {
    let bits = (count.ilog2() as i32).min(31 + exponent);
    let mantissa = ((i64::from(mantissa) << bits) / count as i64) as i32;
    Multiplier { mantissa, exponent: exponent - bits }
}
