//! Loops that make each output from one value of each of two inputs.
//!
//! They go forwards and read before they write, so an output may start at or below an input.

use core::cell::Cell;
use core::marker::PhantomData;
use core::mem::MaybeUninit;

use bytemuck::Pod;

use super::{Estimate, ShortProduct};
use crate::kernel::float::vectorised;
#[cfg(helium)]
use crate::kernel::helium::elementwise::Lanewise;
use crate::kernel::memory::Source;
use crate::kernel::{HOST, opaque};

/// A function of two values, for [`Binary`](crate::step::Binary).
pub trait Combine: Copy {
    /// The type of the operands and the result.
    type Value: Pod;

    /// The result for one pair.
    fn apply(&self, a: Self::Value, b: Self::Value) -> Self::Value;

    #[doc(hidden)]
    #[inline(always)]
    fn fill<const STEP: usize>(&self, run: Run<Self::Value, STEP>) {
        run.each(self);
    }
}

/// Outputs to fill from the values at `a` and `b`. With a `STEP` of 0, one `b` serves throughout.
pub struct Run<'a, T, const STEP: usize> {
    a: *const T,
    b: *const T,
    to: *mut T,
    end: *mut T,
    borrow: PhantomData<&'a [Cell<T>]>,
}

impl<'a, T, const STEP: usize> Run<'a, T, STEP> {
    /// Starts at `first` in each operand.
    #[inline(always)]
    pub fn new(
        [a, b]: [Source<'a, T>; 2],
        first: [usize; 2],
        output: &'a [Cell<T>],
    ) -> Option<Self> {
        const { assert!(STEP <= 1) };
        let (len, to) = (output.len(), output.as_ptr() as *mut T);
        let (a, b) = (a.span(first[0], len)?, b.span(first[1], if STEP == 0 { 1 } else { len })?);
        Some(Self { a, b, to, end: to.wrapping_add(len), borrow: PhantomData })
    }

    /// Fills the outputs one by one.
    #[inline(always)]
    pub fn each<F: Combine<Value = T>>(self, function: &F) {
        if HOST && self.end.addr() - self.to.addr() >= 16 * size_of::<T>() {
            return self.each_on_vectors(*function);
        }
        // SAFETY: `new` checked the bounds.
        unsafe { each::<F, STEP>(self.a, self.b, self.to, self.end, function) }
    }

    /// [`each`](Self::each) on a host. Results go by way of a block on the stack, because the
    /// compiler will not vectorise a loop whose output may overlap its input.
    #[inline(always)]
    fn each_on_vectors<F: Combine<Value = T>>(self, function: F) {
        let Self { mut a, mut b, mut to, end, .. } = self;
        vectorised(
            #[inline(always)]
            // SAFETY: `new` checked the bounds, and the pointers advance together.
            move || unsafe {
                let mut block = [const { MaybeUninit::<T>::uninit() }; 256];
                while to != end {
                    let len = end.offset_from_unsigned(to).min(block.len());
                    for (index, result) in block[..len].iter_mut().enumerate() {
                        result
                            .write(function.apply(a.add(index).read(), b.add(index * STEP).read()));
                    }
                    to.copy_from_nonoverlapping(block.as_ptr().cast(), len);
                    (a, b, to) = (a.add(len), b.add(len * STEP), to.add(len));
                }
            },
        );
    }

    /// [`each`](Self::each), for a function with more constants than there are registers. In line,
    /// they become part of the instructions.
    #[inline(always)]
    pub fn each_inline<F: Combine<Value = T>>(self, function: &F)
    where
        T: Pod,
    {
        let Self { mut a, mut b, mut to, end, .. } = self;
        while to != end {
            // SAFETY: `new` checked the bounds, and the pointers advance together.
            unsafe {
                *to = function.apply(*a, *b);
                (a, b, to) = (a.add(1), b.add(STEP), opaque(to.add(1)).cast_mut());
            }
        }
    }
}

impl<const STEP: usize> Run<'_, i8, STEP> {
    /// Fills the outputs that make whole vectors with sums or products, and returns the rest.
    #[cfg(helium)]
    #[inline(always)]
    pub fn by_vectors<const IS_SUM: bool>(self, lanewise: &Option<Lanewise>) -> Self {
        let (Self { a, b, to, end, .. }, Some(lanewise)) = (&self, lanewise) else { return self };
        // SAFETY: `new` checked the bounds, and the pointers advance together.
        unsafe {
            let done = lanewise.fill::<IS_SUM, STEP>((*a, *b, *to), end.offset_from_unsigned(*to));
            Self { a: a.add(done), b: b.add(done * STEP), to: to.add(done), ..self }
        }
    }

    /// Whether every output is filled.
    #[cfg(helium)]
    #[inline(always)]
    pub fn is_done(&self) -> bool {
        self.to == self.end
    }

    /// Fills the outputs with products.
    #[inline(always)]
    pub fn multiply(self, product: &ShortProduct) {
        // SAFETY: `new` checked the bounds.
        unsafe { product.fill::<STEP>(self.a, self.b, self.to, self.end) }
    }

    /// Fills the outputs from `estimate`, or from `exact` where that is in doubt.
    #[inline(always)]
    pub fn estimate<F: Combine<Value = i8>>(self, estimate: &Estimate, exact: &F) {
        let Self { mut a, mut b, mut to, end, .. } = self;
        while to != end {
            // SAFETY: `new` checked the bounds, and the pointers advance together.
            unsafe {
                let done = estimate.fill::<STEP>(a, b, to, end).offset_from_unsigned(to);
                (a, b, to) = (a.add(done), b.add(done * STEP), to.add(done));
                if to != end {
                    *to = exact.apply(*a, *b);
                    (a, b, to) = (a.add(1), b.add(STEP), to.add(1));
                }
            }
        }
    }
}

/// # Safety
/// The values from `to` to `end` must be writable, and as many readable at `a`, and `STEP` apart
/// at `b`.
#[inline(never)]
unsafe fn each<F: Combine, const STEP: usize>(
    mut a: *const F::Value,
    mut b: *const F::Value,
    mut to: *mut F::Value,
    end: *mut F::Value,
    function: &F,
) {
    let function = *function;
    // SAFETY: the pointers advance together, and `to` stops at `end`.
    unsafe {
        if end.offset_from_unsigned(to) % 2 == 1 {
            *to = function.apply(*a, *b);
            (a, b, to) = (a.add(1), b.add(STEP), to.add(1));
        }
        while to != end {
            *to = function.apply(*a, *b);
            *to.add(1) = function.apply(*a.add(1), *b.add(STEP));
            (a, b, to) = (opaque(a.add(2)), opaque(b.add(2 * STEP)), opaque(to.add(2)).cast_mut());
        }
    }
}
