//! `thumbnet quantize`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use thumbnet::window::Shape;
use thumbnet_build::quantize::quantize;
use thumbnet_build::{Model, Task};
use thumbnet_data::{Answer, Dataset, Score, Source, Targets};

/// Ranges hardly move after this many examples.
const CALIBRATION_EXAMPLES: usize = 10_000;

#[derive(clap::Args)]
#[command(after_help = "DATA may also be a .bin file of raw inputs, as `thumbnet run` takes them.")]
pub struct Args {
    /// An f32 model: .safetensors, .tflite or .onnx
    model: PathBuf,
    #[command(flatten)]
    data: Source,
    /// Where to write the int8 model, a .safetensors file
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// The most points of accuracy, or of R² as a percentage, that may be lost
    #[arg(long, value_name = "POINTS", default_value_t = 1.0)]
    max_drop: f64,
}

pub fn run(args: Args) -> Result<()> {
    ensure!(
        !args.out.extension().is_some_and(|kind| kind == "tflite" || kind == "onnx"),
        "{}: the int8 model is a .safetensors file, so give --out that extension",
        args.out.display()
    );
    if let Ok(out) = args.out.canonicalize() {
        let is_out = |path: &PathBuf| path.canonicalize().is_ok_and(|path| path == out);
        let overwrites = is_out(&args.model) || is_out(&args.data.data);
        ensure!(!overwrites, "{}: --out would replace an input", args.out.display());
    }
    let model = Model::open(&args.model)?;
    let data = read(&args.data, &model)?;
    let spread = data.examples().step_by(data.len().div_ceil(CALIBRATION_EXAMPLES).max(1));
    let int8 = quantize(&model, &spread.collect::<Vec<_>>().concat())
        .map_err(|error| error.in_file(&args.model))?;

    let outputs = |model| thumbnet_fit::outputs(model, &data.inputs, None);
    let (before, after) = (outputs(&model)?, outputs(&int8)?);
    let drop = compare(&model.about.task, &data, &before, &after)?;
    ensure!(
        drop <= args.max_drop + 1e-9,
        "int8 loses {drop:.2} points, and --max-drop allows {}, so nothing was written; keep the \
         f32 model, or accept the loss with --max-drop {}",
        args.max_drop,
        drop.ceil()
    );
    int8.save(&args.out)?;
    eprintln!("wrote {}", args.out.display());
    Ok(())
}

fn read(source: &Source, model: &Model) -> Result<Dataset> {
    let path = &source.data;
    if path.extension().is_none_or(|kind| kind != "bin") {
        return source.read_for(model);
    }
    let raw = || {
        let runner = model.runner()?;
        let (bytes, case) = (std::fs::read(path)?, runner.input_bytes());
        ensure!(
            !bytes.is_empty() && bytes.len().is_multiple_of(case),
            "{} bytes are not a whole number of inputs of {case} bytes",
            bytes.len()
        );
        ensure!(
            model.about.scaling.is_none() && case == 4 * runner.input_values(),
            "the model does not take plain f32 inputs; give it a table, array or images"
        );
        let values = bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        Ok(Dataset::new(Shape::flat(runner.input_values()), values, Targets::None))
    };
    raw().with_context(|| path.display().to_string())
}

/// Prints how the two models do, and gives the points that int8 loses.
fn compare(task: &Task, data: &Dataset, before: &[f32], after: &[f32]) -> Result<f64> {
    if data.targets != Targets::None && !matches!(task, Task::Cluster | Task::Anomaly { .. }) {
        let (before, after) = (Score::new(task, data, before)?, Score::new(task, data, after)?);
        println!("f32:  {before}\nint8: {after}");
        let points = |score: &Score| match *score {
            Score::Values { r2, .. } => 100.0 * f64::from(r2),
            _ => 100.0 * score.accuracy().unwrap_or_default(),
        };
        return Ok(points(&before) - points(&after));
    }
    // With no right answers, the f32 model's stand in for them.
    let width = before.len() / data.len();
    let (share, measure) = if matches!(task, Task::Unknown | Task::Regress(_)) {
        (unexplained(before, after, width), "of the variance of f32's outputs")
    } else {
        let rule = Answer::rule(task, width, before);
        let pairs = before.chunks(width).zip(after.chunks(width));
        let changed = pairs.filter(|(before, after)| rule.of(before) != rule.of(after)).count();
        (changed as f64 / data.len() as f64, "of f32's answers")
    };
    println!("int8 keeps {:.2}% {measure} ({} examples)", 100.0 * (1.0 - share), data.len());
    Ok(100.0 * share)
}

/// The squared error of `after`, as a share of the variance of the `width` columns of `before`.
fn unexplained(before: &[f32], after: &[f32], width: usize) -> f64 {
    let square = |a: f32, b: f64| (f64::from(a) - b).powi(2);
    let error: f64 = before.iter().zip(after).map(|(&a, &b)| square(a, b.into())).sum();
    let variance = |column: usize| {
        let values = before[column..].iter().step_by(width);
        let mean = values.clone().map(|&value| f64::from(value)).sum::<f64>() / values.len() as f64;
        values.map(|&value| square(value, mean)).sum::<f64>()
    };
    (error / (0..width).map(variance).sum::<f64>().max(f64::MIN_POSITIVE)).min(1.0)
}
