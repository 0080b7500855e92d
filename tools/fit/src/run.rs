//! A model's answers for many examples.

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use thumbnet_build::compile::Options;
use thumbnet_build::compile::Runner;
use thumbnet_build::signal::{Front, Listener};
use thumbnet_build::{Model, Task};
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

/// As [`outputs_in_batches`], with the examples that the outputs are for. A model with state and a
/// front end hears each take from a reset, and its answer is the one that comes nearest to an event.
pub fn answer(model: &Model, examples: Examples, cpu: Option<Cpu>) -> Result<(Examples, Vec<f32>)> {
    let Some(takes) = examples.outline().takes.as_ref().filter(|_| !model.graph.states.is_empty())
    else {
        let outputs = outputs_in_batches(model, &examples, cpu)?;
        return Ok((examples, outputs));
    };
    ensure!(
        cpu.is_none(),
        "the model has state; `thumbnet listen --cpu` runs it on a recording in firmware"
    );
    let (listener, firsts) = (model.listener(Options::new())?, takes.firsts());
    let background = model.about.events.as_ref().map_or(&[][..], |events| &events.background);
    let width = model.graph[model.graph.outputs[0]].values();
    let is_watched = |score: &usize| match &model.about.task {
        Task::Classify(names) => !background.contains(&names[score + names.len() - width]),
        _ => true,
    };
    let nearness = |output: &[f32]| {
        (0..width).filter(is_watched).map(|score| output[score]).fold(f32::MIN, f32::max)
    };
    let hear = |listener: &mut Listener, &example: &usize| {
        let (take, front) = (takes.of(example), &takes.front);
        let margin = if let Front::Audio(_) = front { listener.listening().delay } else { 0 };
        let mut stored = Vec::new();
        listener.reset();
        listener.push(
            &take.stretch(front, -(margin as isize), take.length(front) + 2 * margin),
            |heard| stored.extend(heard.output),
        );
        let (runner, outputs) = (listener.runner(), listener.runner().decode(&stored)?);
        let nearest = outputs
            .chunks(runner.output_values())
            .max_by(|a, b| nearness(a).total_cmp(&nearness(b)));
        Ok(nearest.with_context(|| format!("{} is too short for an answer", take.file))?[..width]
            .to_vec())
    };
    let outputs = firsts.par_iter().map_with(listener, hear).collect::<Result<Vec<_>>>()?.concat();
    Ok((examples.subset(&firsts), outputs))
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
    pub fn run(model: &Model, mut data: Dataset) -> Result<Self> {
        if data.takes.as_ref().is_some_and(|takes| takes.other_front == model.about.front) {
            data = data.summarised()?.unwrap_or(data);
        }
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
