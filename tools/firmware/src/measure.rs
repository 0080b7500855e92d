//! One model on one core: its outputs, and what they cost.

use std::iter;

use thumbnet_build::Model;
use thumbnet_build::compile::{Options, Program};

use crate::{Cpu, Cycles, Error, Firmware, Outcome, Result, Runner, Subject};

const NAME: &str = "the model";

/// Runs a model in QEMU on raw cases, back to back, and returns its raw outputs.
pub fn run(model: &Model, cpu: Cpu, input: &[u8]) -> Result<Vec<u8>> {
    run_with(model, cpu, Options::new(), input)
}

/// [`run`], with options. With a hop, the input is rows. Any front end is left out.
pub fn run_with(model: &Model, cpu: Cpu, options: Options, input: &[u8]) -> Result<Vec<u8>> {
    let subject = Subject::model(NAME, model, cpu, options.features())?;
    let firmware = Runner::new(cpu).build(vec![subject])?;
    Ok(firmware.run(&[input])?.remove(0).outputs)
}

/// What is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// One inference, or one hop of a stream or a listener.
    Inference(Options),
    /// One step of [`Subject::training`].
    TrainingStep,
}

/// What a model costs on one core.
#[derive(Debug)]
pub struct Measurement {
    /// The firmware, with the first of the cases, or all of them, linked in.
    pub firmware: Firmware,
    /// The cases that it ran.
    pub input: Vec<u8>,
    /// Their outputs and their peak stack.
    pub outcome: Outcome,
    /// The cycles of the slowest.
    pub cycles: Cycles,
    /// The part of the outcome's memory that is a model's state.
    pub state_bytes: usize,
    /// The steps of an inference, unless it is done in slices.
    pub layers: Vec<StepCost>,
    /// The cycles of each slice, if it is.
    pub slices: Vec<u64>,
    macs: u64,
}

/// One step of an inference: a layer, with whatever was fused into it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StepCost {
    /// What it does.
    pub kind: String,
    /// The kernel of an int8 convolution.
    pub kernel: Option<&'static str>,
    /// Its name in the model file, which is untrusted text.
    pub name: String,
    /// The shape of its output.
    pub shape: Vec<usize>,
    /// The multiply-accumulates that it carries out.
    pub macs: u64,
    /// Cycles with no wait states.
    pub cycles: u64,
    /// The size of its weights and tables.
    pub constant_bytes: usize,
}

impl Runner {
    /// Builds firmware for the model alone and runs it on `input`, or on seeded random cases.
    /// With `link_all`, the firmware carries every case, and not only the first.
    pub fn measure(
        &self,
        model: &Model,
        work: Work,
        input: Option<Vec<u8>>,
        link_all: bool,
    ) -> Result<Measurement> {
        let (subject, program) = match work {
            Work::Inference(options) => {
                let program = model.compile(self.cpu.backend(), options)?;
                (Subject::program(NAME, &program)?, Some(program))
            }
            Work::TrainingStep => (Subject::training(NAME, model)?, None),
        };

        let input = input.unwrap_or_else(|| random_input(model, &subject, default_cases(model)));
        if subject.cases(&input).next().is_none() {
            return Err(Error::Refused("the input is too short to give an answer".into()));
        }
        let linked = if link_all { &input } else { subject.first_case(&input) };
        let firmware = self.build_with_cases(vec![subject], &[linked])?;
        let outcome = firmware.run(&[&input])?.remove(0);
        if work == Work::TrainingStep {
            check_losses(&outcome.outputs, firmware.subjects()[0].output_bytes())?;
        }
        let cycles = firmware.cycles(&[&input])?.remove(0);
        let state_bytes = program.as_ref().map_or(0, Program::state_bytes);
        let (layers, slices) = match &program {
            Some(program) if program.slice_cycles().is_some() && program.listening().is_none() => {
                (Vec::new(), cycles.steps.clone())
            }
            Some(program) => (step_costs(program, &cycles.steps), Vec::new()),
            None => Default::default(),
        };
        let macs = program.iter().flat_map(Program::steps).map(|step| step.macs as u64).sum();
        Ok(Measurement { firmware, input, outcome, cycles, state_bytes, layers, slices, macs })
    }
}

