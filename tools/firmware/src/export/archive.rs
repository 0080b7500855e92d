//! Cuts a Rust static library down to one object that shows only the model's functions.
//!
//! As cargo leaves it, the library holds megabytes of compiler routines, and its `memcpy` would
//! replace the C program's.

use std::fs;
use std::process::Command;

use object::build::elf::Builder;
use object::elf::STB_LOCAL;

use crate::error::At;
use crate::workshop::library_folder;
use crate::{Error, Result};

pub fn seal(library: &[u8], functions: &[String]) -> Result<Vec<u8>> {
    let object = link_what_is_used(library, functions)?;
    let object =
        hide_the_rest(&object, functions).map_err(|error| Error::Build(error.to_string()))?;
    Ok(archive(&object, functions))
}

fn link_what_is_used(library: &[u8], functions: &[String]) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir().at(std::env::temp_dir())?;
    fs::write(folder.path().join("all.a"), library).at(&folder)?;
    // The linker that rustc itself uses for these targets.
    let linker = library_folder(None)?.with_file_name("bin").join("rust-lld");
    let output = Command::new(&linker)
        .current_dir(&folder)
        .args(["-flavor", "gnu", "-r", "--gc-sections", "--force-group-allocation"])
        .args(["--strip-debug", "all.a", "-o", "used.o"])
        .args(functions.iter().map(|function| format!("--undefined={function}")))
        .output()
        .at(&linker)?;
    if !output.status.success() {
        return Err(Error::Build(String::from_utf8_lossy(&output.stderr).into()));
    }
    fs::read(folder.path().join("used.o")).at(&folder)
}

fn hide_the_rest(object: &[u8], functions: &[String]) -> object::build::Result<Vec<u8>> {
    let mut elf = Builder::read(object)?;
    for section in &mut elf.sections {
        // GNU ld warns if some objects have the note and others, such as GCC's, do not.
        section.delete = section.name.starts_with(b".llvm") || *section.name == *b".note.GNU-stack";
    }
    for symbol in &mut elf.symbols {
        let exported = functions.iter().any(|function| function.as_bytes() == &*symbol.name);
        if symbol.section.is_some() && !exported {
            symbol.set_st_info(STB_LOCAL, symbol.st_type());
        }
    }
    elf.delete_orphans();
    let mut sealed = Vec::new();
    elf.write(&mut sealed)?;
    Ok(sealed)
}

/// A System V archive of one object, with the index that linkers need.
fn archive(object: &[u8], functions: &[String]) -> Vec<u8> {
    const MAGIC: &[u8] = b"!<arch>\n";
    let member = |name: &str, data: &[u8]| {
        let header = format!("{name:16}{0:<12}{0:<6}{0:<6}{1:<8}{2:<10}`\n", 0, 644, data.len());
        [header.as_bytes(), data, &b"\n"[..data.len() % 2]].concat()
    };
    let index = |offset: usize| {
        let count = (functions.len() as u32).to_be_bytes();
        let offsets = (offset as u32).to_be_bytes().repeat(functions.len());
        member("/", &[&count[..], &offsets, functions.join("\0").as_bytes(), b"\0"].concat())
    };
    [MAGIC, &index(MAGIC.len() + index(0).len()), &member("model.o/", object)].concat()
}
