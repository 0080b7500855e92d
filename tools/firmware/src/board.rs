//! The boards, as their own crates describe them.

use thumbnet_build::Model;
use toml_edit::DocumentMut;

use crate::workshop::{self, SOURCES, Workshop, source};
use crate::{Elf, Error, Result};

/// A folder in `boards/` that builds firmware.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Board {
    /// The folder's name.
    pub name: String,
    /// The Rust target, from `.cargo/config.toml`.
    pub target: String,
    /// The length of `FLASH` in `memory.x`.
    pub flash_bytes: usize,
    /// The length of `RAM` in `memory.x`.
    pub ram_bytes: usize,
    /// The QEMU machine, from `[package.metadata.board]`.
    pub qemu: Option<String>,
    /// Which of that machine's serial ports the firmware uses, from 0.
    pub qemu_uart: usize,
    /// The chip's name in probe-rs.
    pub chip: String,
    /// The board's name in words.
    pub title: String,
}

impl Board {
    /// The name of every board.
    pub fn names() -> impl Iterator<Item = &'static str> {
        SOURCES
            .iter()
            .filter_map(|(path, _)| path.strip_prefix("boards/")?.strip_suffix("/memory.x"))
    }

    /// Every board.
    pub fn all() -> Vec<Self> {
        Self::names().filter_map(Self::read).collect()
    }

    /// The board of this name, or an error that lists the boards.
    pub fn find(name: &str) -> Result<Self> {
        Self::read(name).ok_or_else(|| {
            let names: Vec<_> = Self::names().collect();
            Error::Refused(format!("no board is called {name:?}; there are {}", names.join(", ")))
        })
    }

    fn read(name: &str) -> Option<Self> {
        let file = |file: &str| source(&format!("boards/{name}/{file}"));
        let manifest: DocumentMut = file("Cargo.toml")?.parse().ok()?;
        let config: DocumentMut = file(".cargo/config.toml")?.parse().ok()?;
        let text = |item: &toml_edit::Item| item.as_str().map(String::from);
        let fact = |key| manifest["package"].get("metadata")?.get("board")?.get(key);
        let target = text(config.get("build")?.get("target")?)?;
        Some(Self {
            name: name.into(),
            target,
            flash_bytes: region_length(file("memory.x")?, "FLASH")?,
            ram_bytes: region_length(file("memory.x")?, "RAM")?,
            qemu: fact("qemu").and_then(text),
            qemu_uart: fact("qemu-uart").and_then(|uart| uart.as_integer()).unwrap_or(0) as usize,
            chip: text(fact("chip")?)?,
            title: text(fact("title")?)?,
        })
    }
}

/// Reads a line such as `FLASH : ORIGIN = 0x10000100, LENGTH = 2048K - 0x100`.
fn region_length(script: &str, region: &str) -> Option<usize> {
    let line = script.lines().find(|line| line.trim().split([' ', ':']).next() == Some(region))?;
    let length = line.split_once("LENGTH")?.1.split("/*").next()?.replace(['=', ' '], "");
    let mut terms = length.split('-').map(|term| {
        let unit = if term.ends_with('M') {
            1 << 20
        } else if term.ends_with('K') {
            1 << 10
        } else {
            1
        };
        let digits = term.trim_end_matches(['K', 'M']);
        let number =
            digits.strip_prefix("0x").map_or(digits.parse(), |hex| usize::from_str_radix(hex, 16));
        number.ok().map(|number| number * unit)
    });
    let first = terms.next()??;
    terms.try_fold(first, |length, term| length.checked_sub(term?))
}

/// Runs `cargo build --release` in a board's folder, with `model` in its application and these
/// variables set for its build scripts.
pub fn build_board(board: &Board, model: &Model, variables: &[(&str, &str)]) -> Result<Elf> {
    let workshop = Workshop::open()?;
    let folder = workshop.sources().with_file_name("board-model");
    workshop::mirror(&folder, [("model.safetensors", &model.to_bytes()?[..])])?;
    let crate_folder = workshop.sources().join("boards").join(&board.name);
    let mut cargo = workshop.cargo(&crate_folder, &board.target)?;
    cargo.env("THUMBNET_MODEL", folder.join("model.safetensors")).envs(variables.iter().copied());
    Elf::new(workshop::product(cargo)?)
}

#[cfg(test)]
mod tests {
    use super::region_length;

    #[test]
    fn lengths_come_from_the_linker_script() {
        let script = "MEMORY {\n  FLASH : ORIGIN = 0x100, LENGTH = 2M - 0x100 - 8K /* two pages */\n  RAM: ORIGIN = 0, LENGTH = 16K\n}";
        assert_eq!(region_length(script, "FLASH"), Some((2 << 20) - 256 - 8192));
        assert_eq!(region_length(script, "RAM"), Some(16384));
        assert_eq!(region_length(script, "CCM"), None);
    }
}
