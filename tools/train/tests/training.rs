//! Training as the command line asks for it.

use std::path::PathBuf;

use thumbnet::random::Random;
use thumbnet::window::Shape;
use thumbnet_build::quantize::quantize;
use thumbnet_build::{Model, Task};
use thumbnet_data::{Dataset, Goal, Score, Source, Targets, mnist};
use thumbnet_train::{Architecture, Augment, Optimizer, Options, Trained, train};

fn epochs(epochs: usize) -> Options {
    Options { epochs: Some(epochs), ..Options::default() }
}

fn run(architecture: &str, data: &Dataset, options: &Options) -> anyhow::Result<Trained> {
    train(&architecture.parse::<Architecture>()?, data, None, options, |_| ())
}

/// The model's outputs, from the compiler and not from the trainer.
fn outputs(model: &Model, data: &Dataset) -> Vec<f32> {
    let mut runner = model.runner().unwrap();
    data.examples().flat_map(|input| runner.run(input).unwrap()).collect()
}

fn accuracy(model: &Model, data: &Dataset) -> f64 {
    Score::new(&model.about.task, data, &outputs(model, data)).unwrap().accuracy().unwrap()
}

/// Examples of `shape` in large units, whose columns have names.
fn table(shape: Shape, inputs: Vec<f32>, targets: Targets) -> Dataset {
    let features = (0..shape.channels).map(|channel| format!("x{channel}")).collect();
    let inputs = inputs.iter().map(|value| 5000.0 + 100.0 * value).collect();
    Dataset { features, ..Dataset::new(shape, inputs, targets) }
}

fn classes(labels: Vec<usize>) -> Targets {
    let names = (0..=*labels.iter().max().unwrap()).map(|class| class.to_string()).collect();
    Targets::Classes { names, labels }
}

fn noise(len: usize) -> Vec<f32> {
    let mut random = Random::new(1);
    (0..len).map(|_| random.within(1.0)).collect()
}

#[test]
fn every_optimizer_learns_digits() {
    let (digits, test) = (mnist::train(), mnist::test());
    for optimizer in [Optimizer::Adam, Optimizer::Momentum, Optimizer::Sgd] {
        let trained = run("net5", &digits, &Options { optimizer, ..epochs(20) }).unwrap();
        assert!(accuracy(&trained.model, &test) > 0.85, "{optimizer:?}");
    }
}

#[test]
fn a_seed_gives_the_same_model_on_any_number_of_cores() {
    let digits = mnist::train().take(300);
    for architecture in ["net4", "cnn"] {
        let on = |threads, seed| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| {
                run(architecture, &digits, &Options { seed, batch: Some(70), ..epochs(2) }).unwrap()
            })
        };
        let alone = on(1, 5);
        assert!(alone == on(2, 5) && alone == on(7, 5), "{architecture}");
        assert!(alone != on(1, 6), "{architecture}");
    }
}

#[test]
fn presets_fit_any_image_and_class_count() {
    for (shape, count) in
        [(Shape::new(2, 3, 1), 2), (Shape::new(13, 29, 3), 5), (Shape::new(64, 64, 1), 3)]
    {
        let data = Dataset::new(
            shape,
            noise(20 * shape.values()),
            classes((0..20).map(|at| at % count).collect()),
        );
        let data = Dataset { pictures: true, ..data };
        for preset in ["net1", "net2", "net3", "net4", "net5", "cnn", "mlp"] {
            let model = run(preset, &data, &epochs(1)).unwrap().model;
            assert_eq!(outputs(&model, &data).len(), 20 * count, "{preset} on {shape}");
        }
    }
}

#[test]
fn signals_are_classified() {
    let (mut inputs, labels) = (noise(400 * 32 * 2), Vec::from_iter((0..400).map(|at| at % 2)));
    for (at, value) in inputs.iter_mut().enumerate().step_by(2) {
        *value += ((at / 2) as f32 * [0.5, 1.5][labels[at / 64]]).sin();
    }
    let data = table(Shape::new(1, 32, 2), inputs, classes(labels));
    for architecture in ["cnn", "conv:8:5, relu, conv:2:3:2, globalavg, softmax"] {
        assert!(
            accuracy(&run(architecture, &data, &epochs(30)).unwrap().model, &data) > 0.97,
            "{architecture}"
        );
    }
}

#[test]
fn regression_answers_in_the_targets_own_units() {
    let inputs = noise(2 * 600);
    let values: Vec<f32> =
        inputs.chunks(2).flat_map(|x| [1e4 + 1e3 * x[0] * x[1], 1e-3 * x[0].abs()]).collect();
    let targets =
        Targets::Values { names: vec!["large".into(), "small".into()], values: values.clone() };
    let data = table(Shape::flat(2), inputs, targets);
    let outputs = outputs(&run("mlp", &data, &epochs(100)).unwrap().model, &data);
    for (index, (output, value)) in outputs.iter().zip(values).enumerate() {
        assert!((output - value).abs() < [150.0, 1.5e-4][index % 2], "{output} for {value}");
    }
}

#[test]
fn an_autoencoder_flags_what_breaks_the_pattern() {
    let on_line = |slope: f32| {
        let inputs = noise(500).into_iter().flat_map(|x| [x, slope * x, 0.5 * x]).collect();
        table(Shape::flat(3), inputs, Targets::None)
    };
    let model = run("autoencoder", &on_line(1.0), &epochs(40)).unwrap().model;
    let Task::Anomaly { threshold } = model.about.task else { panic!("{:?}", model.about.task) };
    let alarms = |data| outputs(&model, &data).iter().filter(|&&score| score > threshold).count();
    assert!(alarms(on_line(1.0)) < 40 && alarms(on_line(-1.0)) > 400);
}

