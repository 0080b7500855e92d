//! Examples in memory.

use std::collections::BTreeSet;

use thumbnet::classic::scaling::Moments;
use thumbnet::window::Shape;
use thumbnet_build::{About, Scaling, Task};

use crate::pixels::{has_light_border, look_like_pictures};
use crate::states::States;
use crate::takes::Takes;

/// The most values in a data set, which then takes 4 GiB.
pub const MAX_VALUES: usize = 1 << 30;

/// Examples of one shape, with what is to be learned from them.
#[derive(Clone, Debug, PartialEq)]
pub struct Dataset {
    /// The shape of one example.
    pub shape: Shape,
    /// The examples, back to back.
    pub inputs: Vec<f32>,
    /// The table column or the statistic behind each channel; empty for images and sound.
    pub features: Vec<String>,
    /// The right answers.
    pub targets: Targets,
    /// The table column that the classes came from.
    pub class_column: Option<String>,
    /// The labels that an anomaly detector is marked against. It learns nothing from them.
    pub states: Option<States>,
    /// The recordings or subjects, if the table names them.
    pub groups: Option<Groups>,
    /// Whether the examples are known to be pictures, which a small warp leaves in their class.
    pub pictures: bool,
    /// The file that each example came from, if each has its own.
    pub files: Vec<String>,
    /// Where in a table each example came from; empty for images.
    pub origins: Vec<Origin>,
    /// The recordings that the examples were cut from, if they are a front end's features.
    pub takes: Option<Takes>,
    /// For a subset, the index of each example in the whole; otherwise empty.
    pub picked: Vec<usize>,
}

/// The right answer for each example.
#[derive(Clone, Debug, PartialEq)]
pub enum Targets {
    /// Unlabelled data.
    None,
    /// One class for each example.
    Classes {
        /// The name of each class.
        names: Vec<String>,
        /// Indices into `names`.
        labels: Vec<usize>,
    },
    /// One or more numbers for each example.
    Values {
        /// The name of each target.
        names: Vec<String>,
        /// `names.len()` values for each example.
        values: Vec<f32>,
    },
}

/// A column of recordings or subjects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Groups {
    /// The column's name.
    pub column: String,
    /// The name of each [`Origin::group`].
    pub names: Vec<String>,
}

/// The rows of a table behind one example, numbered from 1 as an editor shows them, or the readings
/// of a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The first row.
    pub first: usize,
    /// The last row, which differs from the first for a window.
    pub last: usize,
    /// The recording or subject, if the table names them.
    pub group: Option<u32>,
}

impl Dataset {
    /// Examples that come from no table.
    pub fn new(shape: Shape, inputs: Vec<f32>, targets: Targets) -> Self {
        Self {
            shape,
            inputs,
            features: vec![],
            targets,
            class_column: None,
            states: None,
            groups: None,
            pictures: false,
            files: vec![],
            origins: vec![],
            takes: None,
            picked: vec![],
        }
    }

    /// The number of examples.
    pub fn len(&self) -> usize {
        self.inputs.len() / self.shape.values()
    }

    /// Whether there are no examples.
    pub fn is_empty(&self) -> bool {
        self.inputs.is_empty()
    }

    /// The values of one example.
    pub fn input(&self, index: usize) -> &[f32] {
        &self.inputs[index * self.shape.values()..][..self.shape.values()]
    }

