//! Takes to examples of features.

use std::collections::{HashMap, HashSet};

use anstream::eprintln;
use anyhow::{Result, bail, ensure};
use thumbnet_build::signal::Front;

use super::divide::Piece;
use super::{Cut, Take, choose, is_background};
use crate::dataset::MAX_VALUES;
use crate::message::quote;

/// The short takes that a message names.
const SHOWN: usize = 10;

/// How examples are cut from takes.
pub struct Cutting {
    pub front: Front,
    /// The frames in an example.
    pub frames: usize,
    /// The frames from one window to the next.
    pub stride: usize,
    /// Whether a short take is one example.
    pub whole: bool,
    /// The fewest readings that a take may have.
    pub least: usize,
}

/// The features of some examples, which may overlap.
#[derive(Default)]
pub struct Features {
    pub cuts: Vec<Cut>,
    pub values: Vec<f32>,
    /// Where each example starts in `values`.
    pub starts: Vec<usize>,
}

impl Cutting {
    /// The readings in an example.
    pub fn window(&self) -> usize {
        self.front.samples_for(self.frames)
    }

    /// Drops the gaps that are too short to use. Refuses to lose a take, unless told to `skip` it.
    pub fn drop_short(&self, pieces: &mut Vec<Piece>, skip: bool) -> Result<()> {
        let (window, length) = (self.window(), |piece: &Piece| piece.take.length(&self.front));
        pieces.retain(|piece| !piece.is_gap || length(piece) >= self.least.max(window / 2));
        let short = Vec::from_iter(pieces.extract_if(.., |piece| length(piece) < self.least));
        let count = format!("{} of the {} takes", short.len(), short.len() + pieces.len());
        let describe = |piece: &Piece| {
            let from = if piece.take.offset > 0 {
                format!(", from reading {}", piece.take.offset + 1)
            } else {
                String::new()
            };
            format!("\n  {}{from}, has {}", quote(&piece.take.file), length(piece))
        };
        let mut named = String::from_iter(short.iter().take(SHOWN).map(describe));
        if short.len() > SHOWN {
            named += &format!("\n  and {} more", short.len() - SHOWN);
        }
        ensure!(
            !pieces.is_empty(),
            "no take is long enough for a window of {window} readings{named}"
        );
        let lasts = HashSet::<_>::from_iter(pieces.iter().map(|piece| &piece.class));
        if let Some(class) = short
            .iter()
            .find(|piece| !lasts.contains(&piece.class))
            .and_then(|piece| piece.class.as_ref())
        {
            bail!(
                "no take of class {} is long enough for a window of {window} readings{named}",
                quote(class)
            );
        }
        if !short.is_empty() {
            ensure!(
                skip,
                "the window of {window} readings is too long for {count}; train with a shorter --window, or leave them out with --skip-short:{named}"
            );
            eprintln!("Left out {count}, which are shorter than a window.");
        }
        Ok(())
    }

    /// Where a class has only one take, and a long one, makes several of it, so that some can be
    /// held out. Returns whether any but a background was.
    pub fn divide_lone(&self, pieces: &mut Vec<Piece>) -> bool {
        const PARTS: usize = 5;
        let (mut counts, mut is_divided) = (HashMap::new(), false);
        pieces.iter().for_each(|piece| *counts.entry(piece.class.clone()).or_insert(0) += 1);
        for piece in std::mem::take(pieces) {
            let length = piece.take.length(&self.front);
            if counts[&piece.class] > 1
                || piece.group.is_some()
                || length < 2 * PARTS * self.window()
            {
                pieces.push(piece);
                continue;
            }
            let (Take { file, offset, samples, .. }, part) = (piece.take, length.div_ceil(PARTS));
            eprintln!(
                "{} is the only take of its kind, so each fifth of it counts as one.",
                quote(&file)
            );
            is_divided |= !(self.whole && piece.class.as_deref().is_some_and(is_background));
            for (index, samples) in samples.chunks(part * self.front.channels()).enumerate() {
                let take = Take {
                    file: file.clone(),
                    offset: offset + index * part,
                    group: None,
                    samples: samples.into(),
                };
                pieces.push(Piece {
                    take,
                    class: piece.class.clone(),
                    group: None,
                    is_gap: piece.is_gap,
                });
            }
        }
        is_divided
    }

    /// The examples of `takes`. Those that `are_steady` have no one moment that matters.
    pub fn features(&self, takes: &[Take], are_steady: impl Fn(usize) -> bool) -> Result<Features> {
        let (front, window) = (&self.front, self.window());
        let (mut extractor, mut all) = (front.extractor()?, Features::default());
        let longest_whole = choose::short(front).max(4 * window);
        for (index, take) in takes.iter().enumerate() {
            let (length, first) = (take.length(front), all.values.len());
            let whole =
                length < window || (self.whole && !are_steady(index) && length <= longest_whole);
            let frames =
                if whole { self.frames } else { 1 + (length - front.frame()) / front.hop() };
            ensure!(
                first + frames * front.features() <= MAX_VALUES,
                "the features are more than {MAX_VALUES} values"
            );
            extractor.reset();
            if whole {
                let (active, spare) = (take.active(front), length as isize - window as isize);
                let centred = (active.start + active.end) as isize / 2 - window as isize / 2;
                let start = centred.clamp(spare.min(0), spare.max(0));
                all.values.extend(extractor.push(&take.stretch(front, start, window)));
                all.cuts.push(Cut { take: index, start, whole: self.whole });
                all.starts.push(first);
                continue;
            }
            all.values.extend(extractor.push(&take.samples));
            // Beside one example for each word, overlapping windows of background would swamp a score.
            let stride = if self.whole { self.frames } else { self.stride };
            for frame in (0..=frames - self.frames).step_by(stride) {
                all.cuts.push(Cut {
                    take: index,
                    start: (frame * front.hop()) as isize,
                    whole: false,
                });
                all.starts.push(first + frame * front.features());
            }
        }
        Ok(all)
    }
}
