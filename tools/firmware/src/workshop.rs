//! The cached folder in which cargo builds firmware.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, io};

use walkdir::WalkDir;

use crate::error::At;
use crate::{Error, OptLevel, Result};

/// File contents by relative path.
pub type Files = BTreeMap<String, Vec<u8>>;

/// The core, the compiler, the protocol and the boards, by their paths in the repository.
pub(crate) static SOURCES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/sources.rs"));

/// One of the embedded sources.
pub(crate) fn source(name: &str) -> Option<&'static str> {
    SOURCES.iter().find(|file| file.0 == name).and_then(|file| str::from_utf8(file.1).ok())
}

/// Fails, saying how to install it, unless rustc has the standard library for `target`.
pub fn require_target(target: &str) -> Result<()> {
    if library_folder(Some(target))?.is_dir() {
        return Ok(());
    }
    Err(Error::Missing {
        what: format!("the Rust target {target}"),
        how: format!("`rustup target add {target}`"),
    })
}

/// Where rustc keeps the standard library of a target, or of the host.
pub(crate) fn library_folder(target: Option<&str>) -> Result<PathBuf> {
    let answer = Command::new("rustc")
        // As for the builds, a toolchain file in the user's own folder must not count.
        .current_dir(env::temp_dir())
        .args(["--print", "target-libdir"])
        .args(target.map(|target| format!("--target={target}")))
        .output()
        .map_err(|_| Error::Missing { what: "Rust".into(), how: "https://rustup.rs".into() })?;
    Ok(String::from_utf8_lossy(&answer.stdout).trim().into())
}

/// Threads of this process queue here, so that a held lock file means another process.
static THREADS: Mutex<()> = Mutex::new(());

/// The cache folder, with current sources in it, locked against other threads and processes.
pub(crate) struct Workshop {
    root: PathBuf,
    _lock: File,
    _turn: MutexGuard<'static, ()>,
}

impl Workshop {
    /// Waits for the lock.
    pub fn open() -> Result<Self> {
        let cache = env::var_os("THUMBNET_CACHE")
            .map(PathBuf::from)
            .or_else(|| Some(dirs::cache_dir()?.join("thumbnet")))
            .ok_or_else(|| Error::Refused("set THUMBNET_CACHE to a folder to build in".into()))?;
        // Two installations that shared a folder would rebuild each other's core.
        let mut installation = DefaultHasher::new();
        env!("CARGO_MANIFEST_DIR").hash(&mut installation);
        let root = cache.join(format!("{:016x}", installation.finish()));
        let root = std::path::absolute(&root).at(&root)?;
        fs::create_dir_all(&root).at(&root)?;
        let lock = File::create(root.join("lock")).at(&root)?;
        let turn = THREADS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            eprintln!("waiting for another thumbnet command to finish building firmware");
        }
        lock.lock().at(&root)?;
        let workshop = Self { root, _lock: lock, _turn: turn };
        mirror(&workshop.sources(), SOURCES.iter().copied())?;
        Ok(workshop)
    }

    /// Where [`SOURCES`] are.
    pub fn sources(&self) -> PathBuf {
        self.root.join("thumbnet")
    }

    /// Builds a crate that depends on the core alone, and returns what it links into.
    /// `target_table` is the manifest's `[lib]` or `[[bin]]` table, and `files` go in `generated/`.
    pub fn build_crate(&self, target_table: &str, files: &Files, build: &Build) -> Result<Vec<u8>> {
        // Symbols, and so the link order, depend on the paths of crates. With the manifest above
        // the core these are relative, and every machine builds the same firmware.
        let manifest =
            format!("{MANIFEST}opt-level = {}\n\n{target_table}\n", build.opt_level.toml());
        let files = files.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice()));
        mirror(&self.root.join("generated"), files)?;
        write(&self.root.join("Cargo.toml"), manifest.as_bytes())?;
        // The versions that this library was built with are downloaded already.
        let lock = self.root.join("Cargo.lock");
        if let (false, Some(versions)) = (lock.exists(), source("Cargo.lock")) {
            fs::write(&lock, versions).at(&lock)?;
        }

        let mut cargo = self.cargo(&self.root, build.target)?;
        cargo.env("CARGO_ENCODED_RUSTFLAGS", build.rustflags.join("\x1f"));
        product(cargo)
    }

    /// `cargo build --release` in `folder`, free of settings meant for the user's own builds.
    pub fn cargo(&self, folder: &Path, target: &str) -> Result<Command> {
        require_target(target)?;
        let mut cargo = Command::new("cargo");
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            if text.ends_with("RUSTFLAGS") || text.starts_with("CARGO_PROFILE_") {
                cargo.env_remove(&name);
            }
        }
        cargo.current_dir(folder).args(["build", "--release", "--quiet", "--target", target]);
        cargo.arg("--message-format=json-render-diagnostics");
        cargo.arg("--target-dir").arg(self.root.join("target"));
        Ok(cargo)
    }
}

/// How a generated crate is compiled.
pub(crate) struct Build<'a> {
    pub target: &'a str,
    pub rustflags: &'a [&'a str],
    pub opt_level: OptLevel,
}

const MANIFEST: &str = r#"[package]
name = "generated"
edition = "2024"

[dependencies]
thumbnet = { path = "thumbnet" }

[workspace]
exclude = ["thumbnet"]

[profile.release]
codegen-units = 1
lto = true
panic = "abort"
"#;

/// Runs cargo and reads the last file that it built.
pub(crate) fn product(mut cargo: Command) -> Result<Vec<u8>> {
    let output = cargo.output().at("cargo")?;
    let path = serde_json::Deserializer::from_slice(&output.stdout)
        .into_iter::<serde_json::Value>()
        .map_while(|message| message.ok())
        .filter_map(|message| message["filenames"][0].as_str().map(PathBuf::from))
        .last();
    match path {
        Some(path) if output.status.success() => fs::read(&path).at(&path),
        _ => Err(Error::Build(String::from_utf8_lossy(&output.stderr).trim_end().into())),
    }
}

/// Makes `folder` hold these files and no others, but for cargo's lock files. Files that are
/// right already keep their times, so that cargo does not build them again.
pub(crate) fn mirror<'a>(
    folder: &Path,
    files: impl IntoIterator<Item = (&'a str, &'a [u8])>,
) -> Result<()> {
    let files: BTreeMap<_, _> =
        files.into_iter().map(|(name, bytes)| (folder.join(name), bytes)).collect();
    for (path, bytes) in &files {
        if !fs::read(path).is_ok_and(|old| old == *bytes) {
            write(path, bytes)?;
        }
    }
    for entry in WalkDir::new(folder) {
        let path = entry.map_err(io::Error::other).at(folder)?.into_path();
        if path.is_file() && !files.contains_key(&path) && !path.ends_with("Cargo.lock") {
            fs::remove_file(&path).at(&path)?;
        }
    }
    Ok(())
}

/// Writes a file and the folders above it.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, bytes)).at(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mirroring_touches_only_what_differs() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        let files = ["same", "changed", "old/gone", "Cargo.lock"].map(|name| (name, &b"1"[..]));
        mirror(folder.path(), files).unwrap();
        File::open(path("same")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();

        mirror(folder.path(), [("same", &b"1"[..]), ("changed", b"2")]).unwrap();
        assert_eq!(fs::metadata(path("same")).unwrap().modified().unwrap(), std::time::UNIX_EPOCH);
        assert_eq!(fs::read(path("changed")).unwrap(), b"2");
        assert!(!path("old/gone").exists() && path("Cargo.lock").exists());
    }
}
