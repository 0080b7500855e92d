//! What the harness runs.

use std::ops::Range;

use thumbnet_build::Model;
use thumbnet_build::compile::{Options, Port, Program, Stream};
use thumbnet_build::network::Sequential;
use thumbnet_build::signal::Listening;

use crate::listen::EVENT_BYTES;
use crate::{Cpu, Files, Result};

/// A model, a training step or a function, ready to be linked with the harness.
#[derive(Clone, Debug)]
pub struct Subject {
    /// What errors call it.
    pub name: String,
    pub(super) input_bytes: usize,
    /// The first case of a stream is a whole window, and the others are hops.
    pub(super) first_input_bytes: usize,
    pub(super) output_bytes: usize,
    pub(super) memory_bytes: usize,
    /// The part of the memory that only the harness needs.
    pub(super) harness_bytes: usize,
    /// The size of a row or a sample, if it is a stream.
    row_bytes: Option<usize>,
    /// Whether it takes samples, and gives an event after each case's outputs.
    pub(super) listens: bool,
    /// `mod.rs` has what the harness's `subject!` macro asks for.
    pub(super) files: Files,
}

impl Subject {
    /// The learning rate of [`Self::training`].
    pub const RATE: f32 = 0.01;

    /// Inference with a model, compiled for `cpu`.
    pub fn model(name: &str, model: &Model, cpu: Cpu, options: impl Into<Options>) -> Result<Self> {
        Self::program(name, &model.compile(cpu.backend(), options)?)
    }

    /// Inference with a compiled model. A case is its raw inputs, one after another.
    /// If it has state, the cases are consecutive calls from reset. A stream's input is its rows,
    /// and a listener's its 16-bit samples.
    /// It marks each slice if it has slices, and otherwise each step.
    pub fn program(name: &str, program: &Program) -> Result<Self> {
        if let Some(stream) = program.stream() {
            return Self::stream(name, program, stream, "");
        }
        Self::calling(name, program, |arguments| match program.slice_cycles() {
            Some(_) => format!(
                "let mut run = model::Run::new(); {}",
                until(&format!("run.resume({arguments}).is_some()"))
            ),
            None => {
                let loops = program.steps().iter().any(|step| step.turns > 1);
                format!(
                    "model::run_with({arguments}, #[inline(always)] |_| crate::layer_done::<{loops}>());"
                )
            }
        })
    }

    /// The same, asking each step for one row at a time.
    pub fn row_by_row(name: &str, program: &Program) -> Result<Self> {
        Self::calling(name, program, |arguments| format!("model::run_row_by_row({arguments});"))
    }

    /// The same as [`program`](Self::program), but a stream has been used and reset.
    pub fn after_reset(name: &str, program: &Program) -> Result<Self> {
        match program.stream() {
            Some(stream) => Self::stream(name, program, stream, "memory.use_and_reset();"),
            None => Self::program(name, program),
        }
    }

    fn stream(name: &str, program: &Program, stream: Stream, start: &str) -> Result<Self> {
        if let Some(listening) = program.listening() {
            return Self::listener(name, program, listening, start);
        }
        let push = match program.slice_cycles() {
            Some(_) => format!(
                "let Some(mut push) = stream.begin(row) else {{ return false }}; let mut answers = false; {} answers",
                until(
                    "stream.resume(&mut push).map(|output| answers = output.is_some()).is_ready()"
                )
            ),
            None => {
                "stream.push_with(row, #[inline(always)] |_| crate::layer_done::<true>()).is_some()"
                    .into()
            }
        };
        let glue = Glue {
            items: &format!(
                r#"include!("model.rs"); mod stream; pub use stream::Memory;
                #[inline(never)] fn push(stream: &mut model::Stream, row: &model::Row) -> bool {{ {push} }}"#
            ),
            keeps_memory: true,
            start,
            load: "memory.load(port);",
            run: "memory.run();",
            store: "memory.stream.outputs(#[inline(always)] |bytes| port.write(bytes));",
        };
        let mut files = Files::from_iter(program.files("model")?);
        files.insert("stream.rs".into(), include_bytes!("../../harness/stream.rs").into());
        let row_bytes = program.inputs()[0].bytes();
        let harness_bytes = (stream.hop() * row_bytes).next_multiple_of(4) + 4;
        Ok(Self {
            name: name.into(),
            input_bytes: stream.hop() * row_bytes,
            first_input_bytes: stream.window() * row_bytes,
            row_bytes: Some(row_bytes),
            listens: false,
            output_bytes: program.outputs().iter().map(Port::bytes).sum(),
            memory_bytes: program.arena_bytes() + program.state_bytes() + harness_bytes,
            harness_bytes,
            files: glue.beside(files),
        })
    }

