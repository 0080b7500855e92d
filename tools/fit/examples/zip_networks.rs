//! The classic comparison of five networks on the zip digits: test accuracy against epoch.
//!
//! `cargo run --release --example zip_networks -- zip.train.gz zip.test.gz docs/zip-networks.svg`

use anyhow::{Result, bail};
use thumbnet_data::{Goal, Source};
use thumbnet_fit::report::{Chart, Mark};
use thumbnet_fit::{Recipe, Trial};

fn main() -> Result<()> {
    let [train, test, figure] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        bail!("give the training data, the test data and the SVG file to write");
    };
    let train = Source::new(train).read(Goal::Classes)?;
    let mut chart = Chart::new("epoch", "test accuracy %");
    chart.y_range = Some(80.0..97.0);
    for (colour, name) in ["net1", "net2", "net3", "net4", "net5"].into_iter().enumerate() {
        // The test digits are scored only once training is over, so they decide nothing.
        let mut snapshots = Vec::new();
        let fitted = Recipe::new(name.parse()?).fit(&train, |now| snapshots.push(now.model()))?;
        let test = Source::new(test).read_for(&fitted.model)?;
        let mut curve = Vec::new();
        for (epoch, model) in (1..).zip(&snapshots) {
            let accuracy = Trial::run(model, test.clone())?.score.accuracy().unwrap_or_default();
            curve.push((epoch as f32, 100.0 * accuracy as f32));
        }
        chart.add(Mark::Line, colour, name, curve);
        println!(
            "{name}: {} weights, {}",
            fitted.parameters,
            Trial::run(&fitted.model, test)?.score
        );
    }
    Ok(std::fs::write(figure, chart.svg()?)?)
}
