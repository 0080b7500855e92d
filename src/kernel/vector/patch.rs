//! The largest value, or the sum, of each channel over a rectangle of int8 cells.
//!
//! A block of channels stays in registers while the cells go by. Where the channels do not fill
//! whole blocks, the last block overlaps the one before it.

use core::cell::Cell;

use super::{Source, word};

/// Whether a word can be loaded from any address at little cost.
const UNALIGNED: bool = cfg!(any(armv7m, target_arch = "x86_64", target_arch = "aarch64"));

/// The most cells whose sum fits in 16 bits.
pub const NARROW_CELLS: usize = 256;

/// A run of equal rectangles, each of which gives one output pixel. Strides are in bytes.
#[derive(Clone, Copy)]
pub struct Patch {
    pub channels: usize,
    pub columns: usize,
    pub column_stride: usize,
    pub rows: usize,
    pub row_stride: usize,
    pub pixels: usize,
    pub pixel_stride: usize,
}

/// A way to make one value of many.
pub trait Reducer: Copy {
    /// One channel.
    type Byte: Lanes<Self>;
    /// Four channels.
    type Word: Lanes<Self>;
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
pub trait PatchUser<R> {
    fn run<L: Lanes<R>>(self) -> Option<()>;
}

/// Runs `user` with the widest block that suits. With constant arguments, only that one is linked.
#[inline(always)]
pub fn with_lanes<R: Reducer>(channels: usize, words: bool, user: impl PatchUser<R>) -> Option<()> {
    let words = words && channels >= 4 && (UNALIGNED || channels.is_multiple_of(4));
    let few_registers = cfg!(all(armv6m, not(armv7m)));
    // A block that overlaps the one before it repeats work, so it must not be much too wide.
    let suits = |width: usize| channels >= width && channels.wrapping_neg() % width <= channels / 4;
    if words && !few_registers && size_of::<R::Word>() == 4 && suits(16) {
        user.run::<Pair<Pair<R::Word>>>()
    } else if words && !(few_registers && size_of::<R::Word>() > 4) && suits(8) {
        user.run::<Pair<R::Word>>()
    } else if words {
        user.run::<R::Word>()
    } else if suits(4) {
        user.run::<Pair<Pair<R::Byte>>>()
    } else if channels >= 2 {
        user.run::<Pair<R::Byte>>()
    } else {
        user.run::<R::Byte>()
    }
}

/// Reduces the patches that start at `input[first]` into the start of `output`.
#[inline(always)]
pub fn reduce<R: Copy, L: Lanes<R>>(
    reducer: R,
    patch: &Patch,
    input: &[Cell<i8>],
    first: usize,
    output: &[Cell<i8>],
) -> Option<()> {
    let &Patch { channels, columns, column_stride, rows, row_stride, pixels, pixel_stride } = patch;
    // Sizes of 16 bits multiply without overflow; only a huge arena takes the slower test.
    let small =
        (channels | columns | column_stride | rows | row_stride | pixels | pixel_stride) < 1 << 15;
    let (last_column, last_row) = (columns.checked_sub(1)?, rows.checked_sub(1)?);
    let last_pixel = pixels.checked_sub(1)?;
    let (reach, outputs) = if small {
        let reach = last_column * column_stride + last_row * row_stride + last_pixel * pixel_stride;
        (reach + channels, pixels * channels)
    } else {
        let reach = (last_column.checked_mul(column_stride)?)
            .checked_add(last_row.checked_mul(row_stride)?)?
            .checked_add(last_pixel.checked_mul(pixel_stride)?)?;
        (reach.checked_add(channels)?, pixels.checked_mul(channels)?)
    };
    let from = Source::shared(input).span(first, reach)?;
    let to = Source::shared(output).span(0, outputs)?.cast_mut();
    let steps = from.addr() | to.addr() | channels | column_stride | row_stride | pixel_stride;
    if channels < L::WIDTH || !steps.is_multiple_of(L::ALIGN) {
        return None;
    }
    // SAFETY: the spans cover every cell and output, which are aligned and at least a block wide.
    unsafe { reduce_patches::<R, L>(reducer, patch, from, to) };
    Some(())
}

/// # Safety
/// No count of `patch` may be zero. Its cells from `from` must be readable and its outputs from
/// `to` writable, all aligned for `L` and with at least `L::WIDTH` channels.
#[inline(never)]
unsafe fn reduce_patches<R: Copy, L: Lanes<R>>(
    reducer: R,
    patch: &Patch,
    mut from: *const i8,
    mut to: *mut i8,
) {
    let &Patch { channels, column_stride, row_stride, pixel_stride, .. } = patch;
    let width = patch.columns.wrapping_mul(column_stride);
    let height = patch.rows.wrapping_mul(row_stride);
    let last_block = channels - L::WIDTH;
    // SAFETY: `block` never passes `last_block`, and the loops stop at the patch's edges.
    unsafe {
        let end = to.add(patch.pixels * channels);
        while to != end {
            let mut block = 0;
            loop {
                let mut row = from.add(block);
                let rows_end = row.wrapping_add(height);
                let (mut lanes, mut cell) = (L::first(row), row.wrapping_add(column_stride));
                loop {
                    let row_end = row.wrapping_add(width);
                    while cell != row_end {
                        (lanes, cell) = (lanes.next(cell), cell.wrapping_add(column_stride));
                    }
                    row = row.wrapping_add(row_stride);
                    if row == rows_end {
                        break;
                    }
                    cell = row;
                }
                lanes.store(reducer, to.add(block));
                if block == last_block {
                    break;
                }
                block += L::WIDTH;
                if block > last_block {
                    block = last_block;
                }
            }
            (from, to) = (from.wrapping_add(pixel_stride), to.add(channels));
        }
    }
}

/// Two blocks side by side.
#[derive(Clone, Copy)]
struct Pair<L>(L, L);

impl<R: Copy, L: Lanes<R>> Lanes<R> for Pair<L> {
    const WIDTH: usize = 2 * L::WIDTH;
    const ALIGN: usize = L::ALIGN;

