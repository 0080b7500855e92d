//! int8 weights times int16 vectors, in assembly.

use core::arch::naked_asm;
use core::cell::Cell;

use crate::kernel::int16::matrix::{Interleave, Lane, Matrix};

/// The weights that this core reads.
pub const INTERLEAVE: Interleave =
    if cfg!(dsp) { Interleave::TwoByTwo } else { Interleave::FourMaps };

/// Fills the sums of one or two lanes.
///
/// # Safety
/// The matrix must have a turn or more. Each lane must have an aligned vector of its inputs, and
/// equally many whole blocks of sums, at least one. `weights` must have the words of those blocks.
#[inline(always)]
pub unsafe fn multiply<const LANES: usize>(
    matrix: &Matrix,
    weights: &[u32],
    lanes: [Lane; LANES],
) -> Option<()> {
    // ARMv6-M has the registers for one lane only.
    const fn calls(lanes: usize) -> usize {
        if cfg!(thumb2) { 1 } else { lanes }
    }
    macro_rules! unrolled {
        ($($unroll:literal)*) => {
            match (matrix.unroll, matrix.turns > 1, const { calls(LANES) < LANES }) {
                $(
                    ($unroll, false, false) => blocks::<$unroll, false, false>,
                    ($unroll, true, false) => blocks::<$unroll, true, false>,
                    ($unroll, false, true) => blocks::<$unroll, false, true>,
                    ($unroll, true, true) => blocks::<$unroll, true, true>,
                )*
                _ => return None,
            }
        };
    }
    let (kernel, other) = (unrolled!(1 2 3 4 5 6 7 8), lanes[LANES - 1]);
    unroll!(index < calls(LANES) => {
        let Lane { vector, total, sums } = lanes[index];
        let (vector, sums) = (vector.as_ptr_range(), sums.as_ptr_range());
        let apart = other.sums.as_ptr().addr().wrapping_sub(sums.start.addr());
        // SAFETY: the kernel reads `unroll` quads in each turn until the vector ends, and writes
        // blocks until the sums end. The caller vouches for the sizes.
        unsafe {
            kernel(
                vector.start, weights.as_ptr(), sums.start, sums.end, total << 7, vector.end,
                other.total << 7, other.vector.as_ptr(), apart,
            );
        }
    });
    Some(())
}

macro_rules! assemble {
    ($file:literal) => {
        naked_asm!(
            include_str!($file),
            "/* {optional_dsp} {dsp} {loops} {two_lanes} */",
            unroll = const UNROLL,
            loops = const LOOPS as usize,
            two_lanes = const TWO_LANES as usize,
            dsp = const cfg!(dsp) as usize,
            optional_dsp = const cfg!(optional_dsp) as usize,
        )
    };
}

#[unsafe(naked)]
unsafe extern "C" fn blocks<const UNROLL: usize, const LOOPS: bool, const TWO_LANES: bool>(
    vector: *const Cell<i16>,
    weights: *const u32,
    sums: *const Cell<i32>,
    sums_end: *const Cell<i32>,
    excess: i32,
    vector_end: *const Cell<i16>,
    other_excess: i32,
    other_vector: *const Cell<i16>,
    bytes_to_other_sums: usize,
) {
    #[cfg(thumb2)]
    assemble!("asm/matrix_thumb2.s");
    #[cfg(not(thumb2))]
    assemble!("asm/matrix_thumb1.s");
}