impl Measurement {
    /// The multiply-accumulates of an inference, less those that the compiler dropped.
    pub fn macs(&self) -> u64 {
        self.macs
    }

    /// The number of cases that were timed.
    pub fn cases(&self) -> usize {
        self.firmware.subjects()[0].cases(&self.input).count()
    }

    /// Code, constants and initial data, less an empty firmware's.
    pub fn flash_bytes(&self) -> usize {
        self.firmware.flash_bytes()
    }

    /// The arena, any state, the peak stack and any statics.
    pub fn ram_bytes(&self) -> usize {
        self.firmware.ram_bytes(&self.outcome)
    }
}

/// What each step costs, from the cycles between the marks of one case.
fn step_costs(program: &Program, marks: &[u64]) -> Vec<StepCost> {
    let mut costs = Vec::from_iter(program.steps().iter().map(|step| StepCost {
        kind: step.kind.clone(),
        kernel: step.kernel,
        name: step.name.clone(),
        shape: step.shape.clone(),
        macs: step.macs as u64,
        cycles: 0,
        constant_bytes: step.constant_bytes,
    }));
    // A listener's frames come first, unless bands of the model run between them.
    let listening = program.listening();
    if listening.and(program.stream()).is_some_and(|stream| stream.is_banded()) {
        return Vec::new();
    }
    let frames = listening.map_or(0, |_| marks.len().saturating_sub(program.order().count()));
    let (frames, steps) = marks.split_at(frames);
    program.order().zip(steps).for_each(|((step, _), cycles)| costs[step].cycles += cycles);
    let front = listening.map(|listening| StepCost {
        kind: "front end".into(),
        kernel: None,
        name: listening.front.to_string(),
        shape: vec![frames.len(), listening.front.features()],
        macs: 0,
        cycles: frames.iter().sum(),
        constant_bytes: listening.constant_bytes(),
    });
    front.into_iter().chain(costs).collect()
}

/// A refused step returns early, so its cycles would mislead.
fn check_losses(outputs: &[u8], output_bytes: usize) -> Result<()> {
    let is_nan =
        |output: &[u8]| output.first_chunk().is_some_and(|loss| f32::from_le_bytes(*loss).is_nan());
    outputs.chunks(output_bytes).position(is_nan).map_or(Ok(()), |case| {
        Err(Error::Refused(format!(
            "case {case} cannot be learned: its input or its loss is not finite"
        )))
    })
}

/// Cycles vary with the input: by a tenth in a tiny model, and hardly at all in a large one, whose
/// cases also take far longer to time.
fn default_cases(model: &Model) -> usize {
    let values: usize = model.graph.tensors.iter().map(|tensor| tensor.values()).sum();
    (1_000_000 / (model.graph.cost().macs + values)).clamp(3, 64)
}

/// So many cases for the model's subject.
pub(crate) fn random_input(model: &Model, subject: &Subject, cases: usize) -> Vec<u8> {
    let bytes = subject.first_input_bytes() + (cases - 1) * subject.input_bytes();
    let mut input = match subject.listens() {
        true => {
            let mut random = fastrand::Rng::with_seed(1);
            (0..bytes / 2).flat_map(|_| random.i16(-4096..4096).to_le_bytes()).collect()
        }
        false => random_cases(model, bytes.div_ceil(subject.first_input_bytes())),
    };
    input.truncate(bytes);
    input
}

/// Any bytes for a quantized input, and values from -1 to 1 for a real one.
fn random_cases(model: &Model, cases: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut bytes, graph) = (Vec::new(), &model.graph);
    for tensor in graph.inputs.repeat(cases).into_iter().map(|id| &graph[id]) {
        if tensor.element.is_real() {
            let values = iter::repeat_with(|| 2.0 * random.f32() - 1.0);
            bytes.extend(values.take(tensor.values()).flat_map(f32::to_le_bytes));
        } else {
            bytes.extend(iter::repeat_with(|| random.u8(..)).take(tensor.bytes()));
        }
    }
    bytes
}
