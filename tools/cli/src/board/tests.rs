//! Real firmware in QEMU, against the same work done on the host.

use std::path::{Path, PathBuf};

use thumbnet::learn::{Head, Rate};
use thumbnet::train::{Batch, Targets};
use thumbnet_build::Model;
use thumbnet_build::network::Sequential;
use thumbnet_data::{Source, mnist};
use thumbnet_link::protocol::{self, Learning, Lesson, Request};

use super::{Session, Target, class_names};

fn shipped(name: &str) -> Model {
    let models = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../models");
    Model::open(models.join(format!("{name}.safetensors"))).unwrap()
}

fn emulate(board: &str, model: &Model) -> Session {
    Target { board: Some(board.into()), emulate: true, ..Target::default() }.connect(model).unwrap()
}

fn lesson(label: usize, rate: u32) -> Lesson<'static> {
    Lesson { target: protocol::Target::Class(label as u16), rate, smoothing: 10, replays: 0 }
}

/// Dequantizing is one to one, so equal real values are equal bytes.
fn assert_as_on_host(board: &mut Session, model: &Model, inputs: &[f32]) {
    assert!(board.outputs(inputs).unwrap() == model.runner().unwrap().run(inputs).unwrap());
}

#[test]
#[ignore = "needs QEMU, the thumb targets and THUMBNET_DATA"]
fn every_zip_digit_gives_the_hosts_bytes() {
    let folder = PathBuf::from(std::env::var_os("THUMBNET_DATA").expect("THUMBNET_DATA is set"));
    for model in ["cnn-int8", "net5-int8"].map(shipped) {
        let digits = Source::new(folder.join("data/zip/zip.test.gz")).read_for(&model).unwrap();
        assert_eq!(digits.len(), 2007);
        for board in ["stm32f405", "microbit-v1"] {
            assert_as_on_host(&mut emulate(board, &model), &model, &digits.inputs);
        }
    }
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn the_smallest_board_runs_and_takes_a_push() {
    let (model, inputs) = (shipped("net5-int8"), mnist::test().take(20).inputs);
    let mut board = emulate("stm32f100", &model);
    assert_as_on_host(&mut board, &model, &inputs);

    let split = model.split().unwrap();
    let contrary = Vec::from_iter(split.last_layer().rows.iter().map(|weight| -weight));
    let contrary = split.join(&contrary, class_names(&model)).unwrap();
    board.load(&contrary).unwrap();
    let mut pulled = board.model().unwrap().runner().unwrap();
    assert_eq!(pulled.run(&inputs).unwrap(), contrary.runner().unwrap().run(&inputs).unwrap());
    assert!(board.load(&shipped("net4-int8")).is_err());
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn the_micro_bits_head_learns_as_the_hosts_and_survives_a_reset() {
    let (model, digits) = (shipped("cnn-int8"), mnist::train().take(60));
    let mut board = emulate("microbit-v1", &model);
    assert!(matches!(board.status().firmware.learning, Learning::Head { integer: true, .. }));
    let split = model.split().unwrap();
    let (layer, mut frozen) = (split.last_layer(), split.frozen.runner().unwrap());
    let mut storage = vec![0i32; layer.storage(11)];
    let mut head = Head::new(layer, &mut storage).unwrap();

    board.tell(&Request::AddClass("ten".as_bytes())).unwrap();
    head.add_class().unwrap();
    head.smoothing = 10;
    for (example, &label) in digits.examples().zip(digits.labels().unwrap()) {
        board.learn(example, true, lesson(label + 1, Rate::DEFAULT.to_bits())).unwrap();
        let features = frozen.run_raw(&frozen.encode(example).unwrap()).unwrap();
        head.train_step(bytemuck::cast_slice(&features), label + 1, Rate::DEFAULT).unwrap();
    }
    board.save(None).unwrap();
    board.learn(digits.input(0), true, lesson(0, Rate::DEFAULT.to_bits())).unwrap();
    board.reset().unwrap();
    let names = [class_names(&model), vec!["ten".into()]].concat();
    assert!(board.model().unwrap() == split.join(&head.state()[1..], names).unwrap());

    board.load(&model).unwrap();
    board.reset().unwrap();
    assert!(!board.status().learned);
    assert_as_on_host(&mut board, &model, &digits.inputs);
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn the_micro_bit_trains_net5_as_the_host_does() {
    let (model, digits, rate) = (shipped("net5-f32"), mnist::train().take(300), 0.03f32);
    let mut board = emulate("microbit-v1", &model);
    let network = Sequential::from_graph(&model.graph).unwrap();
    let plan = network.plan();
    let (mut parameters, mut workspace) = (network.parameters.clone(), vec![0.0; plan.workspace()]);

    board.tell(&Request::Randomize(1)).unwrap();
    plan.randomize(&mut parameters, 1);
    let mut losses = vec![];
    for (inputs, &label) in digits.examples().zip(digits.labels().unwrap()) {
        let (loss, _) = board.learn(inputs, true, lesson(label, rate.to_bits())).unwrap();
        let batch = Batch { inputs, targets: Targets::Classes(&[label]), smoothing: 0.1, noise: 0 };
        let host = plan.descend(&mut parameters, &batch, rate, 0.0, &mut workspace);
        assert!((loss - host.unwrap().loss).abs() < 0.02, "{loss} and {host:?}");
        losses.push(loss);
    }
    assert!(losses[250..].iter().sum::<f32>() < 0.75 * losses[..50].iter().sum::<f32>());

    let learned = board.model().unwrap();
    assert!(board.learn(&[1e38; 256], false, lesson(0, rate.to_bits())).is_err());
    board.save(None).unwrap();
    board.reset().unwrap();
    assert!(learned != model && board.model().unwrap() == learned);
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn a_regression_in_large_units_follows_a_drift() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    for (name, offset) in [("old.csv", 1000), ("new.csv", 1500)] {
        let rows: String = (0..60).map(|x| format!("{x},{}\n", offset + x * x)).collect();
        std::fs::write(path(name), format!("x,target\n{rows}")).unwrap();
    }
    let thumbnet = |args: &[&str]| {
        let cli = <crate::Cli as clap::Parser>::parse_from([&["thumbnet"], args].concat());
        crate::run(cli.command.unwrap()).unwrap();
    };
    let [model, taught, new] = ["model.safetensors", "taught.safetensors", "new.csv"].map(path);
    thumbnet(&["train", "mlp", &path("old.csv"), "--out", &model]);
    thumbnet(&["teach", &model, &new, "--board", "stm32f405", "--emulate", "--out", &taught]);
    let answer = Model::open(taught).unwrap().runner().unwrap().run(&[30.0]).unwrap()[0];
    assert!((2025.0..2500.0).contains(&answer), "{answer}, on the way from 1900 to 2400");
}
