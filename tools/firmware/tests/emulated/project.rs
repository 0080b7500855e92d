//! New projects build and run as they stand.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use thumbnet_build::Task;
use thumbnet_build::compile::Options;
use thumbnet_build::graph::Element;
use thumbnet_build::signal::{Audio, Front};
use thumbnet_firmware::{Board, Cpu, Elf, Project};

use crate::{Golden, data, stdout};

fn cargo(folder: &Path) -> Command {
    let mut cargo = Command::new("cargo");
    cargo
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("new"));
    cargo
}

/// Feeds the emulated board these bytes, and reads the line that it prints.
fn emulate(folder: &Path, case: &[u8]) -> String {
    let mut emulate = cargo(folder);
    emulate.args(["--quiet", "emulate"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut qemu = emulate.spawn().unwrap();
    let (mut to_board, from_board) = (qemu.stdin.take().unwrap(), qemu.stdout.take().unwrap());
    let (case, (sender, answer)) = (case.to_vec(), std::sync::mpsc::channel());
    std::thread::spawn(move || {
        let mut lines = BufReader::new(from_board).lines().map_while(Result::ok);
        lines.next()?;
        to_board.write_all(&case).ok()?;
        sender.send(lines.next()?).ok()
    });
    let line = answer.recv_timeout(std::time::Duration::from_secs(60));
    qemu.kill().and_then(|()| qemu.wait()).unwrap();
    line.unwrap()
}

/// Builds a project, and gives what it prints for `input` if there is any and QEMU has its board.
/// All go through one path in `scratch`, so that the model compiler is built once.
fn build_and_run(scratch: &Path, board: &Board, project: &Project, input: &[u8]) -> Option<String> {
    let (folder, vendor) = (scratch.join("my project"), scratch.join("vendor"));
    project.write(&folder).unwrap();
    assert!(project.write(&folder).unwrap_err().to_string().ends_with("is not empty"));
    if vendor.exists() {
        fs::remove_dir_all(folder.join("vendor")).unwrap();
        fs::rename(&vendor, folder.join("vendor")).unwrap();
    }

    stdout(cargo(&folder).args(["build", "--release"]));
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("new").join(&board.target);
    let elf = Elf::new(fs::read(target.join("release/firmware")).unwrap()).unwrap();
    assert!(elf.flash_bytes() <= project.footprint().flash_bytes, "{}", board.name);
    assert!(elf.static_ram_bytes() < project.footprint().ram_bytes, "{}", board.name);
    let line = (board.qemu.is_some() && !input.is_empty()).then(|| emulate(&folder, input));
    fs::rename(folder.join("vendor"), &vendor).unwrap();
    fs::remove_dir_all(&folder).unwrap();
    line
}

/// Each board's HAL takes long to build, so this tries one unless `THUMBNET_ALL_BOARDS` is set.
#[test]
#[ignore = "needs QEMU, the thumb targets and THUMBNET_DATA"]
fn projects_build_within_their_estimates_and_run() {
    let golden = Golden::open("zip_cnn_int8.tflite");
    let mut host = golden.model.runner().unwrap();
    let case = &golden.input[..host.input_bytes()];
    let expected = host.run_raw(case).and_then(|raw| host.decode(&raw)).unwrap();

    let temporary = tempfile::tempdir().unwrap();
    let scratch = temporary.path();
    assert_eq!(Board::all().len(), 5);
    let all = std::env::var_os("THUMBNET_ALL_BOARDS").is_some();
    for board in Board::all().into_iter().filter(|board| all || board.name == "microbit-v1") {
        let project =
            Project::new(&board, &data("models").join(&golden.name), Options::new()).unwrap();
        if let Some(line) = build_and_run(scratch, &board, &project, case) {
            let found: Vec<f32> =
                line.split_whitespace().skip(1).map(|value| value.parse().unwrap()).collect();
            assert_eq!(found.len(), expected.len());
            assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-3), "{found:?}");
        }
    }

    // A stream holds a model that would not fit whole.
    let board = Board::find("microbit-v1").unwrap();
    let camera =
        Project::new(&board, &data("models/mlperf_vww_int8.tflite"), Options::new().hop(96))
            .unwrap();
    assert!(camera.footprint().ram_bytes <= board.ram_bytes);
    build_and_run(scratch, &board, &camera, &[]);

    // A listener, whose class is the louder of two bands.
    let mut model = Front::Audio(Audio::new(8000, 32, 32, 2)).alone(Element::F32);
    model.about.task = Task::Classify(vec!["low".into(), "high".into()]);
    model.save(scratch.join("ear.safetensors")).unwrap();
    let ear = Project::new(&board, &scratch.join("ear.safetensors"), Options::new()).unwrap();
    let whistle = [9000i16, 0, -9000, 0].map(i16::to_le_bytes).concat().repeat(8);
    let line = build_and_run(scratch, &board, &ear, &whistle).unwrap();
    assert!(line.starts_with("event 1, output: 0.000 1.000"), "{line}");
}

#[test]
#[ignore = "needs THUMBNET_DATA"]
fn a_model_that_does_not_fit_is_refused_with_the_least_it_needs() {
    let (path, board) = (data("models/mlperf_kws_int8.tflite"), Board::find("stm32f100").unwrap());
    let error = Project::new(&board, &path, Options::new()).unwrap_err().to_string();
    let room = board.ram_bytes - Project::OVERHEAD.ram_bytes;
    assert!(
        error.contains(&format!("on stm32f100: it does not fit {room} bytes of RAM")),
        "{error}"
    );
    let least = error.rsplit(' ').next().unwrap().parse().unwrap();
    let model = thumbnet_build::Model::open(path).unwrap();
    model.compile(Cpu::M3.backend(), Options::new().ram(least)).unwrap();
}
