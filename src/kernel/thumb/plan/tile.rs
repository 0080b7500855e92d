//! The choices that make up a tile.

use super::Rolling;

/// How a tile reaches its activations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Widens each lane's window into scratch space once, for all the maps to use.
    Wide,
    /// Widens the activations as it goes, which suits few maps or a single unit.
    Direct,
    /// Loads each activation once for all the windows along a row that cover it.
    Slide,
    /// [`Slide`](Self::Slide) down a column, for windows or outputs that are tall and narrow.
    SlideDown,
    /// Computes four rows with half the multiplications, for windows three rows high.
    Winograd,
    /// Keeps one small filter in registers for a whole patch, and needs no stage.
    Roll,
}

impl Method {
    /// Whether it prepares activations in scratch space.
    pub const fn gathers(self) -> bool {
        matches!(self, Self::Wide | Self::Winograd)
    }

    /// Whether it slides, either way.
    pub const fn slides(self) -> bool {
        matches!(self, Self::Slide | Self::SlideDown)
    }

    /// Whether it rolls.
    pub const fn rolls(self) -> bool {
        matches!(self, Self::Roll)
    }
}

/// How weights fill a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    /// Four single weights.
    Bytes,
    /// Two inputs of one map, at twice the size.
    Halfwords,
    /// Two inputs of two maps.
    Pairs,
    /// [`Pairs`](Self::Pairs), for sums that outgrow 24 bits.
    LongPairs,
}

impl Packing {
    /// Maps that share a word.
    pub const fn maps_per_word(self) -> usize {
        match self {
            Self::Bytes => 4,
            Self::Halfwords => 1,
            Self::Pairs | Self::LongPairs => 2,
        }
    }
}

/// The inner loop of a layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tile {
    /// How it reaches its activations.
    pub method: Method,
    /// How it finds its weights.
    pub packing: Packing,
    /// Units that it computes together.
    pub lanes: usize,
    /// Maps that it computes together.
    pub block: usize,
    /// Steps in each pass of its loop: of four inputs, of one row if it slides, or of one unit if
    /// it rolls.
    pub unroll: usize,
}

impl Tile {
    /// The rows and columns of units that it covers.
    pub const fn size(&self) -> (usize, usize) {
        match self.method {
            Method::Winograd => (4, self.lanes),
            Method::SlideDown => (self.lanes, 1),
            _ => (1, self.lanes),
        }
    }

    /// Whether its weights and biases are stored with the left shift of their rounding applied.
    pub const fn is_prescaled(&self) -> bool {
        let is_short_wide = matches!(self.method, Method::Wide) && self.lanes == 4;
        (self.method.slides() || self.method.rolls() || is_short_wide)
            && matches!(self.packing, Packing::Halfwords)
    }

    /// Steps of four inputs in each pass of the loop that gathers.
    pub const fn gather_unroll(&self) -> usize {
        match (self.unroll, self.lanes) {
            (1, _) => 1,
            (_, 1) => 16,
            _ => 4,
        }
    }

    /// The bytes that a step of four inputs reads, which is more once they are widened.
    pub const fn quad_bytes(&self) -> usize {
        match (self.method, self.packing) {
            (Method::Wide, Packing::Halfwords | Packing::Pairs | Packing::LongPairs) => {
                8 * self.lanes
            }
            (Method::Winograd, _) => 8,
            _ => 4,
        }
    }

    /// The bytes of stack for sums that do not fit in the registers.
    pub const fn spill_bytes(&self) -> usize {
        match (self.method, self.packing) {
            (Method::Winograd, _) => 6 * 32,
            (Method::Roll, _) => 4 * Rolling::MOST_KINDS,
            (_, Packing::LongPairs) => 16,
            (Method::Wide, Packing::Bytes) => 8,
            _ => 0,
        }
    }
}

/// How a layer turns its 32-bit sums into int8. Every form gives TFLite Micro's result.
///
/// TFLite Micro rounds twice: after multiplying a sum by a fixed-point factor, and after shifting
/// the product right. The kernels do both in one go:
///
/// 1. Shift the sum left, so that both roundings fall within the high word of the product.
/// 2. Multiply it by the factor, and keep that high word.
/// 3. Add a constant that holds a half for each rounding, and the output's zero point.
/// 4. If the sum is negative, subtract one step, because its ties round away from zero.
/// 5. Shift right, and saturate.
///
/// The fields say which of those steps a layer can skip or share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rounding {
    /// The right shift of every map, or 0 if each has its own.
    pub shift: usize,
    /// Whether negative sums matter, which after a ReLU they do not.
    pub negatives: bool,
    /// Whether all the maps have the same multiplier, so that a block stores it once.
    pub uniform: bool,
}

impl Rounding {
    /// The words of constants for each map: one more if it has a right shift of its own.
    pub const fn words(&self) -> usize {
        if self.shift == 0 { 4 } else { 3 }
    }
}
