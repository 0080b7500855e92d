use fastrand::Rng;
use thumbnet::learn::{Error, Head, LastLayer, Rate, Replay};
use thumbnet::random::Random;

const ONE: f64 = LastLayer::ONE as f64;

/// Takes one normalised step on `rows`, and returns the loss.
fn reference_step(
    rows: &mut [f64],
    features: &[f64],
    label: usize,
    rate: f64,
    smoothing: f64,
) -> f64 {
    let score = |row: &[f64]| row.iter().zip(features).map(|(w, x)| w * x).sum::<f64>().exp();
    let odds: Vec<f64> = rows.chunks(features.len()).map(score).collect();
    let (sum, energy) = (odds.iter().sum::<f64>(), features.iter().map(|x| x * x).sum::<f64>());
    for (class, row) in rows.chunks_mut(features.len()).enumerate() {
        let error = odds[class] / sum
            - f64::from(class == label) * (1.0 - smoothing)
            - smoothing / odds.len() as f64;
        row.iter_mut().zip(features).for_each(|(w, x)| *w -= rate * error * x / energy);
    }
    -(odds[label] / sum).ln()
}

#[test]
fn both_heads_follow_the_reference() {
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let (features, classes) = (random.usize(1..300), random.usize(2..12));
        let limit = (0.02 * ONE / (features as f64).sqrt()) as i32;
        let rows = Vec::from_iter((0..classes * (features + 1)).map(|_| random.i32(-limit..limit)));
        let layer = LastLayer { features, zero_point: random.i8(..), rows: &rows };
        let (mut a, mut b) = (vec![0; layer.storage(classes)], vec![0.0; layer.storage(classes)]);
        let mut integer = Head::<i32>::new(layer, &mut a).unwrap();
        let mut float = Head::<f32>::new(layer, &mut b).unwrap();
        let smoothing = [0, 10][random.usize(..2)];
        (integer.smoothing, float.smoothing) = (smoothing, smoothing);
        let mut exact = Vec::from_iter(rows.iter().map(|&weight| f64::from(weight) / ONE));

        for _ in 0..20 {
            let values = Vec::from_iter((0..features).map(|_| random.i8(..)));
            let (label, rate) = (random.usize(..classes), Rate::new(2.0 * random.f32()));
            let steps = values.iter().map(|&value| f64::from(value) - f64::from(layer.zero_point));
            let steps = Vec::from_iter(steps.chain([LastLayer::BIAS_FEATURE.into()]));
            let loss = reference_step(
                &mut exact,
                &steps,
                label,
                rate.to_f32().into(),
                f64::from(smoothing) / 100.0,
            );
            let fixed = f64::from(integer.train_step(&values, label, rate).unwrap()) / 65536.0;
            let real = f64::from(float.train_step(&values, label, rate).unwrap());
            assert!((fixed - loss).abs() < 0.02, "seed {seed}: {fixed}, not {loss}");
            assert!((real - loss).abs() < 0.001, "seed {seed}: {real}, not {loss}");
        }
        for (index, exact) in exact.iter().enumerate() {
            assert!((f64::from(integer.state()[1 + index]) / ONE - exact).abs() < 1e-4);
            assert!((f64::from(float.state()[1 + index]) - exact).abs() < 1e-5);
        }
    }
}

#[test]
fn extreme_weights_features_and_rates_stay_in_range() {
    let mut random = Rng::with_seed(0);
    for (features, zero_point) in [(1, 0), (3, -128), (5000, 127)] {
        let ends = [i32::MIN, i32::MAX, 0];
        let rows = Vec::from_iter((0..3 * (features + 1)).map(|_| ends[random.usize(..3)]));
        let layer = LastLayer { features, zero_point, rows: &rows };
        let (mut a, mut b) = (vec![0; layer.storage(3)], vec![0.0; layer.storage(3)]);
        let mut integer = Head::<i32>::new(layer, &mut a).unwrap();
        let mut float = Head::<f32>::new(layer, &mut b).unwrap();
        for _ in 0..200 {
            let values = vec![[-128, zero_point, 127][random.usize(..3)]; features];
            let rate = Rate::new([f32::NAN, -1.0, 1e-7, f32::INFINITY][random.usize(..4)]);
            assert!(integer.train_step(&values, random.usize(..3), rate).unwrap() >= 0);
            assert!(float.train_step(&values, random.usize(..3), rate).unwrap().is_finite());
            assert!(float.is_valid());
        }
    }
}

#[test]
fn a_refused_step_changes_nothing() {
    const LAYER: LastLayer = LastLayer { features: 2, zero_point: 0, rows: &[1 << 20; 6] };
    assert_eq!(Head::new(LAYER, &mut [0; LAYER.storage(2) - 1]).err(), Some(Error::Full));
    let mut storage = [0f32; LAYER.storage(3)];
    let mut head = Head::new(LAYER, &mut storage).unwrap();
    let bits = |head: &Head<f32>| Vec::from_iter(head.state().iter().map(|w| w.to_bits()));
    for poison in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        head.state_mut()[1] = poison;
        let before = bits(&head);
        assert_eq!(head.train_step(&[1], 0, Rate::DEFAULT), Err(Error::Features));
        assert_eq!(head.train_step(&[1, 2], 2, Rate::DEFAULT), Err(Error::Label));
        assert_eq!(head.train_step(&[1, 2], 1, Rate::DEFAULT), Err(Error::NotFinite));
        assert!(bits(&head) == before && !head.is_valid());
    }
    head.forget();
    assert_eq!((head.add_class(), head.add_class()), (Ok(2), Err(Error::Full)));
    assert!(head.is_valid());
}

#[test]
fn replay_keeps_a_fair_sample_and_what_is_pinned() {
    let (mut random, mut kept) = (Random::new(1), [0; 21]);
    for _ in 0..2000 {
        let mut replay = Replay::<usize, 6>::new();
        replay.offer(20, &mut random);
        replay.pin();
        (0..20).for_each(|example| replay.offer(example, &mut random));
        replay.examples().iter().for_each(|&example| kept[example] += 1);
    }
    assert_eq!(kept[20], 2000);
    assert!(kept[..20].iter().all(|count| (430..570).contains(count)), "{kept:?}");
}
