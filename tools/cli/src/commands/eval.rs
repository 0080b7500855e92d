//! `thumbnet eval`.

use std::path::PathBuf;

use anyhow::Context;
use serde_json::{Value, json};
use thumbnet_build::Model;
use thumbnet_data::{Score, Source};
use thumbnet_firmware::Cpu;
use thumbnet_fit::{Report, Trial};

use super::train::check_destination;
use crate::board::Target;

#[derive(clap::Args)]
pub struct Args {
    /// A .safetensors, .tflite or .onnx file
    model: PathBuf,
    /// Run the model as firmware for this core, in QEMU
    #[arg(long, conflicts_with = "board")]
    cpu: Option<Cpu>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Write an HTML page about the model and its mistakes
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    board: Target,
    #[command(flatten)]
    source: Source,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let (mut model, path) = (Model::open(&args.model)?, &args.source.data);
    if let Some(report) = &args.report {
        check_destination(report, &[&args.model, path])?;
    }
    let mut board = args.board.is_given().then(|| args.board.connect(&model)).transpose()?;
    if let Some(board) = &mut board {
        // The board may have been taught more classes.
        model = board.model()?;
    }
    let data = args.source.read_for(&model)?;
    let outputs = match &mut board {
        Some(board) => board.outputs(&data.inputs)?,
        None => thumbnet_fit::outputs(&model, &data.inputs, args.cpu)?,
    };
    let trial = Trial::mark(&model, data, outputs).with_context(|| path.display().to_string())?;
    if args.json {
        println!("{}", to_json(&trial.score));
    } else {
        println!("{}", trial.score);
    }
    if let Some(report) = &args.report {
        let title = path.file_name().unwrap_or_default().to_string_lossy();
        let trials = &[("All data", &trial)];
        Report { title: &title, model: &model, curve: &[], trials, selection: None }
            .save(report)?;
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