    #[inline(always)]
    unsafe fn first(cell: *const i8) -> Self {
        // SAFETY: each half lies within the whole.
        unsafe { Self(L::first(cell), L::first(cell.add(L::WIDTH))) }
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
/// Four bytes must be readable at a multiple of `WORD_ALIGN`.
#[inline(always)]
unsafe fn load_word(cell: *const i8) -> u32 {
    let cell = cell.cast::<u32>();
    // SAFETY: the caller's.
    u32::from_le(unsafe { if UNALIGNED { cell.read_unaligned() } else { cell.read() } })
}

/// Implements [`Lanes`] from safe code that works on a loaded byte or word.
macro_rules! lanes {
    (
        impl$(<$param:ident: $bound:ident>)? Lanes<$reducer:ty> for $lanes:ty,
        $width:literal, $align:expr, $load:expr;
        first($new:ident) $first:block
        next($old:ident, $value:ident) $next:block
        finish($all:ident, $with:pat_param) $finish:block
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
            unsafe fn store(self, $with: $reducer, output: *mut i8) {
                let $all = self;
                let result = $finish;
                // SAFETY: the caller's; `result` is `WIDTH` bytes.
                unsafe {
                    if UNALIGNED {
                        core::ptr::write_unaligned(output.cast(), result);
                    } else {
                        core::ptr::write(output.cast(), result);
                    }
                }
            }
        }
    };
}

/// The [`Reducer`] that keeps the largest value.
#[derive(Clone, Copy)]
pub struct Largest;

impl Reducer for Largest {
    type Byte = i32;
    type Word = u32;
}

lanes! {
    impl Lanes<Largest> for i32, 1, 1, core::ptr::read;
    first(value) { value as i32 }
    next(largest, value) { if value as i32 > largest { value as i32 } else { largest } }
    finish(largest, _) { largest as i8 }
}

lanes! {
    impl Lanes<Largest> for u32, 4, WORD_ALIGN, load_word;
    first(values) { values }
    next(largest, values) { word::max(largest, values) }
    finish(largest, _) { largest.to_le() }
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
}

lanes! {
    impl<T: Total> Lanes<T> for i32, 1, 1, core::ptr::read;
    first(value) { value as i32 }
    next(sum, value) { sum.wrapping_add(value as i32) }
    finish(sum, total) { total.finish(sum) }
}

lanes! {
    impl<T: Total> Lanes<T> for word::Sums, 4, WORD_ALIGN, load_word;
    first(values) { Self::new(values) }
    next(sums, values) { sums.add(values) }
    finish(sums, total) {
        let [a, b, c, d] = sums.split(total.cells());
        [total.finish(a), total.finish(b), total.finish(c), total.finish(d)]
    }
}
