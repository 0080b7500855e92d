//! Bad input, overflow and seeds.

use fastrand::Rng;
use thumbnet::kernel::float::{WrongSize, convolve, dense, max_pool};
use thumbnet::prelude::*;
use thumbnet::train::{Error, Optimizer};
use thumbnet::window::{Axis, Convolution, Shape, Window};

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

#[test]
fn kernels_refuse_slices_and_windows_that_do_not_fit() {
    let window = Window { rows: Axis::valid(2, 1), columns: Axis::valid(2, 1) };
    let sound = Convolution { input: Shape::new(3, 3, 2), window, ..Convolution::dense(2, 2) };
    let run = |geometry: Convolution, [weights, bias, input, output]: [usize; 4]| {
        convolve(
            &geometry,
            &vec![0.0; weights],
            &vec![0.0; bias],
            &vec![0.0; input],
            &mut vec![0.0; output],
        )
    };
    assert_eq!(run(sound, [16, 2, 18, 8]), Ok(()));
    for lens in [[15, 2, 18, 8], [16, 3, 18, 8], [16, 2, 17, 8], [16, 2, 18, 0]] {
        assert_eq!(run(sound, lens), Err(WrongSize));
    }
    for rows in [
        Axis::valid(2, 0),
        Axis { dilation: 0, ..window.rows },
        Axis { before: usize::MAX, ..window.rows },
    ] {
        assert_eq!(
            run(Convolution { window: Window { rows, ..window }, ..sound }, [16, 2, 18, 8]),
            Err(WrongSize)
        );
    }
    assert_eq!(run(Convolution { groups: 0, ..sound }, [16, 2, 18, 8]), Err(WrongSize));
    assert_eq!(dense(&[0.0; 5], &[0.0; 2], &[0.0; 3], &mut [0.0; 2]), Err(WrongSize));
    assert_eq!(max_pool(&sound.input, &window, &[0.0; 18], &mut [0.0; 9]), Err(WrongSize));
}
