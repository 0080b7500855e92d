//! A conversation with a board, in terms of models and real values.

use std::fmt;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressIterator;
use thumbnet_build::Model;
use thumbnet_build::compile::Runner;
use thumbnet_link::host::Link;
use thumbnet_link::protocol::{Learning, Lesson, Request, Status, Values};

use super::firmware::Emulator;
use super::weights::Layout;
use crate::files::Output;

/// Where a board is.
pub enum Place {
    Desk,
    Qemu { emulator: Emulator },
}

/// A board whose firmware fits a model.
pub struct Session {
    link: Link,
    place: Place,
    status: Status,
    /// The model that the user named, whose weights the board may not have.
    named: Model,
    layout: Layout,
    runner: Runner,
}

impl Session {
    pub(super) fn open(mut link: Link, model: &Model, place: Place) -> Result<Self> {
        let status = link.hello()?;
        let layout = Layout::of(model, status.firmware)?;
        Ok(Self { link, place, status, named: model.clone(), layout, runner: model.runner()? })
    }

    /// What the board holds.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Sends a request that needs no reply but an acknowledgement.
    pub fn tell(&mut self, request: &Request) -> Result<()> {
        self.link.tell(request)?;
        self.status = self.link.hello()?;
        Ok(())
    }

    /// The model with the weights and classes that the board has now.
    pub fn model(&mut self) -> Result<Model> {
        if !self.status.learned && self.is_built_in(&self.named) {
            return Ok(self.named.clone());
        }
        self.layout.decode(&self.named, &self.link.pull()?)
    }

    /// The real values of the model's first output, for real inputs back to back.
    pub fn outputs(&mut self, inputs: &[f32]) -> Result<Vec<f32>> {
        if self.status.learned {
            eprintln!("The board answers with the weights that it has learned or been sent");
        } else {
            ensure!(
                self.is_built_in(&self.named),
                "the board has other weights for this architecture; `thumbnet push` sends these"
            );
        }
        let width = self.named.graph[self.named.graph.outputs[0]].values();
        let (mut outputs, mut cycles) = (Vec::new(), Vec::new());
        for example in inputs.chunks(self.runner.input_values()).progress() {
            let (bytes, took) = self.link.run(Values::Raw(&self.runner.encode(example)?))?;
            cycles.push(took);
            match &self.layout {
                Layout::Head { split, .. } if self.status.learned => {
                    let scores = bytes.as_chunks().0.iter().map(|&word| self.layout.number(word));
                    outputs.extend(split.finish(&Vec::from_iter(scores)));
                }
                _ => outputs.extend(self.runner.decode(&bytes)?.into_iter().take(width)),
            }
        }
        self.report_cycles("run", cycles);
        Ok(outputs)
    }

    /// Prints the median of `cycles`, unless an emulator has made them up.
    pub fn report_cycles(&self, each: &str, mut cycles: Vec<u32>) {
        cycles.sort_unstable();
        if let (Place::Desk, Some(median)) = (&self.place, cycles.get(cycles.len() / 2)) {
            eprintln!("The board counted {median} cycles for each {each} (median)");
        }
    }

    /// Takes a training step, and returns its loss and cycles. A `picture` goes to an f32 network
    /// as 256 grey levels, which is four times as fast.
    pub fn learn(&mut self, example: &[f32], picture: bool, lesson: Lesson) -> Result<(f32, u32)> {
        let bytes = self.runner.encode(example)?;
        let (loss, cycles) = if picture && self.status.firmware.learning == Learning::Network {
            let values: Vec<f32> = bytemuck::pod_collect_to_vec(&bytes);
            let low = values.iter().copied().fold(f32::MAX, f32::min);
            let step = (values.iter().copied().fold(low, f32::max) - low) / 255.0;
            let levels = Vec::from_iter(values.iter().map(|v| ((v - low) / step).round() as u8));
            self.link.learn(Values::Levels { low, step, levels: &levels }, lesson)?
        } else {
            self.link.learn(Values::Raw(&bytes), lesson)?
        };
        self.status.learned = true;
        Ok((self.layout.number(loss), cycles))
    }

    /// Puts an example in the board's replay buffer for good.
    pub fn remember(&mut self, example: &[f32], label: u16) -> Result<()> {
        Ok(self.link.remember(Values::Raw(&self.runner.encode(example)?), label)?)
    }

    /// Gives the board `model`'s weights, until it is reset.
    pub fn load(&mut self, model: &Model) -> Result<()> {
        if self.is_built_in(model) {
            return self.tell(&Request::Forget);
        }
        self.link.push(&Layout::of(model, self.status.firmware)?.encode(model)?)?;
        self.status.learned = true;
        Ok(())
    }

    /// Makes the board's weights last: in its flash, and in the `state` file of an emulated one.
    pub fn save(&mut self, state: Option<&Output>) -> Result<()> {
        if self.has_flash() {
            self.link.tell(&Request::Save)?;
        }
        state.map_or(Ok(()), |state| state.save(&self.model()?))
    }

    /// Resets the board, which then has what its flash has kept.
    pub fn reset(&mut self) -> Result<()> {
        self.status = self.link.reset().context("after a reset")?;
        Ok(())
    }

    /// Whether the board can write its flash.
    pub fn has_flash(&self) -> bool {
        !matches!(&self.place, Place::Qemu { emulator } if !emulator.has_flash)
    }

    fn is_built_in(&self, model: &Model) -> bool {
        model.fingerprint() == self.status.firmware.model
    }
}

/// How the board learns.
impl fmt::Display for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.status.firmware.learning {
            Learning::Nothing => write!(f, "runs the model and does not learn"),
            Learning::Network => write!(f, "trains every layer"),
            Learning::Head { integer, spare, .. } => write!(
                f,
                "trains an {} head, with room for {spare} more classes and {} examples to replay",
                if integer { "integer" } else { "f32" },
                self.status.firmware.replay
            ),
        }
    }
}
