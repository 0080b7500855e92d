//! Comparisons, and what is chosen by them.

use super::view::View;
use super::{Array, Builder, Kind, Value};
use crate::Result;
use crate::error::{ensure, invalid};
use crate::graph::{ArgMax, Compare, Element, Op, Relation, Unary};
use crate::ops::operator::INDEX;

fn truth(holds: bool) -> Value {
    Array::scalar(holds.into()).with_kind(Kind::BOOL).into()
}

impl Builder {
    pub fn compare(&mut self, relation: Relation, a: &Value, b: &Value) -> Result<Value> {
        if let (Value::Constant(a), Value::Constant(b)) = (a, b) {
            let holds = self.zip(&a.with_kind(Kind::F64), b, |a, b| relation.holds(a, b).into())?;
            return Ok(holds.with_kind(Kind::BOOL).into());
        }
        if self.element_of(a) == Element::Bool
            && !matches!(relation, Relation::Less | Relation::LessOrEqual)
        {
            let other = self.not(b)?;
            let [yes, no] = if relation == Relation::Equal { [b, &other] } else { [&other, b] };
            return self.select(a, yes, no);
        }
        let operands = [self.finite(a)?, self.finite(b)?];
        self.broadcasting(Op::Compare(Compare { relation }), &operands, Element::Bool)
    }

    /// `yes` where `condition` holds, and `no` elsewhere.
    pub fn select(&mut self, condition: &Value, yes: &Value, no: &Value) -> Result<Value> {
        if let [Value::Constant(condition), Value::Constant(yes), Value::Constant(no)] =
            [condition, yes, no]
        {
            let yes =
                self.zip(yes, condition, |yes, holds| if holds == 0.0 { 0.0 } else { yes })?;
            let no = self.zip(no, condition, |no, holds| if holds == 0.0 { no } else { 0.0 })?;
            return Ok(self.zip(&yes, &no, |yes, no| yes + no)?.into());
        }
        let operands = [condition.clone(), self.finite(yes)?, self.finite(no)?];
        self.broadcasting(Op::Select, &operands, self.element_of(yes))
    }

    pub fn not(&mut self, x: &Value) -> Result<Value> {
        self.select(x, &truth(false), &truth(true))
    }

    pub fn and(&mut self, a: &Value, b: &Value) -> Result<Value> {
        self.select(a, b, &truth(false))
    }

    pub fn or(&mut self, a: &Value, b: &Value) -> Result<Value> {
        self.select(a, &truth(true), b)
    }

    /// The index, as `element`, of the winner along an axis, which stays with size 1.
    pub fn arg_max(&mut self, search: ArgMax, x: &Value, element: Element) -> Result<Value> {
        self.along(x, &[search.axis], |b, x, axes| {
            let op = Op::ArgMax(ArgMax { axis: axes[0], ..search });
            b.shaped_node(op, std::slice::from_ref(x), element)
        })
    }

    /// The same indices as int32 or int64. No kernel converts them, so they are found again.
    pub(super) fn retype_indices(&mut self, x: &Value, element: Element) -> Result<Value> {
        if self.element_of(x) == element {
            return Ok(x.clone());
        }
        let view = self.signal(x)?;
        let writer = self.graph.nodes.iter().rfind(|node| node.outputs == [view.tensor]);
        let search = writer.filter(|node| matches!(node.op, Op::ArgMax(_))).cloned();
        let search = search.ok_or(invalid!(
            "it casts to or from int64, or between integers; keep the values in f32, and give any \
             indices as int32"
        ))?;
        let shape = self.graph[view.tensor].shape.clone();
        let tensor = self.node(search.op, &search.inputs, &shape, element)?;
        Ok(Value::Signal(View { tensor, ..view }))
    }

    /// Gives a constant or a signal another type.
    pub fn cast(&mut self, x: &Value, kind: Kind) -> Result<Value> {
        if let Value::Constant(array) = x {
            return Ok(self.map(&array.with_kind(kind), |value| value)?.into());
        }
        let number = |value| Value::from(Array::scalar(value));
        match (self.element_of(x), kind) {
            (Element::Bool, Kind::BOOL) => Ok(x.clone()),
            (_, Kind::BOOL) => self.compare(Relation::NotEqual, x, &number(0.0)),
            (Element::F32, Kind::I32) => {
                self.element = Element::F32;
                self.unary(x, Unary::Trunc).and_then(|whole| self.requantize(&whole, INDEX))
            }
            (_, Kind::I32) => self.retype_indices(x, INDEX),
            (_, Kind::I64) => self.retype_indices(x, Element::I64),
            (from, _) => {
                ensure!(kind.is_real(), "it casts to small integers; keep the model in f32");
                match from {
                    Element::F32 => Ok(x.clone()),
                    Element::Bool => self.select(x, &number(1.0), &number(0.0)),
                    Element::I64 => self.retype_indices(x, INDEX).and_then(|x| self.convert(&x)),
                    _ => self.convert(x),
                }
            }
        }
    }
}
