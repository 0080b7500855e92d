//! Operators that move values and do not change them.

use super::view::{View, row_major};
use super::{Array, Builder, Value};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::{Concat, Op, Pad, Slice, Transpose};
use crate::tensor::count;

/// An index that may count back from the end.
pub(crate) fn axis(index: i64, len: usize) -> Result<usize> {
    let from_start = if index < 0 { index + len as i64 } else { index };
    ensure!((0..len as i64).contains(&from_start), "index {index} is not among {len}");
    Ok(from_start as usize)
}

/// Distinct axes, ascending.
pub(crate) fn axes(indices: &[i64], rank: usize) -> Result<Vec<usize>> {
    let mut axes = indices.iter().map(|&index| axis(index, rank)).collect::<Result<Vec<_>>>()?;
    axes.sort_unstable();
    axes.dedup();
    Ok(axes)
}

/// The indices that Python's `start:end:step` picks among `len`.
pub(crate) fn slice(start: i64, end: i64, step: i64, len: usize) -> Result<Vec<usize>> {
    ensure!(step != 0, "a slice has a step of 0");
    let (len, back) = (len as i64, i64::from(step < 0));
    let [start, end] =
        [start, end].map(|at| if at < 0 { at + len } else { at }.clamp(-back, len - back));
    let taken = ((end - start) * step.signum()).max(0).unsigned_abs().div_ceil(step.unsigned_abs());
    Ok((0..taken as i64).map(|i| (start + i * step) as usize).collect())
}

/// The order that undoes `order`.
pub(super) fn inverse(order: &[usize]) -> Vec<usize> {
    let mut inverse = vec![0; order.len()];
    order.iter().enumerate().for_each(|(to, &from)| inverse[from] = to);
    inverse
}

/// The order that moves one axis to the end.
pub(super) fn to_last(axis: usize, rank: usize) -> Vec<usize> {
    (0..rank).filter(|&other| other != axis).chain([axis]).collect()
}

impl Value {
    pub fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let (from, shape) = (self.shape(), shape.to_vec());
        ensure!(count(&shape)? == count(from)?, "cannot reshape {from:?} to {shape:?}");
        Ok(match self.clone() {
            Self::Constant(array) => Self::Constant(Array { shape, ..array }),
            Self::Signal(view) => Self::Signal(View { shape, ..view }),
            Self::Skipped => Self::Skipped,
        })
    }

    /// Reshapes to `sizes`, of which a negative one takes what the others leave.
    pub fn reshape_to_fit(&self, sizes: &[i64]) -> Result<Self> {
        let known: Vec<usize> = sizes.iter().map(|&size| size.try_into().unwrap_or(1)).collect();
        let rest = count(self.shape())?.checked_div(count(&known)?).unwrap_or(0);
        self.reshape(&sizes.iter().map(|&size| size.try_into().unwrap_or(rest)).collect::<Vec<_>>())
    }

    /// Removes some axes of size 1, or all of them if none is named.
    pub fn squeeze(&self, indices: &[i64]) -> Result<Self> {
        let named = axes(indices, self.rank())?;
        let mut kept = self.shape().to_vec();
        named.iter().rev().for_each(|&axis| _ = kept.remove(axis));
        kept.retain(|&size| size != 1 || !named.is_empty());
        self.reshape(&kept)
    }

    /// Adds axes of size 1, at these places in the result.
    pub fn unsqueeze(&self, indices: &[i64]) -> Result<Self> {
        let mut shape = self.shape().to_vec();
        for axis in axes(indices, shape.len() + indices.len())? {
            shape.insert(axis.min(shape.len()), 1);
        }
        self.reshape(&shape)
    }
}

impl Builder {
    /// Axis `i` of the result is axis `order[i]` of `x`.
    pub fn transpose(&mut self, x: &Value, order: &[usize]) -> Result<Value> {
        Op::Transpose(Transpose { permutation: order.to_vec() }).output_shape(&[x.shape()])?;
        if let Value::Constant(array) = x {
            let runs = row_major(&array.shape);
            let runs: Vec<_> = order.iter().map(|&axis| runs[axis]).collect();
            return Ok(self.visit(array, &runs)?.into());
        }
        let view = self.signal(x)?;
        match view.transposed(order) {
            Some(view) => Ok(Value::Signal(view)),
            None => {
                let stored = View::plain(self.store(&view)?, &view.shape);
                self.transpose(&Value::Signal(stored), order)
            }
        }
    }

