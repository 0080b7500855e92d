//! One run of training, from raw data to a model.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, bail, ensure};
use thumbnet::classic::anomaly;
use thumbnet::random::Random;
use thumbnet::train::Error;
use thumbnet::window::Shape;
use thumbnet_build::network::Sequential;
use thumbnet_build::{About, Model, Scaling, Task};
use thumbnet_data::{Dataset, Targets};

use crate::engine::Engine;
use crate::export::{Ending, Mould, scale_targets};
use crate::{Architecture, Augment, Options, Variation};

/// The share of normal examples that an autoencoder's threshold calls anomalous.
const FALSE_ALARMS: f32 = 0.01;

/// A validation loss within this share of the lowest is as good. Of such epochs the last is kept,
/// because the lowest is often luck, from when the learning rate was still high.
const NOISE: f32 = 0.15;

/// A mean loss that only a network that has diverged can have: guessing gives about 1.
const HOPELESS: f32 = 1000.0;

/// How a network did on some examples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    /// The mean cross-entropy, or the mean squared error of standardised targets.
    pub loss: f32,
    /// The share of the classes that were right.
    pub accuracy: Option<f32>,
}

/// One point of the learning curves.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Epoch {
    /// From 1.
    pub number: usize,
    /// On the examples as they were learned from, with augmentation and dropout.
    pub training: Score,
    /// On the validation examples, afterwards.
    pub validation: Option<Score>,
}

/// The state of training at the end of an epoch.
pub struct Progress<'a> {
    /// The epoch that has ended.
    pub epoch: Epoch,
    /// How many there will be, unless training stops early.
    pub epochs: usize,
    mould: &'a Mould,
    parameters: &'a [f32],
}

impl Progress<'_> {
    /// The model as it is now. An autoencoder has no threshold yet.
    pub fn model(&self) -> Model {
        self.mould.cast(self.parameters)
    }
}

/// The result of [`train`].
#[derive(Clone, Debug, PartialEq)]
pub struct Trained {
    /// The model as it was after the best epoch.
    pub model: Model,
    /// Every epoch.
    pub curve: Vec<Epoch>,
    /// The number of the last epoch whose validation loss was about the lowest.
    pub best_epoch: usize,
}

/// Trains a network on unscaled `data`, on rayon's current pool.
///
/// It validates on `validation`, or else on a part of `data` that it holds out. Data without
/// targets trains an autoencoder, whose model gives an anomaly score.
pub fn train(
    architecture: &Architecture,
    data: &Dataset,
    validation: Option<&Dataset>,
    options: &Options,
    mut on_epoch: impl FnMut(&Progress),
) -> Result<Trained> {
    options.check()?;
    let mut sets = Sets::new(data, validation, options)?;
    if !options.no_balance && sets.training.class_weights().is_some() {
        // The best epoch is then chosen by the measure that training follows.
        let balanced =
            |data: Cow<Dataset>| data.subset(&data.draw(true, &mut Random::new(options.seed)));
        sets.validation = sets.validation.map(balanced).map(Cow::Owned);
    }
    let augment = options.augment.unwrap_or(Augment::usual(&sets.training));
    let is_signal =
        sets.training.is_signal() || matches!(augment, Augment::Sound | Augment::Motion);
    let unscaled = is_signal.then(|| sets.training.clone());
    let variation =
        unscaled.as_deref().map(|data| Variation::new(data, augment)).transpose()?.flatten();
    let mut random = Random::stream(options.seed, 2);
    let mut draw = || variation.as_ref().map(|it| it.draw(!options.no_balance, &mut random));
    let mut mould = prepare(architecture, &mut sets, draw().as_ref(), options)?;
    let Sets { training, validation } = &sets;
    let plan = mould.network.plan();
    let recipe = options.recipe(&plan, training)?;
    let mut engine = Engine::new(plan, &recipe);
    let mut curve = Vec::new();
    let (mut best_epoch, mut lowest, mut best) = (0, f32::INFINITY, Vec::new());
    for number in 1..=recipe.epochs {
        let varied = draw().map(|varied| mould.scaled(varied));
        let training = engine
            .epoch(varied.as_ref().unwrap_or(training))
            .map_err(|error| explain(error, number))?;
        let validation = validation.as_ref().map(|data| engine.score(data)).transpose();
        let epoch = Epoch {
            number,
            training,
            validation: validation.map_err(|error| explain(error, number))?,
        };
        curve.push(epoch);
        on_epoch(&Progress {
            epoch,
            epochs: recipe.epochs,
            mould: &mould,
            parameters: &engine.parameters,
        });
        let loss = epoch.validation.map_or(0.0, |score| score.loss);
        lowest = lowest.min(loss);
        if loss <= lowest * (1.0 + NOISE) {
            best_epoch = number;
            best.clone_from(&engine.parameters);
        } else if number - best_epoch >= recipe.patience {
            break;
        }
    }
    if curve[best_epoch - 1].training.loss > HOPELESS {
        return Err(explain(Error::Loss, best_epoch));
    }
    if let Ending::ReconstructionError = mould.ending {
        engine.parameters.clone_from(&best);
        let mut errors = engine.reconstruction_errors(validation.as_ref().unwrap_or(training))?;
        let threshold =
            anomaly::threshold(&mut errors, FALSE_ALARMS).context("there are no scores")?;
        mould.about.task = Task::Anomaly { threshold };
    }
    Ok(Trained { model: mould.cast(&best), curve, best_epoch })
}

