//! Addition, subtraction and multiplication, with broadcasting.

use thumbnet::int8::Multiplier;
use thumbnet::op::{Arithmetic, Binary, Combine, Loop, Product, Rescale, Sum, Term};

use super::activation::{by_table, clamp_output, limits};
use super::loops::{for_host, merge, strides};
use super::{Call, Goal, Lowered, Reason, Reuse, Site, table};
use crate::compile::affine;
use crate::graph::{BinaryKind, Clamp, Element, broadcast};

/// How the two operands are walked.
struct Layout {
    /// The inputs, with the one that is contiguous along a run first.
    order: [usize; 2],
    run: Loop<2>,
    outer: Vec<Loop<2>>,
    /// How many times the second operand, a constant, is stored.
    copies: usize,
}

/// A constant for each channel is repeated up to this size, so that runs are few and long.
const REPEATED_BYTES: usize = 128;

pub(super) fn binary(site: &Site, kind: BinaryKind, clamp: Clamp) -> Result<Lowered, Reason> {
    let layout = Layout::new(site)?;
    if site.output.element == Element::F32 {
        let function = match (kind, layout.order) {
            (BinaryKind::Add, _) => Arithmetic::Add,
            (BinaryKind::Sub, [0, _]) => Arithmetic::Subtract,
            (BinaryKind::Sub, _) => Arithmetic::SubtractFrom,
            (BinaryKind::Mul, _) => Arithmetic::Multiply,
        };
        let code = format!("Arithmetic::{function:?}");
        return Ok(layout.lower(site, function, "Arithmetic", &code, clamp));
    }

    let real = |element| (f64::from(affine(element).0), affine(element).1);
    let [a, b] = layout.order.map(|input| real(site.inputs[input].element));
    let (scale, zero_point) = real(site.output.element);
    if kind == BinaryKind::Mul {
        let Multiplier { mantissa, exponent } = Multiplier::from_real(a.0 * b.0 / scale);
        let (zero_points, output) = ([a.1, b.1], Rescale::new(mantissa, exponent, zero_point));
        let code = format!(
            "Product::new({zero_points:?}, Rescale::new({mantissa}, {exponent}, {zero_point}))"
        );
        return Ok(layout.lower_int8(
            site,
            Product::new(zero_points, output),
            "Product",
            &code,
            clamp,
        ));
    }

    let common = 2.0 * a.0.max(b.0);
    let term = |input: usize, (scale, zero_point): (f64, i32)| Term {
        sign: if kind == BinaryKind::Sub && input == 1 { -1 } else { 1 },
        zero_point,
        multiplier: Multiplier::from_real(scale / common),
    };
    let terms = [term(layout.order[0], a), term(layout.order[1], b)];
    let output = Multiplier::from_real(common / (f64::from(1 << Sum::HEADROOM) * scale));
    if output.exponent > 0 {
        return Err("its output's scale is a million times finer than its inputs'; calibrate the \
                    model again"
            .into());
    }
    let code = format!("Sum::new({terms:?}, {output:?}, {zero_point})");
    Ok(layout.lower_int8(site, Sum::new(terms, output, zero_point), "Sum", &code, clamp))
}

impl Layout {
    fn new(site: &Site) -> Result<Self, Reason> {
        let (a, b) = (&site.inputs[0].shape, &site.inputs[1].shape);
        let shape = broadcast(a, b).map_err(|error| error.to_string())?;
        let stride = |own: &[usize], axis: usize| {
            let axis = (axis + own.len()).checked_sub(shape.len());
            axis.filter(|&axis| own[axis] > 1).map_or(0, |axis| strides(own)[axis])
        };
        let axis = |axis| Loop { count: shape[axis], strides: [stride(a, axis), stride(b, axis)] };
        let mut outer = merge((0..shape.len()).map(axis));
        let mut order = [0, 1];
        if outer.first().is_some_and(|run| run.strides[0] == 0) {
            order.reverse();
            outer.iter_mut().for_each(|outer| outer.strides.reverse());
        }
        let mut run = if outer.is_empty() { Loop::ONCE } else { outer.remove(0) };
        let mut copies = 1;
        if let (Some(constant), [pixels]) = (&site.inputs[order[1]].constant, &mut outer[..])
            && (run.strides, pixels.strides) == ([1, 1], [run.count, 0])
            && site.goal == Goal::Speed
        {
            let divides = |&copies: &usize| pixels.count.is_multiple_of(copies);
            copies = (1..=REPEATED_BYTES / constant.len()).rfind(divides).unwrap_or(1);
            run.count *= copies;
            *pixels = Loop { count: pixels.count / copies, strides: [run.count, 0] };
        }
        Ok(Self { order, run, outer, copies })
    }

    fn lower_int8<F>(&self, site: &Site, function: F, ty: &str, code: &str, clamp: Clamp) -> Lowered
    where
        F: Combine<Value = i8> + Send + Sync + 'static,
    {
        let Some(&[constant]) = site.inputs[self.order[1]].constant.as_deref() else {
            return self.lower(site, function, ty, code, clamp);
        };
        let (min, max) = limits(clamp, site.output.element);
        let table =
            table::of_int8(|a| function.apply(a as i8, constant as i8).clamp(min, max).into());
        by_table(site, self.order[0], &table)
    }

    fn lower<F>(&self, site: &Site, function: F, ty: &str, code: &str, clamp: Clamp) -> Lowered
    where
        F: Combine + Send + Sync + 'static,
    {
        let (len, broadcast, outer) = (self.run.count, self.run.strides[1] == 0, &self.outer);
        let step = Binary { function, len, broadcast, outer: for_host(outer) };
        let [(a, a_data), (b, b_data)] = self.order.map(|input| site.place(input));
        let call = Call::new(
            format!("Binary<{ty}, {}>", outer.len()),
            format!(
                "Binary {{ function: {code}, len: {len}, broadcast: {broadcast}, outer: {outer:?} }}"
            ),
            move |at| {
                format!("run(arena, {}, {}, {})", at.operand_code(a), at.operand_code(b), at.output)
            },
            move |arena, at, data| {
                step.run(arena, at.operand(a, data), at.operand(b, data), at.output);
            },
        );
        // A valid node has at most one constant input.
        let call = call.with_data(&[a_data, &b_data.repeat(self.copies)].concat());
        let inputs = (0..2).filter(|&i| site.inputs[i].values() == site.output.values()).collect();
        Lowered::new(vec![call], Reuse::Below { inputs, lead: 0 }).then(clamp_output(site, clamp))
    }
}
