//! The vibration example, on an emulated micro:bit that is fed recordings of a fan.

#![cfg(unix)]

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use crate::{data, stdout};

struct Microbit {
    qemu: Child,
    uart: BufReader<UnixStream>,
    monitor: UnixStream,
}

impl Microbit {
    fn start(elf: &Path) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut qemu = thumbnet_firmware::qemu("microbit", elf).unwrap();
        let sockets = ["-serial", "-monitor"].map(|option| {
            let path = folder.path().join(option);
            qemu.arg(option).arg(format!("unix:{}", path.display()));
            UnixListener::bind(path).unwrap()
        });
        let qemu = qemu.spawn().unwrap();
        let [uart, monitor] = sockets.map(|socket| socket.accept().unwrap().0);
        uart.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Self { qemu, uart: BufReader::new(uart), monitor }
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.uart.read_line(&mut line).unwrap();
        line.trim_matches(['\0', '\r', '\n']).into()
    }

    /// What the firmware says to one frame.
    fn feed(&mut self, take: &[u8]) -> String {
        self.uart.get_mut().write_all(take).unwrap();
        self.line()
    }

    /// Resets it without warning, and gives its greeting.
    fn reset(&mut self) -> String {
        writeln!(self.monitor, "system_reset").unwrap();
        self.line()
    }
}

impl Drop for Microbit {
    fn drop(&mut self) {
        let _ = self.qemu.kill().and_then(|()| self.qemu.wait());
    }
}

/// Each recording in a folder, as the sensor's counts.
fn takes(folder: &str) -> Vec<Vec<u8>> {
    let entries = fs::read_dir(data("data/fan").join(folder)).unwrap();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.sort();
    let counts = |path| {
        let mut reader = csv::ReaderBuilder::new();
        let rows = reader.has_headers(false).trim(csv::Trim::All).from_path(path).unwrap();
        let values = rows.into_deserialize::<[f32; 3]>().flat_map(Result::unwrap);
        values.flat_map(|g| ((2048.0 * g).round() as i16).to_le_bytes()).collect()
    };
    paths.iter().map(counts).collect()
}

#[test]
#[ignore = "needs QEMU, the thumb targets and THUMBNET_DATA"]
fn the_micro_bit_learns_a_fan_and_knows_its_faults_after_a_reset() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let (example, target) = (root.join("examples/vibration"), root.join("boards/target"));
    let mut cargo = Command::new("cargo");
    stdout(cargo.current_dir(example).args(["build", "--release", "--target-dir"]).arg(&target));
    let mut board = Microbit::start(&target.join("thumbv6m-none-eabi/release/vibration"));
    assert_eq!(board.line(), "started with 0 frames");

    let lesson = takes("train");
    lesson[..125].iter().for_each(|take| drop(board.feed(take)));
    assert_eq!(board.reset(), "started with 120 frames");
    for (take, number) in lesson[120..].iter().zip(121..) {
        assert_eq!(board.feed(take), format!("learned {number}"));
    }
    assert_eq!(board.reset(), "started with 200 frames");

    let wanted =
        [("normal", 0..=5), ("faster", 98..=100), ("imbalance", 98..=100), ("stopped", 98..=100)];
    let results = wanted.map(|(kind, percentages)| {
        let lines = Vec::from_iter(takes(&format!("test/{kind}")).iter().map(|it| board.feed(it)));
        let level = |line: &String| line.split([' ', '%']).nth(1).unwrap().parse::<u32>().unwrap();
        let faults = lines.iter().filter(|line| line.starts_with("fault")).count();
        let (levels, count) = (lines.iter().map(level), lines.len());
        let [low, high] = [levels.clone().min(), levels.max()].map(Option::unwrap);
        println!("{kind}: {faults} of {count} flagged, at {low}% to {high}% of the threshold");
        percentages.contains(&(100 * faults / count))
    });
    assert_eq!(results, [true; 4]);
}
