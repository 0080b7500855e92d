//! TFLite's `WHILE`, which is how Keras 3 writes a recurrent layer.
//!
//! Its body counts the turns, gathers rows of sequences by that count, and splices its results into
//! lists. Where it does nothing else with the count, it becomes one of the graph's loops. Any other
//! loop whose turns are known is written out.

use std::collections::BTreeSet;

use super::schema::Operator;
use super::variables::STATE_IN_LOOP;
use super::{Reader, Scope};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::MAX_VALUES;
use crate::import::Operands;
use crate::import::builder::{Array, Builder, Kind, Turn, Value};

const UNKNOWN_TURNS: &str = "how often it loops depends on the model's input; convert the model \
                             with a fixed number of time steps, and `batch_size=1` on its Input";

/// What the body does with one of the loop's variables.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Adds one to it, from zero.
    Counter,
    /// Passes it on.
    Invariant,
    /// Puts this tensor in the row that a counter names.
    List(i64),
    /// Computes its next value.
    Carried,
}

/// A body that can be one of the graph's loops.
struct Body {
    roles: Vec<Role>,
    /// The tensors that are a row of an invariant, with that variable.
    rows: Vec<(i64, usize)>,
    /// The operators that are left once the counting is taken out.
    operators: BTreeSet<usize>,
}

impl<'a> Reader<'a> {
    pub(super) fn repeat(&mut self, op: &Operator<'a>) -> Result<Vec<Value>> {
        let (condition, body) = (op.options.get(0)?, op.options.get(1)?);
        for &input in &op.inputs {
            let is_handle = self.scope.writer(input)?.is_some_and(|op| op.kind == "VAR_HANDLE");
            ensure!(!is_handle, "{STATE_IN_LOOP}");
        }
        let mut variables =
            (0..op.inputs.len()).map(|at| self.operand(op, at)).collect::<Result<Vec<_>>>()?;
        if !self.b.is_in_loop()
            && let Some(plain) = self.within(body, |reader| reader.analyse(&variables))?
            && let turns @ 2.. = self.turns(condition, &plain.roles, &variables)?
            && plain.fits(&variables, turns)
        {
            return self.within(body, |reader| reader.roll(&plain, &variables, turns));
        }
        while self.holds(condition, variables.clone())? {
            variables = self.call(body, variables)?;
        }
        Ok(variables)
    }

    fn holds(&mut self, condition: u32, variables: Vec<Value>) -> Result<bool> {
        match &self.call(condition, variables)?[..] {
            [Value::Constant(truth)] => Ok(truth.single()? != 0.0),
            _ => Err(invalid!("{UNKNOWN_TURNS}")),
        }
    }

    /// The first count at which the condition fails, or 0 if that takes more than a search by
    /// halves. Keras only compares counts with limits.
    fn turns(&mut self, condition: u32, roles: &[Role], variables: &[Value]) -> Result<usize> {
        let only_compares = self.within(condition, |reader| {
            let file = &reader.scope.file;
            let computed = file.inputs.iter().zip(roles);
            let computed =
                computed.filter(|(_, role)| matches!(role, Role::Carried | Role::List(_)));
            let computed = BTreeSet::from_iter(computed.map(|(input, _)| input));
            let is_known =
                |tensors: &[i64]| !tensors.iter().any(|tensor| computed.contains(tensor));
            (0..file.operators.len()).try_fold(is_known(&file.outputs), |all, index| {
                let Operator { kind, inputs, .. } = file.operator(index)?;
                Ok(all && (kind == "LESS" || kind == "LOGICAL_AND") && is_known(&inputs))
            })
        })?;
        let mut holds_at = |count| {
            let at = |(role, value): (&Role, &Value)| match role {
                Role::Counter => Value::from(Array::sizes(&[count])).reshape(value.shape()),
                _ => Ok(value.clone()),
            };
            self.holds(condition, roles.iter().zip(variables).map(at).collect::<Result<_>>()?)
        };
        // Such a condition holds over one stretch of counts, which need not start at 0.
        let (mut low, mut high) = (0, if only_compares && holds_at(0)? { MAX_VALUES } else { 0 });
        while low < high {
            let middle = low + (high - low) / 2;
            match holds_at(middle)? {
                true => low = middle + 1,
                false => high = middle,
            }
        }
        Ok(low)
    }

