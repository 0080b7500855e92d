//! The product of two tensors of matrices. A single constant matrix is a dense layer instead.

use thumbnet::step::{self, Products, RealMatMul};

use super::binary::rescale;
use super::operator::*;
use crate::lower::broadcast::loops_over;
use crate::tensor::broadcast;

/// The most int8 products that a sum of 32 bits has room for.
const MAX_DEPTH: usize = 1 << 15;

#[derive(Debug)]
pub struct MatMul;

/// The shape of the product, and the length of each sum.
fn product(a: &[usize], b: &[usize]) -> Result<(Vec<usize>, usize)> {
    match (a, b) {
        ([left @ .., rows, depth], [right @ .., columns, other]) if depth == other => {
            Ok(([broadcast(left, right)?, vec![*rows, *columns]].concat(), *depth))
        }
        _ => Err(invalid!("it cannot multiply the rows of shapes {a:?} and {b:?}")),
    }
}

impl Operator for MatMul {
    fn name(&self) -> &'static str {
        "matmul"
    }

    fn arity(&self) -> RangeInclusive<usize> {
        2..=2
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        Ok(vec![OutputShape::Exactly(product(inputs[0], inputs[1])?.0)])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        check_type(inputs, outputs[0], is_f32_or_int8)
    }

    fn macs(&self, inputs: &[&Tensor]) -> usize {
        let product = product(&inputs[0].shape, &inputs[1].shape);
        product.map_or(0, |(shape, depth)| shape.iter().product::<usize>() * depth)
    }

    fn needed_range(&self, seen: Seen, _: Range) -> Range {
        seen.values
    }

    fn quantize(&self, inputs: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        inputs.iter_mut().for_each(|input| quantize_constant(input, outputs[0].element));
    }

    fn along(&self, _: &[&Tensor], _: usize) -> Along {
        Along::MIXES_ROWS
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        use step::MatMul;
        let [a, b] = [site.inputs[0], site.inputs[1]];
        let (shape, depth) = product(&a.shape, &b.shape).map_err(|error| error.to_string())?;
        // Each row of the first meets a whole matrix of the second.
        let (rows, columns) = (&shape[..shape.len() - 1], shape[shape.len() - 1]);
        let matrices = [&b.shape[..b.shape.len() - 2], &[1]].concat();
        let mut outer = loops_over(rows, [&a.shape[..a.shape.len() - 1], &matrices]);
        for outer in &mut outer {
            outer.strides = [outer.strides[0] * depth, outer.strides[1] * columns * depth];
        }
        let outer = &outer[..];
        let over = spell!(Products { depth, columns, outer });
        let operands = [Place::Input(0), Place::Input(1), Place::Output(0)];
        let call = match site.outputs[0].element {
            Element::F32 => Call::new(spell!(RealMatMul { over }), operands),
            Element::I8(_) if depth > MAX_DEPTH => {
                return Err("its sums could overflow 32 bits; multiply shorter rows".into());
            }
            Element::I8(to) => {
                let (a, b) = (a.element.steps(), b.element.steps());
                let zero_points = [a.zero_point, b.zero_point];
                let output =
                    rescale(f64::from(a.scale) * f64::from(b.scale) / f64::from(to.scale), to);
                Call::new(spell!(MatMul { over, zero_points, output }), operands)
            }
            other => return Err(no_kernel(other)),
        };
        Ok(Lowered::new(vec![call], Reuse::Never).reaching_state())
    }
}
