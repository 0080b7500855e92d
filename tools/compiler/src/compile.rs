//! Turns a graph into steps in one arena, then runs them on the host or writes them as Rust.
//!
//! [`Model::compile`] fuses nodes, lowers each to calls of `thumbnet`'s steps, and plans the
//! arena. The [`Program`] is then [emitted](Program::emit) or, through a [`Runner`], executed.

use std::env;
use std::path::PathBuf;

use crate::error::invalid;
use crate::passes::fuse::{self, Steps};
use crate::passes::prune::prune;
use crate::search::Search;
use crate::signal::{Listening, prepared};
use crate::{Model, Result};

pub use crate::backend::Backend;
pub use crate::emit::{Runner, Tracer};
pub use crate::options::{Goal, Options};
pub use crate::program::{Channel, LayerRows, Port, Program, StepSummary, Stream};
pub use crate::tensor::real_values;

impl Model {
    /// Compiles the model for one family of cores. Nodes that no output needs are dropped.
    ///
    /// It gives the fastest program within any limits, or an error that says what the least is. A
    /// model with a front end becomes a stream that [listens](Program::listening).
    pub fn compile(&self, backend: Backend, options: impl Into<Options>) -> Result<Program> {
        let options = options.into();
        options.check()?;
        self.validate()?;
        let Some(front) = self.about.front.as_ref().filter(|_| !options.features) else {
            return self.search(backend, options, None);
        };
        let (model, own_nodes) = prepared(self, front);
        let listening = Listening::new(&model, front, options.hop);
        let options = options.hop(listening.every.saturating_mul(listening.rows));
        options.check().and(model.validate())?;
        let mut program = model.search(backend, options, Some(&listening))?;
        program.renumber_nodes(own_nodes);
        Ok(program)
    }

    fn search(
        &self,
        backend: Backend,
        options: Options,
        listening: Option<&Listening>,
    ) -> Result<Program> {
        let mut graph = prune(&self.graph);
        let steps = fuse::fuse(&mut graph);
        Search::new(self, &Steps { graph, steps }, backend, options).listening(listening).best()
    }

    /// Compiles the model for the host, without any front end.
    pub fn runner(&self) -> Result<Runner> {
        self.runner_with(Options::new())
    }

    /// [`runner`](Self::runner), with options. With a hop, its cases of input are rows.
    pub fn runner_with(&self, options: Options) -> Result<Runner> {
        self.compile(Backend::Portable, options.features()).map(Runner::new)
    }

    /// Compiles the model for the host, one step for each node.
    pub fn tracer(&self) -> Result<Tracer> {
        self.validate()?;
        let mut graph = self.graph.clone();
        let steps = fuse::unfused(&mut graph);
        Search::new(self, &Steps { graph, steps }, Backend::Portable, Options::new())
            .best()
            .map(Tracer::new)
    }

    /// From a `build.rs`: compiles the model for the target being built, as the module that
    /// `thumbnet::include_model!(name)` includes.
    pub fn emit(&self, name: &str) -> Result<()> {
        self.emit_with(name, Goal::Speed)
    }

    /// [`emit`](Self::emit), with [`Options`] or just a [`Goal`].
    pub fn emit_with(&self, name: &str, options: impl Into<Options>) -> Result<()> {
        let (folder, target) = (build_folder()?, env::var("TARGET").unwrap_or_default());
        let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
        self.compile(Backend::for_target(&target, &flags), options)?.emit(name, folder).map(drop)
    }
}

/// Where a `build.rs` puts modules for the target being built.
pub(crate) fn build_folder() -> Result<PathBuf> {
    let (Ok(target), Some(folder)) = (env::var("TARGET"), env::var_os("OUT_DIR")) else {
        return Err(invalid!(
            "TARGET and OUT_DIR are not set: call `emit` from build.rs, or use `compile`"
        ));
    };
    if env::var("CARGO_CFG_TARGET_ENDIAN").is_ok_and(|order| order != "little") {
        return Err(invalid!("{target} is big-endian, and weights are stored little-endian"));
    }
    Ok(folder.into())
}
