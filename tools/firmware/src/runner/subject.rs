//! What the harness runs.

use std::ops::Range;

use thumbnet_build::Model;
use thumbnet_build::compile::{Goal, Program};

use thumbnet_build::network::Sequential;

use crate::{Cpu, Files, Result};

/// A model, a training step or a function, ready to be linked with the harness.
#[derive(Clone, Debug)]
pub struct Subject {
    /// What errors call it.
    pub name: String,
    pub(super) input_bytes: usize,
    pub(super) output_bytes: usize,
    pub(super) memory_bytes: usize,
    /// `mod.rs` has what the harness's `subject!` macro asks for.
    pub(super) files: Files,
}

impl Subject {
    /// The learning rate of [`Self::training`].
    pub const RATE: f32 = 0.01;

    /// Inference with a model, compiled for `cpu`.
    pub fn model(name: &str, model: &Model, cpu: Cpu, goal: Goal) -> Result<Self> {
        Self::program(name, &model.compile(cpu.backend(), goal)?)
    }

    /// Inference with a compiled model. A case is its raw inputs, one after another.
    /// If it has state, the cases are consecutive calls from reset.
    pub fn program(name: &str, program: &Program) -> Result<Self> {
        Self::calling(name, program, "run_with", ", #[inline(always)] |_| crate::layer_done()")
    }

    /// The same, asking each step for one row at a time.
    pub fn row_by_row(name: &str, program: &Program) -> Result<Self> {
        Self::calling(name, program, "run_row_by_row", "")
    }

    fn calling(
        name: &str,
        program: &Program,
        function: &str,
        more_arguments: &str,
    ) -> Result<Self> {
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
            run: &format!("model::{function}(&mut memory.0{argument}{more_arguments});"),
            store: "memory.0.outputs(#[inline(always)] |bytes| port.write(bytes));",
        };
        Ok(Self {
            name: name.into(),
            input_bytes: program.inputs().iter().map(|port| port.bytes()).sum(),
            output_bytes: program.outputs().iter().map(|port| port.bytes()).sum(),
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
            output_bytes: output.len(),
            memory_bytes: 4 * words,
            files: glue.beside(Files::new()),
        }
    }

    /// The size of one case's input.
    pub fn input_bytes(&self) -> usize {
        self.input_bytes
    }

    /// The size of one case's output.
    pub fn output_bytes(&self) -> usize {
        self.output_bytes
    }

    pub(crate) fn first_case<'a>(&self, input: &'a [u8]) -> &'a [u8] {
        input.get(..self.input_bytes).unwrap_or(input)
    }

    pub(super) fn constant_bytes(&self) -> usize {
        self.files.iter().filter(|file| !file.0.ends_with(".rs")).map(|file| file.1.len()).sum()
    }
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
