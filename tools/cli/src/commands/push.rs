//! `thumbnet push`.

use std::path::PathBuf;

use anyhow::Result;
use thumbnet_build::Model;

use crate::board::Target;

#[derive(clap::Args)]
pub struct Args {
    /// The weights to send. The model that was flashed makes the board forget what it has learned
    model: PathBuf,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: Args) -> Result<()> {
    let model = Model::open(&args.model)?;
    let mut board = args.target.connect(&model)?;
    board.load(&model)?;
    board.save()?;
    println!("The board has the weights of {}", args.model.display());
    Ok(())
}