    /// Transposes by a file's list of axes.
    pub fn permute(&mut self, x: &Value, indices: &[i64]) -> Result<Value> {
        let order: Result<Vec<_>> = indices.iter().map(|&index| axis(index, x.rank())).collect();
        self.transpose(x, &order?)
    }

    /// Runs `layer` on operands of one rank with their axes in `order`, and puts its result back.
    pub(super) fn in_order(
        &mut self,
        operands: &[Value],
        order: &[usize],
        layer: impl FnOnce(&mut Self, &[Value]) -> Result<Value>,
    ) -> Result<Value> {
        let moved: Result<Vec<_>> = operands.iter().map(|x| self.transpose(x, order)).collect();
        let result = layer(self, &moved?)?;
        self.transpose(&result, &inverse(order))
    }

    /// Runs `layer` on `x` with one of its axes moved to the end.
    pub fn with_last(
        &mut self,
        x: &Value,
        axis: usize,
        layer: impl FnOnce(&mut Self, &Value) -> Result<Value>,
    ) -> Result<Value> {
        let order = to_last(axis, x.rank());
        self.in_order(std::slice::from_ref(x), &order, |builder, x| layer(builder, &x[0]))
    }

    /// The order of axes in which the least of `operands` has to be moved. A tie goes to the
    /// order that convolutions read.
    pub(super) fn cheapest_order(&self, operands: &[Value]) -> Vec<usize> {
        let rank = operands[0].rank();
        let (given, channels_last) = ((0..rank).collect::<Vec<_>>(), to_last(1, rank));
        let moved = |order: &[usize]| -> usize {
            let misplaced = |x: &&Value| match x {
                Value::Signal(view) if x.rank() == rank => {
                    !view.transposed(order).is_some_and(|view| view.is_plain())
                }
                _ => false,
            };
            operands.iter().filter(misplaced).map(|x| x.shape().iter().product::<usize>()).sum()
        };
        let turn = rank > 2
            && (moved(&channels_last), !self.channels_first) < (moved(&given), self.channels_first);
        if turn { channels_last } else { given }
    }

    pub fn concat(&mut self, operands: &[Value], index: i64) -> Result<Value> {
        let first = operands.first().ok_or(invalid!("it has no inputs"))?;
        let axis = axis(index, first.rank())?;
        if operands.len() == 1 {
            return Ok(first.clone());
        }
        let shapes: Vec<&[usize]> = operands.iter().map(Value::shape).collect();
        let shape = Op::Concat(Concat { axis }).output_shape(&shapes)?;
        if let Ok(arrays) = operands.iter().map(Value::constant).collect::<Result<Vec<_>>>() {
            let rows: usize = shape[..axis].iter().product();
            self.spend(rows * arrays.len())?;
            let row = |row: usize| {
                arrays.iter().flat_map(move |array| {
                    let len = array.values.len() / rows;
                    array.values[row * len..][..len].iter().copied()
                })
            };
            return Ok(self.array(&shape, arrays[0].kind, || (0..rows).flat_map(row))?.into());
        }
        let operands = &operands.iter().map(|x| self.finite(x)).collect::<Result<Vec<_>>>()?;
        let order = self.cheapest_order(operands);
        let op = Op::Concat(Concat { axis: inverse(&order)[axis] });
        self.in_order(operands, &order, |b, operands| b.shaped_node(op, operands, b.element))
    }

