//! Operators that repeat, pick or place values. However many they move, each is a node or two.

use super::layout::axis;
use super::{Array, Builder, Kind, Value};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::{Gather, Op, Tile};
use crate::lower::loops::around;
use crate::tensor::count;

/// What fills the padding beyond an edge.
#[derive(Clone, Copy)]
pub(crate) enum Edge {
    /// The last value.
    Repeat,
    /// The mirror image, about the last value.
    Reflect,
    /// The mirror image, with the last value twice.
    Symmetric,
    /// The values from the other end.
    Wrap,
}

impl Edge {
    /// For each place of a padded axis, which of the `len` values fills it.
    pub fn sources(self, len: usize, (before, after): (i64, i64)) -> Result<Vec<usize>> {
        let len = len as i64;
        let padded = len.saturating_add(before).saturating_add(after);
        let fits = len > 0 && before > -len && count(&[padded as usize]).is_ok();
        ensure!(fits, "padding of {before} and {after} does not fit {len} values");
        let fold = |at: i64, period: i64| at.rem_euclid(period.max(1));
        let source = |place: i64| match (self, place.wrapping_sub(before)) {
            (Self::Repeat, at) => at.clamp(0, len - 1),
            (Self::Reflect, at) => len - 1 - (len - 1 - fold(at, 2 * len - 2)).abs(),
            (Self::Symmetric, at) => fold(at, 2 * len).min(fold(!at, 2 * len)),
            (Self::Wrap, at) => fold(at, len),
        };
        Ok((0..padded).map(|place| source(place) as usize).collect())
    }
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Builder {
    /// Lays `copies` of `x` side by side along each axis.
    pub fn tile(&mut self, x: &Value, copies: &[i64]) -> Result<Value> {
        let copies: Vec<usize> = copies.iter().map(|&copies| copies.max(0) as usize).collect();
        ensure!(copies.len() == x.rank(), "cannot tile shape {:?} by {copies:?}", x.shape());
        let tiled = |(size, copies): (&usize, &usize)| size.saturating_mul(*copies);
        count(&Vec::from_iter(x.shape().iter().zip(&copies).map(tiled)))?;
        if copies.iter().all(|&copies| copies == 1) {
            return Ok(x.clone());
        }
        let tile = Tile { copies };
        if let (Value::Signal(_), true) = (x, tile.is_one_step(x.shape())) {
            let operands = std::slice::from_ref(x);
            let order = self.cheapest_order(operands);
            let op =
                Op::Tile(Tile { copies: order.iter().map(|&axis| tile.copies[axis]).collect() });
            return self
                .in_order(operands, &order, |b, x| b.shaped_node(op, x, b.element_of(&x[0])));
        }
        tile.copies.iter().enumerate().try_fold(x.clone(), |x, (axis, &copies)| {
            let [rows, len, inner] = around(x.shape(), axis);
            self.repeat_rows(&x, [rows, len * inner], axis, copies)
        })
    }

    /// Repeats each of the rows that `x` is read as, which lengthens an axis.
    fn repeat_rows(
        &mut self,
        x: &Value,
        [rows, len]: [usize; 2],
        axis: usize,
        copies: usize,
    ) -> Result<Value> {
        let mut shape = x.shape().to_vec();
        shape[axis] *= copies;
        match x.reshape(&[rows, 1, len])? {
            Value::Constant(array) => self.expand(&array, &[rows, copies, len])?.into(),
            x => self.tile(&x, &[1, copies as i64, 1])?,
        }
        .reshape(&shape)
    }

    /// As [`take`](Self::take), but as one node whatever the pattern of `indices`.
    pub fn pick(&mut self, x: &Value, axis: usize, indices: &[usize]) -> Result<Value> {
        let step = |pair: &[usize]| pair[1].checked_sub(pair[0]).filter(|&step| step > 0);
        let mut steps = indices.windows(2).map(step);
        let is_slice =
            steps.next().is_none_or(|first| first.is_some() && steps.all(|s| s == first));
        if is_slice || matches!(x, Value::Constant(_)) {
            return self.take(x, axis, indices);
        }
        self.spend(indices.len())?;
        self.along(x, &[axis], |b, x, axes| {
            let (axis, mut shape) = (axes[0], x.shape().to_vec());
            let [rows, len, inner] = around(&shape, axis);
            let copies = indices.len() / len;
            if copies > 0 && indices.iter().copied().eq((0..copies * len).map(|at| at / copies)) {
                return b.repeat_rows(x, [rows * len, inner], axis, copies);
            }
            // Indices that always come in consecutive blocks need one entry for each block.
            let runs = indices.chunk_by(|a, b| a + 1 == *b);
            let block = runs.fold(len, |block, run| gcd(gcd(block, run[0]), run.len()));
            let blocks = indices.iter().step_by(block).map(|index| (index / block) as f64);
            let blocks = b.array(&[indices.len() / block], Kind::I32, || blocks)?;
            shape[axis] = indices.len();
            let x = x.reshape(&[rows, len / block, block * inner])?;
            b.look_up(&x, 1, &blocks.into())?.reshape(&shape)
        })
    }

    /// Replaces an axis of `x` by the axes of `indices`, which may depend on the model's input.
    pub fn index(&mut self, x: &Value, index: i64, indices: &Value) -> Result<Value> {
        match indices {
            Value::Constant(indices) => self.gather(x, index, indices),
            _ => self.look_up(x, axis(index, x.rank())?, indices),
        }
    }

    fn look_up(&mut self, x: &Value, axis: usize, indices: &Value) -> Result<Value> {
        let (op, operands) = (Op::Gather(Gather { axis }), [x.clone(), indices.clone()]);
        let shape = [&x.shape()[..axis], indices.shape(), &x.shape()[axis + 1..]].concat();
        self.shaped_node(op, &operands, self.element_of(x))?.reshape(&shape)
    }

    pub fn reverse(&mut self, x: &Value, axes: &[usize]) -> Result<Value> {
        axes.iter().try_fold(x.clone(), |x, &axis| {
            self.pick(&x, axis, &Vec::from_iter((0..x.shape()[axis]).rev()))
        })
    }

    /// The slices of `x` that `places` name.
    pub fn gather_places(&mut self, x: &Value, places: &Places) -> Result<Value> {
        let picked = self.pick(&x.reshape(&places.slots)?, 0, &places.named)?;
        picked.reshape(&places.shape)
    }

    /// `x` with `updates` at `places`. Where a place is named twice, the last update wins.
    pub fn scatter(&mut self, x: &Value, places: &Places, updates: &Value) -> Result<Value> {
        let [slots, len] = places.slots;
        self.spend(slots)?;
        let mut sources = Vec::from_iter(0..slots);
        for (update, &slot) in places.named.iter().enumerate() {
            sources[slot] = slots + update;
        }
        let updates = updates.reshape(&[places.named.len(), len])?;
        let picked = if sources.iter().all(|&source| source >= slots) {
            self.pick(&updates, 0, &Vec::from_iter(sources.iter().map(|source| source - slots)))?
        } else {
            let both = [self.finite(&x.reshape(&places.slots)?)?, self.finite(&updates)?];
            let both = self.concat(&both, 0)?;
            self.pick(&both, 0, &sources)?
        };
        picked.reshape(x.shape())
    }

    /// The places that tuples of leading indices name in a tensor of `shape`.
    pub fn tuples(&mut self, shape: &[usize], indices: &Array) -> Result<Places> {
        let tuple = indices.shape.split_last().filter(|(len, _)| (1..=shape.len()).contains(len));
        let (&len, list) =
            tuple.ok_or(invalid!("indices {:?} do not fit shape {shape:?}", indices.shape))?;
        self.spend(indices.values.len())?;
        let (outer, inner) = shape.split_at(len);
        let slot = |tuple: &[f64]| {
            let step = |slot, (&at, &size)| Ok(slot * size + axis(at as i64, size)?);
            tuple.iter().zip(outer).try_fold(0, step)
        };
        Ok(Places {
            slots: [count(outer)?, count(inner)?],
            named: indices.values.chunks(len).map(slot).collect::<Result<_>>()?,
            shape: [list, inner].concat(),
        })
    }

    /// The places that are each index's own, except along one axis, where they are its value.
    pub fn elements(&mut self, shape: &[usize], index: i64, indices: &Array) -> Result<Places> {
        let (along, own) = (axis(index, shape.len())?, &indices.shape);
        let fits = |at: usize| at == along || own[at] <= shape[at];
        let fits = own.len() == shape.len() && (0..own.len()).all(fits);
        ensure!(fits, "indices {own:?} do not fit shape {shape:?}");
        self.spend(indices.values.len())?;
        let slot = |(mut flat, &value): (usize, &f64)| {
            let (mut slot, mut stride) = (0, 1);
            for at in (0..shape.len()).rev() {
                slot += stride
                    * if at == along { axis(value as i64, shape[at])? } else { flat % own[at] };
                (flat, stride) = (flat / own[at], stride * shape[at]);
            }
            Ok(slot)
        };
        let named = indices.values.iter().enumerate().map(slot).collect::<Result<_>>()?;
        Ok(Places { slots: [count(shape)?, 1], named, shape: own.clone() })
    }

    /// Spreads the channels of `[batch, rows, columns, channels]` over blocks of pixels. With
    /// `by_channel`, those of one block lie together, and otherwise those of one pixel.
    pub fn depth_to_space(&mut self, x: &Value, block: i64, by_channel: bool) -> Result<Value> {
        let ([batch, rows, columns, channels], block) = blocks_of(x, block)?;
        let depth = channels / (block * block);
        let (split, order) = match by_channel {
            true => ([batch, rows, columns, depth, block, block], [0, 1, 4, 2, 5, 3]),
            false => ([batch, rows, columns, block, block, depth], [0, 1, 3, 2, 4, 5]),
        };
        let spread = self.transpose(&x.reshape(&split)?, &order)?;
        spread.reshape(&[batch, rows * block, columns * block, depth])
    }

    /// Stacks each block of pixels in the channels of one.
    pub fn space_to_depth(&mut self, x: &Value, block: i64) -> Result<Value> {
        let ([batch, rows, columns, channels], block) = blocks_of(x, block)?;
        let (rows, columns) = (rows / block, columns / block);
        let split = x.reshape(&[batch, rows, block, columns, block, channels])?;
        self.transpose(&split, &[0, 1, 3, 2, 4, 5])?.reshape(&[
            batch,
            rows,
            columns,
            block * block * channels,
        ])
    }
}

/// Some slices of a tensor.
pub(crate) struct Places {
    /// How many slices the tensor has, and the values in each.
    slots: [usize; 2],
    named: Vec<usize>,
    /// The shape of those that are named.
    shape: Vec<usize>,
}

impl Places {
    pub fn are_distinct(&self) -> bool {
        let mut seen = std::collections::HashSet::new();
        self.named.iter().all(|slot| seen.insert(slot))
    }
}

fn blocks_of(x: &Value, block: i64) -> Result<([usize; 4], usize)> {
    let shape = x.shape().try_into().ok().filter(|_| (1..1 << 12).contains(&block));
    let shape = shape.ok_or(invalid!("blocks of {block} do not fit shape {:?}", x.shape()))?;
    Ok((shape, block as usize))
}
