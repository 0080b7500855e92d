//! Each core's own kernels, in QEMU.

use thumbnet_build::Model;
use thumbnet_build::compile::{Goal, Program};
use thumbnet_firmware::{Cpu, Firmware, OptLevel, Runner, Subject};

use crate::goldens::{Golden, logits};
use crate::{random, state};

type MakeSubject = fn(&str, &Program) -> thumbnet_firmware::Result<Subject>;

/// What the host's portable kernels give.
fn on_host(name: String, model: Model) -> Golden {
    let input = random::cases(&model, 1);
    Golden { name, output: model.runner().unwrap().run_raw(&input).unwrap(), model, input }
}

fn random_graphs() -> Vec<Golden> {
    let graph = |seed| on_host(format!("seed {seed}"), random::model(seed, seed % 4 > 0, 20));
    let stateful = |seed| on_host(format!("state {seed}"), state::random_model(seed).0);
    (0..8)
        .map(graph)
        .chain((0..4).map(stateful))
        .chain(
            random::sweeps()
                .into_iter()
                .zip(0..)
                .map(|(model, n)| on_host(format!("sweep {n}"), model)),
        )
        .collect()
}

fn check(goldens: &[Golden], runner: Runner, subject: MakeSubject) -> Firmware {
    let compile = |model: &Model| model.compile(runner.cpu.backend(), Goal::Speed).unwrap();
    let subject = |golden: &Golden| subject(&golden.name, &compile(&golden.model)).unwrap();
    let firmware = runner.build(goldens.iter().map(subject).collect()).unwrap();
    let inputs: Vec<&[u8]> = goldens.iter().map(|golden| &golden.input[..]).collect();
    for (golden, outcome) in goldens.iter().zip(firmware.run(&inputs).unwrap()) {
        golden.check(&outcome.outputs, &format!("{runner:?}"));
    }
    firmware
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn every_operator_agrees_with_the_host_and_links_no_panic() {
    use {Cpu::*, OptLevel::*};
    let goldens = random_graphs();
    for (cpu, opt_level) in [(M0Plus, Three), (M3, S), (M4, Three), (M55, Z)] {
        let firmware = check(&goldens, Runner { cpu, opt_level }, Subject::program);
        let unwanted = |name: &&str| ["panic", "3fmt", "_fail"].iter().any(|s| name.contains(s));
        let found: Vec<&str> = firmware.elf().symbols().filter(unwanted).collect();
        assert_eq!(found, [""; 0], "on {cpu} at {opt_level:?}");
    }
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn a_row_at_a_time_agrees_with_the_host() {
    for cpu in [Cpu::M0Plus, Cpu::M4] {
        check(&random_graphs(), Runner::new(cpu), Subject::row_by_row);
    }
}

#[test]
#[ignore = "needs QEMU, the thumb targets and THUMBNET_DATA"]
fn logits_are_golden_on_every_core() {
    let goldens = logits();
    for cpu in Cpu::DISTINCT {
        check(&goldens, Runner::new(cpu), Subject::program);
    }
}
