//! Splits that keep validation examples unseen.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};
use thumbnet::classic::split::{self, Validation};

use crate::dataset::Dataset;

/// The numbers of the examples on each side of a split.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    /// To fit to.
    pub train: Vec<usize>,
    /// To score on.
    pub validation: Vec<usize>,
}

impl Dataset {
    /// The examples to train on, and about `share` of them to validate on.
    pub fn hold_out(&self, share: f32, seed: u64) -> Result<(Self, Self)> {
        // However small the data, one unit is held out.
        let least = 1.0 / self.units().1.len() as f32;
        let share = if share > 0.0 { share.max(least) } else { 0.0 };
        let Split { train, validation } = self.split(Validation::HoldOut(share), true, seed);
        let (train, validation) = (self.subset(&train), self.subset(&validation));
        let advice = "add data, or give --validation 0";
        ensure!(
            !train.is_empty() && (share == 0.0 || !validation.is_empty()),
            "there are too few separate {} to hold some out; {advice}",
            self.unit_name()
        );
        let learned = BTreeSet::from_iter(train.labels().unwrap_or_default());
        if let Some(&class) =
            self.labels().unwrap_or_default().iter().find(|it| !learned.contains(it))
        {
            bail!(
                "holding data out leaves none of class {:?} to train on; {advice}",
                self.class_names()[class]
            );
        }
        Ok((train, validation))
    }

    /// The splits of a cross-validation.
    pub fn folds(&self, folds: usize, stratified: bool, seed: u64) -> Result<Vec<Split>> {
        let units = self.units().1.len();
        let unit = self.unit_name();
        ensure!(folds >= 2, "cross-validation needs at least 2 folds");
        ensure!(
            units >= folds,
            "{folds} folds need at least {folds} {unit}, but there are {units}"
        );
        let fold = |index| {
            let split = self.split(Validation::Fold { index, folds }, stratified, seed);
            ensure!(
                !split.train.is_empty() && !split.validation.is_empty(),
                "there are too few separate windows for {folds} folds"
            );
            Ok(split)
        };
        (0..folds).map(fold).collect()
    }

    /// Splits the examples, with each class in proportion if `stratified`.
    ///
    /// A group or a take stays on one side. Windows without groups are held out as one stretch of time for
    /// each class, and a window that shares a row with that stretch is on neither side.
    pub fn split(&self, validation: Validation, stratified: bool, seed: u64) -> Split {
        let labels = self.labels().filter(|_| stratified);
        let windows = self.is_signal() && self.takes.is_none();
        let held = if windows && !self.is_grouped() {
            self.stretches(validation, labels)
        } else {
            self.lots(validation, labels, seed)
        };
        let (validation, mut train): (Vec<_>, Vec<_>) = (0..self.len()).partition(|&i| held[i]);
        if windows {
            let mut spans: Vec<_> = validation.iter().map(|&index| self.origins[index]).collect();
            spans.sort_by_key(|span| span.first);
            train.retain(|&index| {
                let window = self.origins[index];
                let next = spans.partition_point(|span| span.last < window.first);
                spans.get(next).is_none_or(|span| span.first > window.last)
            });
        }
        Split { train, validation }
    }

    fn is_grouped(&self) -> bool {
        self.origins.first().is_some_and(|origin| origin.group.is_some())
    }

    fn unit_name(&self) -> &'static str {
        match (self.is_grouped(), &self.takes) {
            (true, _) => "groups",
            (false, Some(_)) => "takes",
            (false, None) => "examples",
        }
    }

    /// The unit, a group, a take or a lone example, that each example is in, and each unit's first example.
    fn units(&self) -> (Vec<usize>, Vec<usize>) {
        if !self.is_grouped() && self.takes.is_none() {
            return ((0..self.len()).collect(), (0..self.len()).collect());
        }
        let (mut numbers, mut firsts) = (BTreeMap::new(), Vec::new());
        let units = self.origins.iter().enumerate().map(|(index, origin)| {
            let take = || self.takes.as_ref().map(|takes| takes.cuts[index].take);
            *numbers.entry(origin.group.map(|group| group as usize).or_else(take)).or_insert_with(
                || {
                    firsts.push(index);
                    firsts.len() - 1
                },
            )
        });
        (units.collect(), firsts)
    }

    /// Holds out units at random.
    fn lots(&self, validation: Validation, labels: Option<&[usize]>, seed: u64) -> Vec<bool> {
        let (units, firsts) = self.units();
        let labels = labels.map(|labels| Vec::from_iter(firsts.iter().map(|&first| labels[first])));
        let mut order = vec![0; firsts.len()];
        split::shuffle(&mut order, labels.as_deref(), seed);
        let mut held = vec![false; order.len()];
        for (position, &unit) in order.iter().enumerate() {
            held[unit] = validation.holds(position);
        }
        if let (Validation::HoldOut(_), Some(labels)) = (validation, &labels) {
            // Every class keeps something to be learned from.
            for class in order.chunk_by(|&a, &b| labels[a] == labels[b]) {
                held[class[0]] &= class.iter().any(|&unit| !held[unit]);
            }
        }
        units.into_iter().map(|unit| held[unit]).collect()
    }

    /// Holds out consecutive windows of each class.
    fn stretches(&self, validation: Validation, labels: Option<&[usize]>) -> Vec<bool> {
        let class = |index: usize| labels.map(|labels| labels[index]);
        let mut order = Vec::from_iter(0..self.len());
        order.sort_by_key(|&index| (class(index), self.origins[index].first));
        let mut held = vec![false; self.len()];
        for windows in order.chunk_by(|&a, &b| class(a) == class(b)) {
            let count = windows.len();
            let stretch = match validation {
                Validation::HoldOut(share) => {
                    count - ((count as f32 * share).ceil() as usize).min(count - 1)..count
                }
                Validation::Fold { index, folds } => {
                    count * index / folds..count * (index + 1) / folds
                }
            };
            windows[stretch].iter().for_each(|&index| held[index] = true);
        }
        held
    }
}
