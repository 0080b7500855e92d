//! Comparisons.

use serde::{Deserialize, Serialize};
use thumbnet::step;
pub use thumbnet::step::Relation;

use super::binary::term;
use super::operator::*;
use crate::lower::broadcast::loops_over;
use crate::lower::table::Table;
use crate::tensor::broadcast;

/// Whether a relation holds between two tensors, broadcast as in NumPy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compare {
    /// Which relation.
    pub relation: Relation,
}

impl Operator for Compare {
    fn name(&self) -> &'static str {
        "compare"
    }

    fn arity(&self) -> RangeInclusive<usize> {
        2..=2
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        Ok(vec![OutputShape::Exactly(broadcast(inputs[0], inputs[1])?)])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        ensure!(outputs[0].element == Element::Bool, "it writes {}", outputs[0].element.name());
        check_type(inputs, inputs[0], |element| is_f32_or_int8(element) || element == INDEX)
    }

    fn macs(&self, _: &[&Tensor]) -> usize {
        0
    }

    fn needed_range(&self, seen: Seen, _: Range) -> Range {
        seen.values
    }

    fn quantize(&self, inputs: &mut Vec<Tensor>, _: &mut [Tensor]) {
        let signal =
            inputs.iter().find(|input| input.constant.is_none()).map(|input| input.element);
        if let Some(like) = signal.filter(|&like| like != INDEX) {
            inputs.iter_mut().for_each(|input| quantize_constant(input, like));
        }
    }

    fn along(&self, _: &[&Tensor], _: usize) -> Along {
        Along::VALUES
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        use step::Compare;
        let (relation, inputs) = (self.relation, [site.inputs[0], site.inputs[1]]);
        let real = inputs[0].element.is_real();
        let terms = matches!(inputs[0].element, Element::I8(_)).then(|| {
            let steps = inputs.map(|input| input.element.steps());
            // TFLite Micro compares real values, and cannot run if a step is 1 or more.
            let largest = f64::from(steps[0].scale.max(steps[1].scale));
            steps.map(|steps| term(steps, 1, if largest < 1.0 { 1.0 } else { 2.0 * largest }))
        });
        let only = |input: usize| match inputs[input].constant.as_ref()?.values() {
            &[only] => Some(only),
            _ => None::<i8>,
        };
        if let Some(terms) = &terms
            && let Some(signal) = (0..2).find(|&input| only(1 - input).is_some())
        {
            let holds = |value| {
                let [a, b] = [0, 1].map(|input| only(input).unwrap_or(value));
                relation.holds_for_int8(terms, a, b).into()
            };
            return Ok(Table::of_int8(holds).lower(signal, site.outputs[0].values()));
        }
        let shapes = inputs.map(|input| &input.shape[..]);
        let shape = broadcast(shapes[0], shapes[1]).map_err(|error| error.to_string())?;
        let loops = &loops_over(&shape, shapes)[..];
        let operands = [Place::Input(0), Place::Input(1), Place::Output(0)];
        let call = Call::new(spell!(Compare { relation, terms, real, loops }), operands);
        Ok(Lowered::new(vec![call], Reuse::Never).reaching_state())
    }
}
