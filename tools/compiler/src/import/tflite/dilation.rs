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
    pub(super) fn space_to_batch(&mut self, op: &Operator) -> Result<Value> {
        let (x, steps, sides) = self.blocks(op)?;
        let padding = [(0, 0), sides[0], sides[1], (0, 0)];
        let padded = self.b.pad(&x, &padding, 0.0)?;
        let [batch, rows, columns, channels] = [0, 1, 2, 3].map(|axis| padded.shape()[axis]);
        let (rows, columns) = (rows / steps[0], columns / steps[1]);
        let blocks = padded.reshape(&[batch, rows, steps[0], columns, steps[1], channels])?;
        let dealt = self.b.transpose(&blocks, &[2, 4, 0, 1, 3, 5])?;
        let dealt = dealt.reshape(&[steps[0] * steps[1] * batch, rows, columns, channels])?;
        self.in_rank_of(op, dealt)
    }

    /// Runs the convolution on the whole image. Its run on the batch is then never needed.
    pub(super) fn batch_to_space(&mut self, op: &Operator) -> Result<Value> {
        let (_, steps, crops) = self.blocks(op)?;
        let conv = self.source(op, &["CONV_2D", "DEPTHWISE_CONV_2D"])?;
        let dealer = self.source(&conv, &["SPACE_TO_BATCH_ND"])?;
        let (x, dealt_by, padding) = self.blocks(&dealer)?;
        let (filters, plain, clamp) = self.conv_parts(&conv, &x)?;
        let dilate = |axis: Axis, direction: usize| {
            let ((before, after), crop) = (padding[direction], crops[direction]);
            let simple = axis == Axis::valid(axis.size, 1) && dealt_by == steps;
            ensure!(simple && before >= crop.0 && after >= crop.1, "{NOT_A_DILATION}");
            let (before, after) = ((before - crop.0) as usize, (after - crop.1) as usize);
            Result::<Axis>::Ok(Axis { dilation: steps[direction], before, after, ..axis })
        };
        let window = Window { rows: dilate(plain.rows, 0)?, columns: dilate(plain.columns, 1)? };
        let gathered = self.operand(op, 0)?;
        self.b.element = self.b.element_of(&gathered);
        let result = self.b.conv(&x, filters, window, clamp)?;
        self.in_rank_of(op, result)
    }

    /// Either operator's input as an image, with its steps and margins down and across.
    fn blocks(&mut self, op: &Operator) -> Result<(Value, [usize; 2], [(i64, i64); 2])> {
        let (x, steps, sides) =
            (self.operand(op, 0)?, self.integers(op, 1)?, self.integers(op, 2)?);
        let sane = steps.iter().all(|&step| step > 0) && sides.iter().all(|&side| side >= 0);
        match (x.rank(), &steps[..], &sides[..]) {
            (3, &[step], &[left, right]) if sane => {
                Ok((x.unsqueeze(&[1])?, [1, step as usize], [(0, 0), (left, right)]))
            }
            (4, &[down, across], &[top, bottom, left, right]) if sane => {
                Ok((x, [down as usize, across as usize], [(top, bottom), (left, right)]))
            }
            _ => Err(invalid!("{NOT_A_DILATION}")),
        }
    }

    /// Makes an image a 1-D signal again, if the operator's input was one.
    fn in_rank_of(&mut self, op: &Operator, image: Value) -> Result<Value> {
        if self.operand(op, 0)?.rank() == 3 { image.squeeze(&[1]) } else { Ok(image) }
    }

    /// The operator of one of `kinds` that feeds `op`, perhaps across the axis that makes a 1-D
    /// signal an image.
    fn source(&mut self, op: &Operator, kinds: &[&str]) -> Result<Operator<'a>> {
        let mut source = self.writer(op)?;
        if ["EXPAND_DIMS", "SQUEEZE", "RESHAPE"].contains(&source.kind.as_str()) {
            let (before, after) = (self.operand(&source, 0)?, self.operand(op, 0)?);
            let one_row = |signal: &Value, image: &Value| {
                signal.unsqueeze(&[1]).is_ok_and(|signal| signal.shape() == image.shape())
            };
            ensure!(one_row(&before, &after) || one_row(&after, &before), "{NOT_A_DILATION}");
            source = self.writer(&source)?;
        }
        ensure!(kinds.contains(&source.kind.as_str()), "{NOT_A_DILATION}");
        Ok(source)
    }

    fn writer(&self, op: &Operator) -> Result<Operator<'a>> {
        self.file.operator(*self.writers.get(&op.required(0)?).ok_or(invalid!("{NOT_A_DILATION}"))?)
    }
}
