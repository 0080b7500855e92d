//! Values that know how they are written in Rust, so that the host and firmware get the same step.

use thumbnet::int8::{ConvSpec, Multiplier, Quantization};
use thumbnet::step::{
    Argument, Arithmetic, CellScales, FilterBank, Fold, Integer, Loop, Matrix, Precision, Relation,
    Sequence, Sweep, Term,
};
use thumbnet::unary::Unary;
use thumbnet::window::{Convolution, Shape, Window};

/// A value, and a constant expression for it in terms of `thumbnet::step::prelude`.
#[derive(Clone, Debug)]
pub struct Spelled<T> {
    pub value: T,
    pub source: String,
}

/// Something that can be a field or an argument in [`spell!`].
pub trait Spell {
    type Value;

    fn spell(self) -> Spelled<Self::Value>;
}

impl<T> Spell for Spelled<T> {
    type Value = T;

    fn spell(self) -> Self {
        self
    }
}

/// Evaluates a struct literal or a call of a `const fn`, and also writes it out. Each field or
/// argument is a local variable, and no path may be an alias or a generic parameter.
macro_rules! spell {
    ($type:ident { $($field:ident),* $(,)? }) => {{
        $(let $field = $crate::lower::spell::Spell::spell($field);)*
        let fields: &[String] = &[$(format!("{}: {}", stringify!($field), $field.source)),*];
        let source = format!("{} {{ {} }}", stringify!($type), fields.join(", "));
        $crate::lower::spell::Spelled { value: $type { $($field: $field.value),* }, source }
    }};
    ($type:ident::$function:ident($($argument:ident),*)) => {{
        $(let $argument = $crate::lower::spell::Spell::spell($argument);)*
        let arguments = [$($argument.source),*].join(", ");
        let source = format!("{}::{}({arguments})", stringify!($type), stringify!($function));
        $crate::lower::spell::Spelled { value: $type::$function($($argument.value),*), source }
    }};
}

/// Implements [`Spell`] for types whose `Debug` form is an expression, after a prefix.
macro_rules! spelled_as_debug {
    ($($type:ty $(=> $prefix:literal)?),+ $(,)?) => {$(
        impl $crate::lower::spell::Spell for $type {
            type Value = Self;

            fn spell(self) -> $crate::lower::spell::Spelled<Self> {
                $crate::lower::spell::Spelled { source: format!(concat!($($prefix,)? "{:?}"), self), value: self }
            }
        }
    )+};
}

pub(crate) use spell;

spelled_as_debug! {
    bool, i32, usize, f32, [i32; 2], [usize; 2], [Term; 2],
    ConvSpec, Convolution, Multiplier, Quantization, Shape, Sweep, Window,
    Argument, CellScales, FilterBank, Matrix, Precision, Sequence, [Matrix; 2], [Multiplier; 2],
    Arithmetic => "Arithmetic::", Fold => "Fold::", Integer => "Integer::", Unary => "Unary::",
    u64, [Loop<2>; 1], Option<[Term; 2]>, Relation => "Relation::",
}
