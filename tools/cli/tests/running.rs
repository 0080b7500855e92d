//! `thumbnet run` and `thumbnet inspect`.

use std::fs;
use std::path::Path;

use assert_cmd::Command;
use thumbnet_build::Model;

const NET5: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../models/net5-int8.safetensors");

fn thumbnet(folder: &Path, args: &[&str]) -> std::process::Output {
    Command::new(env!("CARGO_BIN_EXE_thumbnet")).current_dir(folder).args(args).output().unwrap()
}

#[test]
fn run_writes_every_case_and_a_trace_that_ends_in_the_output() {
    let temporary = tempfile::tempdir().unwrap();
    let (folder, model) = (temporary.path(), Model::open(NET5).unwrap());
    let input: Vec<u8> = (0..3 * 256).map(|index| (index * index % 251) as u8).collect();
    fs::write(folder.join("in"), &input).unwrap();
    let ran = thumbnet(folder, &["run", "--trace", NET5, "--input", "in", "--output", "out"]);
    assert!(ran.status.success(), "{ran:?}");

    let expected = model.runner().unwrap().run_raw(&input).unwrap();
    assert_eq!(fs::read(folder.join("out")).unwrap(), expected);
    let trace = fs::read_dir(folder.join("out.trace")).unwrap();
    let files: Vec<_> = trace.map(|entry| entry.unwrap().path()).collect();
    assert_eq!(files.len(), model.graph.nodes.len());
    assert_eq!(fs::read(files.iter().max().unwrap()).unwrap(), expected);
}

#[test]
fn run_refuses_part_of_a_case_and_keeps_its_input() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path();
    for (bytes, output, cause) in [(300, "out", "in: it has 300 bytes"), (256, "in", "overwrite")] {
        fs::write(folder.join("in"), vec![7; bytes]).unwrap();
        let ran = thumbnet(folder, &["run", NET5, "--input", "in", "--output", output]);
        assert!(!ran.status.success() && String::from_utf8_lossy(&ran.stderr).contains(cause));
        assert_eq!(fs::read(folder.join("in")).unwrap(), vec![7; bytes]);
    }
}

#[test]
fn inspect_counts_links_and_parameters() {
    let listed = thumbnet(Path::new("."), &["inspect", NET5, "--json"]);
    let json: serde_json::Value = serde_json::from_slice(&listed.stdout).unwrap();
    assert_eq!((&json["links"], &json["parameters"]), (&5194.into(), &1060.into()));
}
