//! The integer kernels of each core, in QEMU, against the portable kernel.
//!
//! The harness puts canaries round the arena, fills it with junk, and on m0plus faults on any
//! unaligned access.

mod elementwise;
mod int16;
mod layers;
mod pruning;
mod rolling;

use std::collections::BTreeSet;

use fastrand::Rng;
use layers::{Numbers, RandomLayer};
use thumbnet::window::{Axis, Convolution, Shape, Sharing, Window};
use thumbnet_build::Model;
use thumbnet_build::compile::Goal;
use thumbnet_firmware::{Cpu, Cycles, Runner, Subject};

/// The most stack that any of these layers may take, with the step that calls it.
const STACK_BYTES: usize = 512;

/// A model to run, and its raw cases.
struct Trial {
    name: String,
    model: Model,
    cases: Vec<u8>,
    goal: Goal,
}

fn trials(layers: Vec<(RandomLayer, Goal)>) -> Vec<Trial> {
    let trial = |(layer, goal): (RandomLayer, Goal)| Trial {
        name: layer.to_string(),
        model: layer.model,
        cases: layer.cases,
        goal,
    };
    layers.into_iter().map(trial).collect()
}

/// Checks each layer, also with SysTick firing, and returns the kernels that they used.
fn check(cpu: Cpu, layers: &[Trial]) -> BTreeSet<&'static str> {
    let (mut subjects, mut kernels) = (Vec::new(), BTreeSet::new());
    for Trial { name, model, goal, .. } in layers {
        let program = model.compile(cpu.backend(), *goal).unwrap();
        subjects.push(Subject::program(name, &program).unwrap());
        kernels.extend(program.steps()[0].kernel);
    }
    let firmware = Runner::new(cpu).build(subjects).unwrap();
    let cases: Vec<_> = layers.iter().map(|layer| &layer.cases[..]).collect();
    let (quiet, interrupted) = (firmware.run(&cases), firmware.run_interrupted(&cases));
    let (quiet, interrupted) = (quiet.unwrap(), interrupted.unwrap());
    assert!(interrupted.iter().any(|outcome| outcome.interrupts > 0), "SysTick never fired");
    for ((Trial { name: layer, model, cases, .. }, quiet), interrupted) in
        layers.iter().zip(quiet).zip(interrupted)
    {
        let expected = model.runner().unwrap().run_raw(cases).unwrap();
        assert!(quiet.outputs == expected, "{cpu:?}: {layer} differs from the portable kernel");
        assert!(interrupted.outputs == expected, "{cpu:?}: interrupts disturb {layer}");
        assert!(quiet.stack_bytes <= STACK_BYTES, "{cpu:?}: {layer} took {}", quiet.stack_bytes);
    }
    kernels
}

fn random(seeds: std::ops::Range<u64>, numbers: Numbers) -> Vec<(RandomLayer, Goal)> {
    let goal = |seed| if seed % 8 == 7 { Goal::Size } else { Goal::Speed };
    seeds.map(|seed| (RandomLayer::random(seed, 400_000, numbers), goal(seed))).collect()
}

/// Shapes that outgrow 24-bit sums, short offsets or one loop, which random ones seldom do.
fn oversized() -> Vec<(RandomLayer, Goal)> {
    let conv = |(height, width, channels), size, maps, groups| Convolution {
        input: Shape::new(height, width, channels),
        window: Window {
            rows: Axis::valid(size, 1).same(height),
            columns: Axis::valid(size, 1).same(width),
        },
        maps,
        groups,
        sharing: Sharing::WeightsAndBias,
    };
    let shapes = [
        Convolution::dense(30_001, 7),
        Convolution::dense(999, 22),
        Convolution::dense(1, 5000),
        conv((3, 3, 2051), 1, 9, 1),
        conv((2, 2, 4), 1, 4100, 1),
        conv((3, 4, 300), 3, 6, 1),
        conv((3, 7, 1400), 3, 1400, 1400),
        conv((5, 200, 4), 3, 8, 1),
        conv((4, 4, 64), 3, 16, 1),
        conv((20, 20, 1), 19, 2, 1),
        conv((2, 3, 8), 9, 8, 1),
        Convolution {
            window: Window { rows: Axis::valid(2, 1), columns: Axis::valid(84, 1) },
            ..conv((2, 84, 130), 1, 130, 130)
        },
    ];
    let rng = &mut Rng::with_seed(1);
    let both = shapes
        .into_iter()
        .flat_map(|shape| [(shape, Numbers::Ordinary), (shape, Numbers::Extreme)]);
    both.map(|(shape, numbers)| (RandomLayer::new(rng, shape, false, numbers), Goal::Speed))
        .collect()
}

