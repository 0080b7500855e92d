//! The vector units of x86-64.

use core::arch::x86_64::*;
use core::mem::transmute;

use bytemuck::must_cast;

use super::unit::Unit;
use super::{LANES, Layer, REACH, Vector};

/// AVX-512, with VNNI's products of bytes.
#[derive(Clone, Copy, Debug)]
pub struct Avx512(());

impl Avx512 {
    pub fn new() -> Option<Self> {
        cpufeatures::new!(features, "avx512f", "avx512bw", "avx512dq", "avx512vl");
        // `cpufeatures` has no name for VNNI.
        #[allow(unused_unsafe, reason = "older compilers need it")]
        // SAFETY: a processor with AVX-512 has this leaf.
        let has_vnni = || unsafe { __cpuid_count(7, 0) }.ecx >> 11 & 1 == 1;
        (features::get() && has_vnni()).then_some(Self(()))
    }

    pub fn run(self, layer: &Layer, stage: &[u8], output: &mut [u8]) -> Option<()> {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
        fn run(unit: Avx512, layer: &Layer, stage: &[u8], output: &mut [u8]) -> Option<()> {
            layer.run_on::<_, 8, 2>(unit, stage, output)
        }
        // SAFETY: `new` found these features.
        unsafe { run(self, layer, stage, output) }
    }
}

impl Unit for Avx512 {
    type Words = __m512i;

    #[inline(always)]
    fn add_byte_products(self, sums: __m512i, values: __m512i, weights: __m512i) -> __m512i {
        // SAFETY: `self` is proof of the feature.
        unsafe { _mm512_dpbusd_epi32(sums, values, weights) }
    }

    #[inline(always)]
    fn add_real_product(self, sums: __m512i, values: __m512i, weights: __m512i) -> __m512i {
        // SAFETY: `self` is proof of the feature.
        unsafe {
            let product = _mm512_mul_ps(_mm512_castsi512_ps(values), _mm512_castsi512_ps(weights));
            _mm512_castps_si512(_mm512_add_ps(_mm512_castsi512_ps(sums), product))
        }
    }

    #[inline(always)]
    fn widen(self, bytes: &[u8; LANES]) -> __m512i {
        // SAFETY: `self` is proof of the feature.
        unsafe { _mm512_cvtepu8_epi32(must_cast(*bytes)) }
    }

    #[inline(always)]
    fn splat(self, word: u32) -> __m512i {
        // SAFETY: `self` is proof of the feature.
        unsafe { _mm512_set1_epi32(word as i32) }
    }

    #[inline(always)]
    fn load(self, bytes: &[u8; REACH]) -> __m512i {
        // SAFETY: any bits are valid in both types.
        unsafe { transmute(*bytes) }
    }

    #[inline(always)]
    fn store(self, words: __m512i) -> Vector {
        // SAFETY: any bits are valid in both types.
        unsafe { transmute(words) }
    }
}

/// AVX2, with two registers for a block.
#[derive(Clone, Copy, Debug)]
pub struct Avx2(());

impl Avx2 {
    pub fn new() -> Option<Self> {
        cpufeatures::new!(features, "avx2");
        features::get().then_some(Self(()))
    }

    pub fn run(self, layer: &Layer, stage: &[u8], output: &mut [u8]) -> Option<()> {
        #[target_feature(enable = "avx2")]
        fn run(unit: Avx2, layer: &Layer, stage: &[u8], output: &mut [u8]) -> Option<()> {
            layer.run_on::<_, 4, 1>(unit, stage, output)
        }
        // SAFETY: `new` found this feature.
        unsafe { run(self, layer, stage, output) }
    }
}

type Pair = [__m256i; 2];

impl Unit for Avx2 {
    type Words = Pair;

    #[inline(always)]
    fn add_byte_products(self, mut sums: Pair, values: Pair, weights: Pair) -> Pair {
        // The instruction for bytes saturates, so these go as halfwords.
        unroll!(half < 2 => {
            let (values, weights) = (values[half], weights[half]);
            // SAFETY: `self` is proof of the feature.
            sums[half] = unsafe {
                let low = _mm256_madd_epi16(
                    _mm256_and_si256(values, _mm256_set1_epi16(0xff)),
                    _mm256_srai_epi16::<8>(_mm256_slli_epi16::<8>(weights)),
                );
                let high =
                    _mm256_madd_epi16(_mm256_srli_epi16::<8>(values), _mm256_srai_epi16::<8>(weights));
                _mm256_add_epi32(sums[half], _mm256_add_epi32(low, high))
            };
        });
        sums
    }

    #[inline(always)]
    fn add_real_product(self, mut sums: Pair, values: Pair, weights: Pair) -> Pair {
        unroll!(half < 2 => {
            let (values, weights) = (must_cast(values[half]), must_cast(weights[half]));
            // SAFETY: `self` is proof of the feature.
            sums[half] = must_cast(unsafe {
                _mm256_add_ps(must_cast(sums[half]), _mm256_mul_ps(values, weights))
            });
        });
        sums
    }

    #[inline(always)]
    fn widen(self, bytes: &[u8; LANES]) -> Pair {
        let bytes = must_cast(*bytes);
        // SAFETY: `self` is proof of the feature.
        unsafe { [_mm256_cvtepu8_epi32(bytes), _mm256_cvtepu8_epi32(_mm_srli_si128::<8>(bytes))] }
    }

    #[inline(always)]
    fn splat(self, word: u32) -> Pair {
        // SAFETY: `self` is proof of the feature.
        [unsafe { _mm256_set1_epi32(word as i32) }; 2]
    }

    #[inline(always)]
    fn load(self, bytes: &[u8; REACH]) -> Pair {
        must_cast(*bytes)
    }

    #[inline(always)]
    fn store(self, words: Pair) -> Vector {
        must_cast(words)
    }
}
