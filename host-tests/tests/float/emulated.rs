//! Random `network!`s on emulated cores, whose own loops must give the host's bits.

use fastrand::Rng;
use host_tests::Label;
use thumbnet::train::{Batch, Targets};
use thumbnet_build::network::Sequential;
use thumbnet_firmware::{Cpu, OptLevel, Runner, Subject};

use crate::assert_close;
use crate::sample::{Sample, descended, values};

const RATE: f32 = 0.5;

/// Reads an input and the parameters. Writes the parameters after a step towards class 0, and then
/// the output from before it.
fn subject(network: &Sequential) -> Subject {
    let plan = network.plan();
    let (inputs, parameters) = (plan.input().values(), plan.parameters());
    let words = inputs + parameters + plan.output().values();
    let source = network.source("Net")
        + &format!(
            "use thumbnet::prelude::*;
            #[repr(C)]
            struct State(<Net as Network>::Input, Net, <Net as Network>::Output);
            pub fn run(arena: &mut [u32; {words}]) {{
                let State(input, net, output) = unsafe {{ &mut *arena.as_mut_ptr().cast() }};
                *output = net.predict(input);
                let _ = net.train_step(input, 0, &mut Sgd::new({RATE:?}));
            }}"
        );
    Subject::function(&source, words, 0..4 * (inputs + parameters), 4 * inputs..4 * words)
}

/// What [`subject`] must write.
fn on_host(sample: &Sample, network: &Sequential, input: &[f32]) -> Vec<f32> {
    let (plan, mut parameters) = (network.plan(), network.parameters.clone());
    let mut workspace = vec![0.0; plan.workspace()];
    let output = plan.predict::<1>(&parameters, input, &mut workspace).unwrap().to_vec();
    let example =
        Batch { inputs: input, targets: Targets::Classes(&[0]), smoothing: 0.0, noise: 0 };
    plan.descend(&mut parameters, &example, RATE, 0.0, &mut workspace).unwrap();
    let pass = sample.pass(&network.parameters, input, &Label::Class(0));
    assert_close(&parameters, &descended(network, &pass, RATE), 2e-5, sample);
    [parameters, output].concat()
}

fn check(cpu: Cpu, opt_level: OptLevel, seeds: std::ops::Range<u64>) {
    let (mut subjects, mut cases, mut expected) = (Vec::new(), Vec::<Vec<u8>>::new(), Vec::new());
    for seed in seeds {
        let rng = &mut Rng::with_seed(seed);
        let sample = Sample::draw(rng);
        let network = sample.random_network(rng);
        if network.plan().workspace() > 6000 {
            continue; // It is on the stack here.
        }
        let input = values(rng, network.plan().input().values());
        subjects.push(subject(&network));
        cases.push(
            input.iter().chain(&network.parameters).flat_map(|value| value.to_le_bytes()).collect(),
        );
        expected.push((on_host(&sample, &network, &input), sample));
    }
    let firmware = Runner { cpu, opt_level }.build(subjects).unwrap();
    let outcomes =
        firmware.run_interrupted(&cases.iter().map(Vec::as_slice).collect::<Vec<_>>()).unwrap();
    assert_eq!(outcomes.len(), expected.len());
    for (outcome, (expected, sample)) in outcomes.iter().zip(expected) {
        let actual: Vec<f32> =
            outcome.outputs.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        // Smaller tiles add up an input's gradient in another order.
        let tolerance = if cpu == Cpu::M0Plus { 1e-5 } else { 0.0 };
        assert_close(&actual, &crate::widen(&expected), tolerance, (cpu, sample));
    }
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn networks_predict_and_learn_as_on_the_host() {
    check(Cpu::M4, OptLevel::S, 0..100);
    check(Cpu::M33, OptLevel::Three, 140..143);
    check(Cpu::M55, OptLevel::S, 150..190);
    check(Cpu::M0Plus, OptLevel::Three, 120..140);
}
