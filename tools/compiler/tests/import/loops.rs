//! Loops and recurrent layers: their rules, their state, and the limits on their size.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use thumbnet_build::compile::{Backend, Goal, real_values};
use thumbnet_build::graph::{
    Binary, BinaryKind, Clamp, Element, Graph, LoopEnd, LoopStart, Node, Op, Stack, Tensor,
};
use thumbnet_build::quantize::quantize;
use thumbnet_build::{About, Error, Format, Model};

use crate::export;
use crate::exports::models;
use crate::open::open;

/// Running sums of `turns` pairs, which carry on from those of the run before.
fn running_sums(turns: usize, backwards: bool) -> Model {
    let mut graph = Graph::default();
    let real = |values| Tensor::new("sum", &[values], Element::F32);
    let x = graph.add_input("x", &[2 * turns], Element::F32);
    let state = graph.add_state(real(2).holding(&[100.0f32, 200.0]));
    let [handed, row, last, sums] = [2, 2, 2, 2 * turns].map(|len| graph.add_tensor(real(len)));
    let op = Op::LoopStart(LoopStart { turns, carried: 1, parts: vec![2], skipped: 0, backwards });
    let inputs = vec![graph.states[state].before, x];
    graph.nodes.push(Node { name: "start".into(), op, inputs, outputs: vec![handed, row] });
    let add = Op::Binary(Binary { kind: BinaryKind::Add, clamp: Clamp::NONE });
    let next = graph.add_node(add, &[handed, row], real(2));
    let stacks = vec![Stack { values: 2 * turns, skipped: 0 }];
    let (op, inputs) =
        (Op::LoopEnd(LoopEnd { carried: 1, stacks, backwards }), vec![handed, next, next]);
    graph.nodes.push(Node { name: "end".into(), op, inputs, outputs: vec![last, sums] });
    (graph.states[state].after, graph.outputs) = (last, vec![sums]);
    Model { graph, about: About::default() }
}

#[test]
fn a_loop_carries_a_state_through_its_turns_and_runs_until_a_reset() {
    let x = [1.0, 10.0, 2.0, 20.0, 4.0, 40.0];
    for (backwards, first) in [
        (false, [101.0, 210.0, 103.0, 230.0, 107.0, 270.0]),
        (true, [107.0, 270.0, 106.0, 260.0, 104.0, 240.0]),
    ] {
        let saved = running_sums(3, backwards).to_bytes().unwrap();
        let model = Model::from_bytes(&saved, Format::Safetensors).unwrap();
        assert_eq!(model, running_sums(3, backwards));
        let mut runner = model.runner().unwrap();
        assert_eq!(runner.run(&x).unwrap(), first);
        let second = first.iter().zip([7.0, 70.0].iter().cycle()).map(|(sum, more)| sum + more);
        assert_eq!(runner.run(&x).unwrap(), Vec::from_iter(second));
        runner.reset();
        assert_eq!(runner.run(&x).unwrap(), first);
    }
}

#[test]
fn a_malformed_loop_is_refused() {
    type Damage = fn(&mut Graph);
    let faults: [(&str, Damage); 7] = [
        ("an output is inside a loop", |graph| graph.outputs[0] = graph.nodes[1].output()),
        ("loses a carried value", |graph| graph.nodes[2].inputs.swap(0, 1)),
        ("has no end", |graph| {
            graph.nodes.pop();
            (graph.outputs[0], graph.states[0].after) = (graph.inputs[0], graph.states[0].before);
        }),
        ("reads into a loop", |graph| {
            let inner = graph.nodes[1].output();
            graph.add_node(Op::Reshape, &[inner], graph[inner].clone());
        }),
        ("is inside another", |graph| {
            let mut again = graph.nodes[0].clone();
            again.outputs.iter_mut().for_each(|id| *id = graph.add_tensor(graph[*id].clone()));
            graph.nodes.insert(1, again);
        }),
        ("does not fill its sequence", |graph| set_turns(graph, 2)),
        ("through 0 turns", |graph| set_turns(graph, 0)),
    ];
    for (cause, damage) in faults {
        let mut graph = running_sums(3, false).graph;
        damage(&mut graph);
        let message = graph.validate().unwrap_err().to_string();
        assert!(message.contains(cause), "{cause}: {message}");
    }
}

fn set_turns(graph: &mut Graph, turns: usize) {
    let Op::LoopStart(start) = &mut graph.nodes[0].op else { unreachable!() };
    start.turns = turns;
}

#[test]
fn generated_code_does_not_grow_with_the_turns() {
    let lines = |model: Model| {
        let files = model.compile(Backend::Dsp, Goal::Speed).unwrap().files("m").unwrap();
        files[0].1.iter().filter(|&&byte| byte == b'\n').count()
    };
    assert_eq!(lines(running_sums(1_000_000, false)), lines(running_sums(3, false)));
    let long = Model::open(export("while_long_litert.tflite")).unwrap();
    assert!(long.graph.turns().contains(&10_000) && long.graph.nodes.len() < 10);
}

