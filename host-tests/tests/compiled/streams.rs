//! Streams against whole windows.

use std::path::PathBuf;
use std::{env, fs};

use fastrand::Rng;
use thumbnet_build::Model;
use thumbnet_build::compile::{Backend, Options, Program};
use thumbnet_firmware::{Cpu, OptLevel, Runner, Subject};

use crate::goldens::Golden;
use crate::{random, signals};

/// A stream, with rows and what whole windows make of them.
struct Case {
    golden: Golden,
    options: Options,
}

fn window(model: &Model) -> usize {
    model.graph[model.graph.inputs[0]].rows()
}

impl Case {
    fn new(name: String, model: Model, options: Options, rows: usize) -> Self {
        let (mut whole, mut rng) = (model.runner().unwrap(), Rng::with_seed(7));
        let (values, bytes) = (whole.input_values(), whole.input_bytes());
        let real: Vec<f32> =
            (0..rows.div_ceil(window(&model)) * values).map(|_| rng.f32() * 6.0 - 3.0).collect();
        let (mut input, row) = (whole.encode(&real).unwrap(), bytes / window(&model));
        input.truncate(rows * row);
        let windows = input.windows(bytes).step_by(options.hop.unwrap_or(window(&model)) * row);
        let output = windows.flat_map(|window| whole.run_raw(window).unwrap()).collect();
        Self {
            golden: Golden { name: format!("{name} with {options:?}"), model, input, output },
            options,
        }
    }

    fn random(seed: u64, model: Model) -> Self {
        let (mut rng, window) = (Rng::with_seed(seed), window(&model));
        let hop = match rng.u8(..8) {
            0..3 => 1,
            3 | 4 => rng.usize(2..9),
            5 => rng.usize(1..=window),
            6 => window,
            _ => window + rng.usize(..4),
        };
        let mut options = Options::new().hop(hop);
        let mut rows = window + 9 * hop.min(4) + 2 * hop + 1;
        if seed % 9 == 8 {
            (options.hop, rows) = (None, 3 * window);
        }
        if seed.is_multiple_of(6) {
            options = options.slice(400_000);
        }
        Self::new(format!("seed {seed}"), model, options, rows)
    }

    /// Two in three get a limit on RAM: the least that is possible, or a little more.
    fn compile(&self, backend: Backend, number: usize) -> Program {
        let model = &self.golden.model;
        let ram = match number % 3 {
            0 => return model.compile(backend, self.options).unwrap(),
            share => least_ram(model, backend, self.options) * [2, 3][share - 1] / 2,
        };
        let program = model.compile(backend, self.options.ram(ram)).unwrap();
        assert!(program.ram_bytes() <= ram);
        program
    }
}

/// What the error for too little RAM says is the least.
pub fn least_ram(model: &Model, backend: Backend, options: Options) -> usize {
    let error = model.compile(backend, options.ram(0)).unwrap_err().to_string();
    error.rsplit(' ').next().unwrap().parse().expect(&error)
}

fn check_on_host(case: &Case, number: usize) -> Program {
    let (Golden { model, input, .. }, program) =
        (&case.golden, case.compile(Backend::Portable, number));
    let options =
        if number.is_multiple_of(3) { case.options } else { case.options.ram(program.ram_bytes()) };
    let mut runner = model.runner_with(options).unwrap();
    case.golden.check(&runner.run_raw(input).unwrap(), "the host");
    runner.reset();
    case.golden.check(&runner.row_by_row().run_raw(input).unwrap(), "the host, after a reset");
    program
}

#[test]
fn streams_equal_whole_windows() {
    let (mut reuse, mut bands, mut sums) = (0, 0, 0);
    for seed in 0..600 {
        let case = Case::random(seed, signals::model(seed));
        let program = check_on_host(&case, seed as usize / 2);
        let macs: usize = program.steps().iter().map(|step| step.macs).sum();
        reuse += usize::from(2 * macs < case.golden.model.graph.cost().macs);
        let is_mean = |node: &usize| case.golden.model.graph.nodes[*node].op.name() == "mean";
        sums += program
            .layer_rows()
            .iter()
            .filter(|layer| layer.rows.is_ok() && layer.nodes.iter().any(is_mean))
            .count();
        bands += usize::from(program.steps().iter().any(|step| step.turns > 1));
    }
    assert!(reuse > 150 && bands > 60, "{reuse} saved half their work, and {bands} were in bands");
    assert!(sums > 15, "{sums} means were running sums");
}

