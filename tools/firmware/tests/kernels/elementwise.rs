//! The shortcuts of elementwise steps, which must give the bits of the host's plain arithmetic.

use fastrand::Rng;
use thumbnet_build::compile::Goal;
use thumbnet_build::graph::{
    Binary, BinaryKind, Clamp, Element, Graph, Op, Quantization, Tensor, Unary,
};
use thumbnet_build::{About, Model};
use thumbnet_firmware::Cpu;

use crate::{Trial, check};

fn int8(scale: f32, zero_point: i8) -> Element {
    Element::I8(Quantization { scale, zero_point: zero_point.into() })
}

fn bytes(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// A model of one node, whose output has the shape of its first input.
fn trial(op: Op, inputs: &[(&[usize], Element)], output: Element, cases: Vec<u8>) -> Trial {
    let (name, mut graph) = (format!("{op:?} of {inputs:?} to {output:?}"), Graph::default());
    let ids = inputs.iter().zip(["a", "b"]);
    let ids: Vec<_> = ids.map(|(input, name)| graph.add_input(name, input.0, input.1)).collect();
    let output = graph.add_node(op, &ids, Tensor::new("output", inputs[0].0, output));
    graph.outputs.push(output);
    Trial { name, model: Model { graph, about: About::default() }, cases, goal: Goal::Speed }
}

fn conversion(rng: &mut Rng, scale: f32) -> Trial {
    // From a tie to far enough from it that the estimate decides.
    let near = |tie: f32| f32::from_bits(tie.to_bits() + rng.u32(..400) - 200);
    let ties = (-260..260).flat_map(|step| [(step as f32 + 0.5) * scale; 8]);
    let mut values: Vec<f32> = ties.map(near).collect();
    for special in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN, -0.0, 1e-42] {
        values.extend([special, scale, -scale, 0.0, 7.2 * scale, 0.5 * scale, 0.0, 0.0, 0.0]);
    }
    let (input, output) = ((&[1, values.len()][..], Element::F32), int8(scale, rng.i8(..)));
    trial(Op::Convert, &[input], output, bytes(&values))
}

fn sigmoid(rng: &mut Rng) -> Trial {
    let value = |index: usize| (rng.f32() - 0.5) * [1e-3, 4.0, 30.0, 200.0][index / 1000 % 4];
    let values: Vec<f32> = (0..4003).map(value).collect();
    let input = (&[1, values.len()][..], Element::F32);
    trial(Op::Unary(Unary::Sigmoid), &[input], Element::F32, bytes(&values))
}

fn product_by_channel(rng: &mut Rng) -> Trial {
    let (pixels, channels) = (rng.usize(8..40), rng.usize(2..20));
    let mut zero_point = || if rng.u8(..3) == 0 { rng.i8(..) } else { i8::MIN };
    let inputs = [
        (&[1, pixels, channels][..], int8(1.0, zero_point())),
        (&[1, 1, channels][..], int8(1.0 / 256.0, zero_point())),
    ];
    // A power of two makes ties.
    let output = int8(if rng.bool() { 0.5 } else { 0.2 + rng.f32() }, rng.i8(..));
    let cases = (0..4 * (pixels + 1) * channels).map(|_| rng.u8(..)).collect();
    trial(Op::Binary(Binary { kind: BinaryKind::Mul, clamp: Clamp::NONE }), &inputs, output, cases)
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn elementwise_shortcuts_are_exact() {
    let rng = &mut Rng::with_seed(1);
    let mut trials =
        Vec::from([1.0, 1.0 / 127.5, 0.0371, 3e9, 1e-36].map(|it| conversion(rng, it)));
    trials.push(sigmoid(rng));
    trials.extend((0..10).map(|_| product_by_channel(rng)));
    for cpu in [Cpu::M3, Cpu::M4] {
        check(cpu, &trials);
    }
}