    /// Takes the body apart, if it is of the plain kind.
    fn analyse(&mut self, variables: &[Value]) -> Result<Option<Body>> {
        let (inputs, outputs) = (self.scope.file.inputs.clone(), self.scope.file.outputs.clone());
        ensure!(
            [inputs.len(), outputs.len()] == [variables.len(); 2],
            "its body has other variables"
        );
        for index in 0..self.scope.file.operators.len() {
            // Only what leads to a result is kept below, and an assignment has none.
            if self.scope.file.operator(index)?.outputs.is_empty() {
                return Ok(None);
            }
        }
        let mut roles = Vec::new();
        for ((&input, &output), first) in inputs.iter().zip(&outputs).zip(variables) {
            let is_zero =
                matches!(first, Value::Constant(a) if !a.kind.is_real() && *a.values == [0.0]);
            roles.push(match self.scope.writer(output)? {
                _ if input == output => Role::Invariant,
                Some(op)
                    if is_zero
                        && op.kind == "ADD"
                        && op.inputs.first() == Some(&input)
                        && self.is_one(op.required(1)?) =>
                {
                    Role::Counter
                }
                _ => Role::Carried,
            });
        }
        let with_role = |roles: &[Role], role, tensor| {
            inputs.iter().zip(roles).position(|pair| pair == (&tensor, &role))
        };
        for (index, (&input, &output)) in inputs.iter().zip(&outputs).enumerate() {
            let counts = |tensor| with_role(&roles, Role::Counter, tensor).is_some();
            if let Some(item) = self.scope.spliced(input, output, &counts)? {
                roles[index] = Role::List(item);
            }
        }

        let result = |(role, &output): (&Role, &i64)| match *role {
            Role::Carried => Some(output),
            Role::List(item) => Some(item),
            Role::Counter | Role::Invariant => None,
        };
        let mut wanted: Vec<i64> = roles.iter().zip(&outputs).filter_map(result).collect();
        let (mut rows, mut operators, mut seen) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        while let Some(tensor) = wanted.pop() {
            let variable = inputs.iter().position(|&input| input == tensor).map(|at| roles[at]);
            if matches!(variable, Some(Role::Counter | Role::List(_))) {
                return Ok(None);
            }
            let Some(op) = self.scope.writer(tensor)?.filter(|_| seen.insert(tensor)) else {
                continue;
            };
            if let ("GATHER", &[sequence, index]) = (op.kind.as_str(), &op.inputs[..])
                && let Some(sequence) = with_role(&roles, Role::Invariant, sequence)
                && with_role(&roles, Role::Counter, index).is_some()
                && op.options.get::<i32>(0)? == 0
            {
                rows.push((tensor, sequence));
            } else {
                operators.insert(self.scope.writers[&tensor]);
                wanted.extend(op.inputs);
            }
        }
        // Any other count has to stay known, since it may be an index or end the loop.
        let counts = |(role, first): (&Role, &Value)| {
            *role == Role::Carried
                && matches!(first, Value::Constant(a) if matches!(a.kind, Kind::Plain(_)) && !a.kind.is_real())
        };
        let is_plain = roles.contains(&Role::Carried) && !roles.iter().zip(variables).any(counts);
        Ok(is_plain.then_some(Body { roles, rows, operators }))
    }

    fn is_one(&mut self, tensor: i64) -> bool {
        matches!(self.value(tensor), Ok(Value::Constant(one)) if *one.values == [1.0])
    }

