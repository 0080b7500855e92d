//! Whether f32 can tell a column's values apart.

use anyhow::{Result, bail};

/// Rounding may add noise of this share of a column's standard deviation.
const ROUNDING: f64 = 0.005;

/// Refuses `values` that are so far from zero, for how little they vary, that f32 blurs them.
/// Firmware is given f32 too, so the offset has to come off at the source.
pub fn check(
    values: impl ExactSizeIterator<Item = f64> + Clone,
    name: impl Fn() -> String,
) -> Result<()> {
    let ([low, high], count) = (span(values.clone()), values.len() as f64);
    let mean = values.clone().sum::<f64>() / count;
    let variation: f64 = values.clone().map(|value| (value - mean).powi(2)).sum();
    let noise: f64 = values.map(|value| (value - f64::from(value as f32)).powi(2)).sum();
    // Values that differ only in f64's last digits are one value, written carelessly.
    let is_constant = high - low <= 1e-14 * high.abs();
    if is_constant || noise <= ROUNDING * ROUNDING * variation {
        return Ok(());
    }
    let digits = (high - low).log10().ceil() as i32;
    let offset = (low / 10f64.powi(digits)).round() * 10f64.powi(digits);
    let decimals = (-digits).max(0) as usize;
    bail!(
        "{} runs from {low} to {high}, which f32's seven digits cannot tell apart; subtract the \
         offset {offset:.decimals$} from it, in the data and in the firmware",
        name()
    )
}

/// The lowest and the highest of `values`.
pub fn span(values: impl Iterator<Item = f64>) -> [f64; 2] {
    values.fold([f64::MAX, f64::MIN], |[low, high], value| [low.min(value), high.max(value)])
}
