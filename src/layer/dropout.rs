//! Dropout, with a mask that is hashed from a key and so needs no memory.

use crate::kernel::float::{update, vectorised, zip};

/// Copies `input`, dropping `share` of it if there is `noise`. The same noise drops the same values.
pub fn apply(share: f32, noise: Option<u32>, input: &[f32], output: &mut [f32]) {
    let Some(noise) = noise else { return update(output, input, |_, value| value) };
    let threshold = (share * u32::MAX as f32) as u32;
    let scale = 1.0 / (1.0 - share);
    vectorised(
        #[inline(always)]
        move || {
            let mut key = mix(noise);
            zip(output, input, |output, &value| {
                key = key.wrapping_add(1);
                *output = if mix(key) >= threshold { value * scale } else { 0.0 };
            });
        },
    );
}

/// The finaliser of MurmurHash3.
#[inline(always)]
fn mix(bits: u32) -> u32 {
    let bits = (bits ^ (bits >> 16)).wrapping_mul(0x85EB_CA6B);
    let bits = (bits ^ (bits >> 13)).wrapping_mul(0xC2B2_AE35);
    bits ^ (bits >> 16)
}
