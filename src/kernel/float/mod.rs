//! f32 inner loops, for inference and for training.
//!
//! Weights are read as [`Convolution`](crate::window::Convolution) lays them out, with no packing
//! and no scratch memory. Nothing here panics.
//!
//! A function with a `LANES` parameter works on that many examples at once, interleaved: value `i`
//! of example `lane` is at `i * LANES + lane`. A microcontroller uses one lane and a host fills its
//! vector registers. No product is fused with its sum, and no order of summation depends on the
//! width of the vectors, so every host gives the same bits.

/// Repeats `$body` for each `$index` below a constant, unrolled at any opt-level up to four.
macro_rules! unroll {
    ($index:ident < $count:expr => $body:block) => {
        unroll!(@each $index < $count => $body, 0 1 2 3);
    };
    (@each $index:ident < $count:expr => $body:block, $($value:literal)*) => {
        $(if const { $count > $value } {
            let $index: usize = $value;
            $body
        })*
    };
}

#[cfg_attr(fpu, path = "vfp/mod.rs")]
#[cfg_attr(not(fpu), path = "portable/mod.rs")]
mod backend;
mod convolution;
mod dispatch;
mod elementwise;
mod nest;
mod pool;
mod product;
mod rows;
mod tile;

pub(crate) use backend::sqrt;
pub use convolution::convolve;
pub(crate) use convolution::{
    Density, convolve_lanes, input_gradient, is_dense, parameter_gradient,
};
pub use dispatch::vectorised;
pub(crate) use elementwise::{all_below, update, zip};
pub use elementwise::{clamp, relu, sigmoid, tanh};
pub use pool::{average_pool, max_pool};
pub(crate) use pool::{pool_gradient, pool_lanes};
pub use rows::dense;

use crate::window::{Axis, Shape, Window};

/// A slice does not have the length that the geometry gives it, or the geometry is impossible.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct WrongSize;

/// A test that needs neither an FPU nor a library call.
#[inline(always)]
fn is_zero(value: f32) -> bool {
    value.to_bits() << 1 == 0
}

#[inline(always)]
fn require(condition: bool) -> Result<(), WrongSize> {
    if condition { Ok(()) } else { Err(WrongSize) }
}

/// Checks that `len` is not zero and is exactly the product of `sizes`.
#[inline(always)]
fn require_len(len: usize, sizes: [usize; 4]) -> Result<(), WrongSize> {
    let (front, first) = sizes[0].overflowing_mul(sizes[1]);
    let (back, second) = sizes[2].overflowing_mul(sizes[3]);
    let (all, third) = front.overflowing_mul(back);
    require(all == len && len != 0 && !(first | second | third))
}

#[inline(always)]
fn require_shape(len: usize, shape: &Shape, lanes: usize) -> Result<(), WrongSize> {
    require_len(len, [shape.height, shape.width, shape.channels, lanes])
}

/// Checks that no index along either axis of `window` can overflow.
#[inline(always)]
fn require_window(window: &Window) -> Result<(), WrongSize> {
    #[inline(always)]
    fn is_sound(axis: &Axis) -> bool {
        let bits = axis.size.saturating_mul(axis.dilation) | axis.stride | axis.before | axis.after;
        bits >> (usize::BITS - 4) == 0 && axis.dilation != 0
    }
    require(is_sound(&window.rows) && is_sound(&window.columns))
}
