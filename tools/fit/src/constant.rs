//! Whether a model has learned anything.

use anyhow::{Result, ensure};
use thumbnet::classic::scaling::Moments;
use thumbnet_data::{Score, Targets};

use crate::run::Trial;

/// With fewer held-out examples than this, one slip would condemn a good model.
const TOO_FEW: usize = 10;
/// With fewer than this, even a good model's lead may be within chance, so any lead will do.
const FEW: usize = 30;
/// A model must remove this share of a constant's error. On much data, a smaller gain may be
/// certain and still be useless.
const LEAST_GAIN: f64 = 0.04;

/// Fails unless a model's answers for the `held_out` examples are better than one that ignores its
/// input could give. Without enough of those, its answers for `all` the examples decide.
pub fn check_beats_a_constant(all: &Trial, held_out: Option<&Trial>) -> Result<()> {
    let Some(fitted) = lead(all, all) else { return Ok(()) };
    let held_out = held_out.filter(|trial| trial.data.len() >= TOO_FEW);
    let judged = held_out.and_then(|trial| Some((trial, lead(trial, all)?)));
    let (trial, lead) = judged.unwrap_or((all, fitted));
    // A lead of two standard errors is clear. One will do for a model that has clearly learned its
    // own data, if so few examples are held out that the same skill could hardly show more.
    let expected = fitted * (trial.data.len() as f64 / all.data.len() as f64).sqrt();
    let needed = match trial.data.len() {
        ..FEW => 0.0,
        _ if fitted >= 3.0 => (expected / 2.0).clamp(1.0, 2.0),
        _ => 2.0,
    };
    let constant = match trial.score {
        Score::Classes { .. } => "always giving the same class",
        _ => "always giving the mean",
    };
    let data = if judged.is_some() { "held-out" } else { "training" };
    ensure!(
        lead > needed,
        "the model is no better than a constant: on the {data} data, it does not clearly beat \
         {constant}"
    );
    Ok(())
}

/// How many standard errors `trial` is ahead of the best constant for `all` the data, or 0.
fn lead(trial: &Trial, all: &Trial) -> Option<f64> {
    match (&trial.score, &trial.data.targets, &all.data.targets) {
        (score @ Score::Classes { .. }, ..) => {
            // By mean recall, every constant and every guess scores one over the number of classes.
            let sizes = score.classes().into_iter().map(|class| class.examples as f64);
            let sizes = Vec::from_iter(sizes.filter(|&size| size > 0.0));
            let chance = 1.0 / sizes.len() as f64;
            let variance: f64 = sizes.iter().map(|size| chance * (1.0 - chance) / size).sum();
            let gain = score.balanced_accuracy()? - chance;
            let matters = gain > (LEAST_GAIN * (1.0 - chance)).min(chance / 2.0);
            (sizes.len() > 1).then_some(if matters {
                gain / (chance * variance.sqrt())
            } else {
                0.0
            })
        }
        (
            Score::Values { targets, total, .. },
            Targets::Values { values, .. },
            Targets::Values { values: all_values, .. },
        ) => {
            let moments = |values: &[f32], target: usize| {
                Moments::from_iter(values[target..].iter().step_by(targets.len()).copied())
            };
            let leads = targets.iter().enumerate().map(|(target, (_, errors))| {
                let (truth, mean) = (moments(values, target), moments(all_values, target).mean());
                let constant = f64::from(truth.variance()) + f64::from(truth.mean() - mean).powi(2);
                let error = f64::from(errors.mse()).max(f64::MIN_POSITIVE);
                let matters = error < (1.0 - LEAST_GAIN) * constant;
                if matters { (*total as f64 * (constant - error) / error).sqrt() } else { 0.0 }
            });
            leads.max_by(f64::total_cmp)
        }
        _ => None,
    }
}
