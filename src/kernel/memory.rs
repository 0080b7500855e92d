//! Views of an arena that may overlap, as a step's output may overlap its input.

use core::cell::Cell;
use core::marker::PhantomData;

use bytemuck::Pod;

/// An arena, shared between the tensors of one step.
#[derive(Clone, Copy)]
pub struct Memory<'a>(&'a [Cell<u32>]);

impl<'a> Memory<'a> {
    #[inline(always)]
    pub fn new(arena: &'a mut [u32]) -> Self {
        Self(Cell::from_mut(arena).as_slice_of_cells())
    }

    /// The values from byte `offset` to the end of the arena.
    #[inline(always)]
    pub fn tail<T: Pod>(self, offset: usize) -> Option<&'a [Cell<T>]> {
        const { assert!(matches!(size_of::<T>(), 1 | 2 | 4)) };
        let len = size_of_val(self.0) / size_of::<T>();
        // SAFETY: a `T` is no more aligned than a word, every bit pattern is valid in both types,
        // and `Cell` is transparent and allows writes through any number of shared views.
        let all = unsafe { core::slice::from_raw_parts(self.0.as_ptr().cast::<Cell<T>>(), len) };
        all.get(offset / size_of::<T>()..)
    }
}

/// Values to read, in the arena or in flash.
#[derive(Clone, Copy)]
pub struct Source<'a, T> {
    start: *const T,
    len: usize,
    borrow: PhantomData<&'a [Cell<T>]>,
}

impl<'a, T> Source<'a, T> {
    #[inline(always)]
    pub fn shared(cells: &'a [Cell<T>]) -> Self {
        Self { start: cells.as_ptr().cast(), len: cells.len(), borrow: PhantomData }
    }

    #[inline(always)]
    pub fn constant(values: &'a [T]) -> Self {
        Self { start: values.as_ptr(), len: values.len(), borrow: PhantomData }
    }

    /// One value.
    #[inline(always)]
    pub fn get(self, index: usize) -> Option<T>
    where
        T: Copy,
    {
        // SAFETY: `span` has checked the bounds.
        self.span(index, 1).map(|value| unsafe { *value })
    }

    /// The address of value `first`, if `len` values can be read from there.
    #[inline(always)]
    pub(super) fn span(self, first: usize, len: usize) -> Option<*const T> {
        (len <= self.len.checked_sub(first)?).then_some(self.start.wrapping_add(first))
    }
}

/// Fails the build unless `LEN` values at byte `OFFSET` are aligned and within `WORDS` words.
const fn check_view<T, const LEN: usize, const OFFSET: usize, const WORDS: usize>() {
    assert!(align_of::<T>() <= 4 && OFFSET.is_multiple_of(4), "the port is not aligned");
    assert!(OFFSET + size_of::<[T; LEN]>() <= 4 * WORDS, "the port lies outside the arena");
}

/// `LEN` values at byte `OFFSET` of an arena.
#[inline(always)]
pub fn view<T: Pod, const LEN: usize, const OFFSET: usize, const WORDS: usize>(
    arena: &[u32; WORDS],
) -> &[T; LEN] {
    const { check_view::<T, LEN, OFFSET, WORDS>() };
    // SAFETY: the build has checked bounds and alignment, and any bits are a valid `T`.
    unsafe { &*arena.as_ptr().byte_add(OFFSET).cast() }
}

/// [`view`], for writing.
#[inline(always)]
pub fn view_mut<T: Pod, const LEN: usize, const OFFSET: usize, const WORDS: usize>(
    arena: &mut [u32; WORDS],
) -> &mut [T; LEN] {
    const { check_view::<T, LEN, OFFSET, WORDS>() };
    // SAFETY: as in `view`; a `T` has no padding, so the words stay initialised.
    unsafe { &mut *arena.as_mut_ptr().byte_add(OFFSET).cast() }
}

/// Bytes in flash, aligned so that they can be read as words.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(4))]
pub struct Aligned<const BYTES: usize>(pub [u8; BYTES]);

impl<const BYTES: usize> Aligned<BYTES> {
    /// The bytes as values, in the target's byte order.
    pub const fn values<T: Pod>(&self) -> &[T] {
        const { assert!(matches!(size_of::<T>(), 1 | 2 | 4)) };
        // SAFETY: the bytes are aligned for a `T`, and any bits are a valid one.
        unsafe { core::slice::from_raw_parts(self.0.as_ptr().cast(), BYTES / size_of::<T>()) }
    }
}
