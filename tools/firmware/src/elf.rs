//! A linked firmware.

use std::io::Write;
use std::ops::Range;
use std::path::Path;

use object::elf::{SHF_ALLOC, SHF_WRITE, SHT_NOBITS};
use object::read::elf::{ElfFile32, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};
use tempfile::NamedTempFile;

use crate::error::At;
use crate::{Error, Result};

/// A linked firmware, in a temporary file that lasts as long as this value.
#[derive(Debug)]
pub struct Elf {
    file: NamedTempFile,
    bytes: Vec<u8>,
    sections: Vec<Section>,
    symbols: Vec<(String, Range<u32>)>,
}

#[derive(Debug)]
pub(crate) struct Section {
    pub name: String,
    pub addresses: Range<u32>,
    pub contents: Vec<u8>,
    pub in_flash: bool,
    pub in_ram: bool,
}

impl Elf {
    /// Reads a 32-bit little-endian ELF file.
    pub fn new(bytes: Vec<u8>) -> Result<Self> {
        let unreadable = |error| Error::Build(format!("the firmware is not an ELF file: {error}"));
        let elf = ElfFile32::<LittleEndian>::parse(&*bytes).map_err(unreadable)?;
        let span = |address: u64, size: u64| address as u32..(address + size) as u32;
        let mut sections = Vec::new();
        for section in elf.sections() {
            let header = section.elf_section_header();
            let flags = header.sh_flags(LittleEndian);
            sections.push(Section {
                name: section.name().map_err(unreadable)?.into(),
                addresses: span(section.address(), section.size()),
                contents: section.data().map_err(unreadable)?.into(),
                in_flash: flags.contains(SHF_ALLOC) && header.sh_type(LittleEndian) != SHT_NOBITS,
                in_ram: flags.contains(SHF_ALLOC | SHF_WRITE),
            });
        }
        let symbols = elf
            .symbols()
            .filter(|symbol| matches!(symbol.kind(), SymbolKind::Text | SymbolKind::Data))
            .filter_map(|s| Some((s.name().ok()?.into(), span(s.address() & !1, s.size()))))
            .collect();

        let mut file = NamedTempFile::with_suffix(".elf").at(std::env::temp_dir())?;
        file.write_all(&bytes).at(file.path())?;
        Ok(Self { file, bytes, sections, symbols })
    }

    /// The temporary file.
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Code, constants and initial data.
    pub fn flash_bytes(&self) -> usize {
        self.size(|section| section.in_flash)
    }

    /// The statics, without the stack.
    pub fn static_ram_bytes(&self) -> usize {
        self.size(|section| section.in_ram)
    }

    /// The mangled name of every function and static.
    pub fn symbols(&self) -> impl Iterator<Item = &str> {
        self.symbols.iter().map(|(name, _)| name.as_str())
    }

    pub(crate) fn symbol_at(&self, address: u32) -> Option<&str> {
        self.symbols.iter().find(|(_, span)| span.contains(&address)).map(|(name, _)| name.as_str())
    }

    pub(crate) fn sections(&self) -> impl Iterator<Item = &Section> {
        self.sections.iter()
    }

    pub(crate) fn size(&self, counts: impl Fn(&Section) -> bool) -> usize {
        self.sections()
            .filter(|section| counts(section))
            .map(|section| section.addresses.len())
            .sum()
    }
}
