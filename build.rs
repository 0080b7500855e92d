//! Picks the kernels from the target.

#[path = "src/kernel/backend.rs"]
mod backend;

use std::path::Path;
use std::{env, fs};

use backend::Backend;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!(
        "cargo::rustc-check-cfg=cfg(thumb, thumb2, dsp, optional_dsp, fpu, helium, helium_float)"
    );
    // Lets the command line embed this crate's source, to build firmware anywhere.
    println!("cargo::metadata=root={}", env!("CARGO_MANIFEST_DIR"));

    let target = env::var("TARGET").expect("cargo sets TARGET");
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let backend = Backend::for_target(&target, &flags);
    for set in backend.instruction_sets() {
        println!("cargo::rustc-cfg={set}");
    }
    // On ARMv8-M the target alone does not tell the assembler of the DSP extension.
    if backend.scalar() == Backend::Dsp && target.starts_with("thumbv8m") {
        println!("cargo::rustc-cfg=optional_dsp");
    }
    if target.starts_with("thumb") && target.ends_with("eabihf") {
        println!("cargo::rustc-cfg=fpu");
    }
    if Backend::has_float_vectors(&target, &flags) {
        println!("cargo::rustc-cfg=helium_float");
    }
    let folder = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::write(Path::new(&folder).join("backend.rs"), format!("Backend::{backend:?}"))
        .expect("OUT_DIR is writable");
}
