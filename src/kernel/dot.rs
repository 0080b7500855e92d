//! Dot products of two tensors that are both computed, so that neither can be packed ahead.

use super::memory::Source;
use super::opaque;

/// Folds `depth` values of `a` with each of `N` consecutive rows of `b`, starting at `first`.
#[inline(always)]
pub fn dots<T: Copy, S: Copy + Default, const N: usize>(
    [a, b]: [Source<T>; 2],
    first: [usize; 2],
    depth: usize,
    add: impl Fn(S, T, T) -> S,
) -> Option<[S; N]> {
    const { assert!(N <= 4) };
    let (mut a, mut b) = (a.span(first[0], depth)?, b.span(first[1], depth.checked_mul(N)?)?);
    let (end, mut sums) = (a.wrapping_add(depth), [S::default(); N]);
    // SAFETY: both pointers take `depth` steps, and the spans hold one row and `N` rows of those.
    unsafe {
        if depth % 2 == 1 {
            unroll!(row < N => { sums[row] = add(sums[row], *a, *b.add(row * depth)); });
            (a, b) = (a.add(1), b.add(1));
        }
        while a != end {
            let (even, odd) = (*a, *a.add(1));
            unroll!(row < N => {
                let pair = b.add(row * depth);
                sums[row] = add(add(sums[row], even, *pair), odd, *pair.add(1));
            });
            (a, b) = (opaque(a.add(2)), opaque(b.add(2)));
        }
    }
    Some(sums)
}
