//! From a recipe and data to a model.

use std::borrow::Cow;

use anyhow::{Result, bail, ensure};
use thumbnet::classic::anomaly;
use thumbnet::random::Random;
use thumbnet_build::graph::{Clamp, Conv, Parameters};
use thumbnet_build::signal::Events;
use thumbnet_build::{About, Model, Task};
use thumbnet_data::{Dataset, EventMarks, Split};
use thumbnet_train::{Augment, Epoch, Options, Progress, Variation};

use crate::events::Rules;
use crate::{Kind, Recipe, Settings, Trial, classic, outputs};

/// The share of normal examples that a detector flags, unless another is given.
const FALSE_ALARMS: f32 = 0.01;
/// With fewer examples than this, those that are held out cannot place so rare an event.
const FEW_FOR_A_THRESHOLD: usize = 5000;

/// A fitted model, and how the fitting went.
#[derive(Clone, Debug)]
pub struct Fitted {
    /// The model.
    pub model: Model,
    /// The number of values that were fitted.
    pub parameters: usize,
    /// The scores after each epoch, for a model that is fitted in epochs.
    pub curve: Vec<Epoch>,
    /// The answers for the held-out examples, from before any refit that included them.
    pub validation: Option<Trial>,
    /// How its event rule did on the held-out takes as a stream, which it was chosen on.
    pub events: Option<EventMarks>,
}

impl Recipe {
    /// Fits a model, and scores it on examples that were held out.
    ///
    /// Those examples stop a network's training, and set an anomaly threshold or an event rule. Any
    /// other model is then fitted again to all the data.
    pub fn fit(&self, data: &Dataset, on_epoch: impl FnMut(&Progress)) -> Result<Fitted> {
        self.fit_and_tune(data, true, on_epoch)
    }

    /// As [`fit`](Self::fit), keeping the usual event rule unless it is to `tune` one.
    pub(crate) fn fit_and_tune(
        &self,
        data: &Dataset,
        tune: bool,
        on_epoch: impl FnMut(&Progress),
    ) -> Result<Fitted> {
        let (share, seed) = (self.settings.validation, self.settings.seed);
        let refits = !matches!(self.kind, Kind::Network(_) | Kind::Mixture(_));
        check(data)?;
        let is_scarce = data.len() < 1000 || data.class_weights().is_some();
        let usual = if is_scarce { 0.2 } else { Options::VALIDATION };
        // A calibration of a few points can spare none.
        let share = share.unwrap_or(if data.len() < 10 { 0.0 } else { usual });
        if share == 0.0 {
            return self.fit_to(data, None, on_epoch);
        }
        let (train, validation) = data.hold_out(share, seed)?;
        let mut held_out = self.fit_to(&train, Some(validation), on_epoch)?;
        if let (Some(rules), Some(trial), None, true) =
            (Rules::of(&train), &held_out.validation, self.given_events(data), tune)
        {
            held_out.events = rules.tune(&mut held_out.model, &trial.data, seed)?;
        }
        if let (Kind::Mixture(_), Some(_), ..FEW_FOR_A_THRESHOLD) =
            (&self.kind, &data.takes, data.len())
            && let Ok(threshold) = self.cross_validated_threshold(data)
        {
            held_out.model.about.task = Task::Anomaly { threshold };
            let again = |trial: Trial| Trial::mark(&held_out.model, trial.data, trial.outputs);
            held_out.validation = held_out.validation.map(again).transpose()?;
        }
        if !refits {
            return Ok(held_out);
        }
        let mut model = self.fit_to(data, None, |_| {})?.model;
        model.about.events = held_out.model.about.events.take();
        Ok(Fitted { model, ..held_out })
    }

    /// A detector's threshold from every example, each scored by a model that has not met its take.
    /// Too few takes or groups for that are an error.
    fn cross_validated_threshold(&self, data: &Dataset) -> Result<f32> {
        let mut scores = Vec::new();
        for Split { train, validation } in data.folds(5, false, self.settings.seed)? {
            let fitted = self.fit_to(&data.subset(&train), None, |_| {})?;
            scores.extend(outputs(&fitted.model, &data.subset(&validation).inputs, None)?);
        }
        Ok(anomaly::threshold(&mut scores, self.settings.false_alarms.unwrap_or(FALSE_ALARMS))?)
    }

    /// The event rule of `--front`, unless that file is for other classes than those of `data`.
    pub fn given_events(&self, data: &Dataset) -> Option<&Events> {
        let given = self.settings.front.as_ref()?;
        let is_known = |class| data.class_names().contains(class);
        given.events.as_ref().filter(|_| given.classes.iter().flatten().all(is_known))
    }

    /// The event rule of a model for this `task`, before any tuning.
    fn first_events(&self, data: &Dataset, task: &Task) -> Option<Events> {
        let usual = Rules::of(data)?.usual(task)?;
        let Some(mut given) = self.given_events(data).cloned() else { return Some(usual) };
        let made = data.made_class().map(|class| data.class_names()[class].clone());
        given.background.extend(made.filter(|name| !given.background.contains(name)));
        Some(given)
    }

