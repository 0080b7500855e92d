//! `thumbnet eval`.

use std::path::PathBuf;

use anyhow::Context;
use serde_json::{Value, json};
use thumbnet_build::Model;
use thumbnet_data::{Score, Source};
use thumbnet_firmware::Cpu;

#[derive(clap::Args)]
pub struct Args {
    /// A .safetensors, .tflite or .onnx file
    model: PathBuf,
    /// Run the model as firmware for this core, in QEMU
    #[arg(long)]
    cpu: Option<Cpu>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: Source,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let model = Model::open(&args.model)?;
    let data = args.source.read_for(&model)?;
    let outputs = thumbnet_fit::outputs(&model, &data.inputs, args.cpu)?;
    let score = Score::new(&model.about.task, &data, &outputs)
        .with_context(|| args.source.data.display().to_string())?;
    if args.json {
        println!("{}", to_json(&score));
    } else {
        println!("{score}");
    }
    Ok(())
}

fn to_json(score: &Score) -> Value {
    match score {
        Score::Classes { correct, total, names, confusion } => json!({
            "correct": correct,
            "total": total,
            "accuracy": score.accuracy(),
            "classes": names,
            "confusion": confusion,
        }),
        Score::Values { rmse, r2, total, targets } => {
            let targets = targets.iter().map(
                |(name, errors)| json!({"name": name, "rmse": errors.rmse(), "r2": errors.r2()}),
            );
            json!({"rmse": rmse, "r2": r2, "total": total, "targets": Value::from_iter(targets)})
        }
        Score::Groups { groups, mean_score, total } => {
            json!({"groups": Value::from_iter(groups.iter().cloned()), "mean_score": mean_score, "total": total})
        }
    }
}
