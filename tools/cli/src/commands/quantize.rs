//! `thumbnet quantize`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use thumbnet::window::Shape;
use thumbnet_build::Model;
use thumbnet_build::quantize::{quantize, quantize_int16};
use thumbnet_data::{Dataset, Examples, Expected, Source, Targets};
use thumbnet_fit::Int8Loss;

use crate::files::{Files, Kind};
use crate::scores::details;

/// Ranges hardly move after this many examples.
const CALIBRATION_EXAMPLES: usize = 10_000;

#[derive(clap::Args)]
#[command(after_help = "DATA may also be a .bin file of raw inputs, as `thumbnet run` takes them.")]
pub struct Args {
    /// An f32 model: .safetensors, .tflite or .onnx
    model: PathBuf,
    #[command(flatten)]
    import: crate::import::Import,
    #[command(flatten)]
    data: Source,
    /// Where to write the quantized model, a .safetensors file
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// The most points that may be lost: of accuracy, of any class's recall, or of any output's R²
    #[arg(long, value_name = "POINTS", default_value_t = 1.0)]
    max_drop: f64,
    /// Make activations int16, with int8 weights: more exact, for twice the RAM
    #[arg(long)]
    int16: bool,
}

pub fn run(args: Args) -> Result<()> {
    let mut files = Files::default();
    let model = files.open_model(&args.model, &args.import)?;
    files.reads(args.data.paths());
    let out = files.output(&args.out, Kind::Model)?;
    let examples = read(&args.data, &model)?;
    // Reading lets far data through to a detector, which must flag it but not be calibrated on it.
    if let (Ok(expected), false) = (Expected::of(&model), args.data.options.extrapolate) {
        examples.check_range(&expected).with_context(|| args.data.data.display().to_string())?;
    }
    // A state reaches its true range only if no call is left out.
    let count = if model.graph.states.is_empty() { CALIBRATION_EXAMPLES } else { examples.len() };
    let sample = examples.sample(count);
    let attempt = |int16: bool| -> Result<(Model, Int8Loss)> {
        let quantize = if int16 { quantize_int16 } else { quantize };
        let quantized = quantize(&model, &sample).map_err(|error| error.in_file(&args.model))?;
        let loss = Int8Loss::measure(&model, &quantized, &examples)?;
        Ok((quantized, loss))
    };
    let (quantized, Int8Loss { scores, points, measure }) = attempt(args.int16)?;
    let name = if args.int16 { "int16" } else { "int8" };
    match scores {
        Some([before, after]) => {
            let width = name.len() + 1;
            println!(
                "{:width$} {before}{}\n{name}: {after}{}",
                "f32:",
                details(&before),
                details(&after)
            );
        }
        None => {
            println!(
                "{name} keeps {:.2}% of {measure} ({} examples)",
                100.0 - points,
                examples.len()
            )
        }
    }
    let is_allowed = |points: f64| points <= args.max_drop + 1e-9;
    if !is_allowed(points) {
        let advice = match (!args.int16).then(|| attempt(true).ok()).flatten() {
            Some((_, loss)) if is_allowed(loss.points) => {
                format!("use --int16, which loses {:.2}", loss.points.max(0.0))
            }
            Some((_, loss)) => format!("--int16 loses {:.2}, so keep the f32 model", loss.points),
            None => "keep the f32 model".to_owned(),
        };
        bail!(
            "{name} loses {points:.2} points of {measure}, and --max-drop allows {}, so nothing was \
             written; {advice}, or accept the loss with --max-drop {}",
            args.max_drop,
            points.ceil()
        );
    }
    out.save(&quantized)?;
    eprintln!("wrote {}", args.out.display());
    Ok(())
}

fn read(source: &Source, model: &Model) -> Result<Examples> {
    let path = &source.data;
    if path.extension().is_none_or(|kind| kind != "bin") {
        return source.examples_for(&Expected::of(model)?, true);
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
        Ok(Dataset::new(Shape::flat(runner.input_values()), values, Targets::None).into())
    };
    raw().with_context(|| path.display().to_string())
}
