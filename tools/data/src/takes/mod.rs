//! Recordings as data: takes, and the examples that are cut from them.

mod choose;
mod cut;
mod divide;
mod find;
mod groups;
mod load;
mod read;
mod take;

use std::sync::Arc;

use anyhow::Result;
use thumbnet::window::Shape;
use thumbnet_build::signal::Front;

pub(crate) use self::find::Found;
pub use self::take::Take;
use crate::dataset::Dataset;

/// The class of the gaps between labels, and of the silence and noise that training makes.
const BACKGROUND: &str = "background";
/// What people call a class in which nothing happens, with the vaguest first.
const BACKGROUNDS: &str = "background background_noise other unknown none nothing negative noise \
    silence quiet rest idle still normal";

/// What the models that will be fitted need of a front end.
#[derive(Clone, Debug, Default)]
pub struct Learners {
    /// Some slide along time, and take a sensor's readings as they are.
    pub convolve: bool,
    /// Some do not, and take a summary of each window.
    pub summarise: bool,
    /// They learn what is normal.
    pub detect: bool,
    /// The front end that the user has chosen.
    pub front: Option<Front>,
}

/// Where the examples of a [`Dataset`] of features came from. Each has the shape
/// 1 x frames x features.
#[derive(Clone, Debug, PartialEq)]
pub struct Takes {
    /// What made the features.
    pub front: Front,
    /// The front end for the [`Learners`] that summarise, if others convolve.
    pub other_front: Option<Front>,
    /// Whether some takes are parts of one recording, which was all that their class had.
    pub is_divided: bool,
    /// Every take that was read. Subsets share them.
    pub all: Arc<[Take]>,
    /// The place of each example.
    pub cuts: Vec<Cut>,
}

/// The place of an example in a take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    /// An index into [`Takes::all`].
    pub take: usize,
    /// The samples of each channel that come before it in the take. It is negative if the take is
    /// shorter than the example, and lies within it.
    pub start: isize,
    /// Whether it stands for all of a short take, such as a word, and is not one window of many.
    pub whole: bool,
}

impl Takes {
    /// The take of an example.
    pub fn of(&self, example: usize) -> &Take {
        &self.all[self.cuts[example].take]
    }

    /// Where an example starts in its file: in seconds, or in readings of a sensor with no rate.
    pub fn time(&self, example: usize) -> f64 {
        let start = self.of(example).offset + self.cuts[example].start.max(0) as usize;
        start as f64 / f64::from(self.front.rate().unwrap_or(1.0))
    }

    /// Whether windows slide along all the takes, so that none is one example.
    pub fn slide(&self) -> bool {
        !self.cuts.iter().any(|cut| cut.whole)
    }

    /// The first example of each take that has any.
    pub fn firsts(&self) -> Vec<usize> {
        let mut seen = vec![false; self.all.len()];
        let is_first =
            |&example: &usize| !std::mem::replace(&mut seen[self.cuts[example].take], true);
        (0..self.cuts.len()).filter(is_first).collect()
    }

    pub(crate) fn subset(&self, indices: &[usize]) -> Self {
        let cuts = indices.iter().map(|&index| self.cuts[index]).collect();
        let (front, other_front) = (self.front.clone(), self.other_front.clone());
        Self { front, other_front, all: self.all.clone(), cuts, ..*self }
    }
}

fn background_rank(class: &str) -> Option<usize> {
    let name = class.trim_matches('_').to_lowercase().replace([' ', '-'], "_");
    BACKGROUNDS.split(' ').position(|known| known == name)
}

fn is_background(class: &str) -> bool {
    background_rank(class).is_some()
}

impl Dataset {
    /// The readings in an example of features.
    pub fn window(&self) -> Option<usize> {
        self.takes.as_ref().map(|takes| takes.front.samples_for(self.shape.width))
    }

    /// The classes whose names say that nothing happens in them, unless all do.
    pub fn background_classes(&self) -> Vec<usize> {
        let names = self.class_names();
        let mut classes =
            Vec::from_iter((0..names.len()).filter(|&class| is_background(&names[class])));
        classes.sort_by_key(|&class| background_rank(&names[class]));
        if classes.len() == names.len() { vec![] } else { classes }
    }

    /// The class that training makes examples of, if the takes are short sounds such as words.
    pub fn made_class(&self) -> Option<usize> {
        let takes = self.takes.as_ref()?;
        let are_words = matches!(takes.front, Front::Audio(_)) && !takes.slide();
        self.background_classes().first().copied().filter(|_| are_words)
    }

    /// The same examples through the [other front end](Takes::other_front), if there is one.
    pub fn summarised(&self) -> Result<Option<Self>> {
        let Some(takes @ Takes { other_front: Some(front), .. }) = &self.takes else {
            return Ok(None);
        };
        let (mut extractor, mut inputs) = (front.extractor()?, Vec::new());
        for cut in &takes.cuts {
            extractor.reset();
            inputs.extend(extractor.push(&takes.all[cut.take].stretch(
                front,
                cut.start,
                front.frame(),
            )));
        }
        Ok(Some(Self {
            shape: Shape::flat(front.features()),
            inputs,
            features: choose::feature_names(front),
            takes: Some(Takes { front: front.clone(), other_front: None, ..takes.clone() }),
            ..self.without_inputs(&Vec::from_iter(0..self.len()))
        }))
    }
}
