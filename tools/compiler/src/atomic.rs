//! Writes that never leave a file half done.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use crate::{Error, Result};

/// Replaces the file at `path` with `bytes`, making its folder if need be.
///
/// After a crash, Ctrl-C or a full disk, the file is as it was or complete. A symbolic link is
/// followed, and a pipe or device is written to as it is.
pub fn write_atomically(path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace(path.as_ref(), bytes.as_ref()).map_err(|error| Error::from(error).in_file(path))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let previous = fs::metadata(path).ok();
    if previous.as_ref().is_some_and(|previous| !previous.is_file()) {
        return fs::write(path, bytes);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    // Opened by hand, because a temporary file is otherwise private to its owner.
    let create = |path: &Path| fs::File::create_new(path);
    let mut draft = tempfile::Builder::new().prefix(".thumbnet-").make_in(folder, create)?;
    let file = draft.as_file_mut();
    file.write_all(bytes)?;
    if let Some(previous) = previous {
        file.set_permissions(previous.permissions())?;
    }
    file.sync_all()?;
    draft.persist(&path)?;
    Ok(())
}
