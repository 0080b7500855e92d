//! Cross-validation of recipes, and the choice among them.

use anyhow::{Result, anyhow, bail, ensure};
use rayon::prelude::*;
use thumbnet::classic::scaling::Moments;
use thumbnet_build::quantize::quantize;
use thumbnet_build::{Model, Task};
use thumbnet_data::{Dataset, Figure, Score, Split, Targets};

use crate::{Budget, Cost, Fitted, Kind, Recipe, Trial, fit};

/// What recipes are compared by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// The percentage of right answers.
    Accuracy,
    /// The mean of the classes' recalls as a percentage, for data with a rare class.
    BalancedAccuracy,
    /// The root of the mean squared error.
    Rmse,
    /// How much nearer examples are to their own centre than to the next, from 0 to 1. Distance
    /// alone would always choose the most clusters.
    Silhouette,
    /// The mean of a mixture's score.
    NegativeLogDensity,
    /// The mean of an autoencoder's score.
    ReconstructionError,
}

impl Metric {
    fn of(recipe: &Recipe, data: &Dataset) -> Self {
        match recipe.kind {
            Kind::KMeans(_) => Self::Silhouette,
            Kind::Mixture(_) => Self::NegativeLogDensity,
            _ if data.targets == Targets::None => Self::ReconstructionError,
            _ if data.class_weights().is_some() && !recipe.settings.no_balance => {
                Self::BalancedAccuracy
            }
            _ if data.labels().is_some() => Self::Accuracy,
            _ => Self::Rmse,
        }
    }

    /// Its name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Accuracy => "accuracy %",
            Self::BalancedAccuracy => "mean recall %",
            Self::Rmse => "RMSE",
            Self::Silhouette => "silhouette",
            Self::NegativeLogDensity => "negative log density",
            Self::ReconstructionError => "reconstruction error",
        }
    }

    /// A value as an error, which is better when it is lower.
    pub fn error(self, value: f32) -> f32 {
        match self {
            Self::Accuracy | Self::BalancedAccuracy => 100.0 - value,
            Self::Silhouette => 1.0 - value,
            _ => value,
        }
    }

    fn measure(self, trial: &Trial) -> f32 {
        let silhouette = |distances: &[f32]| {
            let mut distances = distances.to_vec();
            distances.sort_by(f32::total_cmp);
            distances
                .get(1)
                .map_or(0.0, |next| 1.0 - (distances[0] / next.max(f32::MIN_POSITIVE)).sqrt())
        };
        match trial.score {
            _ if self == Self::Silhouette => {
                Moments::from_iter(trial.each_output().map(silhouette)).mean()
            }
            _ if self == Self::BalancedAccuracy => {
                100.0 * trial.score.balanced_accuracy().unwrap_or_default() as f32
            }
            Score::Classes { correct, total, .. } => 100.0 * correct as f32 / total as f32,
            Score::Values { rmse, .. } => rmse,
            Score::Groups { mean_score, .. } => mean_score,
        }
    }
}

/// A recipe, and how it did.
#[derive(Debug)]
pub struct Candidate {
    /// The recipe.
    pub recipe: Recipe,
    /// Its marks, or why it could not be fitted.
    pub marks: Result<Marks>,
    /// Its cost, if it had to be measured against a budget.
    pub cost: Option<Cost>,
}

/// The metric over the folds.
#[derive(Clone, Debug)]
pub struct Marks {
    /// On the examples that each fold held out.
    pub validation: Moments,
    /// On the examples that each fold was fitted to.
    pub training: Moments,
    /// The number of values that are fitted.
    pub parameters: usize,
    /// One fold's model, whose cost stands for them all.
    sample: Model,
    /// The outputs for the examples that each fold held out, fold by fold.
    outputs: Vec<f32>,
}

/// The outcome of a cross-validation.
#[derive(Debug)]
pub struct Selection {
    /// What was compared.
    pub metric: Metric,
    /// In the order of the recipes.
    pub candidates: Vec<Candidate>,
    /// The index of the candidate that [`refit`](Self::refit) chose.
    pub best: Option<usize>,
    /// The examples that each fold held out, fold by fold.
    held_out: Vec<usize>,
}

