//! Choosing between two tensors, value by value.

use thumbnet::step;

use super::operator::*;
use crate::lower::broadcast::loops_over;
use crate::tensor::broadcast;

#[derive(Debug)]
pub struct Select;

fn output_shape(inputs: &[&[usize]]) -> Result<Vec<usize>> {
    broadcast(&broadcast(inputs[0], inputs[1])?, inputs[2])
}

impl Operator for Select {
    fn name(&self) -> &'static str {
        "select"
    }

    fn arity(&self) -> RangeInclusive<usize> {
        3..=3
    }

    fn shapes(&self, inputs: &[&[usize]]) -> Result<Vec<OutputShape>> {
        Ok(vec![OutputShape::Exactly(output_shape(inputs)?)])
    }

    fn check(&self, inputs: &[&Tensor], outputs: &[&Tensor]) -> Result<()> {
        ensure!(
            inputs[0].element == Element::Bool,
            "its condition is {}",
            inputs[0].element.name()
        );
        check_type(&inputs[1..], outputs[0], |element| element.bytes() <= 4)?;
        check_same_steps(&inputs[1..], outputs[0])
    }

    fn macs(&self, _: &[&Tensor]) -> usize {
        0
    }

    fn needed_range(&self, _: Seen, output: Range) -> Range {
        output
    }

    fn quantize(&self, inputs: &mut Vec<Tensor>, outputs: &mut [Tensor]) {
        inputs[1..].iter_mut().for_each(|input| input.convert(outputs[0].element));
    }

    fn along(&self, _: &[&Tensor], _: usize) -> Along {
        Along::VALUES
    }

    fn lower(&self, site: &Site) -> Result<Lowered, String> {
        use step::Select;
        let shapes = [0, 1, 2].map(|input| &site.inputs[input].shape[..]);
        let shape = output_shape(&shapes).map_err(|error| error.to_string())?;
        let (width, loops) = (site.outputs[0].element.bytes(), &loops_over(&shape, shapes)[..]);
        let operands = [Place::Input(0), Place::Input(1), Place::Input(2), Place::Output(0)];
        let call = Call::new(spell!(Select { width, loops }), operands);
        Ok(Lowered::new(vec![call], Reuse::Never).reaching_state())
    }
}
