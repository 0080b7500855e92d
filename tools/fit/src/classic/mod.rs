//! Fits the core's classical models at run-time sizes, and writes each as a graph.

mod builder;
mod classifier;
mod density;
mod regression;

use anyhow::{Result, bail};
use thumbnet_build::{About, Model, Scaling, Task};
use thumbnet_data::{Dataset, Targets};

use self::builder::Builder;
use crate::{Fitted, Kind, Recipe};

/// Fits a model of `data` to `train`, which is the same examples or a variation of them.
pub fn fit(
    recipe: &Recipe,
    data: &Dataset,
    train: &Dataset,
    validation: Option<&Dataset>,
) -> Result<Fitted> {
    let mut about = About { architecture: Some(recipe.kind.to_string()), ..data.about() };
    let scaling = match recipe.kind {
        Kind::Polynomial(_) => Some(unit_range(&about.ranges)),
        _ => train.standardisation(),
    };
    let scaled = |data: &Dataset| {
        let mut data = data.clone();
        scaling.iter().for_each(|scaling| data.scale(scaling));
        data
    };
    let (data, mut graph, mut curve) = (scaled(train), Builder::new(train.shape), Vec::new());
    let (lambda, seed) = (|default| recipe.lambda.unwrap_or(default), recipe.settings.seed);
    let parameters = match (&recipe.kind, &data.targets) {
        (Kind::Linear, Targets::Values { values, .. }) => {
            regression::fit(&mut graph, &data, values, 1, lambda(0.0))?
        }
        (Kind::Ridge, Targets::Values { values, .. }) => {
            regression::fit(&mut graph, &data, values, 1, lambda(1.0))?
        }
        (&Kind::Polynomial(degree), Targets::Values { values, .. }) => {
            regression::fit(&mut graph, &data, values, degree, lambda(0.0))?
        }
        (Kind::Logistic, Targets::Classes { labels, .. }) => {
            classifier::logistic(&mut graph, &data, labels, lambda(1.0), &recipe.settings)?
        }
        (Kind::Perceptron, Targets::Classes { labels, .. }) => {
            let validation = validation.map(scaled);
            classifier::perceptron(
                &mut graph,
                &data,
                labels,
                validation.as_ref(),
                &recipe.settings,
                &mut curve,
            )?
        }
        (&Kind::KMeans(clusters), _) => {
            about.task = Task::Cluster;
            density::kmeans(&mut graph, &data, clusters, seed)?
        }
        (&Kind::Mixture(components), _) => {
            about.task = Task::Anomaly { threshold: 0.0 };
            density::mixture(&mut graph, &data, components, seed)?
        }
        (kind, _) => bail!("{kind} cannot be fitted to this kind of target"),
    };
    let model = Model { graph: graph.finish(), about: About { scaling, ..about } };
    Ok(Fitted { model, parameters, curve, validation: None, events: None })
}

/// What spreads each channel from -1 to 1, where high powers stay of one size.
fn unit_range(ranges: &[[f32; 2]]) -> Scaling {
    let span = |&[low, high]: &[f32; 2]| {
        (
            f32::midpoint(low, high),
            Some(2.0 / (high - low)).filter(|gain| gain.is_finite()).unwrap_or(0.0),
        )
    };
    let (offset, gain) = ranges.iter().map(span).unzip();
    Scaling { offset, gain }
}
