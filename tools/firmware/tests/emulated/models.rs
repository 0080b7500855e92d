//! Whole models: their outputs, what they link, and the cycle estimate.

use std::fs;
use std::process::Command;

use thumbnet_build::compile::Goal;
use thumbnet_firmware::{Cpu, Firmware, OptLevel, Runner, Subject};

use crate::{Golden, data, floats, stdout};

/// The int8 models, or the others.
fn goldens(int8: bool) -> Vec<Golden> {
    let files = fs::read_dir(data("models")).unwrap().map(|entry| entry.unwrap().file_name());
    let mut files: Vec<_> = files.map(|name| name.into_string().unwrap()).collect();
    files.retain(|name| name.ends_with(".tflite") || name.ends_with(".onnx"));
    files.retain(|name| name.contains("int8") == int8);
    files.sort();
    assert!(!files.is_empty());
    files.iter().map(|file| Golden::open(file)).collect()
}

fn subjects(goldens: &[Golden], cpu: Cpu) -> Vec<Subject> {
    goldens.iter().map(|g| Subject::model(&g.name, &g.model, cpu, Goal::Speed).unwrap()).collect()
}

/// The symbols of panics, formatting, allocation and, if asked, floating-point routines.
pub fn unwanted_symbols(firmware: &Firmware, soft_float: bool) -> Vec<&str> {
    let anywhere = ["panic", "unwind", "3fmt", "5alloc", "__rust_alloc", "_fail"];
    let floats = ["__aeabi_f", "__aeabi_d", "2f", "2d", "sf2", "sf3", "df2", "df3"];
    let is_float = |name: &str| {
        name.contains("compiler_builtins5float")
            || name.contains("4libm")
            || (name.starts_with("__") && floats.iter().any(|part| name.contains(part)))
    };
    let unwanted = |name: &&str| {
        anywhere.iter().any(|part| name.contains(part)) || (soft_float && is_float(name))
    };
    firmware.elf().symbols().filter(unwanted).collect()
}

#[test]
#[ignore = "needs QEMU, the thumb targets and THUMBNET_DATA"]
fn every_model_matches_its_golden_outputs_on_every_core() {
    for int8 in [true, false] {
        let goldens = goldens(int8);
        let inputs: Vec<_> = goldens.iter().map(|golden| &golden.input[..]).collect();
        for cpu in Cpu::DISTINCT {
            let firmware = Runner::new(cpu).build(subjects(&goldens, cpu)).unwrap();
            assert_eq!(unwanted_symbols(&firmware, int8), [""; 0], "on {cpu}");
            for (golden, outcome) in goldens.iter().zip(firmware.run(&inputs).unwrap()) {
                let (found, expected) = (floats(&outcome.outputs), floats(&golden.output));
                let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-4);
                assert_eq!(outcome.outputs.len(), golden.output.len());
                assert!(
                    outcome.outputs == golden.output || (!int8 && close),
                    "{} on {cpu}",
                    golden.name
                );
            }
        }
    }
}

#[test]
#[ignore = "needs the thumb targets and THUMBNET_DATA"]
fn inference_built_for_size_links_no_panic_formatting_allocator_or_needless_float() {
    use {Cpu::*, OptLevel::*};
    for int8 in [true, false] {
        let goldens = goldens(int8);
        for (cpu, opt_level) in [(M0Plus, S), (M0Plus, Z), (M3, Z), (M4, S), (M4, Z)] {
            let firmware = Runner { cpu, opt_level }.build(subjects(&goldens, cpu)).unwrap();
            assert_eq!(unwanted_symbols(&firmware, int8), [""; 0], "on {cpu} at {opt_level:?}");
        }
    }
}

#[test]
#[ignore = "needs the thumb targets"]
fn the_symbol_check_sees_what_it_looks_for() {
    let source = "pub fn run(a: &mut [u32; 2]) { a[a[0] as usize] = (a[1] as f32 * 0.3) as u32; }";
    let firmware =
        Runner::new(Cpu::M3).build(vec![Subject::function(source, 2, 0..8, 0..8)]).unwrap();
    let found = unwanted_symbols(&firmware, true).join(" ");
    assert!(found.contains("panic") && found.contains("__aeabi_fmul"), "{found}");
}

/// `tools/cycles` is a QEMU plugin that sees every instruction and every address.
#[test]
#[ignore = "needs QEMU, the thumb targets and THUMBNET_DATA"]
fn the_estimate_agrees_with_the_plugin() {
    let files = ["zip_cnn_int8", "zip_strided_int8", "tflm_speech_int8", "zip_mlp_f32"];
    let goldens = files.map(|name| Golden::open(&format!("{name}.tflite")));
    for cpu in Cpu::DISTINCT {
        let subjects = subjects(&goldens, cpu);
        let cases: Vec<_> =
            goldens.iter().zip(&subjects).map(|(g, s)| &g.input[..s.input_bytes()]).collect();
        let firmware = Runner::new(cpu).build_with_cases(subjects, &cases).unwrap();
        let mut plugin = Command::new(data("tools/cycles"));
        let report = stdout(plugin.arg(firmware.elf().path()).args(["--cpu", &cpu.to_string()]));
        assert_eq!(report.lines().count(), files.len());

        for (line, ours) in report.lines().zip(firmware.cycles(&cases).unwrap()) {
            let slow_flash = (cpu != Cpu::M55).then_some(("slow_flash=", ours.slow_flash));
            for (key, ours) in [("cycles=", ours.total)].into_iter().chain(slow_flash) {
                let theirs = line.split(' ').find_map(|word| word.strip_prefix(key)).unwrap();
                let ratio = ours as f64 / theirs.parse::<f64>().unwrap();
                assert!((ratio - 1.0).abs() < 0.03, "{key}{ours} on {cpu}, against {line}");
            }
            assert_eq!(ours.steps.iter().sum::<u64>(), ours.total);
        }
    }
}
