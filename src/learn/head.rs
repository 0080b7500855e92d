use crate::math;

/// The last layer of an int8 classifier, from which a [`Head`] starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct LastLayer<'a> {
    /// The values that the frozen layers write.
    pub features: usize,
    /// The feature value that stands for zero.
    pub zero_point: i8,
    /// For each class, a weight for each feature and one for [`BIAS_FEATURE`](Self::BIAS_FEATURE).
    /// A weight is the score that one step of its feature adds, times [`ONE`](Self::ONE).
    pub rows: &'a [i32],
}

impl LastLayer<'_> {
    /// The weight that adds 1 to a score for each step of its feature.
    pub const ONE: i32 = 1 << 28;
    /// The constant feature whose weight is the bias.
    pub const BIAS_FEATURE: i32 = 64;

    /// The classes that the layer knows.
    pub const fn classes(&self) -> usize {
        self.rows.len() / (self.features + 1)
    }

    /// The length of the storage for a head that can grow to `classes`.
    pub const fn storage(&self, classes: usize) -> usize {
        // The number of classes, their rows, and their scores.
        1 + classes * (self.features + 2)
    }
}

/// A learning rate, from 0 to 32, in fixed point.
///
/// A head divides each step by the energy of the features, so the rate does not depend on the
/// model: it is how far one wholly wrong answer moves that example's scores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub struct Rate(u32);

impl Rate {
    /// Suits a few hundred examples.
    pub const DEFAULT: Self = Self::new(2.0);
    const ONE: f32 = (1 << 24) as f32;

    /// The nearest rate in range. In a `const`, this links no floating-point code.
    pub const fn new(rate: f32) -> Self {
        Self::from_bits((rate * Self::ONE + 0.5) as u32)
    }

    /// The rate `bits / 2^24`, or the largest there is.
    pub const fn from_bits(bits: u32) -> Self {
        Self(if bits < 1 << 29 { bits } else { (1 << 29) - 1 })
    }

    /// The rate times 2^24.
    pub const fn to_bits(self) -> u32 {
        self.0
    }

    /// The rate as a real number.
    pub const fn to_f32(self) -> f32 {
        self.0 as f32 / Self::ONE
    }
}

/// Why a [`Head`] refused. Its weights are as they were.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// The storage has no room for another class.
    Full,
    /// The features are not as many as the layer reads.
    Features,
    /// The label is not one of the classes.
    Label,
    /// The loss is not finite, because weights were put into the state unchecked.
    NotFinite,
}

impl core::fmt::Display for Error {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(match self {
            Self::Full => "the head has no room for another class",
            Self::Features => "the number of features is not the head's",
            Self::Label => "the label is not one of the head's classes",
            Self::NotFinite => "the loss is not finite",
        })
    }
}

impl core::error::Error for Error {}

/// The arithmetic of a [`Head`]: `f32`, or `i32` for cores with no FPU.
///
/// With `i32`, a score or a loss of 1 is 65,536.
pub trait Weight: Arithmetic {}

impl Weight for f32 {}
impl Weight for i32 {}

/// Features with their zero point.
#[derive(Clone, Copy)]
pub struct Features<'a> {
    pub values: &'a [i8],
    pub zero_point: i32,
}

impl Features<'_> {
    #[inline(always)]
    pub fn steps(&self) -> impl Iterator<Item = i32> {
        self.values.iter().map(|&value| i32::from(value) - self.zero_point)
    }

    fn energy(&self) -> u32 {
        let bias = LastLayer::BIAS_FEATURE.pow(2) as u32;
        self.steps().fold(bias, |sum, step| sum.saturating_add((step * step) as u32))
    }
}

/// What differs between the number types. It is not exported, which seals [`Weight`].
pub trait Arithmetic: bytemuck::Pod + PartialOrd {
    /// A rate divided by an energy.
    type Gain: Copy;

    fn from_fixed(weight: i32) -> Self;
    fn is_weight(self) -> bool;
    fn score(weights: &[Self], bias: Self, features: Features) -> Self;
    /// Turns scores into the gradient of their smoothed cross-entropy, and returns the plain one.
    fn errors(scores: &mut [Self], label: usize, smoothing: u8) -> Option<Self>;
    fn gain(rate: Rate, energy: u32) -> Self::Gain;
    fn descend(row: (&mut [Self], &mut Self), features: Features, gain: Self::Gain, error: Self);
}

/// A softmax classifier over the features of a frozen int8 model.
///
/// All that it learns is one flat slice, its [`state`](Self::state).
#[derive(Debug)]
pub struct Head<'a, W> {
    /// Label smoothing: the percentage of the right class's probability that training spreads over
    /// all classes. It starts at 0, and is best at what the model was trained with.
    pub smoothing: u8,
    layer: LastLayer<'a>,
    state: &'a mut [W],
    scores: &'a mut [W],
}

