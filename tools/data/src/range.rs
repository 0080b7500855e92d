//! Whether data is in the units that a model was made for.

use std::collections::HashSet;

use anyhow::{Result, bail};
use thumbnet_build::{About, Scaling, Task};

use crate::dataset::{Dataset, Targets, ranges};
use crate::expected::Expected;
use crate::message::{Figure, quote};

/// Fewer examples than this may all be quiet or blank by chance.
pub const ENOUGH: usize = 20;
/// A value is far from a trained range, or clipped by an int8 one, this share of it outside.
const FAR: f32 = 0.5;
const CLIPPED: f32 = 0.05;
/// An example is out of range if more than one in this many of a channel's values is. Most of a
/// picture may be background, which is 0 in any units.
const STRAYS: usize = 20;
/// Values are in smaller units if the largest is this many times smaller than the model's.
const SHRUNK: f32 = 50.0;
/// So are values of every class that are this many times smaller, as in g for m/s².
const WEAK: f32 = 6.0;
/// Standardised training data is taken to have reached this many deviations from its mean.
const DEVIATIONS: f32 = 4.0;

/// The real values that a model was made for.
struct Limits {
    /// For each of the input's interleaved channels. One that the model ignores has no width.
    ranges: Vec<[f32; 2]>,
    /// The share of a range by which a value may be outside it.
    margin: f32,
    /// Leads up to a range in a message.
    source: &'static str,
}

/// Checks a `sample` of the examples that `outline` describes.
pub fn check(model: &Expected, sample: &[f32], outline: &Dataset) -> Result<()> {
    let length = outline.shape.values();
    for limits in [Limits::trained(model), Limits::quantized(model)].into_iter().flatten() {
        let channels = limits.ranges.len();
        if !length.is_multiple_of(channels) {
            continue;
        }
        let found = ranges(sample, channels);
        let (outside, is_enough) =
            (limits.mostly_outside(sample, length), sample.len() >= ENOUGH * length);
        let narrow = if is_enough { limits.too_narrow(&found, model, outline) } else { vec![] };
        // Among hundreds of columns, such as pixels, a few are odd in any small sample.
        let are_many = |odd: &[usize]| odd.len() * STRAYS > channels;
        let channel = match (&outside[..], &narrow[..]) {
            ([first, ..], _) if is_enough || are_many(&outside) => *first,
            (_, [first, ..]) if are_many(&narrow) => *first,
            _ => continue,
        };
        let subject = match &outline.features[..] {
            names if names.len() == channels => format!("column {}", quote(&names[channel])),
            _ if channels > 1 => format!("input {} of {channels}", channel + 1),
            _ => "the data".into(),
        };
        let [found, wanted] = [found[channel], limits.ranges[channel]]
            .map(|[low, high]| format!("{} to {}", Figure(low), Figure(high)));
        bail!(
            "{subject} runs from {found}, but {} {wanted}; convert the data to the model's units, \
             or give --extrapolate if it is in them",
            limits.source
        );
    }
    Ok(())
}

impl Limits {
    /// The range of the training data, as far as the model's file tells it.
    fn trained(model: &Expected) -> Option<Self> {
        let About { task, ranges, scaling, architecture, .. } = model.about;
        let (ranges, source) = match scaling {
            _ if !ranges.is_empty() => (ranges.clone(), "the model was trained on"),
            // An int8 input's range says more than a scaling does.
            _ if *task == Task::Unknown || model.quantized_range().is_some() => return None,
            // Only images within this range are trained without a scaling.
            None if model.shape().height > 1 => (vec![[-1.0, 1.0]], "the model was trained on"),
            None => return None,
            Some(scaling) => {
                let is_polynomial = architecture.as_ref().is_some_and(|it| it.starts_with("poly"));
                let reach = if is_polynomial { 1.0 } else { DEVIATIONS };
                (unscale([-reach, reach], scaling), "the model was trained on about")
            }
        };
        Some(Self { ranges, margin: FAR, source })
    }

