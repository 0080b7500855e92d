//! Resizing.

use super::{Builder, Value};
use crate::Result;
use crate::error::invalid;
use crate::graph::{Op, Resize, Sampling};
use crate::lower::loops::around;
use crate::tensor::count;

impl Builder {
    /// Gives an axis `len` values, each the one that `nearest` names.
    pub fn resize_nearest(
        &mut self,
        x: &Value,
        (axis, len): (usize, usize),
        nearest: impl Fn(f32) -> f32,
    ) -> Result<Value> {
        self.spend(count(&[len])?)?;
        let last = x.shape()[axis].checked_sub(1).ok_or(invalid!("its input is empty"))?;
        let source = |output| (nearest(output as f32) as usize).min(last);
        self.pick(x, axis, &Vec::from_iter((0..len).map(source)))
    }

    /// Interpolates `[batch, rows, columns, channels]`.
    pub fn resize_image(&mut self, x: &Value, resize: Resize) -> Result<Value> {
        // Each row of the batch, and each column, takes an entry in a table.
        let rows = resize.rows.len.saturating_mul(x.shape().first().copied().unwrap_or(1));
        self.spend(rows.saturating_add(resize.columns.len))?;
        self.shaped_node(Op::Resize(resize), std::slice::from_ref(x), self.element_of(x))
    }

    /// Interpolates along any axes, two at a time where they are stored side by side.
    pub fn resize_linear(&mut self, x: &Value, axes: &[(usize, Sampling)]) -> Result<Value> {
        const UNCHANGED: Sampling = Sampling { len: 1, stride: 1.0, half_pixel: false };
        let operands = std::slice::from_ref(x);
        let order = self.cheapest_order(operands);
        let sampling = |axis: &usize| Some(axes.iter().find(|(own, _)| own == axis)?.1);
        let mut samplings: Vec<_> = order.iter().map(sampling).collect();
        self.in_order(operands, &order, |b, x| {
            let mut x = x[0].clone();
            for axis in 0..x.rank() {
                let Some(rows) = samplings[axis] else { continue };
                let (mut shape, [batch, height, inner]) =
                    (x.shape().to_vec(), around(x.shape(), axis));
                shape[axis] = rows.len;
                let (width, columns) = match samplings.get_mut(axis + 1).and_then(Option::take) {
                    Some(next) => (std::mem::replace(&mut shape[axis + 1], next.len), next),
                    None => (1, UNCHANGED),
                };
                let image = x.reshape(&[batch, height, width, inner / width.max(1)])?;
                x = b.resize_image(&image, Resize { rows, columns })?.reshape(&shape)?;
            }
            Ok(x)
        })
    }
}
