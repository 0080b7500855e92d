//! New projects build and run as they stand.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use thumbnet_build::compile::Options;
use thumbnet_firmware::{Board, Cpu, Elf, Project};

use crate::{Golden, data, stdout};

fn cargo(folder: &Path) -> Command {
    let mut cargo = Command::new("cargo");
    cargo
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("new"));
    cargo
}

/// Feeds the emulated board one case, and reads the values that it prints.
fn emulate(folder: &Path, case: &[u8]) -> Vec<f32> {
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
    line.unwrap().split_whitespace().skip(1).map(|value| value.parse().unwrap()).collect()
}

/// Each board's HAL takes long to build, so this tries one unless `THUMBNET_ALL_BOARDS` is set.
#[test]
#[ignore = "needs QEMU, the thumb targets and THUMBNET_DATA"]
fn a_project_builds_within_its_estimate_and_runs() {
    let golden = Golden::open("zip_cnn_int8.tflite");
    let mut host = golden.model.runner().unwrap();
    let case = &golden.input[..host.input_bytes()];
    let expected = host.run_raw(case).and_then(|raw| host.decode(&raw)).unwrap();

    // One path for all, so that the model compiler is built once.
    let scratch = tempfile::tempdir().unwrap();
    let (folder, vendor) = (scratch.path().join("my project"), scratch.path().join("vendor"));
    assert_eq!(Board::all().len(), 5);
    let all = std::env::var_os("THUMBNET_ALL_BOARDS").is_some();
    for board in Board::all().into_iter().filter(|board| all || board.name == "microbit-v1") {
        let project =
            Project::new(&board, &data("models").join(&golden.name), Options::new()).unwrap();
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
        if board.qemu.is_some() {
            let found = emulate(&folder, case);
            assert_eq!(found.len(), expected.len());
            assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-3), "{found:?}");
        }
        fs::rename(folder.join("vendor"), &vendor).unwrap();
        fs::remove_dir_all(&folder).unwrap();
    }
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

#[test]
#[ignore = "needs QEMU, the thumb targets and THUMBNET_DATA"]
fn a_project_for_a_stream_holds_a_model_that_would_not_fit_whole() {
    let (path, board) =
        (data("models/mlperf_vww_int8.tflite"), Board::find("microbit-v1").unwrap());
    let (project, folder) = (
        Project::new(&board, &path, Options::new().hop(96)).unwrap(),
        tempfile::tempdir().unwrap(),
    );
    project.write(folder.path()).unwrap();
    assert!(project.footprint().ram_bytes <= board.ram_bytes);
    stdout(cargo(folder.path()).args(["build", "--quiet", "--release"]));
}
