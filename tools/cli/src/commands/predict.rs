//! `thumbnet predict`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use thumbnet_build::Task;
use thumbnet_data::{Answer, Expected, Source};
use thumbnet_firmware::Cpu;

#[derive(clap::Args)]
pub struct Args {
    /// A .safetensors, .tflite or .onnx file
    model: PathBuf,
    #[command(flatten)]
    import: crate::import::Import,
    /// Add a column for each of the model's outputs
    #[arg(long)]
    scores: bool,
    /// Run the model as firmware for this core, in QEMU
    #[arg(long)]
    cpu: Option<Cpu>,
    #[command(flatten)]
    source: Source,
}

/// Prints CSV, with a line for each example.
pub fn run(args: Args) -> Result<()> {
    let model = args.import.open(&args.model)?;
    let (expected, task) = (Expected::of(&model)?, &model.about.task);

    let examples = args.source.examples_for(&expected, false)?;
    let (examples, outputs) = thumbnet_fit::answer(&model, examples, args.cpu)?;

    let (width, given) = (expected.outputs, &args.source.options.classes);
    let numbers = Vec::from_iter((0..width).map(|output| output.to_string()));
    let prefixed = |prefix: &str, names: &[String]| {
        Vec::from_iter(names.iter().map(|it| format!("{prefix} {it}")))
    };
    // The heading and choices of the answer, and the headings of the outputs.
    let (answer, headings) = match task {
        Task::Classify(names) => {
            // One score for two classes is the second's.
            (Some(("class", names.clone())), prefixed("score", &names[names.len() - width..]))
        }
        Task::Regress(names) => (None, names.clone()),
        Task::Cluster => {
            (Some(("cluster", numbers.clone())), prefixed("squared distance", &numbers))
        }
        Task::Anomaly { .. } => {
            (Some(("state", vec!["normal".into(), "anomalous".into()])), vec!["score".into()])
        }
        Task::Unknown if !given.is_empty() => {
            ensure!(
                given.len() == width.max(2),
                "--classes has {} names for {width} outputs",
                given.len()
            );
            (Some(("class", given.clone())), prefixed("output", &numbers))
        }
        Task::Unknown => {
            ((width > 1).then(|| ("largest", numbers.clone())), prefixed("output", &numbers))
        }
    };
    let shown = if args.scores || answer.is_none() || width == 1 { width } else { 0 };

    let mut csv = csv::Writer::from_writer(Vec::new());
    let (files, origins) = (examples.files(), examples.origins());
    let place = match (files, origins) {
        ([], []) => "example",
        ([], _) => "row",
        _ => "file",
    };
    let takes = examples.outline().takes.as_ref();
    let start = takes.map(|takes| if takes.front.rate().is_some() { "time" } else { "reading" });
    let heading = answer.iter().map(|answer| answer.0);
    let headings = [place]
        .into_iter()
        .chain(heading)
        .chain(headings[..shown].iter().map(|it| &**it))
        .chain(start);
    csv.write_record(headings.map(as_text))?;
    let rule = Answer::rule(task, width, &outputs);
    for (index, output) in outputs.chunks(width).enumerate() {
        let number = || origins.get(index).map_or(index + 1, |origin| origin.last).to_string();
        let place = files.get(index).map_or_else(number, |file| as_text(file));
        let choice = answer.iter().map(|(_, names)| as_text(&names[rule.of(output)]));
        csv.write_record(
            [place]
                .into_iter()
                .chain(choice)
                .chain(output[..shown].iter().map(f32::to_string))
                .chain(takes.map(|takes| (takes.time(index) as f32).to_string())),
        )?;
    }
    print!("{}", String::from_utf8(csv.into_inner()?)?);
    Ok(())
}

/// A name as a cell that no spreadsheet will run as a formula. A leading apostrophe marks text.
fn as_text(name: &str) -> String {
    let is_formula = name.trim_start().starts_with(['=', '+', '-', '@'])
        && name.len() > 1
        && !name.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{name}") } else { name.into() }
}
