//! One model on one core, against its targets.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, ensure};
use serde::{Deserialize, Deserializer};
use thumbnet_build::Model;
use thumbnet_build::compile::Options;
use thumbnet_build::graph::{Element, Quantization};
use thumbnet_build::signal::{Attachment, Front};
use thumbnet_firmware::{Cpu, Measurement, OptLevel, Runner, Work};

use crate::baseline::Name;

const FRONTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../models/fronts");

/// A line of `targets.csv`.
#[derive(Deserialize)]
pub struct Target {
    folder: String,
    pub model: String,
    #[serde(deserialize_with = "cpu")]
    pub cpu: Cpu,
    pub task: Task,
    /// What took `peer_cycles`, or "budget" for a model that no peer was measured on.
    pub peer: String,
    peer_cycles: u64,
    pub speedup: f64,
    slow_flash: Option<u64>,
    flash_bytes: Option<u64>,
    ram_bytes: Option<u64>,
    /// Options for the compiler.
    hop: Option<usize>,
    ram: Option<usize>,
    slice: Option<u32>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Inference,
    SgdStep,
    /// From samples to the decision, with the front end of MLPerf's streaming wake word.
    Listening,
    /// A frame of the front end that the row names, stored as int8.
    FrontEnd,
}

fn cpu<'de, D: Deserializer<'de>>(field: D) -> Result<Cpu, D::Error> {
    clap::ValueEnum::from_str(&String::deserialize(field)?, false).map_err(serde::de::Error::custom)
}

impl Target {
    pub fn options(&self) -> Options {
        let mut options = Options::new();
        (options.hop, options.ram, options.slice) = (self.hop, self.ram, self.slice);
        options
    }

    pub fn label(&self) -> String {
        match self.task {
            Task::Inference => {
                let options = [
                    ("hop", self.hop),
                    ("ram", self.ram),
                    ("slice", self.slice.map(|n| n as usize)),
                ];
                let given = options
                    .iter()
                    .filter_map(|(name, value)| Some(format!(" --{name} {}", (*value)?)));
                self.model.clone() + &given.collect::<String>()
            }
            Task::SgdStep => format!("{}, SGD step", self.model),
            Task::Listening => format!("{}, from samples", self.model),
            Task::FrontEnd => format!("{} front end", self.model),
        }
    }

    fn open(&self, data: &Path) -> anyhow::Result<Model> {
        let file =
            || Model::open(data.join(&self.folder).join(&self.model).with_extension("tflite"));
        let settings = |name: &str| Attachment::open(format!("{FRONTS}/{name}.toml"));
        Ok(match self.task {
            Task::Inference | Task::SgdStep => file()?,
            Task::Listening => file()?.attach(settings("streaming-wakeword")?)?,
            Task::FrontEnd => {
                let audio = settings(&self.model)?.audio.context("it is not for audio")?;
                Front::Audio(audio).alone(Element::I8(Quantization { scale: 0.5, zero_point: 0 }))
            }
        })
    }
}

pub struct Row {
    pub target: Target,
    cycles: u64,
    slow_flash: u64,
    flash_bytes: u64,
    ram_bytes: u64,
    /// The cycles of each kernel, and of each kind of step that has none.
    kernels: BTreeMap<String, u64>,
    longest_slice: Option<u64>,
    /// The cycles at opt-level s, as a share of `cycles`.
    opt_s: Option<f64>,
}

impl Row {
    pub fn measure(target: Target, data: &Path, opt_s: bool) -> anyhow::Result<Self> {
        let model = target.open(data)?;
        let measure = |opt_level| -> anyhow::Result<Measurement> {
            let work = match target.task {
                Task::SgdStep => Work::TrainingStep,
                _ => Work::Inference(target.options()),
            };
            let measured =
                Runner { cpu: target.cpu, opt_level }.measure(&model, work, None, false)?;
            match target.task {
                Task::Inference => check_outputs(&model, target.hop, &measured)?,
                Task::Listening | Task::FrontEnd => check_answers(&model, target.cpu, &measured)?,
                Task::SgdStep => {}
            }
            Ok(measured)
        };
        let measured = measure(OptLevel::Three)?;
        let small = opt_s.then(|| measure(OptLevel::S)).transpose()?;
        let mut kernels = BTreeMap::new();
        for layer in &measured.layers {
            *kernels.entry(layer.kernel.unwrap_or(&layer.kind).into()).or_default() += layer.cycles;
        }
        Ok(Self {
            kernels,
            longest_slice: measured.slices.iter().copied().max(),
            cycles: measured.cycles.total,
            slow_flash: measured.cycles.slow_flash,
            flash_bytes: measured.flash_bytes() as u64,
            ram_bytes: measured.ram_bytes() as u64,
            opt_s: small.map(|small| small.cycles.total as f64 / measured.cycles.total as f64),
            target,
        })
    }

