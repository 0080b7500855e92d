//! Max and average pooling, and their gradients. Padding is not a cell.

use super::{WrongSize, is_zero, require_shape, require_window, vectorised};
use crate::layer::Pooling;
use crate::window::{Shape, Window};

/// The largest cell of each window, for each channel of an `input` of that `shape`.
#[inline(never)]
pub fn max_pool(
    shape: &Shape,
    window: &Window,
    input: &[f32],
    output: &mut [f32],
) -> Result<(), WrongSize> {
    pool::<true>(shape, window, input, output)
}

/// The mean of the cells of each window, for each channel of an `input` of that `shape`.
#[inline(never)]
pub fn average_pool(
    shape: &Shape,
    window: &Window,
    input: &[f32],
    output: &mut [f32],
) -> Result<(), WrongSize> {
    pool::<false>(shape, window, input, output)
}

/// Either pooling, on `lanes` examples.
pub fn pool_lanes(
    pooling: Pooling,
    shape: &Shape,
    window: &Window,
    lanes: usize,
    input: &[f32],
    output: &mut [f32],
) -> Result<(), WrongSize> {
    // Lanes are pooled apart, just as channels are.
    let shape = Shape { channels: shape.channels * lanes, ..*shape };
    match pooling {
        Pooling::Max => max_pool(&shape, window, input, output),
        Pooling::Average => average_pool(&shape, window, input, output),
    }
}

/// Channels that are worked on together.
const BLOCK: usize = if cfg!(thumb) { 4 } else { 16 };

/// Runs `$body` for each `$index` below a constant: unrolled on a microcontroller, and as a loop
/// for a host to vectorise.
macro_rules! each_channel {
    ($index:ident < $count:expr => $body:block) => {
        if const { $count <= 4 } {
            unroll!($index < $count => $body);
        } else {
            #[allow(clippy::needless_range_loop)] // Most bodies index several arrays.
            for $index in 0..$count $body
        }
    };
}

#[inline(always)]
fn pool<const MAX: bool>(
    shape: &Shape,
    window: &Window,
    input: &[f32],
    output: &mut [f32],
) -> Result<(), WrongSize> {
    let lens = (input.len(), output.len());
    let (input, output) = (input.as_ptr(), output.as_mut_ptr());
    each_window(
        shape,
        window,
        lens,
        #[inline(always)]
        move |cells, mut at| {
            let (mut first, end) = (cells.first, at + shape.channels);
            // SAFETY: `each_window` gives cells and outputs inside the slices.
            unsafe {
                while at + BLOCK <= end {
                    *output.add(at).cast() = cells.combine::<MAX, BLOCK>(input.add(first));
                    (first, at) = (first + BLOCK, at + BLOCK);
                }
                while at < end {
                    *output.add(at).cast() = cells.combine::<MAX, 1>(input.add(first));
                    (first, at) = (first + 1, at + 1);
                }
            }
        },
    )
}

/// Adds to `by_input` the gradient of the loss by the input, given that `by_output`. The first of
/// equal largest cells takes all of it.
#[inline(never)]
pub fn pool_gradient<const LANES: usize>(
    pooling: Pooling,
    shape: &Shape,
    window: &Window,
    input: &[f32],
    by_output: &[f32],
    by_input: &mut [f32],
) -> Result<(), WrongSize> {
    let shape = &Shape { channels: shape.channels * LANES, ..*shape };
    require_shape(input.len(), shape, 1)?;
    let lens = (by_input.len(), by_output.len());
    let (input, by_output, by_input) = (input.as_ptr(), by_output.as_ptr(), by_input.as_mut_ptr());
    each_window(
        shape,
        window,
        lens,
        #[inline(always)]
        move |cells, at| {
            let mut channel = 0;
            while channel < shape.channels {
                let first = cells.first + channel;
                // SAFETY: `each_window` gives cells and outputs inside the slices, and the
                // channels are a multiple of `LANES`.
                unsafe {
                    let gradient = *by_output.add(at + channel).cast::<[f32; LANES]>();
                    match pooling {
                        Pooling::Max => {
                            cells.route(input.add(first), gradient, by_input.add(first))
                        }
                        Pooling::Average => cells.share(gradient, by_input.add(first)),
                    }
                }
                channel += LANES;
            }
        },
    )
}

