//! `thumbnet attach`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use thumbnet_build::signal::Attachment;

use crate::files::{Files, Kind};

#[derive(clap::Args)]
pub struct Args {
    /// A .safetensors, .tflite or .onnx file
    model: PathBuf,
    #[command(flatten)]
    import: crate::import::Import,
    /// A TOML file of the front end, the classes and the event rule
    #[arg(long, value_name = "FILE")]
    front: PathBuf,
    /// Where to save the model, as .safetensors
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let mut files = Files::default();
    let model = files.open_model(&args.model, &args.import)?;
    files.reads([&args.front]);
    let out = files.output(&args.out, Kind::Model)?;
    let model = (model.attach(Attachment::open(&args.front)?)).with_context(|| {
        format!("{} does not fit {}", args.front.display(), args.model.display())
    })?;
    out.save(&model)?;
    if let Some(front) = &model.about.front {
        eprintln!("wrote {}, which takes {front}", args.out.display());
    }
    Ok(())
}
