//! `thumbnet flash`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};

use crate::board::{self, Target};
use crate::files::{Files, Kind};

#[derive(clap::Args)]
#[command(mut_arg("learn", |learn| learn.conflicts_with(clap::builder::Resettable::Reset)))]
pub struct Args {
    /// The model to build into the firmware
    model: PathBuf,
    #[command(flatten)]
    import: crate::import::Import,
    /// Write the firmware to this file, and not to a board
    #[arg(long, value_name = "FILE", conflicts_with = "port")]
    elf: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
}

pub fn run(Args { model, import, elf: file, target }: Args) -> Result<()> {
    let mut files = Files::default();
    let (model, board) = (files.open_model(&model, &import)?, target.board()?);
    files.reads(&target.state);
    let file = files.optional(file.as_ref(), Kind::Firmware)?;
    let elf = board::build(&board, &model, target.learn)?;
    println!(
        "Firmware: {} of {} bytes of flash, {} of {} bytes of RAM besides the stack",
        elf.flash_bytes(),
        board.flash_bytes,
        elf.static_ram_bytes(),
        board.ram_bytes
    );
    match &file {
        Some(file) => file.write(elf.bytes())?,
        None if target.emulate => {}
        None => {
            probe_rs("download", &board.chip, Some(elf.path()))?;
            probe_rs("reset", &board.chip, None)?;
        }
    }
    let session = match target.port {
        Some(_) => target.connect(&model)?,
        None if target.emulate => target.boot(&model, &elf)?,
        None => return Ok(()),
    };
    println!("The {} {session}", board.title);
    Ok(())
}

fn probe_rs(action: &str, chip: &str, elf: Option<&Path>) -> Result<()> {
    match Command::new("probe-rs").args([action, "--chip", chip]).args(elf).status() {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!(
            "probe-rs is not installed (see https://probe.rs); --elf FILE writes the firmware for \
             another flashing tool"
        ),
        status => ensure!(status?.success(), "`probe-rs {action}` failed"),
    }
    Ok(())
}
