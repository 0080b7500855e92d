//! The gradients and optimizer steps in `reference/`, which PyTorch computed in f64.

use host_tests::{Naive, Slide};
use serde_json::Value;
use thumbnet::prelude::*;
use thumbnet::train::{Batch, Batched, Optimizer, Settings, Targets};

use crate::sample::Sample;
use crate::{assert_close, narrow};

const TOLERANCE: f64 = 5e-6;

fn read(name: &str) -> Value {
    let path = format!("{}/reference/{name}.json", env!("CARGO_MANIFEST_DIR"));
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn data(tensor: &Value) -> Vec<f64> {
    list(&tensor["data"]).iter().map(|value| value.as_f64().unwrap()).collect()
}

fn count(value: &Value) -> usize {
    value.as_u64().unwrap_or(1) as usize
}

/// Each layer's weights and biases, or their gradients, in the core's order.
fn flatten(layers: &Value, prefix: &str) -> Vec<f64> {
    let of_layer = |layer: &Value| {
        let [mut weights, bias] =
            ["weights", "bias"].map(|name| data(&layer[format!("{prefix}{name}")]));
        if layer["type"] == "depthwise" {
            let (maps, taps) = (bias.len(), weights.len() / bias.len());
            weights = (0..weights.len()).map(|at| weights[at % taps * maps + at / taps]).collect();
        }
        [weights, bias].concat()
    };
    list(layers).iter().flat_map(of_layer).collect()
}

fn layers_of(layer: &Value, channels: usize) -> impl Iterator<Item = Naive> {
    let pair = |name: &str, places: [usize; 2]| places.map(|place| count(&layer[name][place]));
    let [size, stride, dilation] = ["kernel", "stride", "dilation"].map(|name| pair(name, [0, 1]));
    let slide = Slide {
        size,
        stride,
        dilation,
        before: pair("padding", [0, 2]),
        after: pair("padding", [1, 3]),
    };
    let (own_weights, own_bias) = (layer["type"] == "local", layer["bias_per"] == "unit");
    let conv = |maps, groups| Naive::Conv { slide, maps, groups, own_weights, own_bias };
    let main = match layer["type"].as_str().unwrap() {
        "dense" => Naive::Dense(count(&layer["units"])),
        "conv" | "local" => conv(count(&layer["maps"]), 1),
        "depthwise" => conv(channels * count(&layer["multiplier"]), channels),
        "maxpool" => Naive::MaxPool(slide),
        "avgpool" => Naive::AvgPool(slide),
        other => panic!("no such layer: {other}"),
    };
    let activation = match layer["activation"].as_str() {
        None | Some("identity") => None,
        Some("relu") => Some(Naive::Relu),
        Some("sigmoid") => Some(Naive::Sigmoid),
        Some("tanh") => Some(Naive::Tanh),
        Some(other) => panic!("no such activation: {other}"),
    };
    [main].into_iter().chain(activation)
}

fn check(case: &Value) {
    let size = match list(&case["input"]["shape"]) {
        [len] => [1, 1, count(len)],
        shape => [0, 1, 2].map(|axis| count(&shape[axis])),
    };
    let mut layers: Vec<Naive> = Vec::new();
    for layer in list(&case["layers"]) {
        layers.extend(layers_of(
            layer,
            layers.iter().fold(size, |size, layer| layer.output(size))[2],
        ));
    }

    // A layer that copies the input goes in front. The gradient by its biases is that by the input,
    // and where the padding is not zero, its biases supply the padding.
    let mut copy =
        Slide { size: [1; 2], stride: [1; 2], dilation: [1; 2], before: [0; 2], after: [0; 2] };
    let pad_value = case["layers"][0]["pad_value"].as_f64();
    if let (Some(_), Some(Naive::Conv { slide, .. })) = (pad_value, layers.first_mut()) {
        (copy.before, copy.after) =
            (std::mem::take(&mut slide.before), std::mem::take(&mut slide.after));
    }
    layers.insert(
        0,
        Naive::Conv {
            slide: copy,
            maps: size[2],
            groups: size[2],
            own_weights: false,
            own_bias: true,
        },
    );
    let [height, width, channels] = layers[0].output(size);
    let is_inside = |at: &usize| {
        let place = [at / channels / width, at / channels % width];
        (0..2)
            .all(|axis| (copy.before[axis]..copy.before[axis] + size[axis]).contains(&place[axis]))
    };
    let units = 0..height * width * channels;
    let biases =
        units.clone().map(|at| if is_inside(&at) { 0.0 } else { pad_value.unwrap() }).collect();
    let parameters = narrow(&[vec![1.0; channels], biases, flatten(&case["layers"], "")].concat());

    let network = Sample { size, layers }.network(|| false);
    let (plan, name, input) = (network.plan(), &case["name"], narrow(&data(&case["input"])));
    let mut workspace = vec![0.0; plan.workspace()];
    let output = plan.predict::<1>(&parameters, &input, &mut workspace).unwrap();
    assert_close(output, &data(&case["output"]), TOLERANCE, name);

    let (class, wanted) = ([count(&case["label"])], narrow(&data(&case["label"])));
    let targets =
        if wanted.is_empty() { Targets::Classes(&class) } else { Targets::Values(&wanted) };
    let batch = Batch { inputs: &input, targets, smoothing: 0.0, noise: 0 };
    let mut gradients = vec![0.0; plan.parameters()];
    let outcome =
        plan.add_gradients::<1>(&parameters, &batch, &mut gradients, &mut workspace).unwrap();
    assert_close(&[outcome.loss], &[case["loss"].as_f64().unwrap()], TOLERANCE, name);
    let (by_biases, by_parameters) = gradients[channels..].split_at(units.len());
    assert_close(by_parameters, &flatten(&case["layers"], "grad_"), TOLERANCE, name);
    let by_input: Vec<f32> = units.filter(is_inside).map(|at| by_biases[at]).collect();
    assert_close(&by_input, &data(&case["grad_input"]), TOLERANCE, name);
}

#[test]
fn outputs_losses_and_gradients_match() {
    let names = [
        "dense",
        "local",
        "conv",
        "conv_untied",
        "depthwise",
        "maxpool",
        "avgpool",
        "losses",
        "networks",
    ];
    let files = names.map(read);
    assert_eq!(files.iter().flat_map(|file| list(&file["cases"])).map(check).count(), 43);
}

network! { type Mlp = Vector<4> => Dense<5> => Tanh => Dense<3>; }

fn follow(file: &Value, case: &Value, optimizer: &mut impl Optimizer<Mlp>) {
    let mut net = Mlp::from_parameters(narrow(&flatten(&file["layers"], "")).try_into().unwrap());
    let (inputs, batch) = (narrow(&data(&file["inputs"])), count(&case["batch"]));
    assert_eq!(list(&case["steps"]).len(), 5);
    for (index, step) in list(&case["steps"]).iter().enumerate() {
        let examples = inputs.as_chunks().0[4 * index..].iter().zip(list(&file["labels"][index]));
        let losses = examples
            .take(batch)
            .map(|(input, label)| net.train_step(input, count(label), optimizer));
        let loss = losses.map(Result::unwrap).sum::<f32>() / batch as f32;
        assert_close(&[loss], &[step["loss_before"].as_f64().unwrap()], TOLERANCE, &case["name"]);
        assert_close(
            net.parameters(),
            &flatten(&step["layers_after"], ""),
            TOLERANCE,
            &case["name"],
        );
    }
}

fn batched<const MOMENTS: usize>(case: &Value) -> Batched<Mlp, MOMENTS> {
    let number = |name: &str| case[name].as_f64().unwrap_or(0.0) as f32;
    let bias_decay = if case["l2_on_bias"] == true { number("l2") } else { 0.0 };
    let mut optimizer = Batched::new(0.0, count(&case["batch"]));
    optimizer.settings =
        Settings { weight_decay: number("l2"), bias_decay, ..Settings::new(number("lr")) };
    optimizer
}

#[test]
fn optimizers_match() {
    let file = read("optimizers");
    assert_eq!(list(&file["cases"]).len(), 8);
    for case in list(&file["cases"]) {
        if case["beta1"].is_number() {
            follow(&file, case, &mut batched::<2>(case) as &mut Adam<_>);
        } else if case["momentum"].is_number() {
            follow(&file, case, &mut batched::<1>(case) as &mut Momentum<_>);
        } else {
            follow(&file, case, &mut batched::<0>(case) as &mut BatchSgd<_>);
        }
        if case["name"] == "sgd_batch1" {
            follow(&file, case, &mut Sgd::new(0.1));
        }
    }
}
