//! What a user may set, and the defaults that follow from the data.

use std::str::FromStr;

use anyhow::{Error, Result, bail, ensure};
use thumbnet::layer::Activation;
use thumbnet::net::Plan;
use thumbnet::train::{Rule, Settings};
use thumbnet_data::Dataset;

use crate::Augment;

/// By default, training takes as many epochs as show the network this many examples, or as
/// cost this many MACs of inference if that is fewer.
const EXAMPLES: f64 = 1.2e6;
const MACS: f64 = 5e11;
/// Each example of a take may have to go through a front end too.
const EXAMPLES_OF_TAKES: f64 = 2e5;

/// How to train. Each `None` stands for a default that suits the data and the network.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    /// Decides the first weights, the hold-out, the order, the augmentation and the dropout.
    pub seed: u64,
    /// The most passes over the data. The learning rate falls to zero over them.
    pub epochs: Option<usize>,
    /// Examples in each step.
    pub batch: Option<usize>,
    /// The highest learning rate.
    pub learning_rate: Option<f32>,
    /// The loss gains this times the sum of the squared weights.
    pub weight_decay: Option<f32>,
    /// The share of the last layer's inputs that is dropped.
    pub dropout: Option<f32>,
    /// How a gradient becomes a step.
    pub optimizer: Optimizer,
    /// How the examples are varied.
    pub augment: Option<Augment>,
    /// Leaves rare classes as rare as they are in the data.
    pub no_balance: bool,
    /// The share of the data that is held out, unless the caller gives validation data.
    pub validation: Option<f32>,
    /// Training stops after this many epochs with a validation loss well above the lowest.
    pub patience: Option<usize>,
}

/// How a gradient becomes a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Optimizer {
    /// Adam.
    #[default]
    Adam,
    /// SGD with momentum 0.9.
    Momentum,
    /// Plain SGD.
    Sgd,
}

impl FromStr for Optimizer {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "adam" => Ok(Self::Adam),
            "momentum" => Ok(Self::Momentum),
            "sgd" => Ok(Self::Sgd),
            _ => bail!("the optimizers are adam, momentum and sgd"),
        }
    }
}

/// [`Options`] with every default filled in.
pub(crate) struct Recipe {
    pub seed: u64,
    pub epochs: usize,
    pub patience: usize,
    pub batch: usize,
    pub rule: Rule,
    pub settings: Settings,
    pub smoothing: f32,
    pub augment: Augment,
    /// The share of the images that it varies.
    pub varied: f32,
    /// Whether rare classes are drawn as often as the largest.
    pub balance: bool,
}

impl Options {
    /// The share of the data that is held out by default.
    pub const VALIDATION: f32 = 0.1;

    pub(crate) fn check(&self) -> Result<()> {
        for (name, count) in
            [("epochs", self.epochs), ("batch", self.batch), ("patience", self.patience)]
        {
            ensure!(count != Some(0), "{name} must be at least 1");
        }
        for (name, share) in [("dropout", self.dropout), ("validation", self.validation)] {
            ensure!(
                share.is_none_or(|share| (0.0..1.0).contains(&share)),
                "{name} must be from 0 to under 1"
            );
        }
        let is_rate = |rate: f32| rate.is_finite() && rate > 0.0;
        ensure!(self.learning_rate.is_none_or(is_rate), "the learning rate must be above 0");
        ensure!(
            self.weight_decay.is_none_or(|decay| decay == 0.0 || is_rate(decay)),
            "weight decay must be 0 or more"
        );
        Ok(())
    }

    pub(crate) fn recipe(&self, plan: &Plan, data: &Dataset) -> Result<Recipe> {
        let labelled_images = data.is_images() && data.labels().is_some();
        let labelled_takes = data.takes.is_some() && data.labels().is_some();
        let augment = self.augment.unwrap_or(Augment::usual(data));
        ensure!(
            !matches!(augment, Augment::Shift | Augment::Affine) || data.is_images(),
            "only images can be augmented by shift or affine; signals have sound and motion"
        );
        let is_varied =
            matches!(augment, Augment::Sound | Augment::Motion) || data.made_class().is_some();
        let is_large = plan.macs() > 50_000;
        // A high rate can switch a ReLU off for good.
        let is_rectified = plan
            .layers()
            .iter()
            .any(|layer| matches!(layer.activation, Activation::Relu | Activation::Relu6));
        let most = if data.takes.is_some() { EXAMPLES_OF_TAKES } else { EXAMPLES };
        let examples = (MACS / plan.macs() as f64).min(most) as usize;
        let epochs = self.epochs.unwrap_or(examples.div_ceil(data.len()).clamp(5, 400));
        let (rule, rate) = match self.optimizer {
            Optimizer::Adam if is_large => (Rule::Adam, 0.005),
            Optimizer::Adam if labelled_images && !is_rectified => (Rule::Adam, 0.02),
            Optimizer::Adam => (Rule::Adam, 0.01),
            Optimizer::Momentum => (Rule::Momentum, 0.02),
            Optimizer::Sgd => (Rule::Sgd, 0.2),
        };
        // Squared error is summed over the outputs, and only Adam ignores its scale.
        let sums_outputs = data.labels().is_none() && rule != Rule::Adam;
        let rate = if sums_outputs { rate / (4 * plan.output().values()) as f32 } else { rate };
        let weight_decay = self.weight_decay.unwrap_or(1e-4);
        Ok(Recipe {
            seed: self.seed,
            epochs,
            patience: self.patience.unwrap_or((epochs / 2).max(5)),
            batch: self.batch.unwrap_or(if data.len() < 1024 { 16 } else { 64 }).min(data.len()),
            rule,
            settings: Settings {
                weight_decay,
                ..Settings::new(self.learning_rate.unwrap_or(rate))
            },
            smoothing: if (labelled_images || labelled_takes) && is_large { 0.1 } else { 0.0 },
            augment,
            // A variation balances the classes as it draws.
            balance: !self.no_balance && !is_varied,
            // A small network cannot fit the plain images and the varied ones too.
            varied: if is_large { 0.9 } else { 0.5 },
        })
    }
}

impl Recipe {
    /// The settings when this share of the training is done: the rate rises briefly, then falls
    /// along a cosine.
    pub fn settings_at(&self, done: f32) -> Settings {
        let rise = (0.1 + done * 50.0).min(1.0);
        let fall = 0.5 + 0.5 * thumbnet::math::cos(std::f32::consts::PI * done);
        Settings { rate: self.settings.rate * rise * fall, ..self.settings }
    }
}
