//! Reaches a board, through a serial port or in QEMU.

mod firmware;
#[cfg(test)]
mod released;
mod session;
#[cfg(test)]
mod tests;
mod weights;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serial2::SerialPort;
use thumbnet_build::Model;
use thumbnet_firmware::Board;
use thumbnet_link::host::{Link, Patience};
use thumbnet_link::protocol::BAUD;

pub use firmware::{Learn, build, machine};
pub use session::Session;
pub use weights::{class_names, name_bytes};

/// Which board, and where it is.
#[derive(Clone, Default, clap::Args)]
#[group(id = "board-options")]
pub struct Target {
    /// microbit-v1, stm32f100, stm32f405, pico or pico2
    #[arg(long, help_heading = "Board")]
    pub board: Option<String>,
    /// The board's serial port, such as /dev/ttyACM0
    #[arg(long, requires = "board", conflicts_with = "emulate", help_heading = "Board")]
    pub port: Option<PathBuf>,
    /// Build the board's firmware for MODEL and run it in QEMU
    #[arg(long, requires = "board", help_heading = "Board")]
    pub emulate: bool,
    /// A model file in which the emulated board keeps its weights from one command to the next
    #[arg(long, value_name = "FILE", requires = "emulate", help_heading = "Board")]
    pub state: Option<PathBuf>,
    /// How firmware that this command builds is to learn
    #[arg(long, value_enum, default_value_t, conflicts_with = "port", help_heading = "Board")]
    pub learn: Learn,
}

impl Target {
    /// Whether a board was asked for.
    pub fn is_given(&self) -> bool {
        self.board.is_some()
    }

    /// The board that was asked for.
    pub fn board(&self) -> Result<Board> {
        let names = || Vec::from_iter(Board::all().into_iter().map(|board| board.name)).join(", ");
        let name = self.board.as_ref().with_context(|| format!("give --board: {}", names()))?;
        Ok(Board::find(name)?)
    }

    /// Greets the board, and checks that its firmware was built for `model`'s architecture.
    pub fn connect(&self, model: &Model) -> Result<Session> {
        let board = self.board()?;
        if self.emulate {
            machine(&board)?;
            thumbnet_firmware::require_qemu()?;
            return self.boot(model, &build(&board, model, self.learn)?);
        }
        let Some(path) = &self.port else {
            let ports = SerialPort::available_ports().unwrap_or_default();
            let ports: String =
                ports.iter().map(|port| format!("\n  {}", port.display())).collect();
            bail!("give --emulate, or the board's serial port with --port{ports}");
        };
        let open = || -> Result<Session> {
            let mut port = SerialPort::open(path, BAUD)?;
            port.set_write_timeout(Duration::from_secs(2))?;
            port.discard_buffers()?;
            let link = Link::new(port.try_clone()?, port, Patience::default());
            Session::open(link, model, session::Place::Desk)
        };
        open().with_context(|| path.display().to_string())
    }

    /// Starts `elf` in QEMU, and greets it.
    pub fn boot(&self, model: &Model, elf: &thumbnet_firmware::Elf) -> Result<Session> {
        let (emulator, link) = firmware::Emulator::start(&self.board()?, elf)?;
        let place = session::Place::Qemu { emulator };
        let mut session = Session::open(link, model, place)?;
        if let Some(path) = self.state.as_ref().filter(|path| path.exists()) {
            let kept = Model::open(path)?;
            session.load(&kept).with_context(|| path.display().to_string())?;
        }
        Ok(session)
    }
}
