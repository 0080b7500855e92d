//! The part of a generated module that takes samples and gives events.

use std::fmt::{self, Write};

use thumbnet::op::ChannelLine;

use crate::program::Program;
use crate::signal::{Front, Listening};

impl Listening {
    /// The name and contents of each table's file.
    pub(super) fn files(&self, name: &str) -> [(String, Vec<u8>); 2] {
        [("real", &self.design.real_tables), ("integer", &self.design.integer_tables)].map(
            |(form, words)| (format!("{name}.{form}.bin"), bytemuck::cast_slice(words).to_vec()),
        )
    }

    pub(super) fn write(&self, out: &mut String, name: &str, program: &Program) -> fmt::Result {
        let Self { front, design, .. } = self;
        let [trigger, new_trigger] =
            if self.has_events() { ["Trigger", "Trigger::new()"] } else { ["()"; 2] };
        write!(
            out,
            include_str!("templates/front.txt"),
            name = name,
            channels = front.channels(),
            frame = front.frame(),
            hop = front.hop(),
            features = front.features(),
            listener_bytes = program.arena_bytes() + program.state_bytes(),
            rows = self.rows,
            plan = format!("{:?}", design.plan).replace("transform: ", "transform: Transform::"),
            table_bytes = 4 * design.real_tables.len(),
            units = design.real_units(),
            lines = self.lines,
            trigger = trigger,
            new_trigger = new_trigger,
        )?;
        if let Some(rate) = front.rate() {
            writeln!(out, "\n/// The readings in a second.\npub const RATE: f32 = {rate:?};")?;
        }
        if program.slice_cycles().is_some() {
            write!(out, include_str!("templates/sliced_listener.txt"), rows = self.rows)?;
        }
        if let Some(rule) = &self.rule {
            let rule = format!("{:?}", rule.get()).replacen('[', "&[", 1);
            write!(out, include_str!("templates/events.txt"), rule = rule)?;
        }
        let Front::Sensor(sensor) = front else { return Ok(()) };
        let (channels, (offsets, gains)) = (sensor.channels.iter(), front.scaling());
        write!(
            out,
            include_str!("templates/sensor.txt"),
            names = Vec::from_iter(channels.clone().map(|channel| &channel.name)),
            steps = Vec::from_iter(channels.clone().map(|channel| channel.step)),
            offsets = offsets,
            gains = gains,
            lines = Vec::from_iter(channels.map(|it| ChannelLine::new(
                it.step.into(),
                it.offset.into(),
                0
            ))),
        )
    }
}
