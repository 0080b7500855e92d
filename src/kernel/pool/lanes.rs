//! Blocks of int8 channels that stay in registers while the cells of a window go by.

use crate::kernel::{BASELINE, word};

/// Whether a word can be loaded from any address at little cost.
const UNALIGNED: bool = cfg!(any(thumb2, target_arch = "x86_64", target_arch = "aarch64"));

/// The most cells whose sum fits in 16 bits.
pub const NARROW_CELLS: usize = 256;

/// A way to make one value of many.
pub trait Reducer: Copy {
    /// One channel.
    type Byte: Lanes<Self>;
    /// Four channels.
    type Word: Lanes<Self>;
    /// Reduces a line of windows by vectors, where word lanes would do.
    #[cfg(helium)]
    const BY_VECTORS: unsafe fn(&super::Windows, *const i8, *mut i8, Self);
}

/// A block of channels, part way through a patch.
pub trait Lanes<R>: Copy {
    /// Channels in the block.
    const WIDTH: usize;
    /// What addresses must be a multiple of.
    const ALIGN: usize;

    /// Starts with one cell.
    ///
    /// # Safety
    /// `cell` must be aligned, and readable for `WIDTH` bytes.
    unsafe fn first(cell: *const i8) -> Self;

    /// Takes in another cell.
    ///
    /// # Safety
    /// As for `first`.
    unsafe fn next(self, cell: *const i8) -> Self;

    /// Writes the results.
    ///
    /// # Safety
    /// `output` must be aligned, and writable for `WIDTH` bytes.
    unsafe fn store(self, reducer: R, output: *mut i8);
}

/// Code that is generic over the block of channels.
pub trait LanesUser<R> {
    fn run<L: Lanes<R>>(self) -> Option<()>;
}

/// Runs `user` with the widest block that suits. With constant arguments, only that one is linked.
#[inline(always)]
pub fn with_lanes<R: Reducer>(channels: usize, words: bool, user: impl LanesUser<R>) -> Option<()> {
    let words = words && channels >= 4 && (UNALIGNED || channels.is_multiple_of(4));
    // A block that overlaps the one before it repeats work, so it must not be much too wide.
    let suits = |width: usize| channels >= width && channels.wrapping_neg() % width <= channels / 4;
    if words && !BASELINE && size_of::<R::Word>() == 4 && suits(16) {
        user.run::<Pair<Pair<R::Word>>>()
    } else if words && !(BASELINE && size_of::<R::Word>() > 4) && suits(8) {
        user.run::<Pair<R::Word>>()
    } else if words {
        user.run::<R::Word>()
    } else if suits(4) {
        user.run::<Pair<Pair<R::Byte>>>()
    } else if channels.is_multiple_of(3) {
        user.run::<Pair<Pair<R::Byte>, R::Byte>>()
    } else if channels >= 2 {
        user.run::<Pair<R::Byte>>()
    } else {
        user.run::<R::Byte>()
    }
}

/// Two blocks side by side, the second no more aligned than the first.
#[derive(Clone, Copy)]
struct Pair<L, M = L>(L, M);

impl<R: Copy, L: Lanes<R>, M: Lanes<R>> Lanes<R> for Pair<L, M> {
    const WIDTH: usize = L::WIDTH + M::WIDTH;
    const ALIGN: usize = L::ALIGN;

    #[inline(always)]
    unsafe fn first(cell: *const i8) -> Self {
        // SAFETY: each half lies within the whole.
        unsafe { Self(L::first(cell), M::first(cell.add(L::WIDTH))) }
    }

    #[inline(always)]
    unsafe fn next(self, cell: *const i8) -> Self {
        // SAFETY: each half lies within the whole.
        unsafe { Self(self.0.next(cell), self.1.next(cell.add(L::WIDTH))) }
    }

    #[inline(always)]
    unsafe fn store(self, reducer: R, output: *mut i8) {
        // SAFETY: each half lies within the whole.
        unsafe {
            self.0.store(reducer, output);
            self.1.store(reducer, output.add(L::WIDTH));
        }
    }
}

