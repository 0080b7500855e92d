//! An f32 network that trains in every layer, by plain SGD.

use bytemuck::{cast_slice, cast_slice_mut};
use static_cell::ConstStaticCell;
use thumbnet::net::{Network, Plan, Values};
use thumbnet::train::{self, Batch, Targets};
use thumbnet_link::device::Model;
use thumbnet_link::protocol::{Firmware, Lesson, Refusal, Target};

// Defines `Net`.
include!(concat!(env!("OUT_DIR"), "/network.rs"));
static BUILT_IN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/parameters.bin"));

static PLAN: Plan = Net::PLAN;

struct Memory {
    net: Net,
    workspace: <Net as Network>::Workspace,
    input: <Net as Network>::Input,
    /// The last answer, or the right one.
    output: <Net as Network>::Output,
}

pub struct Learner(&'static mut Memory);

pub fn take() -> Learner {
    static MEMORY: ConstStaticCell<Memory> = ConstStaticCell::new(Memory {
        net: Net::zeroed(),
        workspace: Values::ZERO,
        input: Values::ZERO,
        output: Values::ZERO,
    });
    Learner(MEMORY.take())
}

impl Learner {
    pub fn winner(&mut self, _learned: bool) -> usize {
        thumbnet::math::argmax(&self.0.output)
    }
}

impl Model for Learner {
    const FIRMWARE: Firmware = crate::FIRMWARE;

    fn inputs(&mut self, mut visit: impl FnMut(&mut [u8])) {
        visit(cast_slice_mut(&mut self.0.input));
    }

    fn run(&mut self, _learned: bool) {
        let Memory { net, workspace, input, output } = self.0;
        let answer = PLAN.predict::<1>(net.parameters(), input, workspace);
        output.copy_from_slice(answer.unwrap_or(&[]));
    }

    fn outputs(&mut self, _learned: bool, mut visit: impl FnMut(&[u8])) {
        visit(cast_slice(&self.0.output));
    }

    fn weights(&mut self) -> &mut [u8] {
        cast_slice_mut(self.0.net.parameters_mut())
    }

    fn weights_are_valid(&mut self) -> bool {
        self.0.net.parameters().iter().all(|weight| weight.is_finite())
    }

    fn forget(&mut self) {
        self.weights().copy_from_slice(BUILT_IN);
    }

    fn learn(&mut self, lesson: Lesson) -> Result<[u8; 4], Refusal> {
        let Memory { net, workspace, input, output } = self.0;
        let targets = match lesson.target {
            Target::Class(label) => Targets::Classes(&[label.into()]),
            Target::Values(bytes) if bytes.len() == size_of_val(output) => {
                cast_slice_mut(output).copy_from_slice(bytes);
                Targets::Values(output)
            }
            Target::Values(_) => return Err(Refusal::Malformed),
        };
        let smoothing = f32::from(lesson.smoothing.min(100)) / 100.0;
        let example = Batch { inputs: input, targets, smoothing, noise: 0 };
        let rate = f32::from_bits(lesson.rate);
        let outcome = PLAN.descend(net.parameters_mut(), &example, rate, 0.0, workspace);
        outcome.map(|outcome| outcome.loss.to_le_bytes()).map_err(|error| match error {
            train::Error::Class | train::Error::WrongSize => Refusal::Malformed,
            _ => Refusal::NotFinite,
        })
    }

    fn randomize(&mut self, seed: u32) -> Result<(), Refusal> {
        self.0.net.randomize(seed.into());
        Ok(())
    }
}