    /// Adds cells of a real value before and after each axis. Negative padding crops.
    pub fn pad(&mut self, x: &Value, padding: &[(i64, i64)], value: f32) -> Result<Value> {
        ensure!(padding.len() == x.rank(), "padding {padding:?} does not fit {:?}", x.shape());
        let mut x = x.clone();
        for (axis, &(before, after)) in padding.iter().enumerate() {
            if before < 0 || after < 0 {
                let len = x.shape()[axis];
                let end = (len as i64).saturating_add(after).max(0);
                x = self.take(&x, axis, &slice(before.min(0).saturating_neg(), end, 1, len)?)?;
            }
        }
        let added = |&(before, after): &(i64, i64)| (before.max(0) as usize, after.max(0) as usize);
        let (x, padding) = (&x, &padding.iter().map(added).collect::<Vec<_>>()[..]);
        if padding.iter().all(|&sides| sides == (0, 0)) {
            return Ok(x.clone());
        }
        let operands = std::slice::from_ref(x);
        // Padding round an image is nearly always for a window, which reads channels last.
        let order = match padding {
            [(0, 0), (0, 0), _, ..] if self.channels_first => to_last(1, x.rank()),
            _ => self.cheapest_order(operands),
        };
        let value = value.clamp(f32::MIN, f32::MAX);
        let op = Op::Pad(Pad { padding: order.iter().map(|&axis| padding[axis]).collect(), value });
        self.in_order(operands, &order, |b, x| b.shaped_node(op, x, b.element_of(&x[0])))
    }

    /// Picks `indices`, which are in range, along an axis.
    pub fn take(&mut self, x: &Value, axis: usize, indices: &[usize]) -> Result<Value> {
        let mut shape = x.shape().to_vec();
        let len = std::mem::replace(&mut shape[axis], indices.len());
        self.spend(indices.len())?;
        if indices.iter().copied().eq(0..len) {
            return Ok(x.clone());
        }
        let Value::Constant(array) = x else { return self.slices(x, axis, indices) };
        let rows = shape[..axis].iter().product();
        let inner: usize = shape[axis + 1..].iter().product();
        let row = |row: usize| {
            indices.iter().flat_map(move |i| &array.values[(row * len + i) * inner..][..inner])
        };
        Ok(self.array(&shape, array.kind, || (0..rows).flat_map(row).copied())?.into())
    }

    /// Joins one slice for each evenly ascending run of `indices`.
    fn slices(&mut self, x: &Value, axis: usize, mut indices: &[usize]) -> Result<Value> {
        ensure!(!indices.is_empty(), "it keeps nothing of its input");
        self.along(x, &[axis], |b, x, axes| {
            let (axis, mut parts) = (axes[0], Vec::new());
            while let [start, rest @ ..] = indices {
                let step = rest.first().map_or(1, |next| next.saturating_sub(*start).max(1));
                let len = indices
                    .iter()
                    .zip((*start..).step_by(step))
                    .take_while(|(a, b)| *a == b)
                    .count();
                let op = Op::Slice(Slice { axis, start: *start, step, len });
                let whole = len == x.shape()[axis];
                let x = std::slice::from_ref(x);
                parts.push(if whole {
                    x[0].clone()
                } else {
                    b.shaped_node(op, x, b.element_of(&x[0]))?
                });
                indices = &indices[len..];
            }
            match &parts[..] {
                [only] => Ok(only.clone()),
                _ => b.shaped_node(Op::Concat(Concat { axis }), &parts, b.element_of(x)),
            }
        })
    }

    /// Cuts an axis into consecutive parts.
    pub fn split(&mut self, x: &Value, axis: usize, sizes: &[usize]) -> Result<Vec<Value>> {
        let total = sizes.iter().fold(0, |total: usize, &size| total.saturating_add(size));
        ensure!(total == x.shape()[axis], "parts of {sizes:?} do not make up {:?}", x.shape());
        let mut indices = 0..total;
        let mut part = |size| self.take(x, axis, &indices.by_ref().take(size).collect::<Vec<_>>());
        sizes.iter().map(|&size| part(size)).collect()
    }

    /// Replaces an axis of `x` by the axes of `indices`.
    pub fn gather(&mut self, x: &Value, index: i64, indices: &Array) -> Result<Value> {
        let (shape, along) = (x.shape(), axis(index, x.rank())?);
        let picked: Result<Vec<_>> =
            indices.integers()?.into_iter().map(|index| axis(index, shape[along])).collect();
        let taken = self.take(x, along, &picked?)?;
        taken.reshape(&[&shape[..along], &indices.shape, &shape[along + 1..]].concat())
    }
}
