//! Lists the sources that firmware is built from, so that the library can embed them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use walkdir::WalkDir;

fn main() {
    let core = PathBuf::from(env::var_os("DEP_THUMBNET_ROOT").expect("the core names its root"));
    let mut files = BTreeMap::new();
    for name in [
        "Cargo.toml",
        "Cargo.lock",
        "build.rs",
        "README.md",
        "LICENSE-APACHE",
        "LICENSE-MIT",
        "src",
    ] {
        list(&core, name, &mut files);
    }
    for name in ["tools/compiler/Cargo.toml", "tools/compiler/src", "tools/link", "boards"] {
        list(&core, name, &mut files);
    }

    let rows: String = files
        .iter()
        .map(|(name, path)| format!("({name:?}, include_bytes!({path:?})),\n"))
        .collect();
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out.join("sources.rs"), format!("&[\n{rows}]")).expect("OUT_DIR is writable");
}

fn list(root: &Path, name: &str, files: &mut BTreeMap<String, PathBuf>) {
    let top = root.join(name);
    if !top.exists() {
        return;
    }
    for entry in WalkDir::new(top).into_iter().filter_entry(|entry| entry.file_name() != "target") {
        let path = entry.expect("the sources are readable").into_path();
        if path.is_file() {
            println!("cargo::rerun-if-changed={}", path.display());
            let name = path.strip_prefix(root).expect("the walk stays under its root");
            files.insert(name.to_string_lossy().into_owned(), path);
        }
    }
}
