//! Turns a graph into steps in one arena, then runs them on the host or writes them as Rust.
//!
//! [`Model::compile`] fuses nodes, lowers each to calls of `thumbnet`'s steps, and plans the
//! arena. The [`Program`] is then [emitted](Program::emit) or, through a [`Runner`], executed.

use std::env;

use crate::backend::Target;
use crate::error::invalid;
use crate::graph::Graph;
use crate::memory::Schedule;
use crate::ops::operator::Site;
use crate::passes::fuse::{self, Fused};
use crate::passes::prune::prune;
use crate::{Error, Model, Refusal, Result};

pub use crate::backend::{Backend, Goal};
pub use crate::emit::{Runner, Tracer};
pub use crate::program::{Channel, Port, Program, StepSummary};
pub use crate::tensor::real_values;

impl Model {
    /// Compiles the model for one family of cores. Nodes that no output needs are dropped.
    pub fn compile(&self, backend: Backend, goal: Goal) -> Result<Program> {
        self.validate()?;
        let mut graph = prune(&self.graph);
        let steps = fuse::fuse(&mut graph);
        self.lower(&graph, &steps, backend, goal)
    }

    /// Compiles the model for the host.
    pub fn runner(&self) -> Result<Runner> {
        self.compile(Backend::Portable, Goal::Speed).map(Runner::new)
    }

    /// Compiles the model for the host, one step for each node.
    pub fn tracer(&self) -> Result<Tracer> {
        self.validate()?;
        let mut graph = self.graph.clone();
        let steps = fuse::unfused(&mut graph);
        self.lower(&graph, &steps, Backend::Portable, Goal::Speed).map(Tracer::new)
    }

    /// From a `build.rs`: compiles the model for the target being built, as the module that
    /// `thumbnet::include_model!(name)` includes.
    pub fn emit(&self, name: &str) -> Result<()> {
        self.emit_with(name, Goal::Speed)
    }

    /// [`emit`](Self::emit), with a choice between speed and the smallest flash.
    pub fn emit_with(&self, name: &str, goal: Goal) -> Result<()> {
        let (Ok(target), Some(folder)) = (env::var("TARGET"), env::var_os("OUT_DIR")) else {
            return Err(invalid!(
                "TARGET and OUT_DIR are not set: call `emit` from build.rs, or use `compile`"
            ));
        };
        if env::var("CARGO_CFG_TARGET_ENDIAN").is_ok_and(|order| order != "little") {
            return Err(invalid!("{target} is big-endian, and weights are stored little-endian"));
        }
        let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
        self.compile(Backend::for_target(&target, &flags), goal)?.emit(name, folder).map(drop)
    }

    /// Lowers and places `steps`, which stand for this model's nodes and whose tensors are in `graph`.
    fn lower(
        &self,
        graph: &Graph,
        steps: &[Fused],
        backend: Backend,
        goal: Goal,
    ) -> Result<Program> {
        let cost = self.graph.cost();
        let tensors = graph.inputs.iter().chain(steps.iter().flat_map(|step| &step.node.outputs));
        let largest = tensors.map(|&id| graph[id].bytes()).max().unwrap_or(0);
        let target = &Target::new(backend, goal, cost.macs, cost.parameters, largest);
        let (mut schedule, mut refusals) = (Schedule::new(graph, steps), Vec::new());
        for step @ Fused { node, pool, .. } in steps {
            let (inputs, outputs) = (graph.all(&node.inputs), graph.all(&node.outputs));
            match node.op.operator().lower(&Site { inputs, outputs, pools: *pool, target }) {
                Ok(lowered) if refusals.is_empty() => schedule.add(step, lowered),
                Ok(_) => {}
                Err(reason) => {
                    let (node, operator) = (node.name.clone(), node.op.name().to_owned());
                    refusals.push(Refusal { node, operator, reason });
                }
            }
        }
        if !refusals.is_empty() {
            return Err(Error::Unsupported(refusals));
        }
        Ok(schedule.place(self, backend))
    }
}
