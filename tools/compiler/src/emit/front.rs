//! The part of a generated module that takes samples and gives features. It can stand alone.

use std::fmt::{self, Write};

use thumbnet::op::ChannelLine;

use super::rust::{check_module_name, module, write_files};
use crate::Result;
use crate::compile::build_folder;
use crate::signal::{Design, Front};

impl Front {
    /// From a `build.rs`: writes the front end with no model behind it, as the module that
    /// `thumbnet::include_model!(name)` includes.
    pub fn emit(&self, name: &str) -> Result<()> {
        check_module_name(name)?;
        self.validate()?;
        let (design, mut body) = (self.design(), "use ::thumbnet::step::prelude::*;\n".to_owned());
        self.write(&mut body, name, &design).expect("a string takes any text");
        let source = module(name, "A front end, compiled by thumbnet-build.", &body);
        write_files(&build_folder()?, &[&[source][..], &design.files(name)].concat())
    }

    pub(super) fn write(&self, out: &mut String, name: &str, design: &Design) -> fmt::Result {
        write!(
            out,
            include_str!("templates/front.txt"),
            name = name,
            channels = self.channels(),
            frame = self.frame(),
            hop = self.hop(),
            features = self.features(),
            plan = format!("{:?}", design.plan).replace("transform: ", "transform: Transform::"),
            table_bytes = 4 * design.real_tables.len(),
            units = design.real_units(),
        )?;
        if let Some(rate) = self.rate() {
            writeln!(out, "\n/// The readings in a second.\npub const RATE: f32 = {rate:?};")?;
        }
        let Self::Sensor(sensor) = self else { return Ok(()) };
        let (channels, (offsets, gains)) = (sensor.channels.iter(), self.scaling());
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

impl Design {
    /// The name and contents of each table's file.
    pub(super) fn files(&self, name: &str) -> [(String, Vec<u8>); 2] {
        [("real", &self.real_tables), ("integer", &self.integer_tables)].map(|(form, words)| {
            (format!("{name}.{form}.bin"), bytemuck::cast_slice(words).to_vec())
        })
    }
}
