//! Functions of one value: activations, and the like.
//!
//! Each has a file that holds all that firmware, the compiler and the quantizer know of it, or a line
//! in `elementary` if a formula says it all. To add one, write that and add a line to the list below.

mod abs;
mod clamp;
mod elementary;
mod elu;
mod function;
mod gelu;
mod hard_swish;
mod leaky_relu;
mod outside;
mod rsqrt;
mod sigmoid;
mod tanh;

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
    /// ELU, which levels off at minus this value.
    Elu(alpha: f32) = elu::Elu,
    /// The absolute value.
    Abs = abs::Abs,
    /// `1 / sqrt(x)`.
    Rsqrt = rsqrt::Rsqrt,
    /// `x` to this power.
    Power(exponent: f32) = elementary::Power,
    /// `-x`.
    Neg = elementary::Neg,
    /// `1 / x`.
    Reciprocal = elementary::Reciprocal,
    /// The square root.
    Sqrt = elementary::Sqrt,
    /// The exponential.
    Exp = elementary::Exp,
    /// The natural logarithm.
    Log = elementary::Log,
    /// The error function.
    Erf = elementary::Erf,
    /// `ln(1 + exp(x))`.
    Softplus = elementary::Softplus,
    /// `x / (1 + |x|)`.
    Softsign = elementary::Softsign,
    /// The sine.
    Sin = elementary::Sin,
    /// The cosine.
    Cos = elementary::Cos,
    /// The nearest whole number that is not larger.
    Floor = elementary::Floor,
    /// The nearest whole number that is not smaller.
    Ceil = elementary::Ceil,
    /// The nearest whole number, with ties to even.
    Round = elementary::Round,
    /// The whole part.
    Trunc = elementary::Trunc,
    /// -1, 0 or 1.
    Sign = elementary::Sign,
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
