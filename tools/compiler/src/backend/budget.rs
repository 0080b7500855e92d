//! What a model may spend on speed.

use std::cell::Cell;

use super::expense::TUNED_MARGIN;

/// A model may store this many of its weights wider, for speed. At four times their size they add
/// 60 KB, which the 128 KB chips that such models are made for still have.
const WIDENABLE_WEIGHTS: usize = 20 << 10;
/// The flash that start-up code and drivers take anyway. Counting it keeps a few hundred bytes from
/// looking dear in a tiny model.
const FIRMWARE_BYTES: usize = 16 << 10;

/// How hard a plan saves flash, from 0 for not at all up to [`Thrift::MOST`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Thrift(pub usize);

impl Thrift {
    /// In each of the first steps, fewer weights may be widened, and code is a little dearer.
    const NARROWING: usize = 32;
    /// In the later ones none may, and a byte of code is this many times dearer.
    const DEARER: [f32; 3] = [4.0, 8.0, 16.0];
    pub const NONE: Self = Self(0);
    pub const MOST: Self = Self(Self::NARROWING + Self::DEARER.len());
}

/// The sizes of a model that its budget depends on.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    pub macs: usize,
    pub parameters: usize,
    pub largest_tensor: usize,
}

/// What the layers of one model may spend on speed.
#[derive(Clone, Debug)]
pub struct Budget {
    /// The cycles that a byte of code has to save.
    pub cycles_per_byte: f32,
    /// Weights that may still be stored wider. Early layers reuse theirs most, and ask first.
    pub widenable_weights: Cell<usize>,
    /// The arena holds this much anyway, so a layer with smaller tensors has RAM to spare.
    pub largest_tensor: usize,
    /// Whether any other scratch space is dear.
    pub saves_ram: bool,
    /// The most cycles that a row of a step may take.
    pub row_cycles: Option<u32>,
    /// How many times the layer at hand runs.
    pub turns: usize,
    /// How many layers have its shape, itself included. They are likely to share their code.
    pub twins: usize,
}

impl Budget {
    pub fn new(Totals { macs, parameters, largest_tensor }: Totals, thrift: Thrift) -> Self {
        // Ten percent more flash has to save four percent of the time.
        let for_speed = 0.4 * macs as f32 / (parameters + FIRMWARE_BYTES) as f32;
        // A hundred bytes are worth three percent of the time.
        let for_size = 0.0003 * macs as f32 + 100.0;
        let widenable_weights =
            WIDENABLE_WEIGHTS * Thrift::NARROWING.saturating_sub(thrift.0) / Thrift::NARROWING;
        let cycles_per_byte = match thrift.0.checked_sub(Thrift::NARROWING) {
            None => for_speed * (1.0 + 2.0 * thrift.0 as f32 / Thrift::NARROWING as f32),
            Some(step) => Thrift::DEARER.get(step).map_or(for_size, |dearer| dearer * for_speed),
        };
        Self {
            cycles_per_byte,
            widenable_weights: widenable_weights.into(),
            largest_tensor,
            saves_ram: false,
            row_cycles: None,
            turns: 1,
            twins: 1,
        }
    }

    /// Whether a row fits in a slice, if a tuned kernel's cost model expects this of it.
    pub fn allows_row(&self, expected: impl FnOnce() -> f32) -> bool {
        self.row_cycles.is_none_or(|most| TUNED_MARGIN * expected() < most as f32)
    }
}
