//! Bad input, overflow and seeds.

use fastrand::Rng;

use thumbnet::prelude::*;
use thumbnet::train::{Error, Optimizer};

network! {
    type Net = Input<4, 4> => Conv<3, 2> => Relu => MaxPool<2, 1> => Dropout<10> => Dense<5> => Dense<2>;
}

fn seeded(seed: u64) -> Net {
    let mut net = Net::zeroed();
    net.randomize(seed);
    net
}

fn refuses_bad_examples(optimizer: &mut impl Optimizer<Net>) {
    let mut net = seeded(1);
    for bad in [f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e30] {
        let mut input = [0.5; 16];
        input[15] = bad;
        assert_eq!(net.train_step(&input, 0, optimizer), Err(Error::Input));
        assert_eq!(net.train_step(&[0.5; 16], &[0.0, bad], optimizer), Err(Error::Loss));
    }
    assert_eq!(net.train_step(&[0.5; 16], 2, optimizer), Err(Error::Class));
    assert_eq!(net.train_step(&[0.5; 16], &[0.0; 1], optimizer), Err(Error::WrongSize));
    assert_eq!(net.train_step(&[0.5; 16], &[0.0; 3], optimizer), Err(Error::WrongSize));
    assert_eq!(net.parameters(), seeded(1).parameters());
}

#[test]
fn a_bad_example_changes_nothing() {
    refuses_bad_examples(&mut Sgd::new(0.1));
    refuses_bad_examples(&mut Adam::new(0.1, 1));
}

#[test]
fn no_step_stores_a_parameter_that_is_not_finite() {
    let rng = &mut Rng::with_seed(1);
    let mut outcomes = Vec::new();
    for seed in 0..2000 {
        let mut magnitude = |most: f32| 10f32.powf(rng.f32() * most);
        let (gain, input, rate) = (magnitude(20.0), [magnitude(8.0); 16], magnitude(42.0) * 1e-3);
        let mut net = seeded(seed);
        net.parameters_mut().iter_mut().for_each(|value| *value *= gain);
        let (mut sgd, mut momentum, mut adam) =
            (Sgd::new(rate), Momentum::new(rate, 1), Adam::new(rate, 2));
        for step in 0..6 {
            let outcome = match seed % 4 {
                0 => net.train_step(&input, step % 2, &mut sgd),
                1 => net.train_step(&input, &[1.0, -1.0], &mut sgd),
                2 => net.train_step(&input, step % 2, &mut momentum),
                _ => net.train_step(&input, step % 2, &mut adam),
            };
            assert!(net.parameters().iter().all(|value| value.is_finite()), "seed {seed}");
            outcomes.push(outcome.err());
        }
    }
    assert!(
        [None, Some(Error::Loss), Some(Error::Diverged)].iter().all(|kind| outcomes.contains(kind))
    );
}

#[test]
fn the_same_seed_gives_the_same_run() {
    let run = |seed| {
        let (mut net, mut sgd) = (seeded(seed), Sgd::new(0.1));
        for step in 0..20 {
            net.train_step(&[step as f32 / 20.0; 16], step % 2, &mut sgd).unwrap();
        }
        *net.parameters()
    };
    assert_eq!(run(7), run(7));
    assert_ne!(run(7), run(8));
}