#[test]
fn every_operator_streams_or_is_left_whole() {
    let models = (0..1500).map(|seed| (seed, random::model(seed, seed % 3 > 0, 3)));
    let cases = models
        .filter(|(_, model)| model.graph.inputs.len() == 1)
        .map(|(seed, model)| Case::random(seed, model));
    let programs = cases.enumerate().map(|(number, case)| check_on_host(&case, number));
    let streamed = programs
        .filter(|program| program.layer_rows().iter().any(|layer| layer.rows.is_ok()))
        .count();
    assert!(streamed > 100, "{streamed}");
}

#[test]
fn without_padding_each_row_is_computed_once() {
    let mut checked = 0;
    for model in (0..200).map(signals::model) {
        let pads = |node: &thumbnet_build::graph::Node| {
            use thumbnet_build::graph::Op;
            let window = match &node.op {
                Op::Conv(conv) => conv.geometry.window,
                Op::Pool(pool) => pool.window,
                op => return matches!(op, Op::Pad(_)),
            };
            [window.rows, window.columns].iter().any(|axis| axis.before + axis.after > 0)
        };
        if !model.graph.nodes.iter().any(pads) {
            let program = model.compile(Backend::Portable, Options::new().hop(1)).unwrap();
            let rows = program.layer_rows().iter().filter_map(|layer| layer.rows.ok());
            checked +=
                rows.inspect(|&(computed, _)| assert_eq!(computed, 1, "{program:?}")).count();
        }
    }
    assert!(checked > 150, "{checked}");
}

/// Small models, each with over 2^16 rows.
fn long_cases() -> Vec<Case> {
    let case = |(seed, hop)| {
        Case::new(
            format!("seed {seed}"),
            signals::model(seed),
            Options::new().hop(hop),
            (1 << 16) + 500,
        )
    };
    [(1, 7), (2, 61), (5, 16)].map(case).into()
}

#[test]
fn a_stream_outlasts_a_16_bit_count() {
    for case in long_cases() {
        check_on_host(&case, 0);
    }
}

#[test]
fn a_stream_has_one_input_and_a_hop() {
    let error =
        |model: &Model, hop| model.runner_with(Options::new().hop(hop)).unwrap_err().to_string();
    assert!(error(&signals::model(1), 0).contains("a hop is from 1 to"));
    assert!(error(&random::kernel_sweep(), 1).contains("a stream feeds one input"));
}

fn check_on_core(cases: &[Case], runner: Runner) {
    let subject = |(number, case): (usize, &Case)| {
        Subject::after_reset(&case.golden.name, &case.compile(runner.cpu.backend(), number))
            .unwrap()
    };
    let firmware = runner.build(cases.iter().enumerate().map(subject).collect()).unwrap();
    let inputs: Vec<&[u8]> = cases.iter().map(|case| &case.golden.input[..]).collect();
    for (case, outcome) in cases.iter().zip(firmware.run(&inputs).unwrap()) {
        case.golden.check(&outcome.outputs, &format!("{runner:?}"));
    }
    let unwanted = |name: &&str| ["panic", "3fmt", "_fail"].iter().any(|part| name.contains(part));
    assert_eq!(Vec::from_iter(firmware.elf().symbols().filter(unwanted)), [""; 0]);
}

/// `THUMBNET_STREAMS` sets how many random streams each core runs.
#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn streams_equal_whole_windows_on_every_core() {
    let count: u64 = env::var("THUMBNET_STREAMS").map_or(50, |count| count.parse().unwrap());
    for (cpu, index) in Cpu::DISTINCT.into_iter().zip(0..) {
        let seeds = index * count..(index + 1) * count;
        let mut cases: Vec<Case> =
            seeds.map(|seed| Case::random(seed, signals::model(seed))).collect();
        cases.push(long_cases().swap_remove(index as usize % 3));
        let opt_level = if cpu == Cpu::M4 { OptLevel::Three } else { OptLevel::S };
        check_on_core(&cases, Runner { cpu, opt_level });
    }
}

#[test]
#[ignore = "needs QEMU, the thumb targets and THUMBNET_DATA"]
fn the_wake_word_scores_a_recording_as_tflite_micro_does() {
    let data = PathBuf::from(env::var_os("THUMBNET_DATA").expect("set THUMBNET_DATA"));
    let model = Model::open(data.join("published/mlperf_str_ww.tflite")).unwrap();
    let [input, output] = ["features", "scores"]
        .map(|part| fs::read(data.join(format!("data/streams/marvin.{part}.bin"))).unwrap());
    let cases = [Case {
        golden: Golden { name: "marvin".into(), model, input, output },
        options: Options::new().hop(1),
    }];
    check_on_host(&cases[0], 0);
    Cpu::DISTINCT.into_iter().for_each(|cpu| check_on_core(&cases, Runner::new(cpu)));
}
