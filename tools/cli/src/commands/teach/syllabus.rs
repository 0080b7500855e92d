//! The examples of each pass: new ones, and old ones so that they are not forgotten.

use std::borrow::Cow;
use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use thumbnet::random::Random;
use thumbnet_data::Dataset;
use thumbnet_train::{Augment, Variation};

/// The fewest new and old examples in a pass over takes, of which there may be only a few.
const LEAST_NEW: usize = 40;
const LEAST_OLD: usize = 400;

/// What there is to teach, and how it is varied.
pub struct Syllabus<'a> {
    new: &'a Dataset,
    old: Option<&'a Dataset>,
    augment: Augment,
}

impl<'a> Syllabus<'a> {
    pub fn new(new: &'a Dataset, old: Option<&'a Dataset>, augment: Augment) -> Result<Self> {
        let warps = matches!(augment, Augment::Shift | Augment::Affine);
        ensure!(!warps || new.is_images(), "only images can be augmented by shift or affine");
        Ok(Self { new, old, augment })
    }

    /// The new examples of a pass, and any old ones.
    pub fn pass(&self, random: &mut Random) -> Result<Vec<Cow<'a, Dataset>>> {
        let (mut new, mut rehearsed) = (Cow::Borrowed(self.new), self.new.len());
        // A replay buffer may be small, so old examples come in every pass too.
        if self.new.takes.is_some() {
            new = Cow::Owned(sample(self.new, self.new.len().max(LEAST_NEW), random));
            // A new class that came more often than an old one would take some of its answers.
            let even = new.len() * self.old.map_or(0, classes) / classes(&new).max(1);
            rehearsed = even.max(LEAST_OLD);
        }
        let new = match self.augment {
            Augment::Shift | Augment::Affine => Cow::Owned(self.augment.vary(&new, random)),
            _ => self.varied(new, random)?,
        };
        Ok([new].into_iter().chain(self.rehearsal(rehearsed, random)?).collect())
    }

    /// So many old examples, if there are any, and for words some of the background.
    pub fn rehearsal(&self, count: usize, random: &mut Random) -> Result<Option<Cow<'a, Dataset>>> {
        let old = self.old.filter(|_| count > 0);
        old.map(|old| self.varied(Cow::Owned(sample(old, count, random)), random)).transpose()
    }

    /// Signals are varied as in training.
    fn varied(&self, data: Cow<'a, Dataset>, random: &mut Random) -> Result<Cow<'a, Dataset>> {
        let drawn = Variation::new(&data, self.augment)?.map(|it| it.draw(false, random));
        Ok(drawn.map_or(data, Cow::Owned))
    }
}

/// The classes that have examples.
fn classes(data: &Dataset) -> usize {
    BTreeSet::from_iter(data.labels().unwrap_or_default()).len()
}

/// So many examples at random, with none again before all have come. Rare classes of takes are
/// balanced, as in training.
fn sample(data: &Dataset, count: usize, random: &mut Random) -> Dataset {
    let rounds = std::iter::repeat_with(|| data.draw(data.takes.is_some(), random));
    data.subset(&Vec::from_iter(rounds.flatten().take(count)))
}
