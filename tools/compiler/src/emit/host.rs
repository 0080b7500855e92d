//! Runs a model on the host, with the steps and the memory plan that firmware uses.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use thumbnet::op::Scaling;
use thumbnet::step::{Cursor, Frame, Operand, Position, collect};

use crate::Result;
use crate::error::ensure;
use crate::graph::TensorId;
use crate::lower::call::{Call, Work};
use crate::program::{Location, Port, Program, Stream};
use crate::tensor::real_values;

/// A model that is ready to run on the host. Clones share all but the arena and the state.
///
/// A *case* is one tensor for each of the model's inputs, or outputs, back to back. For a model
/// with state, each case carries on from the one before. For a stream, a case of input is a row,
/// and only some give a case of output.
#[derive(Clone, Debug)]
pub struct Runner {
    program: Arc<Program>,
    memory: Memory,
}

#[derive(Clone, Debug)]
struct Memory {
    arena: Vec<u32>,
    state: Vec<u32>,
    position: Position,
    row_by_row: bool,
}

/// A [`Runner`] that fuses nothing, so that every tensor can be seen.
#[derive(Clone, Debug)]
pub struct Tracer(Runner);

impl Runner {
    pub(crate) fn new(program: Program) -> Self {
        let [arena, state] = program.words().map(|words| vec![0; words]);
        Self {
            memory: Memory { arena, state, position: Position::START, row_by_row: false },
            program: Arc::new(program),
        }
    }

    /// Takes the model's state back to where it started.
    pub fn reset(&mut self) {
        self.memory.state.fill(0);
        self.memory.arena.fill(0);
        self.memory.position = Position::START;
    }

    /// The same runner, but asking each step for one row at a time. It gives the same results.
    #[doc(hidden)]
    pub fn row_by_row(mut self) -> Self {
        self.memory.row_by_row = true;
        self
    }

    /// Whether a case's output depends on the cases before it.
    pub fn has_memory(&self) -> bool {
        self.program.stream.is_some() || !self.memory.state.is_empty()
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
            let stream = self.program.stream;
            match stream {
                Some(stream) if !self.push(stream, case) => continue,
                Some(_) => {}
                None => self.execute(case, |_, _| {}),
            }
            for port in &self.program.outputs {
                output.extend(&cast_slice::<_, u8>(&self.memory.arena)[port.range()]);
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
        let is_periodic = self.program.inputs.iter().all(Port::has_whole_channels);
        ensure!(
            is_periodic,
            "the model scales each row differently, so its stream takes stored values"
        );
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
                raw.extend(port.element.store(real, scaling));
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

    /// Takes a row, and says whether there is an answer.
    fn push(&mut self, stream: Stream, row: &[u8]) -> bool {
        let Self { program, memory } = self;
        let Some(due) = stream.cadence.push(&mut memory.position) else { return false };
        collect(&mut memory.arena, program.inputs[0].offset, due.slot, row).expect("a chunk fits");
        if !due.turns.is_empty() {
            if due.turns.start == 0 && memory.arena.last() == Some(&0) {
                memory.run(&program.start, 0);
            }
            let (calls, tasks): (Vec<_>, Vec<_>) =
                program.tasks().into_iter().map(|(_, call, task)| (call, task)).unzip();
            let [mut cursor, end] = [due.turns.start, due.turns.end]
                .map(|turn| Cursor::at_turn(program.chunk_loop(), turn));
            let cycles = if memory.row_by_row { 0 } else { u32::MAX };
            while !cursor.advance(&tasks, (end, cycles), |task, turn, rows| {
                memory.call(calls[task], turn, Some(rows))
            }) {}
            if stream.cadence.overlaps() && !due.answers {
                memory.arena[stream.model_state / 4..].fill(0);
            }
        }
        due.answers
    }

    fn execute(&mut self, mut case: &[u8], mut watch: impl FnMut(TensorId, &[u8])) {
        let Self { program, memory } = self;
        for port in &program.inputs {
            let raw;
            (raw, case) = case.split_at(port.bytes());
            cast_slice_mut(&mut memory.arena)[port.range()].copy_from_slice(raw);
        }
        if memory.state.last() == Some(&0) {
            memory.run(&program.start, 0);
        }
        let mut show = |done: usize, memory: &Memory| {
            let later =
                &program.written[program.written.partition_point(|tensor| tensor.0 < done)..];
            for (_, id, location, bytes) in later.iter().take_while(|tensor| tensor.0 == done) {
                watch(*id, &memory.bytes(location)[..*bytes]);
            }
        };
        show(0, memory);
        for (step, turn) in program.order() {
            memory.run(&program.steps[step], turn);
            show(step + 1, memory);
        }
    }
}

impl Memory {
    fn run(&mut self, calls: &[Call<Location>], turn: usize) {
        for call in calls {
            match self.row_by_row {
                true => {
                    (0..call.work.rows()).for_each(|row| self.call(call, turn, Some(row..row + 1)))
                }
                false => self.call(call, turn, None),
            }
        }
    }

    fn call(&mut self, call: &Call<Location>, turn: usize, rows: Option<Range<usize>>) {
        let Work::Step(step) = &call.work else {
            unreachable!("the host has only portable kernels")
        };
        let operands: Vec<Operand> = call.operands.iter().map(operand).collect();
        let frame =
            Frame { arena: &mut self.arena, state: &mut self.state, operands: &operands, turn };
        let done = match rows {
            Some(rows) => step.value.run_rows(frame, rows),
            None => step.value.run(frame),
        };
        done.expect("a step's tensors lie within its memory");
    }

    /// The bytes from a location to the end of its memory.
    fn bytes<'a>(&'a self, location: &'a Location) -> &'a [u8] {
        match location {
            Location::Arena(offset) => &cast_slice(&self.arena)[*offset..],
            Location::State(offset) => &cast_slice(&self.state)[*offset..],
            Location::Flash(constant) => constant.values(),
        }
    }
}

fn operand(location: &Location) -> Operand<'_> {
    match location {
        Location::Arena(offset) => Operand::InArena(*offset),
        Location::State(offset) => Operand::InState(*offset),
        Location::Flash(constant) => Operand::Flash(constant.words()),
    }
}

impl Tracer {
    pub(crate) fn new(program: Program) -> Self {
        Self(Runner::new(program))
    }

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

fn cases<'a, T>(all: &'a [T], each: usize, what: &str) -> Result<std::slice::Chunks<'a, T>> {
    let len = all.len();
    ensure!(len.is_multiple_of(each), "{len} {what} are not a whole number of cases of {each}");
    Ok(all.chunks(each))
}