    /// The range that a quantized input can hold.
    fn quantized(model: &Expected) -> Option<Self> {
        let range = model.quantized_range()?;
        let ranges = model.about.scaling.as_ref().map_or(vec![range], |it| unscale(range, it));
        Some(Self { ranges, margin: CLIPPED, source: "the model's 8-bit input holds" })
    }

    /// The channels in which most examples of `length` values are out of range.
    fn mostly_outside(&self, sample: &[f32], length: usize) -> Vec<usize> {
        let channels = self.ranges.len();
        let is_odd = |&channel: &usize| {
            let [low, high] = self.ranges[channel];
            let margin = self.margin * (high - low);
            let is_outside = |example: &&[f32]| {
                let values = example[channel..].iter().step_by(channels);
                let strays = values.filter(|&&it| it < low - margin || it > high + margin).count();
                strays * STRAYS > length / channels
            };
            low < high
                && 2 * sample.chunks(length).filter(is_outside).count() > sample.len() / length
        };
        (0..channels).filter(is_odd).collect()
    }

    /// The channels whose `found` range is a sliver of the model's, as in smaller units.
    fn too_narrow(&self, found: &[[f32; 2]], model: &Expected, data: &Dataset) -> Vec<usize> {
        let varies = |&channel: &usize| {
            [found[channel], self.ranges[channel]].iter().all(|it| it[0] < it[1])
        };
        let channels = Vec::from_iter((0..found.len()).filter(varies));
        // One wild value in training stretches the range far more than it does the deviation.
        let usual = model.about.scaling.as_ref().map(|it| unscale([-DEVIATIONS, DEVIATIONS], it));
        let usual = usual.filter(|usual| usual.len() == found.len());
        let shrinkage = |channel: usize| {
            let reach =
                |ranges: &[[f32; 2]]| ranges[channel][0].abs().max(ranges[channel][1].abs());
            reach(&self.ranges).min(usual.as_deref().map_or(f32::MAX, reach)) / reach(found)
        };
        let most_shrink = |by: f32| {
            2 * channels.iter().filter(|&&channel| shrinkage(channel) > by).count() > channels.len()
        };
        let (shape, is_whole) = (model.shape(), shows_every_class(data));
        let (is_picture, is_signal) = (shape.height > 1, shape.height == 1 && shape.width > 1);
        // A signal at rest is also near zero, but it stays in range and in one class.
        let cannot_be_rest = is_whole || (!is_signal && most_shrink(SHRUNK));
        let is_weak = is_whole && most_shrink(WEAK);
        let is_odd = |&channel: &usize| {
            let ([low, high], [least, most]) = (found[channel], self.ranges[channel]);
            // Pixels from 0 to 1 fill only the light half of -1 to 1.
            let is_half = low == 0.0 && high <= 1.0 && least < -0.9 && most < 1.1;
            let is_flat = (high - low) * SHRUNK < most - least;
            (shrinkage(channel) > SHRUNK && (cannot_be_rest || high < least || low > most))
                || (shrinkage(channel) > WEAK && is_weak)
                || (is_picture && (is_flat || (is_half && model.about.task != Task::Unknown)))
        };
        channels.iter().copied().filter(is_odd).collect()
    }
}

/// The real values of each channel that `scaling` takes to `range`.
fn unscale(range: [f32; 2], scaling: &Scaling) -> Vec<[f32; 2]> {
    let real = |(&offset, &gain): (&f32, &f32)| {
        range.map(|end| if gain == 0.0 { offset } else { offset + end / gain })
    };
    scaling.offset.iter().zip(&scaling.gain).map(real).collect()
}

/// Whether the data has all that the model was trained on, and so should fill its range.
fn shows_every_class(data: &Dataset) -> bool {
    let Targets::Classes { names, labels } = &data.targets else { return false };
    HashSet::<_>::from_iter(labels).len() == names.len()
}
