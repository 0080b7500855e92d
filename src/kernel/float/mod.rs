//! f32 inner loops, for inference and for training.
//!
//! Weights are read as [`Convolution`](crate::window::Convolution) lays them out, with no packing
//! and no scratch memory. Nothing here panics.
//!
//! A function with a `LANES` parameter works on that many examples at once, interleaved: value `i`
//! of example `lane` is at `i * LANES + lane`. A microcontroller uses one lane and a host fills its
//! vector registers. No product is fused with its sum, and no order of summation depends on the
//! width of the vectors, so every host gives the same bits.

mod convolution;
mod dispatch;
mod elementwise;
mod nest;
mod pool;
pub(super) mod product;
pub(super) mod rows;
pub(super) mod tile;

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

pub(crate) use super::float_steps::sqrt;
use crate::window::{Axis, Shape, Window};

/// A slice does not have the length that the geometry gives it, or the geometry is impossible.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct WrongSize;

/// A test that needs neither an FPU nor a library call.
#[inline(always)]
pub(super) fn is_zero(value: f32) -> bool {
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

#[cfg(test)]
mod tests {
    extern crate std;

    use std::vec;

    use super::*;
    use crate::window::Convolution;

    #[test]
    fn kernels_refuse_slices_and_windows_that_do_not_fit() {
        let window = Window { rows: Axis::valid(2, 1), columns: Axis::valid(2, 1) };
        let sound = Convolution { input: Shape::new(3, 3, 2), window, ..Convolution::dense(2, 2) };
        let run = |geometry: Convolution, [weights, bias, input, output]: [usize; 4]| {
            convolve(
                &geometry,
                &vec![0.0; weights],
                &vec![0.0; bias],
                &vec![0.0; input],
                &mut vec![0.0; output],
            )
        };
        assert_eq!(run(sound, [16, 2, 18, 8]), Ok(()));
        for lens in [[15, 2, 18, 8], [16, 3, 18, 8], [16, 2, 17, 8], [16, 2, 18, 0]] {
            assert_eq!(run(sound, lens), Err(WrongSize));
        }
        for rows in [
            Axis::valid(2, 0),
            Axis { dilation: 0, ..window.rows },
            Axis { before: usize::MAX, ..window.rows },
        ] {
            assert_eq!(
                run(Convolution { window: Window { rows, ..window }, ..sound }, [16, 2, 18, 8]),
                Err(WrongSize)
            );
        }
        assert_eq!(run(Convolution { groups: 0, ..sound }, [16, 2, 18, 8]), Err(WrongSize));
        assert_eq!(dense(&[0.0; 5], &[0.0; 2], &[0.0; 3], &mut [0.0; 2]), Err(WrongSize));
        assert_eq!(max_pool(&sound.input, &window, &[0.0; 18], &mut [0.0; 9]), Err(WrongSize));
    }
}
