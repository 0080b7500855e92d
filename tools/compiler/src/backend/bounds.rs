//! What a layer's sums can reach, whatever its input.

use std::ops::RangeInclusive;

use thumbnet::int8::{ConvSpec, Multiplier, QuantizedConv};

/// The values of `sum(weight * value)` for values from `low` to `high`.
fn products(weights: &[i8], low: i64, high: i64) -> RangeInclusive<i64> {
    let total = |positive: bool| -> i64 {
        weights.iter().filter(|&&weight| (weight > 0) == positive).map(|&w| i64::from(w)).sum()
    };
    let (up, down) = (total(true), total(false));
    up * low + down * high..=up * high + down * low
}

/// The filter of the unit or map that has the bias at `index`.
pub fn filter<'a>(layer: &QuantizedConv<'a>, index: usize) -> &'a [i8] {
    let geometry = &layer.spec.geometry;
    let len = geometry.filter_len();
    &layer.weights[index % geometry.filters() * len..][..len]
}

/// For each map, the values that its sums can take, bias included.
pub fn sums(layer: &QuantizedConv) -> Vec<RangeInclusive<i64>> {
    let geometry = &layer.spec.geometry;
    let zero = i64::from(layer.spec.input_zero_point);
    let filters: Vec<_> = (0..geometry.filters())
        .map(|index| products(filter(layer, index), -128 - zero, 127 - zero))
        .collect();
    let mut ends = vec![(i64::MAX, i64::MIN); geometry.maps];
    for (index, &bias) in layer.bias.iter().enumerate() {
        let (range, (low, high)) =
            (&filters[index % filters.len()], &mut ends[index % geometry.maps]);
        *low = (*low).min(range.start() + i64::from(bias));
        *high = (*high).max(range.end() + i64::from(bias));
    }
    ends.into_iter().map(|(low, high)| low..=high).collect()
}

/// The first end of the sums that leaves 32 bits after the left shift of a multiplier above one.
fn overflow(sums: &RangeInclusive<i64>, multiplier: Multiplier) -> Option<i128> {
    let shifted =
        [*sums.start(), *sums.end()].map(|end| i128::from(end) << multiplier.exponent.max(0));
    shifted.into_iter().find(|&reach| i32::try_from(reach).is_err())
}

/// Checks that no sum can overflow, where TFLite Micro's result would be undefined.
pub fn prove(layer: &QuantizedConv) -> Result<(), String> {
    for (map, (range, &multiplier)) in sums(layer).iter().zip(layer.multipliers).enumerate() {
        if let Some(reach) = overflow(range, multiplier) {
            return Err(format!(
                "the sum for output channel {map} can reach {reach}, which overflows 32 bits; \
                 split the layer, or train it with smaller biases"
            ));
        }
    }
    Ok(())
}

/// A map's output, if all its sums give the same one.
pub fn constant(spec: &ConvSpec, sums: &RangeInclusive<i64>, multiplier: Multiplier) -> Option<i8> {
    if overflow(sums, multiplier).is_some() {
        return None;
    }
    let [lowest, highest] =
        [*sums.start(), *sums.end()].map(|sum| spec.requantize(sum as i32, multiplier));
    (lowest == highest).then_some(lowest)
}

/// For each map, its output if that is the same whatever the input.
pub fn constant_maps(layer: &QuantizedConv) -> Vec<Option<i8>> {
    let maps = sums(layer).into_iter().zip(layer.multipliers);
    maps.map(|(sums, &multiplier)| constant(&layer.spec, &sums, multiplier)).collect()
}
