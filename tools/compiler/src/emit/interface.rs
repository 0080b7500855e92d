//! The part of a generated module that firmware calls: its ports, and what they mean.
//!
//! Names from the model file are untrusted. Those of tensors and nodes are left out, and those of
//! classes and columns appear only as escaped string literals.

use std::fmt::{self, Write};

use thumbnet::op::ChannelLine;

use crate::Task;
use crate::graph::Quantization;
use crate::program::{Channel, Port, Program, Stream};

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
        for (suffix, ty) in &outputs {
            write!(methods, include_str!("templates/output.txt"), n = suffix, ty = ty)?;
        }
        let visit_outputs = visits(&outputs, "OUTPUT", "bytes(&self.0)");
        write!(methods, include_str!("templates/outputs.txt"), visit_outputs = visit_outputs)?;
        match self.stream {
            Some(stream) => self.write_stream(out, stream, &methods),
            None => self.write_arena(out, &inputs, methods),
        }
    }

    fn write_arena(
        &self,
        out: &mut String,
        inputs: &[(String, String)],
        mut methods: String,
    ) -> fmt::Result {
        for (index, ((suffix, ty), port)) in inputs.iter().zip(&self.inputs).enumerate() {
            let scaling = if index == 0 { "SCALING" } else { "Scaling::NONE" };
            write!(
                methods,
                include_str!("templates/input.txt"),
                n = suffix,
                ty = ty,
                scaling = scaling
            )?;
            if let Some(ends) = port.element.ends() {
                write_channels(out, suffix, port)?;
                write!(
                    methods,
                    include_str!("templates/readings.txt"),
                    n = suffix,
                    lines = lines(port),
                    ends = ends
                )?;
            }
        }
        write!(
            out,
            include_str!("templates/arena.txt"),
            arena_bytes = self.arena_bytes,
            input_bytes = self.inputs.iter().map(Port::bytes).sum::<usize>(),
            methods = methods,
            visit_inputs = visits(inputs, "INPUT", "bytes_mut(&mut self.0)"),
        )?;
        if self.state_bytes > 0 {
            write!(out, include_str!("templates/state.txt"), state_bytes = self.state_bytes)?;
        }
        Ok(())
    }

    fn write_stream(&self, out: &mut String, stream: Stream, methods: &str) -> fmt::Result {
        let row = &self.inputs[0];
        if row.has_whole_channels() {
            write!(out, include_str!("templates/row.txt"))?;
            if let Some(ends) = row.element.ends() {
                write_channels(out, "", row)?;
                write!(
                    out,
                    include_str!("templates/row_readings.txt"),
                    lines = lines(row),
                    ends = ends
                )?;
            }
        }
        write!(
            out,
            include_str!("templates/stream.txt"),
            window = stream.window(),
            hop = stream.hop(),
            stream_bytes = self.stream_bytes(),
            words = self.words()[0],
            model_state = stream.model_state / 4,
            cadence = stream.cadence,
            offset = row.offset,
            methods = methods,
        )
    }
}

fn visits(ports: &[(String, String)], port: &str, bytes: &str) -> String {
    ports.iter().map(|(n, _)| format!("\n        visit({port}{n}.{bytes});")).collect()
}

/// How whole-number readings become the stored values of a quantized input.
fn lines(port: &Port) -> Vec<ChannelLine> {
    let zero_point = port.element.steps().zero_point;
    port.channels.iter().map(|c| ChannelLine::new(c.scale, c.offset, zero_point)).collect()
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
