//! TensorFlow writes some dilated convolutions as a plain one, between an operator that deals the
//! image out into a batch and one that gathers it again. This puts the dilation back.

use thumbnet::window::{Axis, Window};

use super::Reader;
use super::schema::Operator;
use crate::Result;
use crate::error::{ensure, invalid};
use crate::import::Operands;
use crate::import::builder::Value;

const NOT_A_DILATION: &str = "it is supported only round a dilated convolution; convert the model \
                              with `batch_size=1` on its Input";

impl<'a> Reader<'a> {
    /// Runs the convolution on the whole image. The nodes between the two operators were skipped,
    /// because the first of them gave [`Value::Skipped`].
    pub(super) fn batch_to_space(&mut self, op: &Operator) -> Result<Value> {
        let conv = self.source(op, &["CONV_2D", "DEPTHWISE_CONV_2D"])?;
        let dealer = self.source(&conv, &["SPACE_TO_BATCH_ND"])?;
        let (blocks, gathered_by) = (self.blocks(&dealer)?, self.blocks(op)?);
        let given = self.operand(&dealer, 0)?;
        let x = if given.rank() == 3 { given.unsqueeze(&[1])? } else { given.clone() };
        let (filters, plain, clamp) = self.conv_parts(&conv, &x)?;
        let dilate = |axis: Axis, direction: usize| {
            let ([step, before, after], crop) = (blocks[direction], gathered_by[direction]);
            let simple = axis == Axis::valid(axis.size, 1) && step == crop[0];
            ensure!(simple && before >= crop[1] && after >= crop[2], "{NOT_A_DILATION}");
            Result::<Axis>::Ok(Axis {
                dilation: step,
                before: before - crop[1],
                after: after - crop[2],
                ..axis
            })
        };
        let window = Window { rows: dilate(plain.rows, 0)?, columns: dilate(plain.columns, 1)? };
        self.b.element = self.scope.file.tensor(op.required(0)?)?.element()?;
        let result = self.b.conv(&x, filters, window, clamp)?;
        if given.rank() == 3 { result.squeeze(&[1]) } else { Ok(result) }
    }

    /// Either operator's step and two margins, down and across.
    fn blocks(&mut self, op: &Operator) -> Result<[[usize; 3]; 2]> {
        let numbers = [self.integers(op, 1)?, self.integers(op, 2)?].concat();
        let sizes: Option<Vec<usize>> = numbers.iter().map(|&n| n.try_into().ok()).collect();
        match sizes.unwrap_or_default()[..] {
            [step, left, right] => Ok([[1, 0, 0], [step, left, right]]),
            [down, across, top, bottom, left, right] => {
                Ok([[down, top, bottom], [across, left, right]])
            }
            _ => Err(invalid!("{NOT_A_DILATION}")),
        }
    }

    /// The operator of one of `kinds` that feeds `op`, perhaps across the axis that makes a 1-D
    /// signal an image.
    fn source(&self, op: &Operator, kinds: &[&str]) -> Result<Operator<'a>> {
        let mut source = self.writer(op)?;
        if ["EXPAND_DIMS", "SQUEEZE", "RESHAPE"].contains(&source.kind.as_str()) {
            let shape =
                |op: &Operator| Result::<_>::Ok(self.scope.file.tensor(op.required(0)?)?.shape);
            let one_row = match (&shape(&source)?[..], &shape(op)?[..]) {
                ([_, signal @ ..], [_, 1, row @ ..]) | ([_, 1, row @ ..], [_, signal @ ..])
                    if signal == row =>
                {
                    signal.len() == 2
                }
                _ => false,
            };
            ensure!(one_row, "{NOT_A_DILATION}");
            source = self.writer(&source)?;
        }
        ensure!(kinds.contains(&source.kind.as_str()), "{NOT_A_DILATION}");
        Ok(source)
    }

    fn writer(&self, op: &Operator) -> Result<Operator<'a>> {
        self.scope.writer(op.required(0)?)?.ok_or(invalid!("{NOT_A_DILATION}"))
    }
}
