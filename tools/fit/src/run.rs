//! A model's answers for many examples.

use anyhow::Result;
use rayon::prelude::*;
use thumbnet_build::Model;
use thumbnet_build::compile::Runner;
use thumbnet_data::{Dataset, Examples, Score};
use thumbnet_firmware::Cpu;

/// Cases that one thread takes at a time: few, so that a short run of a large model is shared too.
const BATCH: usize = 8;

/// [`Runner::run_raw`], on every core unless a case carries on from the one before.
pub fn run_raw(runner: &mut Runner, input: &[u8]) -> Result<Vec<u8>> {
    in_parallel(runner, input, runner.input_bytes(), Runner::run_raw)
}

fn in_parallel<T: Clone + Send + Sync>(
    runner: &mut Runner,
    input: &[T],
    case: usize,
    run: impl Fn(&mut Runner, &[T]) -> thumbnet_build::Result<Vec<T>> + Send + Sync,
) -> Result<Vec<T>> {
    if runner.has_memory() {
        return Ok(run(runner, input)?);
    }
    let parts = input.par_chunks(BATCH * case).map_with(runner.clone(), run);
    Ok(parts.collect::<Result<Vec<_>, _>>()?.concat())
}

/// The real values of the model's first output for each of `inputs`, computed on the host or by
/// firmware for `cpu` in QEMU. For a model with state, they are consecutive calls from a reset.
pub fn outputs(model: &Model, inputs: &[f32], cpu: Option<Cpu>) -> Result<Vec<f32>> {
    Ok(all_outputs(model, [inputs], cpu)?.swap_remove(0))
}

/// As [`outputs`], holding only some of the `examples` in memory at a time.
pub fn outputs_in_batches(
    model: &Model,
    examples: &Examples,
    cpu: Option<Cpu>,
) -> Result<Vec<f32>> {
    Ok(all_outputs(model, examples.batches(), cpu)?.swap_remove(0))
}

/// As [`outputs`], for each of the model's outputs and over all these `batches` of inputs.
pub fn all_outputs(
    model: &Model,
    batches: impl IntoIterator<Item = impl AsRef<[f32]>>,
    cpu: Option<Cpu>,
) -> Result<Vec<Vec<f32>>> {
    let (mut runner, graph) = (model.runner()?, &model.graph);
    let (has_state, mut batches) = (!graph.states.is_empty(), batches.into_iter());
    let mut outputs = vec![Vec::new(); graph.outputs.len()];
    while let Some(inputs) = batches.next() {
        let inputs = inputs.as_ref();
        let cases = match cpu {
            Some(cpu) => {
                let mut raw = runner.encode(inputs)?;
                // Each run of the emulator starts from a reset.
                for inputs in batches.by_ref().take(if has_state { usize::MAX } else { 0 }) {
                    raw.extend(runner.encode(inputs.as_ref())?);
                }
                runner.decode(&thumbnet_firmware::run(model, cpu, &raw)?)?
            }
            None => {
                let case = runner.input_values();
                in_parallel(&mut runner, inputs, case, Runner::run)?
            }
        };
        for case in cases.chunks(runner.output_values()) {
            let mut values = case.iter();
            for (output, &id) in outputs.iter_mut().zip(&graph.outputs) {
                output.extend(values.by_ref().take(graph[id].values()));
            }
        }
    }
    Ok(outputs)
}

/// A model's answers for some examples, and their marks.
#[derive(Clone, Debug)]
pub struct Trial {
    /// The examples.
    pub data: Dataset,
    /// The first output for each of them, back to back.
    pub outputs: Vec<f32>,
    /// The marks.
    pub score: Score,
}

impl Trial {
    /// Runs `model` on the host.
    pub fn run(model: &Model, data: Dataset) -> Result<Self> {
        let outputs = outputs(model, &data.inputs, None)?;
        Self::mark(model, data, outputs)
    }

    /// Marks `outputs` that `model` gave elsewhere.
    pub fn mark(model: &Model, data: Dataset, outputs: Vec<f32>) -> Result<Self> {
        Ok(Self { score: Score::new(&model.about.task, &data, &outputs)?, data, outputs })
    }

    /// The output for each example.
    pub fn each_output(&self) -> std::slice::ChunksExact<'_, f32> {
        self.outputs.chunks_exact(self.outputs.len() / self.data.len())
    }
}