const WORD_ALIGN: usize = if UNALIGNED { 1 } else { 4 };

/// # Safety
/// The byte must be readable.
#[inline(always)]
unsafe fn load_byte(cell: *const i8) -> i32 {
    // SAFETY: the caller's.
    unsafe { *cell as i32 }
}

/// # Safety
/// Four bytes must be readable at a multiple of `WORD_ALIGN`.
#[inline(always)]
unsafe fn load_word(cell: *const i8) -> u32 {
    let cell = cell.cast::<u32>();
    // SAFETY: the caller's.
    u32::from_le(unsafe { if UNALIGNED { cell.read_unaligned() } else { cell.read() } })
}

/// The [`Reducer`] that keeps the largest value.
#[derive(Clone, Copy)]
pub struct Largest;

impl Reducer for Largest {
    type Byte = i32;
    type Word = u32;
    #[cfg(helium)]
    const BY_VECTORS: unsafe fn(&super::Windows, *const i8, *mut i8, Self) =
        crate::kernel::helium::pool::largest;
}

/// A [`Reducer`] that is a function of the sum. Its word lanes hold at most [`NARROW_CELLS`].
pub trait Total: Copy {
    /// The cells in each sum.
    fn cells(self) -> usize;

    /// The output for a sum.
    fn finish(self, sum: i32) -> i8;
}

impl<T: Total> Reducer for T {
    type Byte = i32;
    type Word = word::Sums;
    #[cfg(helium)]
    const BY_VECTORS: unsafe fn(&super::Windows, *const i8, *mut i8, Self) =
        crate::kernel::helium::pool::totals;
}

/// Implements [`Lanes`] from code that works on a loaded byte or word.
macro_rules! lanes {
    (
        impl$(<$param:ident: $bound:ident>)? Lanes<$reducer:ty> for $lanes:ty,
        $width:literal, $align:expr, $load:expr;
        first($new:ident) $first:block
        next($old:ident, $value:ident) $next:block
        store($all:ident, $with:pat_param, $output:ident) $store:block
    ) => {
        impl$(<$param: $bound>)? Lanes<$reducer> for $lanes {
            const WIDTH: usize = $width;
            const ALIGN: usize = $align;

            #[inline(always)]
            unsafe fn first(cell: *const i8) -> Self {
                // SAFETY: the caller's.
                let $new = unsafe { $load(cell) };
                $first
            }

            #[inline(always)]
            unsafe fn next(self, cell: *const i8) -> Self {
                // SAFETY: the caller's.
                let ($old, $value) = (self, unsafe { $load(cell) });
                $next
            }

            #[inline(always)]
            unsafe fn store(self, $with: $reducer, $output: *mut i8) {
                let $all = self;
                // SAFETY: the caller's; each body writes `WIDTH` bytes.
                unsafe { $store }
            }
        }
    };
}

lanes! {
    impl Lanes<Largest> for i32, 1, 1, load_byte;
    first(value) { value }
    next(largest, value) { if value > largest { value } else { largest } }
    store(largest, _, output) { *output = largest as i8 }
}

lanes! {
    impl Lanes<Largest> for u32, 4, WORD_ALIGN, load_word;
    first(values) { values }
    next(largest, values) { word::max(largest, values) }
    store(largest, _, output) {
        let (output, word) = (output.cast::<u32>(), largest.to_le());
        if UNALIGNED { output.write_unaligned(word) } else { output.write(word) }
    }
}

lanes! {
    impl<T: Total> Lanes<T> for i32, 1, 1, load_byte;
    first(value) { value }
    next(sum, value) { sum.wrapping_add(value) }
    store(sum, total, output) { *output = total.finish(sum) }
}

lanes! {
    impl<T: Total> Lanes<T> for word::Sums, 4, WORD_ALIGN, load_word;
    first(values) { Self::new(values) }
    next(sums, values) { sums.add(values) }
    store(sums, total, output) {
        let [a, b, c, d] = sums.split(total.cells());
        (*output, *output.add(2)) = (total.finish(a), total.finish(c));
        (*output.add(1), *output.add(3)) = (total.finish(b), total.finish(d));
    }
}
