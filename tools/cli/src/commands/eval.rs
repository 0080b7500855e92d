//! `thumbnet eval`.

use std::path::PathBuf;

use anyhow::Context;
use thumbnet_data::{Expected, Novelty, Source};
use thumbnet_firmware::Cpu;
use thumbnet_fit::{Report, Trial};

use crate::board::Target;
use crate::files::{Files, Kind};
use crate::scores::{details, scope, to_json};

#[derive(clap::Args)]
pub struct Args {
    /// A .safetensors, .tflite or .onnx file
    model: PathBuf,
    #[command(flatten)]
    import: crate::import::Import,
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
    let (mut files, path) = (Files::default(), &args.source.data);
    let mut model = files.open_model(&args.model, &args.import)?;
    files.reads(args.source.paths());
    files.reads(&args.board.state);
    let report = files.optional(args.report.as_ref(), Kind::Report)?;
    let mut board = args.board.is_given().then(|| args.board.connect(&model)).transpose()?;
    if let Some(board) = &mut board {
        // The board may have been taught more classes.
        model = board.model()?;
    }
    let examples = args.source.examples_for(&Expected::of(&model)?, true)?;
    let (examples, outputs) = match &mut board {
        Some(board) => {
            let batches = examples.batches().map(|inputs| board.outputs(&inputs));
            let outputs = batches.collect::<anyhow::Result<Vec<_>>>()?.concat();
            (examples, outputs)
        }
        None => thumbnet_fit::answer(&model, examples, args.cpu)?,
    };
    let score =
        examples.score(&model.about.task, &outputs).with_context(|| path.display().to_string())?;
    let novelty = Novelty::of(examples.outline(), &model.about);
    if args.json {
        let mut json = to_json(&score);
        if let Some(Novelty::Groups { new, known, .. }) = novelty {
            (json["new_groups"], json["known_groups"]) = (new.into(), known.into());
        }
        println!("{json}");
    } else {
        println!("{score}{}{}", scope(novelty.as_ref()), details(&score));
    }
    if let Some(report) = report {
        let title = path.file_name().unwrap_or_default().to_string_lossy();
        let trials = &[("All data", &Trial { data: examples.into_dataset()?, outputs, score })];
        let page = Report { title: &title, model: &model, curve: &[], trials, selection: None };
        report.write(page.html()?)?;
    }
    Ok(())
}
