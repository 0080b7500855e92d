//! Models with state, against the same graph with its state passed in and out by hand.

use thumbnet_build::graph::{Constant, Op, State, TensorId};
use thumbnet_build::{Format, Model};

use crate::random::{self, Builder};

/// A random graph some of whose inputs are states, and the same graph with those as its last inputs
/// and their next values as its last outputs.
pub fn random_model(seed: u64) -> (Model, Model) {
    let mut builder = Builder::new(seed, !seed.is_multiple_of(3));
    let shape = builder.image();
    let input = builder.input(&shape);
    let befores: Vec<TensorId> =
        (0..builder.rng.usize(1..4)).map(|_| builder.input(&shape)).collect();
    let mut alike = [&[input], &befores[..]].concat();
    for _ in 0..8 {
        let [a, b] = [(); 2].map(|()| alike[builder.rng.usize(..alike.len())]);
        alike.push(builder.same_shape(a, b));
    }
    let mut states = Vec::new();
    for &before in &befores {
        // It may be another state, the state itself or the input.
        let (source, element) =
            (alike[builder.rng.usize(..alike.len())], builder.graph[before].element);
        let after = match builder.graph[source].element == element {
            true => source,
            false => builder.convert(source, element),
        };
        let initial = builder.constant(&shape, Some(element));
        if let same @ 0..2 = builder.rng.u8(..3) {
            builder.graph[initial].constant =
                Some(Constant::new(&vec![same * 60; builder.graph[initial].bytes()]));
        }
        states.push(State { initial, before, after });
    }
    // Showing every state would keep any from being overwritten in place.
    let shown = builder.node(Op::Reshape, &[befores[0]]);
    let mut stateful = Model { graph: builder.graph, about: Default::default() };
    stateful.graph.outputs =
        vec![alike[alike.len() - 1], if seed.is_multiple_of(2) { shown } else { alike[4] }];
    let mut by_hand = stateful.clone();
    by_hand.graph.outputs.extend(states.iter().map(|state| state.after));
    (stateful.graph.inputs, stateful.graph.states) = (vec![input], states);
    (stateful, by_hand)
}

#[test]
fn state_carries_over_and_resets() {
    for seed in 0..400 {
        let (model, by_hand) = random_model(seed);
        let model = Model::from_bytes(&model.to_bytes().unwrap(), Format::Safetensors).unwrap();
        let (mut runner, mut by_hand) = (model.runner().unwrap(), by_hand.runner().unwrap());
        let cases = random::cases(&model, seed).repeat(2);
        let initial =
            |state: &State| model.graph[state.initial].constant.as_ref().unwrap().values::<u8>();
        let mut state: Vec<u8> = model.graph.states.iter().flat_map(initial).copied().collect();
        let mut expected = Vec::new();
        for case in cases.chunks(runner.input_bytes()) {
            let mut outputs = by_hand.run_raw(&[case, &state].concat()).unwrap();
            state = outputs.split_off(runner.output_bytes());
            expected.extend(outputs);
        }
        for _ in 0..2 {
            assert!(runner.run_raw(&cases).unwrap() == expected, "seed {seed}");
            runner.reset();
        }
    }
}