/// Checks the lengths of the input and the output, then visits the cells of each output pixel with
/// its offset in the output.
#[inline(always)]
fn each_window(
    shape: &Shape,
    window: &Window,
    (inputs, outputs): (usize, usize),
    mut visit: impl FnMut(&Cells, usize),
) -> Result<(), WrongSize> {
    require_window(window)?;
    require_shape(inputs, shape, 1)?;
    let output = window.output(*shape, shape.channels);
    require_shape(outputs, &output, 1)?;
    let (rows, columns, line) = (window.rows, window.columns, shape.width * shape.channels);
    let steps = [rows.dilation.wrapping_mul(line), columns.dilation.wrapping_mul(shape.channels)];
    let padded = columns.before | columns.after != 0;
    vectorised(
        #[inline(always)]
        move || {
            let mut at = 0;
            for y in 0..output.height {
                let down = rows.taps(y, shape.height);
                let top = rows.input(y, down.start).wrapping_mul(line);
                for x in 0..output.width {
                    let across =
                        if padded { columns.taps(x, shape.width) } else { 0..columns.size };
                    let left = columns.input(x, across.start).wrapping_mul(shape.channels);
                    let counts = [down.end - down.start, across.end - across.start];
                    let first = if counts[0] * counts[1] == 0 { 0 } else { top + left };
                    visit(&Cells { first, counts, steps }, at);
                    at += shape.channels;
                }
            }
        },
    );
    Ok(())
}

/// The cells of one window, as offsets in the input.
///
/// The unsafe methods take pointers to the first cell, which must be valid for `N` channels of
/// every cell.
struct Cells {
    first: usize,
    /// Down and across.
    counts: [usize; 2],
    steps: [usize; 2],
}

impl Cells {
    /// Visits each cell's offset from the first, row by row.
    #[inline(always)]
    fn each(&self, mut visit: impl FnMut(usize)) {
        let [down, across] = self.steps;
        if matches!(self.counts, [2, 2]) {
            unroll!(cell < 4 => { visit(cell / 2 * down + cell % 2 * across) });
            return;
        }
        for row in 0..self.counts[0] {
            for column in 0..self.counts[1] {
                visit(row * down + column * across);
            }
        }
    }

    #[inline(always)]
    fn share_of_each(&self) -> f32 {
        1.0 / (self.counts[0] * self.counts[1]).max(1) as f32
    }

    #[inline(always)]
    unsafe fn combine<const MAX: bool, const N: usize>(&self, input: *const f32) -> [f32; N] {
        // SAFETY: the caller's promise.
        let mut totals = if MAX { unsafe { *input.cast::<[f32; N]>() } } else { [0.0; N] };
        self.each(
            #[inline(always)]
            |cell| {
                // SAFETY: the caller's promise.
                let values = unsafe { *input.add(cell).cast::<[f32; N]>() };
                each_channel!(index < N => {
                    let (total, value) = (totals[index], values[index]);
                    totals[index] = if !MAX { total + value } else if value > total { value } else { total };
                });
            },
        );
        if !MAX {
            let share = self.share_of_each();
            each_channel!(index < N => { totals[index] *= share });
        }
        totals
    }

    #[inline(always)]
    unsafe fn route<const N: usize>(
        &self,
        input: *const f32,
        mut gradient: [f32; N],
        by_input: *mut f32,
    ) {
        if N == 1 && is_zero(gradient[0]) {
            return;
        }
        // SAFETY: the caller's promise.
        unsafe {
            if N == 1 {
                let (mut winner, mut largest) = (0, *input);
                self.each(
                    #[inline(always)]
                    |cell| {
                        if *input.add(cell) > largest {
                            (winner, largest) = (cell, *input.add(cell));
                        }
                    },
                );
                return *by_input.add(winner) += gradient[0];
            }
            // Lanes have different winners, so every cell is visited and each lane picks.
            let largest = self.combine::<true, N>(input);
            self.each(
                #[inline(always)]
                |cell| {
                    let values = *input.add(cell).cast::<[f32; N]>();
                    let mut targets = *by_input.add(cell).cast::<[f32; N]>();
                    each_channel!(index < N => {
                        let wins = u32::from(values[index] == largest[index]).wrapping_neg();
                        let bits = gradient[index].to_bits();
                        targets[index] += f32::from_bits(bits & wins);
                        gradient[index] = f32::from_bits(bits & !wins);
                    });
                    *by_input.add(cell).cast() = targets;
                },
            );
        }
    }

    #[inline(always)]
    unsafe fn share<const N: usize>(&self, gradient: [f32; N], by_input: *mut f32) {
        let share = self.share_of_each();
        self.each(
            #[inline(always)]
            |cell| {
                // SAFETY: the caller's promise.
                let targets = unsafe { &mut *by_input.add(cell).cast::<[f32; N]>() };
                each_channel!(index < N => { targets[index] += share * gradient[index] });
            },
        );
    }
}