impl Selection {
    /// Fits each recipe to each split on all cores, calling `on_fit` after each. With `int8`, the
    /// models are quantized before they are scored.
    pub fn cross_validate(
        recipes: Vec<Recipe>,
        data: &Dataset,
        splits: &[Split],
        int8: bool,
        on_fit: impl Fn() + Sync,
    ) -> Result<Self> {
        fit::check(data)?;
        ensure!(!recipes.is_empty() && !splits.is_empty(), "there is nothing to compare");
        let metric = Metric::of(&recipes[0], data);
        if let Some(other) = recipes.iter().find(|other| Metric::of(other, data) != metric) {
            bail!("the scores of {} and {} cannot be compared", recipes[0].kind, other.kind);
        }
        let fold = |recipe: &Recipe, data: &Dataset, split: &Split| {
            let train = data.subset(&split.train);
            // A network holds out part of the fold's own training data to stop on.
            let fitted = match recipe.kind {
                Kind::Network(_) => recipe.fit_and_tune(&train, false, |_| {}),
                _ => recipe.fit_to(&train, None, |_| {}),
            };
            on_fit();
            let Fitted { model, parameters, .. } = finish(fitted?, recipe, &train, int8)?;
            let trial = Trial::run(&model, data.subset(&split.validation))?;
            let held_out = metric.measure(&trial);
            ensure!(held_out.is_finite(), "its error on held-out data is not finite");
            let training = metric.measure(&Trial::run(&model, train)?);
            Ok((held_out, training, parameters, model, trial.outputs))
        };
        let candidate = |recipe: Recipe| {
            let folds: Result<Vec<_>> = recipe.view(data).and_then(|data| {
                splits.par_iter().map(|split| fold(&recipe, &data, split)).collect()
            });
            let marks = folds.map(|mut folds| Marks {
                validation: folds.iter().map(|fold| fold.0).collect(),
                training: folds.iter().map(|fold| fold.1).collect(),
                parameters: folds[0].2,
                outputs: folds.iter().flat_map(|fold| &fold.4).copied().collect(),
                sample: folds.swap_remove(0).3,
            });
            Candidate { recipe, marks, cost: None }
        };
        Ok(Self {
            metric,
            candidates: recipes.into_par_iter().map(candidate).collect(),
            best: None,
            held_out: splits.iter().flat_map(|split| &split.validation).copied().collect(),
        })
    }

    /// Chooses the best candidate within `budget`, the smaller of equals, and fits it to `data`.
    /// If there are targets, its held-out answers are those of all the folds.
    pub fn refit(&mut self, data: &Dataset, budget: &Budget) -> Result<Fitted> {
        let rank = |(index, candidate): (usize, &Candidate)| {
            let marks = candidate.marks.as_ref().ok()?;
            Some((self.metric.error(marks.validation.mean()), marks.parameters, index))
        };
        let mut ranking = Vec::from_iter(self.candidates.iter().enumerate().filter_map(rank));
        ranking.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        for &(.., index) in &ranking {
            let Candidate { recipe, marks: Ok(marks), cost } = &mut self.candidates[index] else {
                continue;
            };
            let mut fits = |model: &Model| {
                *cost = budget.cost(model)?;
                anyhow::Ok(cost.is_none_or(|cost| budget.allows(cost)))
            };
            if fits(&marks.sample)? {
                let data = &*recipe.view(data)?;
                let mut fitted = finish(recipe.fit(data, |_| {})?, recipe, data, budget.int8)?;
                // Kernels are chosen from the weights too, so the refit is measured itself.
                if fits(&fitted.model)? {
                    self.best = Some(index);
                    if data.targets != Targets::None {
                        let (held_out, outputs) =
                            (data.subset(&self.held_out), marks.outputs.clone());
                        fitted.validation = Some(Trial::mark(&fitted.model, held_out, outputs)?);
                    }
                    return Ok(fitted);
                }
            }
        }
        Err(match &self.candidates[0].marks {
            Err(error) if ranking.is_empty() => anyhow!("no model could be fitted: {error:#}"),
            _ => anyhow!("no model fits the budget"),
        })
    }

    /// The results as a table: a header, then a row for each candidate.
    pub fn table(&self) -> Vec<[String; 6]> {
        let header = ["model", "parameters", self.metric.name(), "std", "on training", ""];
        let row = |(index, candidate): (usize, &Candidate)| {
            let name = candidate.recipe.to_string();
            let marks = match &candidate.marks {
                Ok(marks) => marks,
                Err(error) => {
                    return [&name, "", "", "", "", &format!("{error:#}")].map(String::from);
                }
            };
            let note = match (self.best == Some(index), candidate.cost) {
                (true, None) => "* best".into(),
                (true, Some(cost)) => format!("* best that fits: {cost}"),
                (false, Some(cost)) => format!("over budget: {cost}"),
                (false, None) => String::new(),
            };
            let Marks { validation, training, parameters, .. } = marks;
            let [mean, std, training] =
                [validation.mean(), validation.deviation(), training.mean()]
                    .map(|it| Figure(it).to_string());
            [name, parameters.to_string(), mean, std, training, note]
        };
        [header.map(String::from)]
            .into_iter()
            .chain(self.candidates.iter().enumerate().map(row))
            .collect()
    }
}

/// The model as it will be deployed: with `int8`, calibrated on the data that it was fitted to.
fn finish(mut fitted: Fitted, recipe: &Recipe, data: &Dataset, int8: bool) -> Result<Fitted> {
    if int8 {
        fitted.model = quantize(&fitted.model, &data.inputs)?;
        let real = fitted.model.about.task.clone();
        recipe.set_threshold(&mut fitted.model, [data])?;
        // A detector of takes has so many inputs that its own examples score lower than new ones.
        if let (Task::Anomaly { threshold: real }, Task::Anomaly { threshold }, Some(_)) =
            (real, &mut fitted.model.about.task, &data.takes)
        {
            *threshold = threshold.max(real);
        }
    }
    Ok(fitted)
}