    /// `data` through the front end that suits this kind of model, where it offers two.
    pub(crate) fn view<'a>(&self, data: &'a Dataset) -> Result<Cow<'a, Dataset>> {
        let summarised = if self.kind.convolves() { None } else { data.summarised()? };
        Ok(summarised.map_or(Cow::Borrowed(data), Cow::Owned))
    }

    /// Fits a model and its scaling to `train` alone.
    pub fn fit_to(
        &self,
        train: &Dataset,
        validation: Option<Dataset>,
        on_epoch: impl FnMut(&Progress),
    ) -> Result<Fitted> {
        check(train)?;
        if let Some(Events { background, .. }) = self.given_events(train)
            && let Some(name) = background.iter().find(|name| !train.class_names().contains(name))
        {
            bail!("--front has the background class {name:?}, and the data does not");
        }
        let mut fitted = match &self.kind {
            Kind::Network(layers) => {
                let trained = thumbnet_train::train(
                    layers,
                    train,
                    validation.as_ref(),
                    &self.options(),
                    on_epoch,
                )?;
                let parameters = trained.model.graph.cost().parameters;
                Fitted {
                    model: trained.model,
                    parameters,
                    curve: trained.curve,
                    validation: None,
                    events: None,
                }
            }
            _ => {
                let Settings { augment, no_balance, seed, .. } = self.settings;
                let variation = Variation::new(train, augment.unwrap_or(Augment::None))?;
                let varied = variation.map(|it| it.draw(!no_balance, &mut Random::new(seed)));
                classic::fit(self, train, varied.as_ref().unwrap_or(train), validation.as_ref())?
            }
        };
        fitted.model.about.events = self.first_events(train, &fitted.model.about.task);

        self.set_threshold(
            &mut fitted.model,
            [Some(train), validation.as_ref()].into_iter().flatten(),
        )?;
        fitted.validation = validation.map(|data| Trial::run(&fitted.model, data)).transpose()?;
        Ok(fitted)
    }

    /// Gives an anomaly detector the highest of the thresholds of these sets of normal examples:
    /// the one that it was fitted to, then any that were held out.
    pub(crate) fn set_threshold<'a>(
        &self,
        model: &mut Model,
        normal: impl IntoIterator<Item = &'a Dataset>,
    ) -> Result<()> {
        if let Task::Anomaly { .. } = model.about.task {
            let (mut threshold, share) =
                (f32::MIN, self.settings.false_alarms.unwrap_or(FALSE_ALARMS));
            for (held_out, data) in normal.into_iter().enumerate() {
                let mut scores = outputs(model, &data.inputs, None)?;
                // The very highest scores of a small held-out set would say little.
                let share = if held_out > 0 { share.max(2.5 / data.len() as f32) } else { share };
                threshold = threshold.max(anomaly::threshold(&mut scores, share)?);
            }
            model.about.task = Task::Anomaly { threshold };
        }
        Ok(())
    }

    fn options(&self) -> Options {
        let settings = &self.settings;
        Options {
            seed: settings.seed,
            epochs: settings.epochs.map(usize::from),
            batch: settings.batch.map(usize::from),
            learning_rate: self.learning_rate,
            weight_decay: self.lambda,
            dropout: self.dropout,
            optimizer: settings.optimizer.unwrap_or_default(),
            augment: settings.augment,
            no_balance: settings.no_balance,
            validation: Some(0.0),
            patience: settings.patience,
        }
    }
}

/// Refuses data from which nothing can be learned.
pub(crate) fn check(data: &Dataset) -> Result<()> {
    if let Some([first, rest @ ..]) = data.labels()
        && rest.iter().all(|label| label == first)
        && data.made_class().is_none()
    {
        bail!(
            "every training example is of class {:?}, and a classifier needs two",
            data.class_names()[*first]
        );
    }
    ensure!(data.len() > 1, "one example is too few to fit a model to");
    Ok(())
}

impl Fitted {
    /// A linear regression on a few columns, as one equation for each target in the table's units.
    pub fn equations(&self) -> Option<String> {
        let (About { task, features, scaling, .. }, nodes) =
            (&self.model.about, &self.model.graph.nodes);
        let (Task::Regress(targets), [node], Some(scaling)) = (task, &nodes[..], scaling) else {
            return None;
        };
        let Some((Conv { clamp: Clamp::NONE, .. }, Parameters::F32 { weights, bias })) =
            self.model.graph.conv(node)
        else {
            return None;
        };
        if features.len() > 32 || weights.len() != features.len() * targets.len() {
            return None;
        }
        let equation = |((target, weights), &bias): ((&String, &[f32]), &f32)| {
            let slopes = weights.iter().zip(&scaling.gain).map(|(weight, gain)| weight * gain);
            let shift: f32 =
                slopes.clone().zip(&scaling.offset).map(|(slope, offset)| slope * offset).sum();
            let term = |(slope, name): (f32, _)| {
                format!(" {} {} * {name}", if slope < 0.0 { '-' } else { '+' }, slope.abs())
            };
            format!(
                "{target} = {}{}\n",
                bias - shift,
                String::from_iter(slopes.zip(features).map(term))
            )
        };
        Some(targets.iter().zip(weights.chunks(features.len())).zip(bias).map(equation).collect())
    }
}
