//! Lists the sources that firmware is built from, so that the library can embed them.

use std::path::{Path, PathBuf};
use std::{env, fs};

use walkdir::WalkDir;

const CORE: [&str; 7] =
    ["Cargo.toml", "Cargo.lock", "LICENSE-APACHE", "LICENSE-MIT", "README.md", "build.rs", "src"];
const OTHERS: [&str; 5] = [
    "boards",
    "tools/compiler/Cargo.toml",
    "tools/compiler/src",
    "tools/link/Cargo.toml",
    "tools/link/src",
];

fn main() {
    let folder = |variable| PathBuf::from(env::var_os(variable).expect("cargo sets it"));
    let core = folder("DEP_THUMBNET_ROOT");
    // A package has no repository round it; `.ci/gather` has copied what it needs.
    let packaged = folder("CARGO_MANIFEST_DIR").join("sources");
    let others = if core.join("boards").exists() { &core } else { &packaged };
    assert!(others.exists(), "run .ci/gather before packaging");

    let mut rows = String::new();
    for (root, names) in [(&core, &CORE[..]), (others, &OTHERS[..])] {
        for path in names.iter().flat_map(|name| files(root, name)) {
            println!("cargo::rerun-if-changed={}", path.display());
            let name = path.strip_prefix(root).expect("it is under its root").to_string_lossy();
            let name = name.trim_end_matches(".in").trim_end_matches(".orig").replace('\\', "/");
            rows += &format!("({name:?}, include_bytes!({path:?})),\n");
        }
    }
    fs::write(folder("OUT_DIR").join("sources.rs"), format!("&[\n{rows}]"))
        .expect("OUT_DIR is writable");
}

/// The file or the files in the folder of this name.
fn files(root: &Path, name: &str) -> Vec<PathBuf> {
    // Packaging rewrites the core's manifest, and keeps the one with the workspace as `.orig`.
    let spellings = [".orig", ".in", ""].map(|suffix| root.join(format!("{name}{suffix}")));
    let Some(top) = spellings.into_iter().find(|path| path.exists()) else { return Vec::new() };
    let walk = WalkDir::new(top).sort_by_file_name().into_iter();
    walk.filter_entry(|entry| entry.file_name() != "target")
        .map(|entry| entry.expect("the sources are readable").into_path())
        .filter(|path| path.is_file())
        .collect()
}