    /// Translates the body once, as a loop.
    fn roll(&mut self, body: &Body, variables: &[Value], turns: usize) -> Result<Vec<Value>> {
        let (inputs, outputs) = (self.scope.file.inputs.clone(), self.scope.file.outputs.clone());
        let carried =
            Vec::from_iter((0..inputs.len()).filter(|&at| body.roles[at] == Role::Carried));
        let given = Turn {
            carried: carried.iter().map(|&at| variables[at].clone()).collect(),
            rows: body.rows.iter().map(|&(_, at)| variables[at].clone()).collect(),
        };
        let last = Builder::repeat(
            self,
            |reader| &mut reader.b,
            (turns, false),
            given,
            |reader, turn| {
                let values = &mut reader.scope.values;
                values.extend(inputs.iter().copied().zip(variables.iter().cloned()));
                values.extend(carried.iter().map(|&at| inputs[at]).zip(turn.carried));
                values.extend(body.rows.iter().map(|row| row.0).zip(turn.rows));
                reader.run(body.operators.iter().copied())?;
                let mut next = Turn { carried: Vec::new(), rows: Vec::new() };
                for ((role, &output), variable) in body.roles.iter().zip(&outputs).zip(variables) {
                    match *role {
                        Role::Carried => {
                            next.carried.push(reader.value(output)?.reshape(variable.shape())?)
                        }
                        Role::List(item) => {
                            next.rows.push(reader.value(item)?.reshape(&variable.shape()[1..])?)
                        }
                        Role::Counter | Role::Invariant => {}
                    }
                }
                Ok(next)
            },
        )?;
        let (mut carried, mut lists) = (last.carried.into_iter(), last.rows.into_iter());
        let result = |(role, variable): (&Role, &Value)| match role {
            Role::Counter => Value::from(Array::sizes(&[turns])).reshape(variable.shape()).ok(),
            Role::Invariant => Some(variable.clone()),
            Role::List(_) => lists.next(),
            Role::Carried => carried.next(),
        };
        Ok(body.roles.iter().zip(variables).filter_map(result).collect())
    }

    /// Computes the comparisons and the logic of a loop's condition, if `op` is one on constants.
    pub(super) fn condition(&mut self, op: &Operator) -> Result<Option<Value>> {
        let function: fn(f64, f64) -> bool = match op.kind.as_str() {
            "LESS" => |a, b| a < b,
            "LOGICAL_AND" => |a, b| a != 0.0 && b != 0.0,
            _ => return Ok(None),
        };
        let (Value::Constant(a), Value::Constant(b)) = (self.operand(op, 0)?, self.operand(op, 1)?)
        else {
            return Ok(None);
        };
        Ok(Some(self.b.zip(&a, &b, |a, b| function(a, b).into())?.with_kind(Kind::BOOL).into()))
    }
}

impl Body {
    /// Whether each sequence and each list has a row for every turn.
    fn fits(&self, variables: &[Value], turns: usize) -> bool {
        let lists = (0..variables.len()).filter(|&at| matches!(self.roles[at], Role::List(_)));
        lists
            .chain(self.rows.iter().map(|row| row.1))
            .all(|at| variables[at].shape().first() == Some(&turns))
    }
}

impl Scope<'_> {
    /// The tensor that `output` has in one row of `list`, where that row is a counter's.
    ///
    /// The converter has two ways to write this, and both build their indices from the count.
    fn spliced(&self, list: i64, output: i64, counts: &dyn Fn(i64) -> bool) -> Result<Option<i64>> {
        let Some(op) = self.writer(output)? else { return Ok(None) };
        // The operand of a slice of the list that says how long it is, or where it starts.
        let slice_by = |tensor: i64, operand: usize| -> Result<Option<i64>> {
            let slice = self
                .writer(tensor)?
                .filter(|op| op.kind == "SLICE" && op.inputs.first() == Some(&list));
            Ok(slice.and_then(|slice| slice.optional(operand)))
        };
        let (item, mut index) = match (op.kind.as_str(), &op.inputs[..]) {
            ("DYNAMIC_UPDATE_SLICE", &[whole, item, start]) if whole == list => (item, start),
            ("CONCATENATION", &[before, item, after]) if op.options.get::<i32>(0)? == 0 => {
                let (Some(len), Some(_)) = (slice_by(before, 2)?, slice_by(after, 1)?) else {
                    return Ok(None);
                };
                (item, len)
            }
            _ => return Ok(None),
        };
        // The count comes first in a list of indices, having been given an axis.
        for _ in 0..3 {
            let joins = |op: &Operator| {
                ["CONCATENATION", "PACK", "RESHAPE", "EXPAND_DIMS"].contains(&op.kind.as_str())
            };
            index =
                self.writer(index)?.filter(joins).and_then(|op| op.optional(0)).unwrap_or(index);
        }
        Ok(counts(index).then_some(item))
    }
}
