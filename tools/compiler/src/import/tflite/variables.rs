//! TFLite's two kinds of state: resource variables, which operators read and assign by a handle,
//! and variable tensors, which a recurrent operator updates.

use std::collections::HashMap;

use super::Reader;
use super::schema::{Operator, Tensor};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::import::Operands;
use crate::import::builder::{Value, Variable};

pub(super) const STATE_IN_LOOP: &str =
    "a state is passed into a loop or a branch; read and assign it outside";

/// The resource variables of a model, by their container and name.
#[derive(Default)]
pub(super) struct Resources {
    /// What the subgraph that runs once has given them.
    initial: HashMap<[String; 2], Value>,
    declared: HashMap<[String; 2], Variable>,
    is_initialising: bool,
}

impl Reader<'_> {
    /// Translates an operator on resource variables, if it is one.
    pub(super) fn resource(
        &mut self,
        op: &Operator,
        outputs: &[Tensor],
    ) -> Result<Option<Vec<Value>>> {
        Ok(Some(match (op.kind.as_str(), outputs) {
            ("CALL_ONCE", _) => {
                self.resources.is_initialising = true;
                let called = self.call(op.options.get(0)?, Vec::new());
                self.resources.is_initialising = false;
                called?
            }
            // Its readers look it up themselves.
            ("VAR_HANDLE", _) => vec![Value::Skipped],
            ("READ_VARIABLE", [declared]) => {
                ensure!(!self.resources.is_initialising, "it reads a state before the first run");
                let variable = self.resource_variable(op, declared)?;
                vec![self.b.read(variable)]
            }
            ("ASSIGN_VARIABLE", _) => {
                let value = self.operand(op, 1)?;
                if self.resources.is_initialising {
                    self.resources.initial.insert(self.handle(op)?, value);
                } else {
                    let variable =
                        self.resource_variable(op, &self.scope.file.tensor(op.required(1)?)?)?;
                    self.b.assign(variable, &value)?;
                }
                Vec::new()
            }
            _ => return Ok(None),
        }))
    }

    /// The state in the variable tensor `index`.
    pub(super) fn variable_tensor(&mut self, index: i64) -> Result<Variable> {
        if let Some(&variable) = self.scope.variables.get(&index) {
            return Ok(variable);
        }
        let tensor = self.scope.file.tensor(index)?;
        ensure!(tensor.is_variable()?, "tensor {:?} should hold state, and does not", tensor.name);
        let variable = self.b.variable(&tensor.name, &tensor.shape, tensor.element()?, None)?;
        self.scope.variables.insert(index, variable);
        Ok(variable)
    }

    /// The state behind an operator's handle. The first tensor to go in or out gives its type.
    fn resource_variable(&mut self, op: &Operator, like: &Tensor) -> Result<Variable> {
        let key = self.handle(op)?;
        if let Some(&variable) = self.resources.declared.get(&key) {
            return Ok(variable);
        }
        let initial = self.resources.initial.get(&key);
        let shape = initial.map_or(&like.shape[..], Value::shape);
        let variable = self.b.variable(&key[1], shape, like.element()?, initial)?;
        self.resources.declared.insert(key, variable);
        Ok(variable)
    }

    fn handle(&self, op: &Operator) -> Result<[String; 2]> {
        let writer =
            self.scope.writer(op.required(0)?)?.filter(|writer| writer.kind == "VAR_HANDLE");
        let options = writer.ok_or(invalid!("{STATE_IN_LOOP}"))?.options;
        Ok([options.text(0)?, options.text(1)?])
    }
}
