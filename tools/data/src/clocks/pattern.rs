//! What the values of a column say about it.

use crate::precision::span;

/// How the values of a column run.
#[derive(Clone, Copy)]
pub struct Pattern {
    /// They are whole numbers.
    pub whole: bool,
    /// They go up many times, and hardly ever down.
    pub rises: bool,
    /// Most steps from row to row are about the same.
    pub ticks: bool,
    /// No two are equal.
    pub distinct: bool,
    /// They are distinct, and evenly spaced once they are sorted.
    pub even: bool,
    /// They are distinct whole numbers, and not by chance.
    pub unique: bool,
    /// They are whole numbers that leave no gaps.
    pub consecutive: bool,
}

impl Pattern {
    /// Sorting is slow, so the last four are false of a column that gives no cause for it.
    pub fn of(values: &[f64], is_named: bool) -> Self {
        let steps = |values: &[f64]| Vec::from_iter(values.windows(2).map(|it| it[1] - it[0]));
        let (in_order, rows) = (steps(values), values.len() as f64);
        let ups = in_order.iter().filter(|&&step| step > 0.0).count();
        let downs = in_order.iter().filter(|&&step| step < 0.0).count();
        let whole = values.iter().all(|&value| value == value as i64 as f64);
        let rises = ups > 8 * downs && (is_named || ups >= 5);
        let ticks = 4 * ups.max(downs) >= 3 * in_order.len() && are_alike(in_order);

        let [low, high] = span(values.iter().copied());
        let mut gaps = Vec::new();
        if is_named || ticks || (whole && high - low + 1.0 >= rows) {
            let mut sorted = values.to_vec();
            sorted.sort_unstable_by(f64::total_cmp);
            gaps = steps(&sorted);
        }
        let distinct = !gaps.is_empty() && !gaps.contains(&0.0);
        // Among this many measurements, about ten pairs would be equal.
        let is_crowded = rows * rows > 20.0 * (high - low);
        Self {
            whole,
            rises,
            ticks,
            distinct,
            unique: whole && distinct && (is_crowded || (rises && values.len() >= 100)),
            consecutive: whole && !gaps.is_empty() && gaps.iter().all(|&gap| gap <= 1.0),
            even: distinct && are_alike(gaps),
        }
    }
}

/// Whether three quarters of `steps` are within a quarter of their median, which is not zero.
fn are_alike(mut steps: Vec<f64>) -> bool {
    let count = steps.len();
    count >= 2 && {
        let usual = *steps.select_nth_unstable_by(count / 2, f64::total_cmp).1;
        let alike = steps.iter().filter(|&&step| (step - usual).abs() < 0.25 * usual.abs());
        4 * alike.count() >= 3 * count
    }
}

/// The share of the variance of `effect` that is explained by which tenth of its range `cause` is
/// in, less what chance would explain.
pub fn dependence(cause: &[f64], effect: &[f64]) -> f64 {
    const BINS: usize = 10;
    let ([low, high], rows) = (span(cause.iter().copied()), cause.len() as f64);
    let mean = effect.iter().sum::<f64>() / rows;
    let (mut bins, mut total) = ([(0.0, 0.0); BINS], 0.0);
    for (cause, effect) in cause.iter().zip(effect) {
        let bin = ((cause - low) / (high - low) * BINS as f64) as usize;
        let (sum, count) = &mut bins[bin.min(BINS - 1)];
        (*sum, *count, total) =
            (*sum + effect - mean, *count + 1.0, total + (effect - mean).powi(2));
    }
    let explained: f64 = bins.iter().map(|&(sum, count)| sum * sum / f64::max(count, 1.0)).sum();
    1.0 - (1.0 - explained / total) * (rows - 1.0) / (rows - BINS as f64)
}