    /// The values of each example.
    pub fn examples(&self) -> std::slice::ChunksExact<'_, f32> {
        self.inputs.chunks_exact(self.shape.values())
    }

    /// The class of each example, if there are classes.
    pub fn labels(&self) -> Option<&[usize]> {
        match &self.targets {
            Targets::Classes { labels, .. } => Some(labels),
            _ => None,
        }
    }

    /// The names of the classes, if there are any.
    pub fn class_names(&self) -> &[String] {
        match &self.targets {
            Targets::Classes { names, .. } => names,
            _ => &[],
        }
    }

    /// Whether the examples are grids, such as pictures or spectrograms, and not from a table.
    pub fn is_images(&self) -> bool {
        self.features.is_empty() && self.shape.height > 1
    }

    /// Sets [`pictures`](Self::pictures) from the values, where the kind of file has not.
    pub(crate) fn notice_pictures(&mut self) {
        self.pictures =
            self.is_images() && (self.pictures || look_like_pictures(&self.inputs, self.shape));
    }

    /// The examples at `indices`, in that order.
    pub fn subset(&self, indices: &[usize]) -> Self {
        let inputs = gather(&self.inputs, self.shape.values(), indices);
        Self { inputs, ..self.without_inputs(indices) }
    }

    /// All that is known of the examples at `indices` but their values.
    pub(crate) fn without_inputs(&self, indices: &[usize]) -> Self {
        Self {
            shape: self.shape,
            inputs: vec![],
            features: self.features.clone(),
            targets: self.targets.subset(indices),
            class_column: self.class_column.clone(),
            states: self.states.as_ref().map(|states| states.subset(indices)),
            groups: self.groups.clone(),
            pictures: self.pictures,
            files: indices.iter().filter_map(|&index| self.files.get(index).cloned()).collect(),
            origins: indices.iter().filter_map(|&index| self.origins.get(index).copied()).collect(),
            takes: self.takes.as_ref().map(|takes| takes.subset(indices)),
            picked: indices.iter().map(|&index| self.index_in_whole(index)).collect(),
        }
    }

    /// Where an example stood in the data as it was read, before any [`subset`](Self::subset).
    pub fn index_in_whole(&self, index: usize) -> usize {
        self.picked.get(index).copied().unwrap_or(index)
    }

    /// The first `count` examples, or all if there are fewer.
    pub fn take(&self, count: usize) -> Self {
        self.subset(&Vec::from_iter(0..count.min(self.len())))
    }

    /// What brings each channel to mean 0 and variance 1. Images that are spread over -1..1 need
    /// nothing.
    pub fn standardisation(&self) -> Option<Scaling> {
        /// Images vary less than this if they use few of their levels, as a 12-bit or thermal
        /// camera's do in a 16-bit file.
        const FAINT: f32 = 0.15;
        let mut channels = vec![Moments::EMPTY; self.shape.channels];
        for pixel in self.inputs.chunks_exact(self.shape.channels) {
            channels.iter_mut().zip(pixel).for_each(|(moments, &value)| moments.add(value));
        }
        if self.is_images()
            && self.inputs.iter().all(|value| value.abs() <= 1.0)
            && channels.iter().any(|moments| moments.deviation() > FAINT)
        {
            return None;
        }
        Some(Scaling {
            offset: channels.iter().map(Moments::mean).collect(),
            gain: channels.iter().map(Moments::gain).collect(),
        })
    }

    /// Applies `scaling` to every example.
    pub fn scale(&mut self, scaling: &Scaling) {
        for pixel in self.inputs.chunks_exact_mut(scaling.offset.len()) {
            for ((value, offset), gain) in pixel.iter_mut().zip(&scaling.offset).zip(&scaling.gain)
            {
                *value = (*value - offset) * gain;
            }
        }
    }

    /// What a model that is fitted to these examples reads and answers.
    pub fn about(&self) -> About {
        let task = match &self.targets {
            Targets::None => Task::Unknown,
            Targets::Classes { names, .. } => Task::Classify(names.clone()),
            Targets::Values { names, .. } => Task::Regress(names.clone()),
        };
        let (features, target) = (self.features.clone(), self.class_column.clone());
        let light = || self.examples().filter(|image| has_light_border(image, self.shape, 0.0));
        let dark_background = self.is_images() && light().count() * 20 < self.len();
        let group = self
            .groups
            .as_ref()
            .filter(|_| self.is_signal() || self.shape.pixels() > 1)
            .map(|it| it.column.clone());
        About {
            task,
            features,
            target,
            known_groups: if group.is_some() { self.group_names() } else { vec![] },
            group,
            ranges: ranges(&self.inputs, self.shape.channels),
            dark_background,
            front: self.takes.as_ref().map(|takes| takes.front.clone()),
            slides: self.takes.as_ref().is_some_and(Takes::slide),
            ..About::default()
        }
    }

    /// Whether the examples are stretches of time.
    pub fn is_signal(&self) -> bool {
        self.takes.is_some() || self.origins.iter().any(|origin| origin.first < origin.last)
    }

    /// The groups that have examples.
    pub fn group_names(&self) -> Vec<String> {
        let present = BTreeSet::from_iter(self.origins.iter().filter_map(|origin| origin.group));
        let names = self
            .groups
            .iter()
            .flat_map(|groups| present.iter().map(|&it| &groups.names[it as usize]));
        names.cloned().collect()
    }
}

impl Targets {
    /// The targets of the examples at `indices`.
    pub fn subset(&self, indices: &[usize]) -> Self {
        match self {
            Self::None => Self::None,
            Self::Classes { names, labels } => {
                Self::Classes { names: names.clone(), labels: gather(labels, 1, indices) }
            }
            Self::Values { names, values } => {
                Self::Values { names: names.clone(), values: gather(values, names.len(), indices) }
            }
        }
    }
}

/// The lowest and highest of each of the interleaved `channels` of `values`.
pub(crate) fn ranges(values: &[f32], channels: usize) -> Vec<[f32; 2]> {
    let mut ranges = vec![[f32::MAX, f32::MIN]; channels];
    for pixel in values.chunks_exact(channels) {
        for ([low, high], &value) in ranges.iter_mut().zip(pixel) {
            (*low, *high) = (low.min(value), high.max(value));
        }
    }
    ranges
}

fn gather<T: Copy>(rows: &[T], width: usize, indices: &[usize]) -> Vec<T> {
    let mut gathered = Vec::with_capacity(indices.len() * width);
    for index in indices {
        gathered.extend_from_slice(&rows[index * width..][..width]);
    }
    gathered
}

/// Swaps the rows and columns of each `rows` x `columns` matrix in `values`.
pub(crate) fn transpose_each<T: Copy + Default>(values: &mut [T], rows: usize, columns: usize) {
    let mut copy = vec![T::default(); rows * columns];
    for matrix in values.chunks_exact_mut(rows * columns) {
        copy.copy_from_slice(matrix);
        for (index, value) in matrix.iter_mut().enumerate() {
            *value = copy[index % rows * columns + index / rows];
        }
    }
}
