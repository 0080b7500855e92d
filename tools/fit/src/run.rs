//! A model's answers for many examples.

use anyhow::Result;
use rayon::prelude::*;
use thumbnet_build::Model;
use thumbnet_data::{Dataset, Score};
use thumbnet_firmware::Cpu;

/// Examples that one thread takes at a time.
const BATCH: usize = 256;

/// The real values of the model's first output for each of `inputs`, computed on the host or by
/// firmware for `cpu` in QEMU.
pub fn outputs(model: &Model, inputs: &[f32], cpu: Option<Cpu>) -> Result<Vec<f32>> {
    let runner = model.runner()?;
    let all = match cpu {
        Some(cpu) => {
            runner.decode(&thumbnet_firmware::run(model, cpu, &runner.encode(inputs)?)?)?
        }
        None => {
            let batches = inputs.par_chunks(BATCH * runner.input_values());
            let run = batches.map_with(runner.clone(), |runner, batch| runner.run(batch));
            run.collect::<Result<Vec<_>, _>>()?.concat()
        }
    };
    let first = model.graph[model.graph.outputs[0]].values();
    Ok(all.chunks(runner.output_values()).flat_map(|case| &case[..first]).copied().collect())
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
