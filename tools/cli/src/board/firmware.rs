//! Builds a board's firmware round a model, and starts it in QEMU.

use std::process::{Child, Stdio};

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use thumbnet_build::Model;
use thumbnet_firmware::{Board, Elf};
use thumbnet_link::host::{Link, Patience};

/// The values of `THUMBNET_LEARN`.
#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Learn {
    /// As much as fits, in integers if the core has no FPU
    #[default]
    Auto,
    /// Not at all
    Off,
    /// With an integer head on an int8 model
    Integer,
    /// With an f32 head on an int8 model, or in every layer of an f32 one
    Float,
}

/// The board's firmware, with `model` in it.
pub fn build(board: &Board, model: &Model, learn: Learn) -> Result<Elf> {
    eprintln!("Building firmware for the {}", board.title);
    let learn = learn.to_possible_value().context("every way of learning has a name")?;
    let variables = [("THUMBNET_LEARN", learn.get_name())];
    thumbnet_firmware::build_board(board, model, &variables).map_err(|error| {
        // The linker's last line of many says how far the firmware overran the flash.
        match error.to_string().rsplit_once("region 'FLASH': overflowed by ") {
            Some((_, rest)) => {
                let excess = rest.lines().next().unwrap_or(rest);
                anyhow!("the firmware needs {excess} more flash than the {} has", board.title)
            }
            None => error.into(),
        }
    })
}

/// The QEMU machine that stands in for `board`.
pub fn machine(board: &Board) -> Result<&str> {
    let machine = board.qemu.as_deref();
    machine.with_context(|| format!("QEMU cannot emulate the {}", board.title))
}

/// A running QEMU, which ends when this is dropped.
pub struct Emulator {
    process: Child,
    /// QEMU's STM32 flash is read-only.
    pub has_flash: bool,
}

impl Emulator {
    pub fn start(board: &Board, elf: &Elf) -> Result<(Self, Link)> {
        let machine = machine(board)?;
        let mut command = thumbnet_firmware::qemu(machine, elf.path())?;
        command.args(["-serial", "null"].repeat(board.qemu_uart)).args(["-serial", "stdio"]);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let pipes = process.stdout.take().zip(process.stdin.take());
        let emulator = Self { process, has_flash: machine == "microbit" };
        let (reader, writer) = pipes.context("QEMU has no pipes")?;
        Ok((emulator, Link::new(reader, writer, Patience::default())))
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        // It fails only if QEMU has ended already.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
