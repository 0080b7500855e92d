//! Examples, interleaved for the core's vector lanes.

use std::ops::{Deref, DerefMut};

use rayon::prelude::*;
use thumbnet::random::Random;
use thumbnet::train::Targets;
use thumbnet_data::{self as data, Dataset};

use crate::Augment;
use crate::augment::Canvas;

/// Examples that are worked on together. It is the same on every processor, and so are the results.
pub const LANES: usize = 16;

/// Values that start on a cache line, so that no vector straddles two.
#[derive(Default)]
pub struct Aligned {
    values: Vec<f32>,
    start: usize,
}

impl Aligned {
    /// Makes it `len` long. What it holds is then unspecified, but finite.
    pub fn resize(&mut self, len: usize) {
        if self.len() != len {
            self.values = vec![0.0; len + LANES];
            self.start = self.values.as_ptr().align_offset(size_of::<[f32; LANES]>());
            self.values.truncate(self.start + len);
        }
    }
}

impl Deref for Aligned {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.values[self.start..]
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.values[self.start..]
    }
}

/// Up to [`LANES`] examples.
#[derive(Default)]
pub struct Bundle {
    pub inputs: Aligned,
    /// For dropout.
    pub noise: u32,
    classes: Vec<usize>,
    values: Vec<f32>,
}

impl Bundle {
    pub fn targets(&self) -> Targets<'_> {
        if self.classes.is_empty() {
            Targets::Values(&self.values)
        } else {
            Targets::Classes(&self.classes)
        }
    }
}

/// Makes bundles from a data set. Without targets, an example is its own.
#[derive(Clone)]
pub struct Feed<'a> {
    data: &'a Dataset,
    augment: Augment,
    varied: f32,
    canvas: Canvas,
    warped: Vec<f32>,
}

impl<'a> Feed<'a> {
    /// A feed that augments the share `varied` of the examples.
    pub fn new(data: &'a Dataset, augment: Augment, varied: f32) -> Self {
        Self {
            data,
            augment,
            varied,
            canvas: Canvas::new(data),
            warped: vec![0.0; data.shape.values()],
        }
    }

    /// Fills `bundle` with the examples at `indices`.
    pub fn fill(&mut self, bundle: &mut Bundle, indices: &[usize], mut random: Random) {
        bundle.inputs.resize(self.data.shape.values() * LANES);
        bundle.noise = random.next_u32();
        bundle.classes.clear();
        bundle.values.clear();
        for (lane, &index) in (0..LANES).zip(indices) {
            let mut input = self.data.input(index);
            if let Some(warp) = self.augment.draw(self.varied, &mut random) {
                self.canvas.warp(input, &warp, &mut self.warped);
                input = &self.warped;
            }
            for (lanes, &value) in bundle.inputs.as_chunks_mut::<LANES>().0.iter_mut().zip(input) {
                lanes[lane] = value;
            }
            match &self.data.targets {
                data::Targets::Classes { labels, .. } => bundle.classes.push(labels[index]),
                data::Targets::Values { names, values } => {
                    bundle.values.extend(&values[index * names.len()..][..names.len()]);
                }
                data::Targets::None => bundle.values.extend(input),
            }
        }
    }

    /// Fills one bundle for each list of indices, on all cores.
    pub fn fill_all(&self, bundles: &mut Vec<Bundle>, lists: &[&[usize]], seed: u64) {
        bundles.resize_with(lists.len(), Bundle::default);
        bundles.par_iter_mut().zip(lists).with_min_len(8).for_each_init(
            || self.clone(),
            // An example is in one list only, so each list has a stream of its own.
            |feed, (bundle, indices)| {
                feed.fill(bundle, indices, Random::stream(seed, indices[0] as u32))
            },
        );
    }
}
