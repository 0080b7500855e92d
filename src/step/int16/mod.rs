//! Steps on int16 tensors, whose zero point is 0 unless a step says otherwise.

mod arithmetic;
mod conv;
mod depthwise;
mod pool;
mod softmax;
mod squash;

pub use arithmetic::{Int16Product, Int16Sum};
pub use conv::Int16Conv;
pub use depthwise::Int16Depthwise;
pub use pool::{Int16Mean, Int16Pool};
pub use softmax::Int16Softmax;
pub use squash::{Argument, Squash};

/// A quotient and its remainder, or `None` for a divisor of zero.
#[inline(always)]
pub(super) fn split(index: usize, count: usize) -> Option<(usize, usize)> {
    let quotient = index.checked_div(count)?;
    Some((quotient, index - quotient * count))
}
