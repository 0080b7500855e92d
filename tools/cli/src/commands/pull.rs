//! `thumbnet pull`.

use std::path::PathBuf;

use anyhow::Result;

use crate::board::Target;
use crate::files::{Files, Kind};

#[derive(clap::Args)]
pub struct Args {
    /// The model that was flashed, which gives all but the learned weights
    model: PathBuf,
    #[command(flatten)]
    import: crate::import::Import,
    /// The .safetensors file to write
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: Args) -> Result<()> {
    let mut files = Files::default();
    let model = files.open_model(&args.model, &args.import)?;
    files.reads(&args.target.state);
    let out = files.output(&args.out, Kind::Model)?;
    let mut board = args.target.connect(&model)?;
    out.save(&board.model()?)?;
    let weights = if board.status().learned { "learned" } else { "built-in" };
    println!("Wrote the board's {weights} weights to {}", args.out.display());
    Ok(())
}