#[test]
fn a_loop_without_a_near_end_is_refused() {
    let open = |name| Model::open(export(&format!("refused/while_{name}.tflite"))).unwrap_err();
    for (name, cause) in [
        ("billion", "over 16777216 nodes"),
        ("endless", "too long to write out"),
        ("counting_far", "more than 10000 nodes"),
        ("nested_far", "more than 10000 nodes"),
        ("nested_deep", "more than 8 deep"),
        ("assigning", "read and assign it outside"),
    ] {
        let message = open(name).to_string();
        assert!(message.contains(cause) && message.len() < 1000, "{name}: {message}");
    }
    let Error::File { cause, .. } = open("on_input") else { unreachable!() };
    assert!(matches!(*cause, Error::Unsupported(refusals) if refusals.len() == 1));
}

#[test]
fn stateful_exports_remember_their_calls_until_a_reset() {
    let paths = models().into_iter().filter(|path| path.to_string_lossy().contains("stateful"));
    let remembers = |path: &PathBuf| {
        let mut runner = open(path).unwrap().runner().unwrap();
        let input = fs::read(path.with_extension("in.bin")).unwrap();
        assert_eq!(input.len(), 20 * runner.input_bytes(), "{}", path.display());
        let first = runner.run_raw(&input).unwrap();
        assert!(runner.program().state_bytes() > 0, "{}", path.display());
        runner.reset();
        assert!(runner.run_raw(&input).unwrap() == first, "{}", path.display());
        let cases = input.chunks(runner.input_bytes());
        let forgetting = cases.flat_map(|case| {
            runner.reset();
            runner.run_raw(case).unwrap()
        });
        Vec::from_iter(forgetting) != first
    };
    // In int8, what a small cell remembers of the call before can round away.
    let (most, few): (Vec<_>, Vec<_>) = paths.partition(remembers);
    assert!(most.len() >= 4 && most.len() > 10 * few.len(), "{few:?}");
}

#[test]
fn keras_loops_stay_loops() {
    let paths = models().into_iter().filter(|path| path.to_string_lossy().contains("_loop_"));
    let checked = paths.inspect(|path| {
        let graph = open(path).unwrap().graph;
        let steps = graph[graph.inputs[0]].shape[1];
        // A convolution in front may leave fewer steps.
        let is_long = steps > 1 && graph.nodes.iter().all(|node| node.op.name() != "conv");
        assert!(!is_long || graph.turns().contains(&steps), "{}", path.display());
    });
    assert!(checked.count() >= 3);
}

#[test]
fn rolling_up_changes_no_bit() {
    let mut rolled = 0;
    for path in models() {
        let (model, input) =
            (open(&path).unwrap(), fs::read(path.with_extension("in.bin")).unwrap());
        let mut other = model.clone();
        other.graph.roll();
        rolled += usize::from(other.graph != model.graph);
        let [before, after] =
            [model, other].map(|it| it.runner().unwrap().run_raw(&input).unwrap());
        assert!(before == after, "{}", path.display());
    }
    assert!(rolled >= 3);
}

#[test]
fn an_unrolled_layer_is_quantized_to_a_loop_with_one_copy_of_its_weights() {
    let path = export("keras_lstm_27_unrolled_f32.tflite");
    let model = Model::open(&path).unwrap();
    let examples = real_values(Element::F32, &fs::read(path.with_extension("in.bin")).unwrap());
    let int8 = quantize(&model, &examples).unwrap();
    assert_eq!(int8.graph.nodes.iter().filter(|node| node.op.name() == "loop").count(), 2);
    // A kernel's constants follow from its parameters and the steps of its input and output.
    let [real, int8] = [model, int8].map(|Model { graph, .. }| {
        let layers = graph.nodes.iter().filter(|node| node.op.name() == "dense");
        let constants = |node: &Node| {
            let [input, output] = [node.inputs[0], node.output()].map(|id| graph[id].element);
            let bytes = |id: &_| graph[*id].constant.as_ref().unwrap().values::<u8>().to_vec();
            (format!("{input:?} {output:?}"), Vec::from_iter(node.inputs[1..].iter().map(bytes)))
        };
        BTreeSet::from_iter(layers.map(constants)).len()
    });
    assert_eq!(int8, real);
}

/// It is what `thumbnet quantize` made of the export, and seeds the fuzzing of model files.
#[test]
fn a_saved_int8_loop_with_state_still_opens() {
    let beside = |kind| {
        let path = export("keras_lstm_18_stateful_loop_f32").with_extension(kind);
        real_values(Element::F32, &fs::read(path).unwrap())
    };
    let mut runner = Model::open(export("loop.safetensors")).unwrap().runner().unwrap();
    let (found, golden) = (runner.run(&beside("in.bin")).unwrap(), beside("out.bin"));
    assert_eq!(found.len(), golden.len());
    assert!(found.iter().zip(golden).all(|(found, golden)| (found - golden).abs() < 0.03));
}
