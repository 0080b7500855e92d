//! What stored integers stand for.

/// A stored value `q` stands for `scale * (q - zero_point)`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Quantization {
    /// The size of one step.
    pub scale: f32,
    /// The stored value that stands for zero.
    pub zero_point: i32,
}

impl Quantization {
    /// For numbers that stand for themselves.
    pub const UNSCALED: Self = Self { scale: 1.0, zero_point: 0 };
}
