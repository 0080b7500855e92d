//! `thumbnet predict`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use thumbnet_build::{Model, Task};
use thumbnet_data::{Answer, Expected, Source};
use thumbnet_firmware::Cpu;

#[derive(clap::Args)]
pub struct Args {
    /// A .safetensors, .tflite or .onnx file
    model: PathBuf,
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
    let model = Model::open(&args.model)?;
    let (expected, task) = (Expected::of(&model)?, &model.about.task);

    let data = args.source.read_as(&expected, false)?;
    let outputs = thumbnet_fit::outputs(&model, &data.inputs, args.cpu)?;

    let (width, given) = (expected.outputs, &args.source.options.classes);
    let numbers = Vec::from_iter((0..width).map(|output| output.to_string()));
    let prefixed = |prefix: &str, names: &[String]| {
        Vec::from_iter(names.iter().map(|it| format!("{prefix} {it}")))
    };
    // The heading and choices of the answer, and the headings of the outputs.
    let (answer, headings) = match task {
        Task::Classify(names) => (Some(("class", names.clone())), prefixed("score", names)),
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
    let place = if data.origins.is_empty() { "example" } else { "row" };
    let heading = answer.iter().map(|answer| answer.0);
    csv.write_record(
        [place].into_iter().chain(heading).chain(headings[..shown].iter().map(String::as_str)),
    )?;
    let rule = Answer::rule(task, width, &outputs);
    for (index, output) in outputs.chunks(width).enumerate() {
        let place = data.origins.get(index).map_or(index + 1, |origin| origin.last).to_string();
        let choice = answer.iter().map(|(_, names)| names[rule.of(output)].clone());
        csv.write_record(
            [place].into_iter().chain(choice).chain(output[..shown].iter().map(f32::to_string)),
        )?;
    }
    match std::io::Write::write_all(&mut std::io::stdout(), &csv.into_inner()?) {
        // The reader, such as `head`, has what it wants.
        Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}
