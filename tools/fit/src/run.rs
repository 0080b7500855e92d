//! A model's answers for many examples.

use anyhow::Result;
use rayon::prelude::*;
use thumbnet_build::Model;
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
