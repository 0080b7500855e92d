//! Runs a model on the host, with the steps and the memory plan that firmware uses.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut, pod_collect_to_vec};
use thumbnet::op::{Scaling, Value, encode};

use super::{Backend, Goal, Port, Program, affine, fuse, schedule};
use crate::error::ensure;
use crate::graph::{Element, TensorId};
use crate::{Model, Result};

/// A model that is ready to run on the host. Clones share all but the arena.
///
/// A *case* is one tensor for each of the model's inputs, or outputs, back to back.
#[derive(Clone, Debug)]
pub struct Runner {
    program: Arc<Program>,
    arena: Vec<u32>,
}

/// A [`Runner`] that fuses nothing, so that every tensor can be seen.
#[derive(Clone, Debug)]
pub struct Tracer(Runner);

impl Model {
    /// Compiles the model for the host.
    pub fn runner(&self) -> Result<Runner> {
        self.compile(Backend::Portable, Goal::Speed).map(Runner::new)
    }

    /// Compiles the model for the host, one step for each node.
    pub fn tracer(&self) -> Result<Tracer> {
        self.validate()?;
        let mut graph = self.graph.clone();
        let units = fuse::unfused(&mut graph);
        let program = schedule::schedule(self, &graph, &units, Backend::Portable, Goal::Speed)?;
        Ok(Tracer(Runner::new(program)))
    }
}

impl Runner {
    fn new(program: Program) -> Self {
        Self { arena: vec![0; program.arena_bytes / 4], program: Arc::new(program) }
    }

    /// What it runs.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The bytes in one case of input.
    pub fn input_bytes(&self) -> usize {
        self.program.inputs.iter().map(Port::bytes).sum()
    }

    /// The bytes in one case of output.
    pub fn output_bytes(&self) -> usize {
        self.program.outputs.iter().map(Port::bytes).sum()
    }

    /// The values in one case of input.
    pub fn input_values(&self) -> usize {
        self.program.inputs.iter().map(Port::values).sum()
    }

    /// The values in one case of output.
    pub fn output_values(&self) -> usize {
        self.program.outputs.iter().map(Port::values).sum()
    }

    /// Runs any number of cases, in the model's own types and layout.
    pub fn run_raw(&mut self, input: &[u8]) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        for case in cases(input, self.input_bytes(), "input bytes")? {
            self.execute(case, |_, _| {});
            for port in &self.program.outputs {
                output.extend(&cast_slice::<_, u8>(&self.arena)[port.range()]);
            }
        }
        Ok(output)
    }

    /// Runs any number of cases of real values.
    pub fn run(&mut self, input: &[f32]) -> Result<Vec<f32>> {
        let mut output = Vec::new();
        for case in cases(input, self.input_values(), "input values")? {
            let raw = self.run_raw(&self.encode(case)?)?;
            output.extend(self.decode(&raw)?);
        }
        Ok(output)
    }

    /// Standardises and quantizes cases of real input, as firmware's `set_input` does.
    pub fn encode(&self, input: &[f32]) -> Result<Vec<u8>> {
        fn store<T: Value>(real: &[f32], scaling: Scaling, element: Element, raw: &mut Vec<u8>) {
            let mut stored = vec![T::zeroed(); real.len()];
            encode(real, scaling, affine(element), &mut stored);
            raw.extend(cast_slice::<_, u8>(&stored));
        }
        let mut raw = Vec::new();
        for mut case in cases(input, self.input_values(), "input values")? {
            let mut scaling = self.program.about.scaling.as_ref();
            for port in &self.program.inputs {
                let real;
                (real, case) = case.split_at(port.values());
                let scaling = scaling.take().map_or(Scaling::NONE, |first| Scaling {
                    offset: &first.offset,
                    gain: &first.gain,
                });
                match port.element {
                    Element::F32 => store::<f32>(real, scaling, port.element, &mut raw),
                    Element::I8(_) => store::<i8>(real, scaling, port.element, &mut raw),
                    Element::U8(_) => store::<u8>(real, scaling, port.element, &mut raw),
                }
            }
        }
        Ok(raw)
    }

    /// The real values that cases of raw output stand for.
    pub fn decode(&self, output: &[u8]) -> Result<Vec<f32>> {
        let mut real = Vec::new();
        for mut case in cases(output, self.output_bytes(), "output bytes")? {
            for port in &self.program.outputs {
                let raw;
                (raw, case) = case.split_at(port.bytes());
                real.extend(real_values(port.element, raw));
            }
        }
        Ok(real)
    }

    fn execute(&mut self, mut case: &[u8], mut watch: impl FnMut(TensorId, &[u8])) {
        let Self { program, arena } = self;
        for port in &program.inputs {
            let raw;
            (raw, case) = case.split_at(port.bytes());
            cast_slice_mut(arena)[port.range()].copy_from_slice(raw);
        }
        let mut done = 0;
        for (steps, id, range) in &program.written {
            for (at, calls) in &program.steps[done..*steps] {
                calls.iter().for_each(|call| (call.run)(arena, at, &call.data));
            }
            done = *steps;
            watch(*id, &cast_slice(arena)[range.clone()]);
        }
    }
}

impl Tracer {
    /// The same steps, for encoding input or for running without a trace.
    pub fn runner(&mut self) -> &mut Runner {
        &mut self.0
    }

    /// Runs one raw case, and shows `watch` each input and then each node's output.
    pub fn trace(&mut self, case: &[u8], watch: impl FnMut(TensorId, &[u8])) -> Result<()> {
        let expected = self.0.input_bytes();
        ensure!(case.len() == expected, "a case has {expected} input bytes, not {}", case.len());
        self.0.execute(case, watch);
        Ok(())
    }
}

/// The real values that a tensor's bytes stand for.
pub fn real_values(element: Element, bytes: &[u8]) -> Vec<f32> {
    let (scale, zero_point) = affine(element);
    match element {
        Element::F32 => pod_collect_to_vec(bytes),
        Element::I8(_) => bytes.iter().map(|&b| (b as i8).to_real(scale, zero_point)).collect(),
        Element::U8(_) => bytes.iter().map(|&b| b.to_real(scale, zero_point)).collect(),
    }
}

fn cases<'a, T>(all: &'a [T], each: usize, what: &str) -> Result<std::slice::Chunks<'a, T>> {
    let len = all.len();
    ensure!(len.is_multiple_of(each), "{len} {what} are not a whole number of cases of {each}");
    Ok(all.chunks(each))
}