    /// What the baseline holds. A kernel has a figure of its own, because a loss in one that takes
    /// a third of the time would hide in the total.
    pub fn figures(&self) -> impl Iterator<Item = (Name, u64)> {
        let totals =
            [("cycles", self.cycles), ("flash", self.flash_bytes), ("ram", self.ram_bytes)];
        let kernels =
            self.kernels.iter().map(|(kernel, &cycles)| (format!("cycles in {kernel}"), cycles));
        let (model, cpu) = (self.target.label(), self.target.cpu.to_string());
        (totals.map(|(figure, value)| (figure.to_owned(), value)).into_iter().chain(kernels)).map(
            move |(figure, value)| (Name { model: model.clone(), cpu: cpu.clone(), figure }, value),
        )
    }

    pub fn speedup(&self) -> f64 {
        self.target.peer_cycles as f64 / self.cycles as f64
    }

    fn limits(&self) -> [(&'static str, u64, Option<u64>); 3] {
        [
            ("Slow flash", self.slow_flash, self.target.slow_flash),
            ("Flash", self.flash_bytes, self.target.flash_bytes),
            ("RAM", self.ram_bytes, self.target.ram_bytes),
        ]
    }

    /// The headings of the figures that fall short.
    pub fn misses(&self) -> Vec<&'static str> {
        let over = self.limits().map(|(name, ours, limit)| (name, limit.is_some_and(|l| ours > l)));
        let slow = [
            ("Ratio", self.speedup() < self.target.speedup),
            ("Slice", self.longest_slice > self.target.slice.map(u64::from)),
            ("At s", self.opt_s.is_some_and(|share| share > 1.1)),
        ];
        slow.into_iter().chain(over).filter(|check| check.1).map(|check| check.0).collect()
    }

    /// Each column's heading and text.
    pub fn cells(&self) -> Vec<(&'static str, String)> {
        let target = &self.target;
        let longest =
            self.longest_slice.map(|cycles| format!(", at most {} at once", grouped(cycles)));
        let mut cells = vec![
            ("Model", target.label()),
            ("Core", target.cpu.to_string()),
            ("Cycles", grouped(self.cycles) + &longest.unwrap_or_default()),
            ("Peer", format!("{} {}", grouped(target.peer_cycles), target.peer)),
            // Rounded down, so that a miss never reads as the target.
            ("Ratio", format!("{:.2}", (self.speedup() * 100.0).floor() / 100.0)),
            ("Target", target.speedup.to_string()),
        ];
        cells.extend(self.limits().map(|(heading, ours, limit)| match limit {
            Some(limit) => (heading, format!("{} ({})", grouped(ours), grouped(limit))),
            None => (heading, grouped(ours)),
        }));
        cells.extend(self.opt_s.map(|share| ("At s", format!("{:+.1}%", 100.0 * (share - 1.0)))));
        cells.push(("Misses", self.misses().join(", ")));
        cells
    }
}

fn check_outputs(model: &Model, hop: Option<usize>, measured: &Measurement) -> anyhow::Result<()> {
    let mut host = model.runner()?;
    let (window, input) = (host.input_bytes(), &model.graph[model.graph.inputs[0]]);
    let step = hop.map_or(window, |hop| hop * window / input.rows());
    let expected =
        host.run_raw(&Vec::from_iter(measured.input.windows(window).step_by(step)).concat())?;
    let (expected, found) = (host.decode(&expected)?, host.decode(&measured.outcome.outputs)?);
    let quantized = model.graph[model.graph.outputs[0]].element.quantization().is_some();
    let tolerance = if quantized { 0.0 } else { 1e-4 };
    let agree = expected.iter().zip(&found).all(|(a, b)| (a - b).abs() <= tolerance);
    ensure!(agree, "the firmware gave {found:?} and the host {expected:?}");
    Ok(())
}

fn check_answers(model: &Model, cpu: Cpu, measured: &Measurement) -> anyhow::Result<()> {
    let (host, mut expected) = (model.listener(Options::new())?, Vec::<u8>::new());
    let samples =
        Vec::from_iter(measured.input.as_chunks().0.iter().copied().map(i16::from_le_bytes));
    let mut host = if cpu.has_fpu() { host } else { host.in_integers() };
    host.push(&samples, |heard| expected.extend(heard.output));
    ensure!(expected == measured.outcome.outputs, "the firmware's answers are not the host's");
    Ok(())
}

fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
