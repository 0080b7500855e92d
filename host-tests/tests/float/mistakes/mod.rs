//! What `cargo check` says about the mistakes in `source.rs`, against the snapshot `errors.txt`.

use std::fs;
use std::path::Path;
use std::process::Command;

#[test]
fn mistakes_are_readable_errors_at_their_own_lines() {
    // A crate of its own needs only the core, where trybuild would build all of these tests' tools.
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mistakes");
    let core = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let manifest = format!(
        "[package]\nname = 'mistakes'\nedition = '2024'\n[lib]\npath = 'source.rs'\n\
         [dependencies]\nthumbnet.path = {core:?}\n[workspace]\n"
    );
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("source.rs"), include_str!("source.rs")).unwrap();
    fs::copy(core.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let output = Command::new(env!("CARGO"))
        .args([
            "check",
            "--offline",
            "--quiet",
            "--color=never",
            "--message-format=short",
            "--target-dir=target",
        ])
        .current_dir(&folder)
        .output()
        .unwrap();
    let text = String::from_utf8(output.stderr).unwrap();
    // The rest of a line is rustc's own wording, which changes with its version.
    let errors =
        text.lines().filter(|line| line.starts_with("source.rs:") && line.contains("error["));
    let mut errors: Vec<&str> =
        errors.map(|line| line.split(": evaluation of").next().unwrap()).collect();
    let mut expected: Vec<&str> = include_str!("errors.txt").lines().collect();
    errors.sort_unstable();
    expected.sort_unstable();
    assert_eq!(errors, expected, "\n{text}");
}
