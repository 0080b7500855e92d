//! Lets a host use its widest vectors.

/// Runs `work`, compiled for the widest vectors that this processor has.
///
/// Only code that is inlined into `work` gains, so mark the closure `#[inline(always)]`.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        cpufeatures::new!(avx512, "avx512f");
        cpufeatures::new!(avx2, "avx2");

        #[target_feature(enable = "avx512f")]
        fn with_avx512<T>(work: impl FnOnce() -> T) -> T {
            work()
        }

        #[target_feature(enable = "avx2")]
        fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
            work()
        }

        if avx512::get() {
            // SAFETY: the processor has AVX-512.
            return unsafe { with_avx512(work) };
        }
        if avx2::get() {
            // SAFETY: the processor has AVX2.
            return unsafe { with_avx2(work) };
        }
    }
    work()
}
