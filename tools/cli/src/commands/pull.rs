//! `thumbnet pull`.

use std::path::PathBuf;

use anyhow::Result;
use thumbnet_build::Model;

use crate::board::Target;

#[derive(clap::Args)]
pub struct Args {
    /// The model that was flashed, which gives all but the learned weights
    model: PathBuf,
    /// The .safetensors file to write
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    #[command(flatten)]
    target: Target,
}

pub fn run(args: Args) -> Result<()> {
    let mut board = args.target.connect(&Model::open(&args.model)?)?;
    board.model()?.save(&args.out)?;
    let weights = if board.status().learned { "learned" } else { "built-in" };
    println!("Wrote the board's {weights} weights to {}", args.out.display());
    Ok(())
}