fn explain(error: Error, epoch: usize) -> anyhow::Error {
    match error {
        Error::Loss => anyhow!("training diverged in epoch {epoch}: lower the learning rate"),
        error => error.into(),
    }
}

/// The examples, copied only if they must change.
struct Sets<'a> {
    training: Cow<'a, Dataset>,
    validation: Option<Cow<'a, Dataset>>,
}

impl<'a> Sets<'a> {
    fn new(data: &'a Dataset, validation: Option<&'a Dataset>, options: &Options) -> Result<Self> {
        ensure!(!data.is_empty(), "there are no examples to train on");
        let share = options.validation.unwrap_or(Options::VALIDATION);
        if validation.is_none() && share > 0.0 {
            let (training, validation) = data.hold_out(share, options.seed)?;
            return Ok(Self {
                training: Cow::Owned(training),
                validation: Some(Cow::Owned(validation)),
            });
        }
        let validation = validation.filter(|validation| !validation.is_empty());
        let is_alike =
            |other: &Dataset| other.shape == data.shape && other.about().task == data.about().task;
        ensure!(
            validation.is_none_or(is_alike),
            "the validation data has another shape, or other targets"
        );
        Ok(Self { training: Cow::Borrowed(data), validation: validation.map(Cow::Borrowed) })
    }

    fn edit(&mut self, edit: impl Fn(&mut Dataset)) {
        [&mut self.training]
            .into_iter()
            .chain(&mut self.validation)
            .for_each(|data| edit(data.to_mut()));
    }

    /// Standardises the targets, which are that many values each.
    fn scale_targets(&mut self, values: Vec<f32>, outputs: usize) -> Scaling {
        let table = |values| Dataset::new(Shape::flat(outputs), values, Targets::None);
        let scaling = table(values).standardisation().expect("a table is always standardised");
        self.edit(|data| scale_targets(data, &scaling));
        scaling
    }
}

/// Scales the examples, by some `varied` ones if it will learn from such, and sizes the network.
fn prepare(
    architecture: &Architecture,
    sets: &mut Sets,
    varied: Option<&Dataset>,
    options: &Options,
) -> Result<Mould> {
    if architecture.is_autoencoder() {
        sets.edit(|data| (data.targets, data.class_column) = (Targets::None, None));
    }
    let (shape, scaling) =
        (sets.training.shape, varied.unwrap_or(&sets.training).standardisation());
    let about =
        About { scaling, architecture: Some(architecture.to_string()), ..sets.training.about() };
    if let Some(scaling) = &about.scaling {
        sets.edit(|data| data.scale(scaling));
    }
    let (outputs, ending) = match &sets.training.targets {
        Targets::Classes { names, .. } if names.len() < 2 => {
            bail!("a classifier needs at least two classes")
        }
        Targets::Classes { names, .. } => (names.len(), Ending::Scores),
        Targets::Values { names, values } => {
            let (outputs, values) = (names.len(), values.clone());
            (outputs, Ending::Values(sets.scale_targets(values, outputs)))
        }
        Targets::None if architecture.is_preset() && !architecture.is_autoencoder() => {
            bail!("`{architecture}` needs data with targets: without them, try `autoencoder`")
        }
        Targets::None => (shape.values(), Ending::ReconstructionError),
    };
    let design = architecture.design(
        &sets.training,
        outputs,
        matches!(ending, Ending::Scores),
        options.dropout,
    )?;
    let network = Sequential::new(shape, &design.specs).expect("the design checked each layer");
    ensure!(network.plan().parameters() > 0, "the network has no weights to train");
    Ok(Mould {
        network,
        ending: if design.softmax { Ending::Probabilities } else { ending },
        about,
    })
}
