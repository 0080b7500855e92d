//! Where a model's bytes are.

use std::ops::Range;

use anyhow::Result;
use maud::{Markup, html};
use thumbnet_build::Model;
use thumbnet_build::compile::{Backend, Goal};

use super::{Chart, Mark, charts, table};

pub fn section(model: &Model) -> Result<Markup> {
    let program = model.compile(Backend::Dsp, Goal::Speed)?;
    let bar = |step: usize, bytes: Range<usize>| {
        [(step as f32 - 0.4, bytes.start as f32), (step as f32 + 0.4, bytes.end as f32)]
    };
    let steps = || (1..).zip(program.steps());
    let labels = Vec::from_iter((0..=program.steps().len()).map(|step| step.to_string()));

    let mut arena = Chart::new("step", "bytes into the arena");
    arena.add(
        Mark::Boxes,
        2,
        "input",
        program.inputs().iter().flat_map(|port| bar(0, port.range())),
    );
    arena.add(
        Mark::Boxes,
        0,
        "output of the step",
        steps().flat_map(|(n, step)| bar(n, step.output.clone())),
    );
    (arena.y_range, arena.x_labels) = (Some(0.0..program.arena_bytes() as f32), labels.clone());
    let mut flash = Chart::new("step", "bytes of flash");
    flash.add(
        Mark::Boxes,
        1,
        "constants",
        steps().flat_map(|(n, step)| bar(n, 0..step.constant_bytes)),
    );
    flash.x_labels = labels;

    let mut rows = vec![["step", "output", "MACs", "flash", "arena in use"].map(String::from)];
    rows.extend(steps().map(|(n, step)| {
        let shape = Vec::from_iter(step.shape.iter().map(usize::to_string)).join("x");
        let [macs, flash, arena] =
            [step.macs, step.constant_bytes, step.live_bytes].map(|it| it.to_string());
        [format!("{n}. {}", step.kind), shape, macs, flash, arena]
    }));
    let kept = match (program.state_bytes(), program.listening()) {
        (0, _) => String::new(),
        (bytes, Some(_)) => {
            format!(" The front end and what the stream keeps take {bytes} more bytes of RAM.")
        }
        (bytes, None) => format!(" The state takes {bytes} more bytes of RAM."),
    };
    let caption = format!(
        "On a Cortex-M4 the arena is {} bytes of RAM, and the constants are {} bytes of flash.{kept} Code and stack are extra: thumbnet bench measures them.",
        program.arena_bytes(),
        program.constant_bytes()
    );
    Ok(super::section("Memory map", &caption, html! { (charts(&[arena, flash])?) (table(&rows)) }))
}
