//! `thumbnet push`.

use std::path::PathBuf;

use anyhow::Result;

use crate::board::Target;
use crate::files::{Files, Kind};

#[derive(clap::Args)]
pub struct Args {
    /// The weights to send. The model that was flashed makes the board forget what it has learned
    model: PathBuf,
    #[command(flatten)]
    import: crate::import::Import,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: Args) -> Result<()> {
    let mut files = Files::default();
    let model = files.open_model(&args.model, &args.import)?;
    let state = files.optional(args.target.state.as_ref(), Kind::Model)?;
    let mut board = args.target.connect(&model)?;
    board.load(&model)?;
    board.save(state.as_ref())?;
    println!("The board has the weights of {}", args.model.display());
    Ok(())
}
