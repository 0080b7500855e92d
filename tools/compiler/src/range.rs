//! The real values that a tensor takes, for its quantization to cover.

use thumbnet::int8::Quantization;
use thumbnet::step::vectorised;
use thumbnet::unary::Clamp;

use crate::tensor::Element;

#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub min: f32,
    pub max: f32,
}

impl Range {
    pub const EMPTY: Self = Self { min: f32::INFINITY, max: f32::NEG_INFINITY };

    pub fn of(values: &[f32]) -> Self {
        values.iter().fold(Self::EMPTY, |range, &value| range.with(value))
    }

    pub fn with(self, value: f32) -> Self {
        self.union(Self { min: value, max: value })
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub fn span(self) -> f32 {
        self.max - self.min
    }

    pub fn clamp(self, limits: Clamp) -> Self {
        let limit = |value: f32| limits.limit(value.into()) as f32;
        Self { min: limit(self.min), max: limit(self.max) }
    }

    /// The distance from zero of its farther end.
    pub fn magnitude(self) -> f32 {
        self.max.max(-self.min).max(0.0)
    }

    /// The type of `like`, with the finest steps that cover the range. int16 has no zero point.
    pub fn cover(self, like: Element) -> Element {
        like.with_steps(match like {
            Element::I16(_) => {
                let reach = if self.magnitude() < 1e-20 { 1.0 } else { self.magnitude() };
                Quantization { scale: reach / 32767.0, zero_point: 0 }
            }
            _ => self.int8(),
        })
    }

    /// The finest int8 steps that cover the range, and hit zero and one end exactly.
    pub fn int8(self) -> Quantization {
        let Self { min, max } = self.with(0.0);
        if max - min < 1e-20 {
            return Quantization { scale: 1.0 / 255.0, zero_point: -128 };
        }
        let below = (-min / (max - min) * 255.0).round();
        let step = |reach: f32, steps: f32| if steps > 0.0 { reach / steps } else { 0.0 };
        let scale = step(-min, below).max(step(max, 255.0 - below));
        Quantization { scale, zero_point: below as i32 - 128 }
    }
}

/// [`Range::of`], on vectors.
fn finite_range(values: &[f32]) -> Option<Range> {
    // With their other bits inverted if they are negative, floats order as integers do.
    let flip = |bits: i32| bits ^ ((bits >> 31) & i32::MAX);
    let (min, max) = vectorised(
        #[inline(always)]
        || {
            let keys = values.iter().map(|value| flip(value.to_bits() as i32));
            keys.fold((i32::MAX, i32::MIN), |(min, max), key| (min.min(key), max.max(key)))
        },
    );
    let [min, max] = [min, max].map(|key| f32::from_bits(flip(key) as u32));
    (min.is_finite() && max.is_finite()).then_some(Range { min, max })
}

/// What one tensor held over all the examples.
#[derive(Clone, Copy)]
pub struct Seen {
    pub values: Range,
    /// The least of the largest values of its rows.
    pub weakest_winner: f32,
}

impl Seen {
    pub const NOTHING: Self = Self { values: Range::EMPTY, weakest_winner: f32::INFINITY };

    pub fn union(self, other: Self) -> Self {
        let weakest_winner = self.weakest_winner.min(other.weakest_winner);
        Self { values: self.values.union(other.values), weakest_winner }
    }

    /// Takes in rows of `len` values, unless one is not finite.
    pub fn take_in(&mut self, values: &[f32], len: usize) -> Option<()> {
        let range = finite_range(values)?;
        self.values = self.values.union(range);
        // One value is enough to show that a row's winner is no weaker.
        if range.min < self.weakest_winner {
            for row in values.chunks(len) {
                if !row.iter().fold(false, |wins, &value| wins | (value >= self.weakest_winner)) {
                    self.weakest_winner = Range::of(row).max;
                }
            }
        }
        Some(())
    }

    /// The range without scores that are always `margin` or more behind the winner.
    pub fn contenders(self, margin: f32) -> Range {
        self.values.clamp(Clamp { min: Some(self.weakest_winner - margin), max: None })
    }
}
