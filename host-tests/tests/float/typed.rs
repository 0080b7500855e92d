//! What `network!` infers.

use thumbnet::prelude::*;
use thumbnet::window::Shape;

use crate::{assert_close, widen};

type Digit = Input<16, 16>;
type First = UnitBias<Same<Conv<2, 3, 2>>>;
type Second = Same<Local<1, 5, 2>>;

network! {
    type Net1 = Digit => Dense<10>;
    type Net2 = Digit => Dense<12> => Tanh => Dense<10>;
    type Net3 = Digit => Same<Local<1, 3, 2>> => Tanh => Second => Tanh => Dense<10>;
    type Net4 = Digit => First => Tanh => Second => Tanh => Dense<10>;
    type Net5 = Digit => First => Tanh => UnitBias<Same<Conv<4, 5, 2>>> => Tanh => Dense<10>;
}

#[test]
fn the_classic_networks_have_their_links_and_weights() {
    const fn counts<N: Network>() -> (usize, usize) {
        (N::LINKS, N::PARAMETERS)
    }
    assert_eq!(
        const {
            [
                counts::<Net1>(),
                counts::<Net2>(),
                counts::<Net3>(),
                counts::<Net4>(),
                counts::<Net5>(),
            ]
        },
        [(2570, 2570), (3214, 3214), (1226, 1226), (2266, 1132), (5194, 1060)]
    );
    assert_eq!(Net5::MACS, 4992);
    assert_eq!(size_of::<Net5>(), 4 * 1060);
}

#[test]
fn windows_have_their_own_sizes() {
    network! {
        type Gestures = Signal<50, 3> => Conv1d<8, 5, 2> => MaxPool1d<2> => Same<Depthwise1d<2, 3>>;
        type Spectra = Input<49, 10> => Same<Conv2d<6, 10, 4, 2, 2>> => AvgPool2d<5, 1>
            => Padded<Dilated<Grouped<Conv<4, 2>, 2>, 3, 1>, 1, 0, 0, 2>;
        type Pooled = Input<7, 5, 3> => GlobalAvgPool => Softmax;
    }
    assert_eq!(Gestures::PLAN.output(), Shape::new(1, 11, 16));
    assert_eq!(Spectra::PLAN.output(), Shape::new(3, 6, 4));
    assert_eq!(Pooled::zeroed().predict(&[1.0; 105]), [1.0 / 3.0; 3]);
}

#[test]
fn a_final_softmax_changes_the_output_but_not_the_training() {
    network! { type Soft = Digit => Dense<10> => Softmax; }
    let (mut plain, mut soft) = (Net1::zeroed(), Soft::zeroed());
    plain.train_step(&[0.1; 256], 3, &mut Sgd::new(0.1)).unwrap();
    soft.train_step(&[0.1; 256], 3, &mut Sgd::new(0.1)).unwrap();
    assert_eq!(plain.parameters(), soft.parameters());
    let mut scores = plain.predict(&[0.1; 256]);
    thumbnet::math::softmax(&mut scores);
    assert_eq!(soft.predict(&[0.1; 256]), scores);
}

#[test]
fn frozen_layers_cost_no_training_memory() {
    network! {
        type Whole = Digit => Same<Conv<8, 3>> => Same<Conv<8, 3>> => Same<Conv<8, 3>> => Dense<2>;
        type Head = Digit => Frozen<Same<Conv<8, 3>>> => Frozen<Same<Conv<8, 3>>>
            => Frozen<Same<Conv<8, 3>>> => Dense<2>;
    }
    assert_eq!(Head::WORKSPACE_BYTES, Head::SCRATCH_BYTES);
    assert_eq!(Whole::WORKSPACE_BYTES, 2 * Head::WORKSPACE_BYTES + 8);
    assert_eq!(size_of::<<Head as Network>::Gradients>(), 4 * (2 * 2048 + 2));
}

#[test]
fn fused_weight_decay_matches_the_batched_one() {
    let (mut fused, mut batched) = (Net5::zeroed(), Net5::zeroed());
    fused.randomize(1);
    batched.randomize(1);
    let (mut sgd, mut batch_sgd) = (Sgd::new(0.1), BatchSgd::new(0.1, 1));
    (sgd.weight_decay, batch_sgd.settings.weight_decay) = (0.05, 0.05);
    fused.train_step(&[0.3; 256], 1, &mut sgd).unwrap();
    batched.train_step(&[0.3; 256], 1, &mut batch_sgd).unwrap();
    assert_close(fused.parameters(), &widen(batched.parameters()), 1e-6, "parameters");
}

#[test]
fn dropout_acts_in_training_only_and_masks_the_gradient_alike() {
    network! { type Dropped = Vector<1> => Dense<4000> => Dropout<25>; }
    let mut net = Dropped::zeroed();
    net.parameters_mut()[4000..].fill(3.0);
    assert_eq!(net.predict(&[0.0]), [3.0; 4000]);

    let mut sgd = Sgd::new(3.0 / 32.0);
    let loss = net.train_step(&[0.0], &[0.0; 4000], &mut sgd).unwrap();
    let first = net.predict(&[0.0]);
    // A unit that is kept gives 4, so its loss is 16 and its gradient 32/3.
    let kept = first.iter().filter(|&&bias| (bias - 2.0).abs() < 1e-5).count();
    assert_eq!(kept + first.iter().filter(|&&bias| bias == 3.0).count(), 4000);
    assert_eq!(loss, 16.0 * kept as f32);
    assert!((2900..3100).contains(&kept), "{kept}");

    net.train_step(&[0.0], &[0.0; 4000], &mut sgd).unwrap();
    let dropped_twice = net.predict(&[0.0]).iter().filter(|&&bias| bias == 3.0).count();
    assert!((190..310).contains(&dropped_twice), "{dropped_twice}");
}