#[test]
fn overfitting_stops_early_and_keeps_the_better_model() {
    let labels = noise(200).iter().map(|value| usize::from(value.to_bits() & 256 == 0)).collect();
    let data = table(Shape::flat(20), noise(200 * 20), classes(labels));
    let mut models = Vec::new();
    let options = Options { patience: Some(4), validation: Some(0.3), ..epochs(300) };
    let trained = train(&"mlp".parse().unwrap(), &data, None, &options, |progress| {
        models.push(progress.model())
    });
    let Trained { model, curve, best_epoch } = trained.unwrap();
    assert!(curve.len() < 50 && curve.len() == best_epoch + 4);
    assert!(model == models[best_epoch - 1]);
}

#[test]
fn a_shift_moves_whole_pixels_and_brings_in_background() {
    let image = [[-1.0, 0.5]; 4].into_iter().chain([[0.25, 0.75]]).chain([[-1.0, 0.5]; 4]);
    let data = Dataset::new(
        Shape::new(3, 3, 2),
        Vec::from_iter(image.flatten()).repeat(200),
        Targets::None,
    );
    let mut places = [0; 9];
    for image in Augment::Shift.vary(&data, &mut Random::new(1)).examples() {
        let pixels = image.as_chunks::<2>().0;
        assert_eq!(pixels.iter().filter(|&&pixel| pixel == [-1.0, 0.5]).count(), 8);
        places[pixels.iter().position(|&pixel| pixel == [0.25, 0.75]).unwrap()] += 1;
    }
    assert!(!places.contains(&0) && places[4] > 90, "{places:?}");
}

#[test]
fn mistakes_are_explained() {
    let digits = mnist::train().take(100);
    let rows = table(Shape::flat(2), noise(40), classes([0, 1].repeat(10)));
    let unlabelled = Dataset { targets: Targets::None, ..digits.clone() };
    let reckless = Options { learning_rate: Some(1e30), optimizer: Optimizer::Sgd, ..epochs(3) };
    for (architecture, data, options, message) in [
        ("net6", &digits, epochs(1), "`net6`: this is not a preset or a layer"),
        ("conv:8", &digits, epochs(1), "it needs a window size"),
        ("dense:0", &digits, epochs(1), "`0` is not a whole number"),
        ("dropout:20", &digits, epochs(1), "from 0 to under 1"),
        (
            "maxpool:4,conv:2:5",
            &digits,
            epochs(1),
            "layer 2, `conv:2:5`: a 5x5 window does not fit its 4x4x1 input",
        ),
        ("dense:7", &digits, epochs(1), "7 units, but the data needs 10"),
        ("dense,relu", &digits, epochs(1), "only the last `dense`"),
        ("local:65536:65536:same", &digits, epochs(1), "past the limit"),
        ("cnn", &rows, epochs(1), "try `mlp`"),
        ("cnn", &unlabelled, epochs(1), "try `autoencoder`"),
        ("mlp", &rows, Options { augment: Some(Augment::Shift), ..epochs(1) }, "only images"),
        ("mlp", &rows, epochs(0), "epochs must be at least 1"),
        ("mlp", &digits, reckless, "lower the learning rate"),
    ] {
        let error = format!("{:#}", run(architecture, data, &options).unwrap_err());
        assert!(error.contains(message), "{architecture}: {error}");
    }
}

fn zip(part: &str) -> Dataset {
    let folder = PathBuf::from(std::env::var_os("THUMBNET_DATA").expect("THUMBNET_DATA is set"));
    Source::new(folder.join(format!("data/zip/zip.{part}.gz"))).read(Goal::Any).unwrap()
}

const FLOORS: [(&str, f64); 5] =
    [("net1", 0.91), ("net2", 0.91), ("net3", 0.92), ("net4", 0.92), ("net5", 0.935)];

#[test]
#[ignore = "needs the zip digits in THUMBNET_DATA"]
fn the_classic_networks_reach_their_accuracy_by_default() {
    let (digits, test) = (zip("train"), zip("test"));
    for (preset, floor) in FLOORS {
        let model = run(preset, &digits, &Options { seed: 1, ..Options::default() }).unwrap().model;
        let [real, int8] = [&model, &quantize(&model, &digits.inputs).unwrap()]
            .map(|model| accuracy(model, &test));
        assert!(real >= floor && (real - int8).abs() <= 0.003, "{preset}: {real} and {int8}");
    }
}

#[test]
#[ignore = "needs the zip digits in THUMBNET_DATA"]
fn the_shipped_models_reach_their_accuracy() {
    let test = zip("test");
    for (preset, floor) in FLOORS.into_iter().chain([("cnn", 0.974)]) {
        let [real, int8] = ["f32", "int8"].map(|kind| {
            let path =
                format!("{}/../../models/{preset}-{kind}.safetensors", env!("CARGO_MANIFEST_DIR"));
            accuracy(&Model::open(path).unwrap(), &test)
        });
        assert!(int8 >= floor && (real - int8).abs() <= 0.003, "{preset}: {real} and {int8}");
    }
}
