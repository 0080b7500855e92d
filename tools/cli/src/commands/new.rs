//! `thumbnet new`.

use std::path::PathBuf;

use anyhow::ensure;
use thumbnet_firmware::{Board, Project};

use crate::files::{Files, Kind};

#[derive(clap::Args)]
pub struct Args {
    /// A new or empty folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The board to run on
    #[arg(long, value_parser = board_names())]
    board: String,
    /// A .safetensors, .tflite or .onnx file [default: a project with no model]
    #[arg(long)]
    model: Option<PathBuf>,
    #[command(flatten)]
    import: crate::import::Import,
    #[command(flatten)]
    plan: crate::plan::PlanArgs,
}

fn board_names() -> Vec<&'static str> {
    Board::names().collect()
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let board = Board::find(&args.board)?;
    let folder = Files::default().output(&args.folder, Kind::Project)?;
    let project = match &args.model {
        Some(model) => {
            eprintln!("measuring the model for the {}", board.title);
            Project::imported(&board, model, &args.import.options(), args.plan.options())?
        }
        None => {
            ensure!(
                args.plan.options() == Default::default()
                    && args.import.options() == Default::default(),
                "the options for importing and compiling need a --model"
            );
            Project::bare(&board)
        }
    };
    project.write(folder.path())?;

    let needs = project.footprint();
    println!("wrote {}", args.folder.display());
    println!("flash  about {} of {} bytes", needs.flash_bytes, board.flash_bytes);
    println!("RAM    about {} of {} bytes", needs.ram_bytes, board.ram_bytes);
    println!("In that folder, `cargo run --release` flashes the board with probe-rs.");
    if board.qemu.is_some() {
        println!("`cargo emulate` runs the same firmware in QEMU.");
    }
    Ok(())
}
