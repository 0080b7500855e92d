//! Runs random int8 layers on an emulated core, checks each against the portable kernel, and lists
//! the slowest against an allowance of 2.5 cycles for each MAC and 25 for each unit.

#[path = "../../tests/kernels/layers.rs"]
mod layers;

use anyhow::ensure;
use clap::Parser;
use layers::{Numbers, RandomLayer};
use thumbnet_build::compile::Goal;
use thumbnet_firmware::{Cpu, OptLevel, Runner, Subject};

#[derive(Parser)]
struct Args {
    #[arg(long, default_value = "m4")]
    cpu: Cpu,
    #[arg(long, default_value = "3")]
    opt_level: OptLevel,
    /// The seed of the first layer
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[arg(long, default_value_t = 300)]
    layers: u64,
    /// How many to list
    #[arg(long, default_value_t = 5)]
    worst: usize,
    /// Use weights, biases and scales at their limits
    #[arg(long)]
    extreme: bool,
}

fn main() -> anyhow::Result<()> {
    let Args { cpu, opt_level, seed, layers, worst, extreme } = Args::parse();
    let numbers = if extreme { Numbers::Extreme } else { Numbers::Ordinary };
    let layers: Vec<_> =
        (seed..seed + layers).map(|seed| RandomLayer::random(seed, 1_000_000, numbers)).collect();
    let (mut timed, mut stack) = (Vec::new(), std::collections::BTreeMap::new());
    for batch in layers.chunks(100) {
        let (mut subjects, mut kernels) = (Vec::new(), Vec::new());
        for layer in batch {
            let program = layer.model.compile(cpu.backend(), Goal::Speed)?;
            subjects.push(Subject::program(&layer.to_string(), &program)?);
            kernels.push(program.steps()[0].kernel.unwrap_or_default());
        }
        let firmware = Runner { cpu, opt_level }.build(subjects)?;
        let cases: Vec<_> = batch.iter().map(|layer| &layer.cases[..]).collect();
        let results = firmware.run(&cases)?.into_iter().zip(firmware.cycles(&cases)?);
        for ((layer, kernel), (outcome, cycles)) in batch.iter().zip(kernels).zip(results) {
            let expected = layer.model.runner()?.run_raw(&layer.cases)?;
            ensure!(outcome.outputs == expected, "{layer} ({kernel}) is not exact");
            let (count, bytes) = stack.entry(kernel).or_insert((0, 0));
            (*count, *bytes) = (*count + 1, outcome.stack_bytes.max(*bytes));
            let (macs, units) = (layer.geometry.macs(), layer.geometry.output().values());
            if macs > 10_000 {
                let allowance = 2.5 * macs as f64 + 25.0 * units as f64;
                let cycles = cycles.total as f64;
                timed.push((cycles / allowance, cycles / macs as f64, kernel, layer));
            }
        }
    }
    timed.sort_by(|a, b| b.0.total_cmp(&a.0));
    println!("{} layers are exact; {} have over 10,000 MACs", layers.len(), timed.len());
    for (kernel, (count, bytes)) in stack {
        println!("{kernel}: {count} layers, at most {bytes} bytes of stack");
    }
    for (share, per_mac, kernel, layer) in timed.iter().take(worst) {
        println!(
            "{:3.0}% of the allowance, {per_mac:.2} per MAC, {kernel}: {layer}",
            100.0 * share
        );
    }
    Ok(())
}
