//! The part of a generated module that firmware calls: its ports, and what they mean.
//!
//! Names from the model file are untrusted. Those of tensors and nodes are left out, and those of
//! classes and columns appear only as escaped string literals.

use std::fmt::{self, Write};

use thumbnet::op::ChannelLine;

use crate::Task;
use crate::graph::Quantization;
use crate::program::{Channel, Port, Program};

impl Program {
    pub(super) fn write_about(&self, out: &mut String) -> fmt::Result {
        let mut list = |doc: &str, name: &str, texts: &[String]| {
            writeln!(out, "/// {doc}\npub const {name}: [&str; {}] = {texts:?};", texts.len())
        };
        if !self.about.features.is_empty() {
            list("The column behind each channel of the input.", "FEATURES", &self.about.features)?;
        }
        match &self.about.task {
            Task::Classify(names) => list("The class of each score.", "CLASSES", names)?,
            Task::Regress(names) => list("What each output predicts.", "TARGETS", names)?,
            Task::Anomaly { threshold } => {
                writeln!(out, "/// A real output above this is anomalous.")?;
                writeln!(out, "pub const THRESHOLD: f32 = {threshold:?};")?;
            }
            Task::Unknown | Task::Cluster => {}
        }
        let scaling = self.about.scaling.as_ref().map_or("Scaling::NONE".into(), |scaling| {
            format!("Scaling {{ offset: &{:?}, gain: &{:?} }}", scaling.offset, scaling.gain)
        });
        writeln!(out, "/// How `set_input` standardises real values.")?;
        writeln!(out, "pub const SCALING: Scaling<'static> = {scaling};\n")
    }

    pub(super) fn write_ports(&self, out: &mut String) -> fmt::Result {
        let inputs = write_port_constants(out, "Input", &self.inputs)?;
        let outputs = write_port_constants(out, "Output", &self.outputs)?;
        let mut methods = String::new();
        for (index, (suffix, ty)) in inputs.iter().enumerate() {
            let scaling = if index == 0 { "SCALING" } else { "Scaling::NONE" };
            write!(
                methods,
                include_str!("templates/input.txt"),
                n = suffix,
                ty = ty,
                scaling = scaling
            )?;
            let port = &self.inputs[index];
            if let Some(ends) = port.element.ends() {
                write_channels(out, suffix, port)?;
                let zero_point = port.element.steps().zero_point;
                let line = |c: &Channel| ChannelLine::new(c.scale, c.offset, zero_point);
                let lines: Vec<_> = port.channels.iter().map(line).collect();
                write!(
                    methods,
                    include_str!("templates/readings.txt"),
                    n = suffix,
                    lines = lines,
                    ends = ends
                )?;
            }
        }
        for (suffix, ty) in &outputs {
            write!(methods, include_str!("templates/output.txt"), n = suffix, ty = ty)?;
        }
        let visits = |ports: &[(String, String)], port: &str, bytes: &str| -> String {
            ports.iter().map(|(n, _)| format!("\n        visit({port}{n}.{bytes});")).collect()
        };
        write!(
            out,
            include_str!("templates/arena.txt"),
            methods = methods,
            visit_inputs = visits(&inputs, "INPUT", "bytes_mut(&mut self.0)"),
            visit_outputs = visits(&outputs, "OUTPUT", "bytes(&self.0)"),
        )
    }
}

/// What the stored values of a quantized input stand for, in the units of the data.
fn write_channels(out: &mut String, suffix: &str, port: &Port) -> fmt::Result {
    let each = |field: fn(&Channel) -> f64| -> Vec<f32> {
        port.channels.iter().map(|channel| field(channel) as f32).collect()
    };
    write!(
        out,
        include_str!("templates/channels.txt"),
        n = suffix,
        channels = port.channels.len(),
        scales = each(|channel| channel.scale),
        offsets = each(|channel| channel.offset),
    )
}

/// Returns the suffix of each port's names, and its type's name.
fn write_port_constants(
    out: &mut String,
    kind: &str,
    ports: &[Port],
) -> Result<Vec<(String, String)>, fmt::Error> {
    let mut names = Vec::new();
    for (index, port) in ports.iter().enumerate() {
        let ty = format!("{kind}{}", suffix(index).trim_start_matches('_'));
        let Quantization { scale, zero_point } = port.element.steps();
        let domain = match port.is_standardised() {
            true => {
                "\n///\n/// They apply to values that [`SCALING`] has standardised, not to real ones."
            }
            false => "",
        };
        write!(
            out,
            include_str!("templates/port.txt"),
            kind = kind,
            index = index,
            domain = domain,
            name = kind.to_uppercase() + &suffix(index),
            ty = ty,
            value = port.element.rust_type(),
            shape = port.shape,
            len = port.values(),
            offset = port.offset,
            scale = scale,
            zero_point = zero_point,
        )?;
        names.push((suffix(index), ty));
    }
    Ok(names)
}

/// What tells the later of several items from the first.
pub(super) fn suffix(index: usize) -> String {
    if index == 0 { String::new() } else { format!("_{index}") }
}