impl<'a, W: Weight> Head<'a, W> {
    /// A head that answers as `layer` does. Size its storage with [`LastLayer::storage`].
    pub fn new(layer: LastLayer<'a>, storage: &'a mut [W]) -> Result<Self, Error> {
        let mut head = Self::resume(layer, storage)?;
        head.forget();
        Ok(head)
    }

    /// The head that last used `storage`, whose state is at its front.
    #[inline]
    pub fn resume(layer: LastLayer<'a>, storage: &'a mut [W]) -> Result<Self, Error> {
        let capacity = storage.len().saturating_sub(1) / (layer.features + 2);
        let split = storage.split_at_mut_checked(1 + capacity * (layer.features + 1));
        let (state, rest) = split.filter(|_| capacity >= layer.classes()).ok_or(Error::Full)?;
        Ok(Self {
            smoothing: 0,
            layer,
            state,
            scores: rest.get_mut(..capacity).ok_or(Error::Full)?,
        })
    }

    /// Goes back to the layer that the head started from.
    pub fn forget(&mut self) {
        self.state.fill(W::zeroed());
        self.set_classes(self.layer.classes());
        for (weight, &start) in self.state.iter_mut().skip(1).zip(self.layer.rows) {
            *weight = W::from_fixed(start);
        }
    }

    /// The classes that the head tells apart.
    pub fn classes(&self) -> usize {
        self.stored_classes().min(self.scores.len())
    }

    /// Adds a class with zero weights, and returns its label.
    pub fn add_class(&mut self) -> Result<usize, Error> {
        let label = self.classes();
        if label == self.scores.len() {
            return Err(Error::Full);
        }
        self.state.iter_mut().skip(1 + label * (self.layer.features + 1)).for_each(|weight| {
            *weight = W::zeroed();
        });
        self.set_classes(label + 1);
        Ok(label)
    }

    /// A score for each class, before softmax.
    pub fn scores(&mut self, features: &[i8]) -> Result<&[W], Error> {
        let features = self.check(features)?;
        let classes = self.classes();
        let rows = self.state.get(1..).unwrap_or_default().chunks(self.layer.features + 1);
        for (score, row) in self.scores.iter_mut().zip(rows).take(classes) {
            if let Some((&bias, weights)) = row.split_last() {
                *score = W::score(weights, bias, features);
            }
        }
        Ok(self.scores.get(..classes).unwrap_or_default())
    }

    /// The class with the highest score.
    pub fn classify(&mut self, features: &[i8]) -> Result<usize, Error> {
        self.scores(features).map(math::argmax)
    }

    /// One step of gradient descent on the cross-entropy. Returns the loss before the step.
    ///
    /// Weights saturate at 8 for each step of a feature, so none ever overflows.
    pub fn train_step(&mut self, features: &[i8], label: usize, rate: Rate) -> Result<W, Error> {
        let classes = self.scores(features)?.len();
        let features = self.check(features)?;
        let errors = self.scores.get_mut(..classes).filter(|_| label < classes);
        let errors = errors.ok_or(Error::Label)?;
        let loss = W::errors(errors, label, self.smoothing.min(100)).ok_or(Error::NotFinite)?;
        let gain = W::gain(rate, features.energy());
        let rows = self.state.get_mut(1..).unwrap_or_default().chunks_mut(self.layer.features + 1);
        for (row, &error) in rows.zip(&*errors) {
            if let Some((bias, weights)) = row.split_last_mut() {
                W::descend((weights, bias), features, gain, error);
            }
        }
        Ok(loss)
    }

    /// What a checkpoint must keep: the number of classes as the bits of a `u32`, then a row as in
    /// [`LastLayer::rows`] for each class that there is room for. `f32` rows are not scaled.
    pub fn state(&self) -> &[W] {
        self.state
    }

    /// The state, to load a checkpoint into. Ask [`is_valid`](Self::is_valid) afterwards.
    pub fn state_mut(&mut self) -> &mut [W] {
        self.state
    }

    /// Whether the state is one that learning could have reached.
    pub fn is_valid(&self) -> bool {
        (self.layer.classes()..=self.scores.len()).contains(&self.stored_classes())
            && self.state.iter().skip(1).all(|weight| weight.is_weight())
    }

    fn stored_classes(&self) -> usize {
        self.state.first().map_or(0, |&count| bytemuck::cast::<W, u32>(count) as usize)
    }

    fn set_classes(&mut self, classes: usize) {
        if let Some(count) = self.state.first_mut() {
            *count = bytemuck::cast(classes as u32);
        }
    }

    fn check<'f>(&self, values: &'f [i8]) -> Result<Features<'f>, Error> {
        let features = Features { values, zero_point: self.layer.zero_point.into() };
        if values.len() == self.layer.features { Ok(features) } else { Err(Error::Features) }
    }
}
