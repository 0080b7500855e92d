//! Starts QEMU.

use std::path::Path;
use std::process::Command;

use crate::{Error, Result};

pub(crate) const QEMU: &str = "qemu-system-arm";

/// Fails, saying how to install it, unless QEMU can be started.
pub fn require_qemu() -> Result<()> {
    let how = match std::env::consts::OS {
        "macos" => "`brew install qemu`",
        _ => "`sudo apt-get install qemu-system-arm`, or your distribution's equivalent",
    };
    match Command::new(QEMU).arg("--version").output() {
        Ok(_) => Ok(()),
        Err(_) => Err(Error::Missing { what: QEMU.into(), how: how.into() }),
    }
}

/// A command that boots `elf` on `machine` with no display, monitor or network.
/// The caller chooses the serial port.
pub fn qemu(machine: &str, elf: &Path) -> Result<Command> {
    require_qemu()?;
    let mut command = Command::new(QEMU);
    command.args(["-M", machine, "-display", "none", "-monitor", "none", "-nic", "none"]);
    command.arg("-kernel").arg(elf);
    Ok(command)
}
