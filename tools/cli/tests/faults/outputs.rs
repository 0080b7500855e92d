//! No command replaces its input, or a file of another kind.

use std::fs;

use crate::Folder;

const BOARD: &str = "--board microbit-v1 --emulate";

/// A folder with inputs of each kind for the digit classifier `model`.
fn inputs() -> Folder {
    let folder = Folder::empty();
    folder.easy();
    folder.copy("models/net5-f32.safetensors", "model");
    folder.copy("models/net1-f32.safetensors", "state");
    for name in
        ["cnn_dynamo.onnx", "cnn_dynamo.onnx.data", "cnn_dynamo.in.bin", "keras_0_int8.tflite"]
    {
        folder.copy(&format!("tools/compiler/tests/exports/{name}"), name);
    }
    folder.floats("x.npy", &[2, 256], [0.5; 512]);
    folder.floats("y.npy", &[2], [0.0, 1.0]);
    folder.write("in.bin", [0; 1024]);
    folder.write("notes", "Do not lose these notes.\n");
    folder
}

/// Checks that `command` will not write to `victim`, which stands for the `@` in it.
#[track_caller]
fn keeps(folder: &Folder, command: &str, victim: &str, cause: &str) {
    let before = folder.file(victim);
    folder.refuses(&command.replace('@', victim), cause);
    assert_eq!(folder.file(victim), before);
}

/// Each way to name an output, and the inputs of that command.
fn commands() -> [(String, &'static [&'static str]); 14] {
    let arrays = "x.npy --labels y.npy";
    [
        (format!("train net1 {arrays} --out @"), &["x.npy", "y.npy"]),
        (
            format!("select logistic easy.csv --test {} --report @", "x.npy --test-labels y.npy"),
            &["easy.csv", "y.npy"],
        ),
        (format!("quantize model {arrays} --out @"), &["model", "y.npy"]),
        ("quantize cnn_dynamo.onnx cnn_dynamo.in.bin --out @".into(), &["cnn_dynamo.onnx.data"]),
        (format!("eval model {arrays} --report @"), &["model", "y.npy"]),
        ("run model --input in.bin --output @".into(), &["model", "in.bin"]),
        (
            "run cnn_dynamo.onnx --input cnn_dynamo.in.bin --output @".into(),
            &["cnn_dynamo.onnx.data"],
        ),
        ("bench model --cpu m4 --input in.bin --output @".into(), &["model", "in.bin"]),
        ("bench model --cpu m4 --input in.bin --elf @".into(), &["model", "in.bin"]),
        ("flash model --board pico --elf @".into(), &["model"]),
        (format!("teach model {arrays} {BOARD} --out @"), &["model", "y.npy"]),
        (format!("teach model {arrays} {BOARD} --state @"), &["model", "x.npy"]),
        (format!("pull model {BOARD} --state state --out @"), &["model", "state"]),
        (format!("push model {BOARD} --state @"), &["model"]),
    ]
}

#[test]
fn no_command_replaces_its_input_under_any_name() {
    let folder = inputs();
    for (index, (command, inputs)) in commands().into_iter().enumerate() {
        for input in inputs {
            keeps(&folder, &command, input, "which the command reads");
            let link = format!("hard-{index}-{}", input.len());
            fs::remove_file(folder.path(&link)).ok();
            fs::hard_link(folder.path(input), folder.path(&link)).unwrap();
            keeps(&folder, &command, &link, "which the command reads");
            folder.refuses(&command.replace('@', &format!("new/../{input}")), "the command reads");
        }
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("model", folder.path("soft")).unwrap();
        keeps(&folder, "quantize model mnist --out @", "soft", "which the command reads");
        keeps(&folder, "quantize soft mnist --out @", "model", "which the command reads");
    }
}

#[test]
fn no_command_replaces_a_file_of_another_kind() {
    let folder = inputs();
    fs::copy(folder.path("easy.csv"), folder.path("other.csv")).unwrap();
    fs::rename(folder.path("keras_0_int8.tflite"), folder.path("imported")).unwrap();
    for (command, _) in commands() {
        for victim in ["other.csv", "notes", "imported"] {
            keeps(&folder, &command, victim, "a file that is not");
        }
    }
    keeps(&folder, "eval model mnist-test --report @", "state", "not a thumbnet report");
    keeps(&folder, "new @ --board pico", "notes", "needs a folder");
    folder.refuses("new . --board pico", "not empty");
    folder.refuses("train logistic easy.csv --out both --report ./both", "twice");
    folder.refuses("train logistic easy.csv --out notes/model", "not a folder");
}

#[test]
fn nothing_is_written_among_pictures_or_over_the_labels_beside_an_array() {
    let folder = inputs();
    folder.write("pictures/cat/1.png", "");
    folder.refuses("train net1 pictures --out pictures/cat/1.png", "inside pictures");
    folder.refuses("eval model pictures --report pictures/cat/2.png", "inside pictures");
    fs::rename(folder.path("x.npy"), folder.path("images.npy")).unwrap();
    fs::rename(folder.path("y.npy"), folder.path("labels.npy")).unwrap();
    keeps(&folder, "train net1 images.npy --out @", "labels.npy", "which the command reads");
    folder.write("out.trace/000-conv.bin", [0; 1024]);
    let trace = "run model --input out.trace/000-conv.bin --output out --trace";
    folder.refuses(trace, "which the command reads");
}

#[test]
fn a_command_replaces_its_own_earlier_output() {
    let folder = inputs();
    folder.write("empty", "");
    for command in [
        "train logistic easy.csv --out state --report new/page.html",
        "train logistic easy.csv --out empty",
        "run model --input in.bin --output out --trace",
    ] {
        assert_eq!(folder.run(command), folder.run(command));
    }
    assert_eq!(folder.file("state"), folder.file("empty"));
}

#[test]
#[ignore = "needs the thumb targets"]
fn export_replaces_only_its_own_header() {
    let folder = inputs();
    folder.write("c/model.h", "#define MINE 1\n");
    let export = "export model --c c --cpu m0plus";
    folder.refuses(export, "not a header from");
    assert!(!folder.path("c/libmodel.a").exists());
    fs::remove_file(folder.path("c/model.h")).unwrap();
    assert_eq!(folder.run(export), folder.run(export));
}
