//! The cycles that the compiler expects on each core.

use anyhow::Result;
use maud::Markup;
use thumbnet_build::Model;
use thumbnet_build::compile::Goal;
use thumbnet_firmware::Cpu;

use super::table;

const CORES: [(&str, Cpu); 3] =
    [("Cortex-M0+", Cpu::M0Plus), ("Cortex-M3", Cpu::M3), ("Cortex-M4", Cpu::M4)];

pub fn section(model: &Model) -> Result<Markup> {
    let rate = model.about.front.as_ref().and_then(|front| front.rate());
    let time = if rate.is_some() { "MHz to keep up" } else { "ms at 64 MHz" };
    let mut rows = vec![["core", "thousands of cycles", time].map(String::from)];
    for (core, cpu) in CORES {
        let program = model.compile(cpu.backend(), Goal::Speed)?;
        let cycles = program.expected_cycles();
        let time = match program.listening().zip(rate) {
            Some((listening, rate)) => cycles as f32 * rate / listening.readings()[1] as f32 / 1e6,
            None => cycles as f32 / 64e3,
        };
        rows.push([core.into(), rough(cycles as f32 / 1e3), rough(time)]);
    }
    let each = match model.about.front {
        Some(_) => "For each answer of the stream, without the front end",
        None => "For one run",
    };
    let trust = match model.graph.is_real() {
        true => {
            "They are rough for an f32 model like this one, and thumbnet quantize makes most networks several times faster."
        }
        false => "They are rough for steps other than convolutions and dense layers.",
    };
    let caption = format!(
        "{each}. These cycles are modelled: they are the compiler's estimates, and nothing ran on a \
         chip. {trust} thumbnet bench counts those of the whole firmware."
    );
    Ok(super::section("Cycles", &caption, table(&rows)))
}

/// An estimate deserves two significant figures.
fn rough(value: f32) -> String {
    format!("{value:.1e}").parse().unwrap_or(value).to_string()
}