    /// It marks each frame's features, and each step.
    fn listener(name: &str, program: &Program, listening: &Listening, start: &str) -> Result<Self> {
        let [first, hop] =
            listening.readings().map(|readings| readings * listening.front.channels());
        let decision = if listening.has_events() { "listener.decide()" } else { "None" };
        let glue = Glue {
            items: &format!(
                r#"include!("model.rs"); mod listener; pub use listener::Memory;
                const FIRST_SAMPLES: usize = {first}; const SAMPLES: usize = {hop};
                #[inline(never)] fn hear(listener: &mut model::Listener, mut samples: &[i16]) -> Option<Option<model::Event>> {{
                    listener.next_with(&mut samples, #[inline(always)] || crate::layer_done::<true>(), #[inline(always)] |_| crate::layer_done::<true>())?;
                    samples.is_empty().then(|| {decision})
                }}"#
            ),
            keeps_memory: true,
            start,
            load: "memory.load(port);",
            run: "memory.run();",
            store: "memory.store(port);",
        };
        let mut files = Files::from_iter(program.files("model")?);
        files.insert("listener.rs".into(), include_bytes!("../../harness/listener.rs").into());
        let harness_bytes = EVENT_BYTES + (2 * hop).next_multiple_of(4) + 4;
        Ok(Self {
            name: name.into(),
            input_bytes: 2 * hop,
            first_input_bytes: 2 * first,
            row_bytes: Some(2),
            listens: true,
            output_bytes: program.outputs().iter().map(Port::bytes).sum(),
            memory_bytes: program.arena_bytes() + program.state_bytes() + harness_bytes,
            harness_bytes,
            files: glue.beside(files),
        })
    }

    /// `run` is given the arguments that stand for the arena and any state.
    fn calling(name: &str, program: &Program, run: impl FnOnce(&str) -> String) -> Result<Self> {
        let input_bytes = program.inputs().iter().map(Port::bytes).sum();
        let has_state = program.state_bytes() > 0;
        let [field, argument, spoil] = match has_state {
            // The harness leaves this memory alone, so the arena's junk comes from here.
            true => ["model::State", ", &mut memory.1", "crate::spoil(memory.0.words_mut());"],
            false => [""; 3],
        };
        let glue = Glue {
            items: &format!(
                r#"include!("model.rs"); #[repr(C)] pub struct Memory(model::Arena, {field});"#
            ),
            keeps_memory: has_state,
            start: "",
            load: &format!(
                "{spoil} memory.0.inputs_mut(#[inline(always)] |bytes| port.read(bytes));"
            ),
            run: &run(&format!("&mut memory.0{argument}")),
            store: "memory.0.outputs(#[inline(always)] |bytes| port.write(bytes));",
        };
        Ok(Self {
            name: name.into(),
            input_bytes,
            first_input_bytes: input_bytes,
            harness_bytes: 0,
            row_bytes: None,
            listens: false,
            output_bytes: program.outputs().iter().map(Port::bytes).sum(),
            memory_bytes: program.arena_bytes() + program.state_bytes(),
            files: glue.beside(Files::from_iter(program.files("model")?)),
        })
    }

    /// One step of SGD on an f32 model for each case, with softmax cross-entropy. Case `n` has
    /// label `n` modulo the classes. Its output is the loss and then every parameter, as f32.
    pub fn training(name: &str, model: &Model) -> Result<Self> {
        let network = Sequential::from_graph(&model.graph)?;
        let parameters: Vec<_> = network.parameters.iter().flat_map(|p| p.to_le_bytes()).collect();
        let glue = Glue {
            items: &format!(
                "{} const RATE: f32 = {:?}; mod trainer; pub use trainer::Memory;",
                network.source("Net"),
                Self::RATE
            ),
            keeps_memory: true,
            start: "memory.start();",
            load: "port.read(&mut memory.input);",
            run: "memory.step();",
            store: "port.write(&[memory.loss]);
                port.write(thumbnet::net::Network::parameters(&memory.net));",
        };
        let input_bytes = 4 * network.plan().input().values();
        Ok(Self {
            name: name.into(),
            input_bytes,
            first_input_bytes: input_bytes,
            harness_bytes: 0,
            row_bytes: None,
            listens: false,
            output_bytes: 4 + parameters.len(),
            memory_bytes: input_bytes + parameters.len() + 4 * network.plan().workspace(),
            files: glue.beside(Files::from([
                ("trainer.rs".into(), include_bytes!("../../harness/trainer.rs").into()),
                ("parameters.bin".into(), parameters),
            ])),
        })
    }

    /// A function written by hand. `source` defines `pub fn run(arena: &mut [u32; WORDS])`, which
    /// finds its input and leaves its output in these ranges of bytes.
    pub fn function(source: &str, words: usize, input: Range<usize>, output: Range<usize>) -> Self {
        let bytes = "unsafe { &mut *memory.as_mut_ptr().cast::<[u8; size_of::<Memory>()]>() }";
        let glue = Glue {
            items: &format!("mod function {{ {source} }} pub type Memory = [u32; {words}];"),
            keeps_memory: false,
            start: "",
            load: &format!("port.read(&mut {bytes}[{input:?}]);"),
            run: "function::run(memory);",
            store: &format!("port.write(&{bytes}[{output:?}]);"),
        };
        Self {
            name: "the function".into(),
            input_bytes: input.len(),
            first_input_bytes: input.len(),
            harness_bytes: 0,
            row_bytes: None,
            listens: false,
            output_bytes: output.len(),
            memory_bytes: 4 * words,
            files: glue.beside(Files::new()),
        }
    }

    /// The size of one case's input.
    pub fn input_bytes(&self) -> usize {
        self.input_bytes
    }

    /// The size of the first case's input, which differs in a stream.
    pub fn first_input_bytes(&self) -> usize {
        self.first_input_bytes
    }

    /// The size of one case's output.
    pub fn output_bytes(&self) -> usize {
        self.output_bytes
    }

    pub(crate) fn listens(&self) -> bool {
        self.listens
    }

    pub(crate) fn first_case<'a>(&self, input: &'a [u8]) -> &'a [u8] {
        input.get(..self.first_input_bytes).unwrap_or(input)
    }

    /// The whole cases in `input`.
    pub(crate) fn cases<'a>(&self, input: &'a [u8]) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let (first, later) = input.split_at_checked(self.first_input_bytes).unzip();
        first.into_iter().chain(later.unwrap_or_default().chunks_exact(self.input_bytes.max(1)))
    }

    /// What the size of an input must be a multiple of. A stream's last rows may give no answer.
    pub(super) fn input_unit(&self) -> usize {
        self.row_bytes.unwrap_or(self.input_bytes)
    }

    pub(super) fn constant_bytes(&self) -> usize {
        self.files.iter().filter(|file| !file.0.ends_with(".rs")).map(|file| file.1.len()).sum()
    }
}

