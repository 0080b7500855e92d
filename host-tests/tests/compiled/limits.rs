//! Limits on RAM, flash and the length of a slice, against what firmware then takes.

use std::env;
use std::path::PathBuf;

use thumbnet_build::Model;
use thumbnet_build::compile::{Backend, Goal, Options};
use thumbnet_firmware::{Cpu, Measurement, Runner, Work};

use crate::signals;
use crate::streams::least_ram;

fn shipped(name: &str) -> Model {
    Model::open(format!("{}/../models/{name}.safetensors", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn outside(name: &str) -> Model {
    let data = PathBuf::from(env::var_os("THUMBNET_DATA").expect("set THUMBNET_DATA"));
    Model::open(data.join(format!("models/{name}.tflite"))).unwrap()
}

/// Runs one case, and checks its result.
fn measure(model: &Model, cpu: Cpu, options: Options) -> Measurement {
    let input = crate::random::cases(model, 3)[..model.runner().unwrap().input_bytes()].to_vec();
    let measured =
        Runner::new(cpu).measure(model, Work::Inference(options), Some(input), false).unwrap();
    let output = model.runner().unwrap().run_raw(&measured.input).unwrap();
    let golden = crate::goldens::Golden {
        name: format!("{options:?}"),
        model: model.clone(),
        input: Vec::new(),
        output,
    };
    golden.check(&measured.outcome.outputs, &cpu.to_string());
    measured
}

#[test]
fn more_flash_buys_speed_and_too_little_names_the_least() {
    let model = shipped("cnn-int8");
    let compile = |options: Options| model.compile(Backend::Dsp, options);
    let least = compile(Goal::Size.into()).unwrap().flash_bytes();
    let error = compile(Options::new().flash(least / 2)).unwrap_err().to_string();
    assert!(
        error.contains("does not fit") && error.contains("bytes of flash: the least is"),
        "{error}"
    );

    let programs = [1, 2, 4]
        .map(|times| (times * least, compile(Options::new().flash(times * least)).unwrap()));
    assert!(programs.iter().all(|(limit, program)| program.flash_bytes() <= *limit));
    assert!(programs.is_sorted_by(|a, b| a.1.expected_cycles() > b.1.expected_cycles()));
    assert!(compile(Options::new()).unwrap().flash_bytes() <= 2 * least);
}

#[test]
fn the_least_ram_is_enough_and_no_less_is() {
    for model in (0..30).map(signals::model) {
        for options in [Options::new(), Options::new().hop(2)] {
            let least = least_ram(&model, Backend::Dsp, options);
            assert_eq!(model.compile(Backend::Dsp, options.ram(least)).unwrap().ram_bytes(), least);
            assert!(model.compile(Backend::Dsp, options.ram(least - 1)).is_err());
        }
    }
}

#[test]
fn a_slice_that_is_too_short_names_the_node() {
    let error = shipped("cnn-int8").compile(Backend::Dsp, Options::new().slice(100)).unwrap_err();
    assert!(error.to_string().contains("a slice of 100 cycles is too short for node"), "{error}");
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn firmware_keeps_to_what_the_compiler_expects() {
    let models =
        ["cnn-int8", "net5-f32"].map(shipped).into_iter().chain((0..6).map(signals::model));
    let scalar = models.zip([Cpu::M4, Cpu::M4, Cpu::M0Plus, Cpu::M3].into_iter().cycle());
    let vector = [shipped("cnn-int8"), signals::model(6), signals::model(7)];
    for (model, cpu) in scalar.chain(vector.map(|model| (model, Cpu::M55))) {
        // One sum of a dense layer is never split, and floats in software make it long.
        let for_reals = if matches!(cpu, Cpu::M4 | Cpu::M55) { 200_000 } else { 400_000 };
        let options = Options::new().slice(if model.graph.is_real() { for_reals } else { 20_000 });
        let (program, measured) =
            (model.compile(cpu.backend(), options).unwrap(), measure(&model, cpu, options));
        assert!(measured.flash_bytes() <= program.flash_bytes(), "{program:?}");
        assert!(measured.ram_bytes() <= program.ram_bytes(), "{program:?}");
        assert!(
            measured.slices.iter().all(|&cycles| cycles <= options.slice.unwrap().into()),
            "{program:?}"
        );
    }
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn the_shipped_cnn_is_small_and_fast_by_default() {
    let measured = measure(&shipped("cnn-int8"), Cpu::M4, Options::new());
    assert!(measured.flash_bytes() <= 48_000 && measured.cycles.total <= measured.macs());
}

#[test]
#[ignore = "needs QEMU, the thumb targets and THUMBNET_DATA"]
fn large_models_keep_to_slices_and_to_ram() {
    for name in ["mlperf_ad_int8", "mlperf_kws_int8"] {
        let slices = measure(&outside(name), Cpu::M4, Options::new().slice(100_000)).slices;
        assert!(slices.len() > 3 && slices.iter().all(|&cycles| cycles <= 100_000), "{slices:?}");
    }
    let resnet = measure(&outside("mlperf_resnet_int8"), Cpu::M4, Options::new().ram(28_000));
    assert!(resnet.ram_bytes() <= 28_000);
}
