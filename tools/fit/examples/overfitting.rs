//! Polynomials that underfit and overfit a noisy sine, and the cure by ridge.
//!
//! `cargo run --example overfitting -- docs/overfitting.svg`
//!
//! The fitting uses only the `no_std` core, and would run as it stands on a microcontroller.

use anyhow::{Context, Result};
use thumbnet::classic::metrics::Residuals;
use thumbnet::classic::{LeastSquares, powers};
use thumbnet::random::Random;
use thumbnet_fit::report::{Chart, Mark};

type Samples = [(f32, f32)];

fn main() -> Result<()> {
    let figure = std::env::args().nth(1).context("give the SVG file to write")?;
    let mut random = Random::new(1);
    let mut sample = |x: f32| (x, (std::f32::consts::PI * x).sin() + 0.25 * random.normal());
    let train = Vec::from_iter(evenly(12).map(&mut sample));
    let test = Vec::from_iter(evenly(200).map(&mut sample));

    let mut chart = Chart::new("x", "y");
    let curves = [
        ("degree 1", fit::<1>(&train, &test, 0.0)?),
        ("degree 11", fit::<11>(&train, &test, 0.0)?),
        ("degree 11, ridge", fit::<11>(&train, &test, 0.003)?),
    ];
    for (colour, (name, curve)) in curves.into_iter().enumerate() {
        chart.add(Mark::Line, colour, name, curve);
    }
    chart.add(Mark::Dots, 6, "samples", train);
    Ok(std::fs::write(figure, chart.svg()?)?)
}

/// Prints the errors of one polynomial, and returns its curve.
fn fit<const DEGREE: usize>(
    train: &Samples,
    test: &Samples,
    lambda: f32,
) -> Result<Vec<(f32, f32)>> {
    let mut fit = LeastSquares::<DEGREE>::EMPTY;
    fit.penalise(lambda);
    train.iter().try_for_each(|&(x, y)| fit.add(&powers(x), y))?;
    let curve = fit.solve()?;
    let rmse = |samples: &Samples| {
        let mut errors = Residuals::EMPTY;
        samples.iter().for_each(|&(x, y)| errors.add(y, curve.predict(&powers(x))));
        errors.rmse()
    };
    println!(
        "degree {DEGREE}, lambda {lambda}: RMSE {:.2} in training, {:.2} in test",
        rmse(train),
        rmse(test)
    );
    Ok(evenly(200).map(|x| (x, curve.predict(&powers(x)))).collect())
}

fn evenly(count: usize) -> impl Iterator<Item = f32> {
    (0..count).map(move |step| 2.0 * step as f32 / (count - 1) as f32 - 1.0)
}
