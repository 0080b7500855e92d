//! Values that outlive a run.

use thumbnet::op::Scaling;

use super::view::View;
use super::{Builder, Value};
use crate::Result;
use crate::error::ensure;
use crate::graph::{Element, MAX_NODES, Op, Tensor};

/// One of the graph's states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Variable(usize);

impl Builder {
    /// Declares a state that starts as the stored values of `initial`, or else stands for zeros.
    pub fn variable(
        &mut self,
        name: &str,
        shape: &[usize],
        element: Element,
        initial: Option<&Value>,
    ) -> Result<Variable> {
        ensure!(self.graph.states.len() < MAX_NODES, "the model has more than {MAX_NODES} states");
        let mut tensor = Tensor::new(name, shape, element);
        tensor.validate()?;
        self.spend(tensor.values())?;
        match initial {
            Some(initial) => {
                let initial = self.tensor(&initial.reshape(shape)?)?;
                let Tensor { element: found, constant, .. } = self.graph[initial].clone();
                let suits = found.is_type_of(element) && constant.is_some();
                ensure!(suits, "state {name:?} does not start as a constant of its own type");
                tensor.constant = constant;
            }
            None => {
                let zeros = element.store(&vec![0.0; tensor.values()], Scaling::NONE);
                tensor = tensor.holding(&zeros);
            }
        }
        Ok(Variable(self.graph.add_state(tensor)))
    }

    /// What a state holds at this point of a run.
    pub fn read(&self, Variable(index): Variable) -> Value {
        let state = self.graph.states[index];
        Value::Signal(View::plain(state.after, &self.graph[state.before].shape))
    }

    /// Gives a state the stored values of `value`, for later reads and for the next run.
    pub fn assign(&mut self, Variable(index): Variable, value: &Value) -> Result<()> {
        let Tensor { shape, element, .. } = self.graph[self.graph.states[index].before].clone();
        let view = self.signal(&value.reshape(&shape)?)?;
        let mut stored = self.store(&view)?;
        ensure!(
            self.graph[stored].constant.is_none(),
            "it sets a state to a constant on every run"
        );
        if self.graph[stored].element != element {
            stored = self.node(Op::Reshape, &[stored], &shape, element)?;
        }
        self.graph.states[index].after = stored;
        Ok(())
    }
}
