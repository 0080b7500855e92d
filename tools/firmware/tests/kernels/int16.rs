//! The int16 and recurrent kernels.

use fastrand::Rng;
use thumbnet::int8::Multiplier;
use thumbnet::op::I64;
use thumbnet::window::{Convolution, Sharing};
use thumbnet_build::compile::Goal;
use thumbnet_build::graph::{
    Element, Graph, Lstm, Node, Op, Parameters, Quantization, Svdf, Tensor,
};
use thumbnet_build::quantize::{quantize, quantize_int16};
use thumbnet_build::{About, Model};
use thumbnet_firmware::{Cpu, Runner, Subject};

use crate::layers::{Numbers, RandomLayer};
use crate::{Trial, check, oversized};

/// The int16 form of a layer: its biases grow with its inputs, and every third has int32 ones.
fn widen(seed: u64, layer: &RandomLayer, goal: Goal) -> Option<Trial> {
    let (rng, mut graph) = (&mut Rng::with_seed(seed), layer.model.graph.clone());
    let (mut conv, Parameters::I8 { weights, bias, scales }) =
        layer.model.graph.conv(&graph.nodes[0])?
    else {
        return None;
    };
    if conv.geometry.sharing != Sharing::WeightsAndBias {
        return None;
    }
    for tensor in graph.tensors.iter_mut().filter(|tensor| tensor.constant.is_none()) {
        tensor.element = Element::I16(Quantization::UNSCALED);
    }
    for end in [&mut conv.clamp.min, &mut conv.clamp.max] {
        *end = end.map(|end| 256.0 * end);
    }
    let long = Vec::from_iter(bias.iter().map(|&bias| I64(256 * i64::from(bias))));
    let parameters = match seed % 3 {
        0 => Parameters::I8 { weights, bias, scales },
        _ => Parameters::I16 { weights, bias: &long, scales },
    };
    graph.set_conv(0, conv, parameters);
    let value = |&byte: &u8| match byte {
        0x80 => i16::MIN.to_le_bytes(),
        0x7f => i16::MAX.to_le_bytes(),
        _ => [rng.u8(..), byte],
    };
    let (model, cases) =
        (Model { graph, about: About::default() }, layer.cases.iter().flat_map(value).collect());
    Some(Trial { name: format!("int16 {layer}"), model, cases, goal })
}

fn layers(count: u64) -> Vec<Trial> {
    let numbers = |seed| if seed % 2 == 0 { Numbers::Ordinary } else { Numbers::Extreme };
    let random = (0..count).map(|seed| {
        let goal = if seed % 7 == 6 { Goal::Size } else { Goal::Speed };
        (RandomLayer::random(4000 + seed, 200_000, numbers(seed)), goal)
    });
    random
        .chain(oversized())
        .zip(0..)
        .filter_map(|((layer, goal), seed)| widen(seed, &layer, goal))
        .collect()
}

/// A random LSTM or SVDF in f32, with weights so large in every fourth that its gates saturate.
fn recurrent(seed: u64) -> Trial {
    let (rng, mut graph) = (&mut Rng::with_seed(seed), Graph::default());
    let [batch, len, units] = [2, 70, 45].map(|most| rng.usize(1..=most));
    let (op, shapes, states, constants) = if seed.is_multiple_of(3) {
        let (rank, memory) = (rng.usize(1..=3), rng.usize(1..=20));
        let constants = vec![vec![units * rank, len], vec![units * rank, memory], vec![units]];
        (
            Op::Svdf(Svdf { rank }),
            [len, units].map(|last| vec![batch, last]),
            vec![batch * units * rank * memory],
            constants,
        )
    } else {
        let (time_major, clip) = (rng.bool(), rng.bool().then(|| 0.5 + rng.f32()));
        let outer = if time_major { [3, batch] } else { [batch, 3] };
        let constants = [vec![units, len], vec![units, units], vec![units]]
            .map(|shape| vec![shape; 4])
            .concat();
        (
            Op::Lstm(Lstm { time_major, clip }),
            [len, units].map(|last| vec![outer[0], outer[1], last]),
            vec![batch * units; 2],
            constants,
        )
    };
    let mut noise =
        |len: usize, reach: f32| Vec::from_iter((0..len).map(|_| reach * (2.0 * rng.f32() - 1.0)));
    let mut inputs = vec![graph.add_input("x", &shapes[0], Element::F32)];
    let mut outputs = vec![graph.add_tensor(Tensor::new("y", &shapes[1], Element::F32))];
    for values in states {
        let tensor = Tensor::new("state", &[values], Element::F32);
        let state = graph.add_state(tensor.clone().holding(&vec![0f32; values]));
        graph.states[state].after = graph.add_tensor(tensor);
        inputs.push(graph.states[state].before);
        outputs.push(graph.states[state].after);
    }
    for shape in constants {
        let values = noise(shape.iter().product(), if seed % 4 == 3 { 9.0 } else { 0.3 });
        inputs.push(graph.add_constant("weights", &shape, &values));
    }
    graph.outputs.push(outputs[0]);
    let examples = noise(6 * graph[inputs[0]].values(), 2.0);
    let name = format!("{op:?} from {:?} to {:?}", shapes[0], shapes[1]);
    graph.nodes.push(Node { name: "layer".into(), op, inputs, outputs });

    let quantize = if seed % 3 == 2 { quantize_int16 } else { quantize };
    let model = quantize(&Model { graph, about: About::default() }, &examples).unwrap();
    assert_eq!(model.graph.nodes.len(), 1, "{name} needs no conversion");
    // Past the examples, so that the input saturates too.
    let beyond = Vec::from_iter(examples.iter().map(|value| 3.0 * value));
    let cases = model.runner().unwrap().encode(&[examples, beyond].concat()).unwrap();
    Trial { name, model, cases, goal: if seed % 7 == 6 { Goal::Size } else { Goal::Speed } }
}