/// A loop that evaluates `slice` until it is true, with a mark after each time.
fn until(slice: &str) -> String {
    format!(
        "loop {{ let is_done = {slice}; crate::layer_done::<true>(); if is_done {{ break; }} }}"
    )
}

/// The bodies of the functions that the harness calls, which see `memory` and `port`.
struct Glue<'a> {
    /// Defines `Memory`.
    items: &'a str,
    keeps_memory: bool,
    start: &'a str,
    load: &'a str,
    run: &'a str,
    store: &'a str,
}

impl Glue<'_> {
    fn beside(&self, mut files: Files) -> Files {
        let Self { items, keeps_memory, start, load, run, store } = self;
        let source = format!(
            r#"{items}
            pub const KEEPS_MEMORY: bool = {keeps_memory};
            pub extern "C" fn start(#[allow(unused)] memory: &mut Memory) {{ {start} }}
            pub extern "C" fn run(memory: &mut Memory) {{ {run} }}
            #[unsafe(link_section = ".harness.code")]
            pub extern "C" fn load(memory: &mut Memory, port: &mut crate::Port) {{ {load} }}
            #[unsafe(link_section = ".harness.code")]
            pub extern "C" fn store(memory: &mut Memory, port: &mut crate::Port) {{ {store} }}
            "#
        );
        files.insert("mod.rs".into(), source.into());
        files
    }
}
