//! k-means and Gaussian mixtures.

use anyhow::{Context, Result};
use rayon::prelude::*;
use thumbnet::classic::scaling::{Moments, Sum};
use thumbnet::classic::{kmeans, mixture};
use thumbnet::random::Random;
use thumbnet_build::graph::{BinaryKind, Op, Reduce, ReduceKind};
use thumbnet_data::Dataset;

use super::Builder;

/// Seedings of k-means, of which the best is kept.
const STARTS: u32 = 4;
/// Added to every variance, as a share of the data's own.
const VARIANCE_FLOOR: f32 = 1e-4;
/// Covariances are full up to this many inputs, and diagonal above it.
const MAX_FULL: usize = 32;

/// Returns the number of parameters.
pub fn kmeans(graph: &mut Builder, data: &Dataset, clusters: usize, seed: u64) -> Result<usize> {
    let centres = centres(data, clusters, seed)?;
    let offsets = graph.with(
        "offsets",
        BinaryKind::Sub,
        graph.input,
        &centres,
        &[clusters, data.shape.values()],
    );
    graph.squared_lengths(offsets, clusters);
    Ok(centres.len())
}

/// Returns the number of parameters.
pub fn mixture(graph: &mut Builder, data: &Dataset, components: usize, seed: u64) -> Result<usize> {
    let width = data.shape.values();
    let band = if width <= MAX_FULL { width } else { 1 };
    let sizes = [components, components * width, components * width * band];
    let [mut weights, mut means, mut whitening] = sizes.map(|len| vec![0.0; len]);
    let [mut masses, mut shifts, mut scatters] = sizes.map(|len| vec![Sum::ZERO; len]);
    let mut peaks = weights.clone();
    let mut view = mixture::View {
        band,
        weights: &mut weights,
        means: &mut means,
        whitening: &mut whitening,
        peaks: &mut peaks,
        shares: &mut vec![0.0; components],
        masses: &mut masses,
        shifts: &mut shifts,
        scatters: &mut scatters,
    };
    view.start(&centres(data, components, seed)?, &vec![0.1; width])?;
    view.fit(&data.inputs, VARIANCE_FLOOR)?;

    let shape = [components, width];
    let white = if band == 1 {
        let offsets = graph.with("offsets", BinaryKind::Sub, graph.input, &means, &shape);
        graph.with("whitened", BinaryKind::Mul, offsets, &whitening, &shape)
    } else {
        let bias = whitening.chunks(width).enumerate().map(|(row, factors)| {
            -factors.iter().zip(&means[row / width * width..]).map(|(a, b)| a * b).sum::<f32>()
        });
        graph.dense("whitened", graph.input, whitening.clone(), bias.collect())
    };
    let distances = graph.squared_lengths(white, components);
    let falls =
        graph.with("falls", BinaryKind::Mul, distances, &vec![-0.5; components], &[1, components]);
    let logs = graph.with("log densities", BinaryKind::Add, falls, &peaks, &[1, components]);
    let total = graph.node(
        "log density",
        Op::Reduce(Reduce { kind: ReduceKind::LogSumExp, axes: vec![1] }),
        &[logs],
        &[1, 1],
    );
    graph.with("score", BinaryKind::Mul, total, &[-1.0], &[1, 1]);
    Ok(components * (1 + width + width * (band + 1) / 2))
}

fn centres(data: &Dataset, clusters: usize, seed: u64) -> Result<Vec<f32>> {
    let width = data.shape.values();
    let attempt = |start: u32| {
        let (mut centres, mut members) =
            (vec![0.0; clusters * width], vec![Moments::EMPTY; clusters * width]);
        let mut view = kmeans::View { width, centres: &mut centres, members: &mut members };
        view.seed(&data.inputs, &mut Random::stream(seed, start))
            .with_context(|| format!("finding {clusters} clusters"))?;
        Ok((view.fit(&data.inputs)?, centres))
    };
    let mut attempts: Vec<_> = (0..STARTS).into_par_iter().map(attempt).collect::<Result<_>>()?;
    attempts.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(attempts.swap_remove(0).1)
}