/// The definition of a layer between tensors of scale one.
fn convolve(graph: &Graph, input: &[i16]) -> Vec<i16> {
    let (conv, weights, bias, scales, rounds_once): (_, _, Vec<i64>, _, _) =
        match graph.conv(&graph.nodes[0]).unwrap() {
            (conv, Parameters::I8 { weights, bias, scales }) => {
                (conv, weights, bias.iter().map(|&b| b.into()).collect(), scales, false)
            }
            (conv, Parameters::I16 { weights, bias, scales }) => {
                (conv, weights, bias.iter().map(|b| b.0).collect(), scales, true)
            }
            _ => unreachable!(),
        };
    let geometry @ Convolution { input: shape, window, maps, groups, .. } = conv.geometry;
    let (depth, width) = (geometry.group_channels(), geometry.output().width);
    let unit = |index: usize| {
        let (y, x, map) = (index / maps / width, index / maps % width, index % maps);
        let mut sum = bias[map];
        for row in window.rows.taps(y, shape.height) {
            for column in window.columns.taps(x, shape.width) {
                let pixel =
                    window.rows.input(y, row) * shape.width + window.columns.input(x, column);
                let values =
                    &input[pixel * shape.channels + map / (maps / groups) * depth..][..depth];
                let filter =
                    &weights[(map * window.taps() + row * window.columns.size + column) * depth..];
                sum += values
                    .iter()
                    .zip(filter)
                    .map(|(&x, &w)| i64::from(x) * i64::from(w))
                    .sum::<i64>();
            }
        }
        let multiplier @ Multiplier { mantissa, exponent } =
            Multiplier::from_real(scales[map % scales.len()].into());
        let scaled = if rounds_once {
            let short = ((i64::from(mantissa) + (1 << 15)) >> 16).min(0x7fff);
            (sum * short + (1 << (14 - exponent))) >> (15 - exponent)
        } else {
            let most = i64::from(i32::MAX >> exponent.max(0));
            multiplier.apply(sum.clamp(-most - 1, most) as i32).into()
        };
        conv.clamp.limit(scaled as f64).round() as i16
    };
    (0..geometry.output().values()).map(unit).collect()
}

#[test]
fn the_portable_kernel_follows_the_definition() {
    for Trial { name, model, cases, .. } in layers(200) {
        let graph = &model.graph;
        if graph.nodes.len() == 1 {
            let values =
                Vec::from_iter(cases.as_chunks().0.iter().map(|&bytes| i16::from_le_bytes(bytes)));
            let expected = values
                .chunks(graph[graph.inputs[0]].values())
                .flat_map(|case| convolve(graph, case));
            let found = model.runner().unwrap().row_by_row().run_raw(&cases).unwrap();
            assert!(found == Vec::from_iter(expected.flat_map(i16::to_le_bytes)), "{name}");
        }
    }
}

/// Slices of a run are cut on the promise that a layer takes under 1.5 times what is expected.
#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn the_cost_model_bounds_the_measured_cycles() {
    let layers = Vec::from_iter(layers(40).into_iter().take(30));
    for cpu in Cpu::DISTINCT {
        let programs = Vec::from_iter(
            layers.iter().map(|layer| layer.model.compile(cpu.backend(), layer.goal).unwrap()),
        );
        let subjects = programs.iter().map(|program| Subject::program("", program).unwrap());
        let firmware = Runner::new(cpu).build(subjects.collect()).unwrap();
        let inputs = layers
            .iter()
            .zip(&programs)
            .map(|(layer, program)| &layer.cases[..program.inputs()[0].bytes()]);
        let measured = firmware.cycles(&Vec::from_iter(inputs)).unwrap();
        for ((layer, program), measured) in layers.iter().zip(&programs).zip(measured) {
            if let [step] = program.steps() {
                let share = measured.total as f64 / step.expected_cycles.unwrap() as f64;
                assert!((0.2..1.5).contains(&share), "{cpu}: {share:.2} for {}", layer.name);
            }
        }
    }
}

fn sweep(cpu: Cpu) {
    assert_eq!(Vec::from_iter(check(cpu, &layers(80))), ["channels", "matrix"]);
    check(cpu, &Vec::from_iter((0..24).map(recurrent)));
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn m0plus_kernels_are_exact() {
    sweep(Cpu::M0Plus);
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn m3_kernels_are_exact() {
    sweep(Cpu::M3);
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn m4_kernels_are_exact() {
    sweep(Cpu::M4);
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn m55_kernels_are_exact() {
    check(Cpu::M55, &Vec::from_iter(layers(24).into_iter().chain((0..12).map(recurrent))));
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn the_dsp_kernels_are_exact_on_m33() {
    check(Cpu::M33, &Vec::from_iter(layers(12).into_iter().take(9).chain((0..3).map(recurrent))));
}
