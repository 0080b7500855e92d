//! Random networks against the naive f64 reference.

use fastrand::Rng;
use host_tests::Label;
use thumbnet::math;
use thumbnet::train::{Batch, Targets};
use thumbnet_build::network::Sequential;

use crate::sample::{Sample, descended, trainable, values};
use crate::{assert_close, widen};

const TOLERANCE: f64 = 2e-5;

#[test]
fn inference_and_sgd_match() {
    for seed in 0..1000 {
        let rng = &mut Rng::with_seed(seed);
        let sample = Sample::draw(rng);
        let network = sample.random_network(rng);
        let (plan, what) = (network.plan(), (seed, &sample));
        let input = values(rng, plan.input().values());
        let (class, wanted) =
            ([rng.usize(..plan.output().values())], values(rng, plan.output().values()));
        let (label, targets) = match rng.bool() {
            true => (Label::Class(class[0]), Targets::Classes(&class)),
            false => (Label::Values(widen(&wanted)), Targets::Values(&wanted)),
        };
        let pass = sample.pass(&network.parameters, &input, &label);

        // Memory is exactly as large as the plan says, and what it held must not matter.
        let mut scratch = vec![f32::NAN; plan.scratch()];
        let output = plan.predict::<1>(&network.parameters, &input, &mut scratch).unwrap();
        assert_close(output, &pass.output, TOLERANCE, what);

        let mut workspace = vec![f32::NAN; plan.workspace()];
        let mut parameters = network.parameters.clone();
        let example = Batch { inputs: &input, targets, smoothing: 0.0, noise: 0 };
        let outcome = plan.descend(&mut parameters, &example, 0.5, 0.0, &mut workspace).unwrap();
        assert_close(&[outcome.loss], &[pass.loss], TOLERANCE, what);
        assert_close(&parameters, &descended(&network, &pass, 0.5), TOLERANCE, what);
    }
}

#[test]
fn lanes_give_the_sum_of_their_gradients() {
    const LANES: usize = 4;
    for seed in 1000..1300 {
        let rng = &mut Rng::with_seed(seed);
        let sample = Sample::draw(rng);
        let network = sample.random_network(rng);
        let plan = network.plan();
        let inputs = values(rng, plan.input().values() * LANES);
        let classes: Vec<usize> =
            (0..rng.usize(1..=LANES)).map(|_| rng.usize(..plan.output().values())).collect();
        let (mut loss, mut expected) = (0.0, vec![0.0; plan.parameters()]);
        for (lane, &class) in classes.iter().enumerate() {
            let input: Vec<f32> = inputs.iter().copied().skip(lane).step_by(LANES).collect();
            let pass = sample.pass(&network.parameters, &input, &Label::Class(class));
            expected.iter_mut().zip(pass.gradients).for_each(|(sum, gradient)| *sum += gradient);
            loss += pass.loss;
        }
        let mut moves = trainable(&network).into_iter();
        expected.retain(|_| moves.next().unwrap());

        let batch = Batch {
            inputs: &inputs,
            targets: Targets::Classes(&classes),
            smoothing: 0.0,
            noise: 0,
        };
        let (mut gradients, mut workspace) =
            (vec![0.0; plan.trainable()], vec![f32::NAN; plan.workspace() * LANES]);
        let outcome = plan.add_gradients::<LANES>(
            &network.parameters,
            &batch,
            &mut gradients,
            &mut workspace,
        );
        assert_close(&[outcome.unwrap().loss], &[loss], TOLERANCE, (seed, &sample));
        assert_close(&gradients, &expected, TOLERANCE, (seed, &sample));
    }
}

#[test]
fn a_network_survives_the_trip_through_a_graph() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let sample = Sample::draw(rng);
        let network = sample.random_network(rng);
        let graph = network.to_graph();
        graph.validate().unwrap();
        let input = values(rng, network.plan().input().values());
        let [before, after] = [&network, &Sequential::from_graph(&graph).unwrap()].map(|network| {
            let mut scratch = vec![0.0; network.plan().scratch()];
            network.plan().predict::<1>(&network.parameters, &input, &mut scratch).unwrap().to_vec()
        });
        assert_eq!(before, after, "{sample:?}");
    }
}

#[test]
fn exponentials_are_accurate() {
    for step in -87_000..88_000 {
        let x = step as f32 / 1000.0;
        let error = |actual: f32, expected: f64| {
            (f64::from(actual) - expected).abs() / expected.abs().max(1e-30)
        };
        assert!(error(math::exp(x), f64::from(x).exp()) < 4e-7, "exp {x}");
        assert!(error(math::sigmoid(x), 1.0 / (1.0 + f64::from(-x).exp())) < 5e-7, "sigmoid {x}");
        for x in [x, x / 1000.0] {
            assert!(error(math::tanh(x), f64::from(x).tanh()) < 1e-6, "tanh {x}");
        }
    }
    let limits = [f32::NEG_INFINITY, -1e9, 1e9, f32::INFINITY];
    assert_eq!(limits.map(math::exp), [0.0, 0.0, f32::INFINITY, f32::INFINITY]);
    assert_eq!(limits.map(math::sigmoid), [0.0, 0.0, 1.0, 1.0]);
    assert_eq!(limits.map(math::tanh), [-1.0, -1.0, 1.0, 1.0]);
    assert!(
        [math::exp, math::sigmoid, math::tanh].iter().all(|function| function(f32::NAN).is_nan())
    );
}
