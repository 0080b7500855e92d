//! Functions of one value, as a table for 8-bit values and as themselves for floats.

use thumbnet::step::{Lookup, Map};
use thumbnet::unary::{Clamp, Unary};

use super::call::{Call, Lowered, Place, Reuse};
use super::spell::spell;
use crate::tensor::{Element, Tensor};

/// The output byte for each input byte.
#[derive(PartialEq)]
pub struct Table(pub [u8; 256]);

impl Table {
    pub fn of_int8(function: impl Fn(i8) -> i8) -> Self {
        Self(std::array::from_fn(|byte| function(byte as i8) as u8))
    }

    /// The step that looks up the `len` values of one input.
    pub fn lower(&self, input: usize, len: usize) -> Lowered {
        if self.changes_nothing() {
            return Lowered::new(Vec::new(), Reuse::Unchanged(input));
        }
        let call = self.call(Place::Input(input), len);
        Lowered::new(vec![call], Reuse::Below { inputs: vec![input], lead: 0.into() })
    }

    fn changes_nothing(&self) -> bool {
        *self == Self::of_int8(|value| value)
    }

    fn call(&self, from: Place, len: usize) -> Call {
        Call::new(spell!(Lookup { len }), [from, Place::flash(&self.0), Place::Output(0)])
    }
}

/// The call that applies a function to an f32 output.
pub fn map(output: &Tensor, function: Unary) -> Call {
    let len = output.values();
    Call::new(spell!(Map { len, function }), [Place::Output(0)])
}

/// The call that clamps an output, unless that would change nothing.
pub fn clamp_output(output: &Tensor, clamp: Clamp) -> Result<Option<Call>, String> {
    match output.element {
        _ if clamp == Clamp::NONE => Ok(None),
        Element::F32 => Ok(Some(map(output, Unary::Clamp(clamp)))),
        Element::I8(steps) => {
            let (min, max) = clamp.int8_ends(steps);
            let table = Table::of_int8(|value| value.clamp(min, max));
            Ok((!table.changes_nothing()).then(|| table.call(Place::Output(0), output.values())))
        }
        other => Err(format!("it cannot clip {} values", other.name())),
    }
}
