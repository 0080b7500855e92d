//! Functions of one value: activations, and the like.
//!
//! Each has a file that holds all that firmware, the compiler and the quantizer know of it. To add
//! one, write that file and add a line to the list below.

mod function;

pub use function::Clamp;
#[doc(hidden)]
pub use function::Function;

use crate::int8::Quantization;

/// Makes [`Unary`] from lines of `Variant(parameter) = module::Function`.
macro_rules! functions {
    ($($(#[$doc:meta])* $variant:ident $(($parameter:ident: $type:ty))? = $module:ident::$function:ident,)+) => {
        /// A function of one value.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        #[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
        #[non_exhaustive]
        pub enum Unary {
            $($(#[$doc])* $variant $(($type))?,)+
        }

        /// Evaluates `$body` with `$it` bound to the [`Function`] that `$unary` names.
        macro_rules! with_function {
            ($unary:expr, $it:ident => $body:expr) => {
                match $unary {
                    $(Unary::$variant $(($parameter))? => {
                        let $it = $module::$function $(($parameter))?;
                        $body
                    })+
                }
            };
        }

        $(mod $module;)+
    };
}

functions! {
    /// ReLU, ReLU6 or any other clip.
    Clamp(limits: Clamp) = clamp::Clip,
    /// Negative values are multiplied by this slope.
    LeakyRelu(slope: f32) = leaky_relu::LeakyRelu,
    /// `x * relu6(x + 3) / 6`.
    HardSwish = hard_swish::HardSwish,
    /// 0 within these limits, and 1 beyond them.
    Outside(limits: Clamp) = outside::Outside,
    /// The logistic function.
    Sigmoid = sigmoid::Sigmoid,
    /// The hyperbolic tangent.
    Tanh = tanh::Tanh,
    /// GELU, or with `true` its usual approximation by tanh.
    Gelu(by_tanh: bool) = gelu::Gelu,
}

#[doc(hidden)]
impl Function for Unary {
    fn name(self) -> &'static str {
        with_function!(self, function => function.name())
    }

    fn is_valid(self) -> bool {
        with_function!(self, function => function.is_valid())
    }

    #[inline(always)]
    fn apply(self, values: &mut [f32]) {
        with_function!(self, function => function.apply(values))
    }

    fn never_falls(self) -> bool {
        with_function!(self, function => function.never_falls())
    }

    fn varies_within(self) -> Clamp {
        with_function!(self, function => function.varies_within())
    }

    fn int8_output(self) -> Option<Quantization> {
        with_function!(self, function => function.int8_output())
    }

    fn int8_kernel(self, steps: i32, from: Quantization, to: Quantization) -> Option<i32> {
        with_function!(self, function => function.int8_kernel(steps, from, to))
    }
}
