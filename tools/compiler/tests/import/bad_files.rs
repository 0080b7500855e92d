//! Files that cannot run get an error that names the file and the cause.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use thumbnet_build::{Format, Model};

use crate::export;
use crate::exports::models;

#[track_caller]
fn assert_refused(path: &Path, causes: &[&str]) {
    let message = Model::open(path).unwrap_err().to_string();
    assert!(message.starts_with(path.to_str().unwrap()), "{message}");
    assert!(causes.iter().all(|cause| message.contains(cause)), "{message}");
}

#[test]
fn every_unsupported_node_is_named_with_advice() {
    let refused = |name| export("refused").join(name);
    assert_refused(
        &refused("any_height.onnx"),
        &["\"x\" (input)", "--axis height=N", "x=1x1xNx12"],
    );
    // The last node of each follows a refused one, and only its settings are at fault.
    let onnx = ["(CumSum)", "it is bicubic; resize with", "(Resize)"];
    assert_refused(&refused("cumsum_bicubic.onnx"), &onnx);
    let tflite = ["and 2 more (CUMSUM)", "(TOPK_V2)", "in firmware", "(REDUCE_PROD)"];
    assert_refused(&refused("three_causes.tflite"), &tflite);
    for (name, causes) in [("cumsum_bicubic.onnx", 2), ("three_causes.tflite", 3)] {
        let message = Model::open(refused(name)).unwrap_err().to_string();
        assert_eq!(message.lines().count(), 1 + 2 * causes, "{message}");
    }
}

#[test]
fn a_small_file_cannot_ask_for_a_huge_model() {
    let refused = |name| export("refused").join(name);
    assert_refused(&refused("recursion.onnx"), &["\"f0\" calls itself"]);
    assert_refused(&refused("doubling.onnx"), &["its functions come to"]);
    assert_refused(&refused("huge_tile.onnx"), &["(Tile)", "past the limit"]);
}

#[test]
fn missing_empty_foreign_and_truncated_files() {
    let folder = tempfile::tempdir().unwrap();
    assert_refused(&folder.path().join("absent.tflite"), &["os error 2"]);
    let half =
        |name| fs::read(export(name)).map(|bytes| bytes[..bytes.len() / 2].to_vec()).unwrap();
    for (name, bytes, cause) in [
        ("empty.onnx", Vec::new(), "empty"),
        ("table.csv", b"a,b\n1,2\n".to_vec(), "not a .safetensors, .tflite or .onnx"),
        ("text.tflite", b"not a flatbuffer".to_vec(), "not a .tflite"),
        ("model.keras", b"PK\x03\x04".to_vec(), "export the model"),
        ("lfs.onnx", b"version https://git-lfs.github.com/spec/v1".to_vec(), "git lfs pull"),
        ("cut.tflite", half("keras_0_int8.tflite"), "truncated"),
        ("cut.onnx", half("cnn_legacy.onnx"), "truncated"),
        ("cut.safetensors", half("../version-1.safetensors"), "truncated"),
    ] {
        fs::write(folder.path().join(name), bytes).unwrap();
        assert_refused(&folder.path().join(name), &[cause]);
    }
}

#[test]
fn the_content_tells_the_format_whatever_the_name() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["keras_0_int8.tflite", "cnn_legacy.onnx", "../version-1.safetensors"] {
        let copy = folder.path().join("model.bin");
        fs::copy(export(name), &copy).unwrap();
        assert_eq!(Model::open(copy).unwrap(), Model::open(export(name)).unwrap());
    }
}

#[test]
fn a_side_file_must_be_whole_and_inside_the_folder() {
    const SIDE: &str = "cnn_dynamo.onnx.data";
    let outer = tempfile::tempdir().unwrap();
    let (inner, weights) = (outer.path().join("inner"), fs::read(export(SIDE)).unwrap());
    let (path, model) = (inner.join("m.onnx"), fs::read(export("cnn_dynamo.onnx")).unwrap());
    fs::create_dir(&inner).unwrap();
    fs::write(&path, &model).unwrap();
    assert_refused(&path, &[SIDE, "beside the model"]);
    fs::write(inner.join(SIDE), &weights[..weights.len() - 4]).unwrap();
    assert_refused(&path, &[SIDE, "truncated"]);

    // As long as the real name, so that the protobuf stays whole.
    const ESCAPE: &str = "../outside.onnx.data";
    fs::write(inner.join(ESCAPE), &weights).unwrap();
    #[cfg(unix)]
    {
        fs::remove_file(inner.join(SIDE)).unwrap();
        std::os::unix::fs::symlink(ESCAPE, inner.join(SIDE)).unwrap();
        assert_refused(&path, &["outside the model's folder"]);
    }
    let mut escaping = model;
    while let Some(at) = escaping.windows(SIDE.len()).position(|bytes| bytes == SIDE.as_bytes()) {
        escaping[at..][..SIDE.len()].copy_from_slice(ESCAPE.as_bytes());
    }
    fs::write(&path, escaping).unwrap();
    assert_refused(&path, &["outside the model's folder"]);
}

#[test]
fn a_damaged_file_is_refused_or_gives_a_model_that_can_be_saved() {
    let (mut rng, mut refused) = (Rng::with_seed(3), 0);
    for path in models() {
        let format =
            if path.extension().unwrap() == "onnx" { Format::Onnx } else { Format::Tflite };
        let whole = fs::read(path).unwrap();
        for _ in 0..40 {
            let mut bytes = whole.clone();
            for _ in 0..3 {
                bytes[rng.usize(..whole.len())] = [0, 1, 3, 255, rng.u8(..)][rng.usize(..5)];
            }
            match Model::from_bytes(&bytes, format) {
                Ok(model) => assert!(model.to_bytes().is_ok()),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 100);
}