/// The cost model only ranks plans, but it cannot do that if it is far off for some of them.
#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn the_cost_model_is_near_the_measured_cycles() {
    let layers = (3000..).map(|seed| RandomLayer::random(seed, 200_000, Numbers::Ordinary));
    let layers: Vec<_> = layers.filter(|layer| layer.geometry.macs() > 10_000).take(60).collect();
    for cpu in Cpu::DISTINCT {
        let compile =
            |layer: &RandomLayer| layer.model.compile(cpu.backend(), Goal::Speed).unwrap();
        let programs = layers.iter().map(compile).filter(|program| program.steps().len() == 1);
        // A second call, for a clip, is not the kernel's.
        let programs: Vec<_> =
            programs.filter(|p| !p.files("m").unwrap().iter().any(|f| f.1.len() == 256)).collect();
        let subjects = programs.iter().map(|program| Subject::program("", program).unwrap());
        let firmware = Runner::new(cpu).build(subjects.collect()).unwrap();
        let inputs: Vec<_> =
            programs.iter().map(|program| vec![7; program.inputs()[0].bytes()]).collect();
        let measured = firmware.cycles(&Vec::from_iter(inputs.iter().map(Vec::as_slice))).unwrap();
        let expected = programs.iter().map(|program| program.steps()[0].expected_cycles.unwrap());
        let error = |(expected, measured): (u64, &Cycles)| {
            (expected as f64 / measured.total as f64 - 1.0).abs()
        };
        let mut errors: Vec<f64> = expected.zip(&measured).map(error).collect();
        errors.sort_by(f64::total_cmp);
        let (median, worst) = (errors[errors.len() / 2], errors[errors.len() - 1]);
        println!("{cpu}: {} layers, median error {median:.3}, worst {worst:.3}", errors.len());
        assert!(errors.len() > 40 && median < 0.06 && worst < 0.3, "{cpu}: {errors:.2?}");
    }
}

fn sweep(cpu: Cpu, expected_kernels: &[&str]) {
    let kernels = check(cpu, &trials(random(0..200, Numbers::Ordinary)));
    assert_eq!(Vec::from_iter(kernels), expected_kernels, "every kernel, and no fallback");
    let mut extreme = random(1000..1080, Numbers::Extreme);
    extreme.extend(oversized());
    check(cpu, &trials(extreme));
}

#[test]
#[ignore = "needs the thumb targets"]
fn a_layer_whose_size_wraps_does_not_build() {
    let build = |width: usize| {
        let source = format!(
            "use thumbnet::step::prelude::*;
            type Layer = Conv<Image<4, {width}, 1>, Taps<1>, Taps<1>, 1>;
            type P = Planned<Layer, Kernel<Slide, Bytes, 1, 1, 1>, Round<1, true, false>, 1, 1>;
            const AT: Placement = Placement {{ input: 0, output: 4, scratch: 8 }};
            static STEP: Tiled<P, 4> = Tiled::new(0, AT, &[], &[0; 5]);
            pub fn run(arena: &mut [u32; 4]) {{ STEP.run(arena) }}"
        );
        Runner::new(Cpu::M4).build(vec![Subject::function(&source, 4, 0..4, 4..8)])
    };
    build(1).unwrap();
    let error = build(1_073_741_825).unwrap_err().to_string();
    assert!(error.contains("this core cannot run the layer"), "{error}");
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn m0plus_kernels_are_exact() {
    sweep(Cpu::M0Plus, &["slide", "wide"]);
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn m3_kernels_are_exact() {
    sweep(Cpu::M3, &["direct", "slide", "wide"]);
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn m4_kernels_are_exact() {
    sweep(Cpu::M4, &["direct", "roll", "slide", "wide", "winograd"]);
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn m55_kernels_are_exact() {
    // The DSP kernels take local layers, and those that would leave most of a vector empty.
    let dsp = ["direct", "roll", "slide", "wide"];
    let mut kernels = [&["channelwise", "gathered", "one-pixel", "two-pixel"][..], &dsp].concat();
    kernels.sort();
    sweep(Cpu::M55, &kernels);
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn the_dsp_kernels_are_exact_on_m33() {
    check(Cpu::M33, &trials(random(2000..2040, Numbers::Ordinary)));
}
