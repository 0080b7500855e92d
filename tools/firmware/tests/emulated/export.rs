//! Exported models, linked by GCC.

use std::fs;
use std::path::Path;
use std::process::Command;

use thumbnet_build::Model;
use thumbnet_build::compile::Options;
use thumbnet_build::graph::Element;
use thumbnet_build::signal::{Attachment, Channel, Front, Sensor};
use thumbnet_firmware::{CLibrary, Cpu, FloatAbi, qemu};

use crate::{Golden, data, stdout};

/// Exports both models into `folder`, and returns the compiler flags for them.
fn export(folder: &Path, cpu: Cpu, float_abi: Option<FloatAbi>) -> String {
    let (mut cases, mut flags) = (String::new(), String::new());
    for (name, file) in [("cnn", "zip_cnn_int8.tflite"), ("mlp", "zip_mlp_f32.tflite")] {
        let golden = Golden::open(file);
        let library = CLibrary { name: name.into(), cpu, float_abi, options: Options::new() };
        for (file, bytes) in library.build(&golden.model).unwrap() {
            fs::write(folder.join(file), bytes).unwrap();
        }
        for (part, bytes) in [("in", golden.input), ("out", golden.output)] {
            cases += &array(&format!("{name}_{part}"), &bytes);
        }
        flags = library.compiler_flags();
    }
    fs::write(folder.join("cases.h"), cases).unwrap();
    fs::write(folder.join("main.c"), include_str!("two_models.c")).unwrap();
    flags
}

fn array(name: &str, bytes: &[u8]) -> String {
    let values = format!("{bytes:?}").replace(['[', ']'], "");
    format!("static const uint8_t {name}[] = {{{values}}};\n")
}

fn run(folder: &Path, cpu: Cpu) {
    let mut qemu = qemu(cpu.machine(), &folder.join("main.elf")).unwrap();
    stdout(qemu.args(["-serial", "null", "-semihosting"]));
}

fn gcc(folder: &Path, cpu: Cpu, flags: &str) -> Command {
    let (flash, ram) = (cpu.boot_address(), cpu.origins().1);
    let script = format!(
        "SECTIONS {{ . = {flash}; .text : {{ KEEP(*(.vectors)) *(.text* .rodata*) }}
            .ARM.exidx : {{ *(.ARM.exidx*) }} . = {ram}; .bss : {{ *(.bss*) }} }}"
    );
    fs::write(folder.join("link.ld"), script).unwrap();
    fs::write(folder.join("start.h"), include_str!("start.h")).unwrap();
    let mut gcc = Command::new("arm-none-eabi-gcc");
    gcc.current_dir(folder).args(flags.split(' ')).arg(format!("-DSTACK_TOP={}", ram + 0x10_0000));
    gcc.args("-std=c99 -O2 -Wall -Wextra -Wpedantic -Werror -Wl,--fatal-warnings".split(' '));
    gcc.args("-nostartfiles -Tlink.ld -e reset main.c -L. -o main.elf".split(' '));
    gcc
}

#[test]
#[ignore = "needs QEMU, the thumb targets, gcc-arm-none-eabi and THUMBNET_DATA"]
fn two_models_live_in_one_c_program() {
    let soft_m4 = (Cpu::M4, Some(FloatAbi::Soft));
    for (cpu, float_abi) in Cpu::ALL.map(|cpu| (cpu, None)).into_iter().chain([soft_m4]) {
        let folder = tempfile::tempdir().unwrap();
        let flags = export(folder.path(), cpu, float_abi);
        stdout(gcc(folder.path(), cpu, &flags).args(["-lcnn", "-lmlp"]));
        run(folder.path(), cpu);

        if flags.contains("hard") {
            let mixed = gcc(folder.path(), cpu, &flags.replace("hard", "softfp")).output().unwrap();
            assert!(
                String::from_utf8_lossy(&mixed.stderr).contains("export with --float-abi soft")
            );
        }
    }
}

#[test]
#[ignore = "needs QEMU, the thumb targets, gcc-arm-none-eabi and THUMBNET_DATA"]
fn streams_and_slices_work_from_c() {
    let (folder, cpu) = (tempfile::tempdir().unwrap(), Cpu::M4);
    let model = Model::open(data("published/mlperf_str_ww.tflite")).unwrap();
    let (stream, mut flags) = (Options::new().hop(1), String::new());
    for (name, options) in [
        ("stream", stream),
        ("sliced", stream.slice(20_000)),
        ("whole", Options::new().slice(100_000)),
    ] {
        let library = CLibrary { name: name.into(), cpu, float_abi: None, options };
        for (file, bytes) in library.build(&model).unwrap() {
            fs::write(folder.path().join(file), bytes).unwrap();
        }
        flags = library.compiler_flags();
    }
    let read = |part| fs::read(data(&format!("data/streams/marvin.{part}.bin"))).unwrap();
    let cases = array("rows", &read("features")) + &array("scores", &read("scores"));
    fs::write(folder.path().join("cases.h"), cases).unwrap();
    fs::write(folder.path().join("main.c"), include_str!("streams.c")).unwrap();
    stdout(gcc(folder.path(), cpu, &flags).args(["-lstream", "-lsliced", "-lwhole"]));
    run(folder.path(), cpu);
}

#[test]
#[ignore = "needs QEMU, the thumb targets, gcc-arm-none-eabi and THUMBNET_DATA"]
fn listeners_work_from_c() {
    let (folder, cpu) = (tempfile::tempdir().unwrap(), Cpu::M0Plus);
    let settings =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../models/fronts/streaming-wakeword.toml");
    let ear = Model::open(data("published/mlperf_str_ww.tflite")).unwrap();
    let ear = ear.attach(Attachment::open(settings).unwrap()).unwrap();
    let channels =
        vec![Channel::spanning("x */", [-2.0, 2.0]), Channel::spanning("hPa", [1010.0, 1014.0])];
    let wrist = Front::Sensor(Sensor { rate: None, channels, summary: None }).alone(Element::F32);
    let mut flags = String::new();
    for (name, model) in [("ear", ear), ("wrist", wrist)] {
        let library = CLibrary { name: name.into(), cpu, float_abi: None, options: Options::new() };
        for (file, bytes) in library.build(&model).unwrap() {
            fs::write(folder.path().join(file), bytes).unwrap();
        }
        flags = library.compiler_flags();
    }
    // Ten seconds of two channels end the file.
    let file = fs::read(data("data/streams/marvin.wav")).unwrap();
    let first = file[file.len() - 640_000..].chunks(4).flat_map(|pair| &pair[..2]);
    fs::write(folder.path().join("cases.h"), array("sound", &Vec::from_iter(first.copied())))
        .unwrap();
    fs::write(folder.path().join("main.c"), include_str!("listeners.c")).unwrap();
    stdout(gcc(folder.path(), cpu, &flags).args(["-lear", "-lwrist"]));
    run(folder.path(), cpu);
}
