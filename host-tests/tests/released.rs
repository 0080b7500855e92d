//! Model files from the first release keep their answers and their fingerprints.

use std::fs;
use std::path::{Path, PathBuf};

use thumbnet_build::Model;

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

#[test]
fn every_kind_of_model_gives_the_same_bytes_also_after_it_is_saved_again() {
    let entries = fs::read_dir(in_repository("host-tests/released/models")).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|kind| kind == "safetensors"));
    assert_eq!(paths.len(), 21);
    for path in paths {
        let model = Model::open(&path).unwrap();
        let [input, output] = ["in.bin", "out.bin"].map(|end| fs::read(path.with_extension(end)));
        let found = model.runner().unwrap().run_raw(&input.unwrap()).unwrap();
        assert!(found == output.unwrap(), "{}", path.display());
        let saved = model.to_bytes().unwrap();
        assert!(Model::from_bytes(&saved, thumbnet_build::Format::Safetensors).unwrap() == model);
    }
}

#[test]
fn fingerprints_never_change() {
    let pinned = fs::read_to_string(in_repository("host-tests/released/fingerprints.csv")).unwrap();
    assert!(pinned.lines().count() > 50);
    for line in pinned.lines().skip(1) {
        let path = line.split(',').next().unwrap();
        let model = Model::open(in_repository(path)).unwrap();
        let (whole, architecture) = (model.fingerprint(), model.architecture_fingerprint());
        let frozen = model.split().map_or(0, |split| split.frozen.fingerprint());
        assert_eq!(format!("{path},{whole:08x},{architecture:08x},{frozen:08x}"), line);
    }
}
