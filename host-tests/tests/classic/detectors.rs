//! Detectors that learn in constant memory, and what a checkpoint keeps of a fitted one.

use bytemuck::{Pod, Zeroable, bytes_of, pod_read_unaligned};
use thumbnet::classic::{Baseline, Error, FullMixture, HighestScores, Standardiser, anomaly};
use thumbnet::random::Random;

#[test]
fn the_highest_scores_give_the_threshold_of_all_of_them() {
    let (mut random, mut highest, mut all) = (Random::new(1), HighestScores::EMPTY, vec![]);
    assert_eq!(highest.threshold(0.01), Err(Error::TooFewExamples));
    for _ in 0..600 {
        let score = (8.0 * random.normal()).round() - 30.0;
        all.push(score);
        highest.add(score).unwrap();
        for share in [0.0, 0.01, 0.05] {
            assert_eq!(highest.threshold(share), anomaly::threshold(&mut all, share));
        }
        assert!(highest.threshold(1.0).unwrap() >= anomaly::threshold(&mut all, 1.0).unwrap());
    }
    let before = highest;
    assert_eq!((highest.add(f32::NAN), highest), (Err(Error::NotFinite), before));
}

#[test]
fn a_baseline_counts_deviations_even_of_a_feature_that_never_varied() {
    let (mut random, mut baseline) = (Random::new(2), Baseline::EMPTY);
    for _ in 0..5000 {
        baseline.add(&[1000.0 + 2.0 * random.normal(), 7.0]).unwrap();
    }
    let scores = [[1008.0, 7.0], [1000.0, 7.4]].map(|point| baseline.score(&point, 0.1));
    crate::assert_close(&scores, &[8.0, 8.0], 0.05);
    assert!(baseline.score(&[1000.0, 7.0], 0.0) < 0.01);
    assert_eq!(baseline.score(&[f32::NAN, 7.0], 0.1), f32::INFINITY);
    assert_eq!((baseline.add(&[0.0, f32::NAN]), baseline.count()), (Err(Error::NotFinite), 5000));
}

#[test]
fn a_mixture_with_its_scaling_and_threshold_is_a_block_of_bytes() {
    type Usual = FullMixture<3, 2>;
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(C)]
    struct Kept(Standardiser<3>, [f32; Usual::VALUES], f32);

    let (mut random, mut scaling, mut mixture) =
        (Random::new(3), Standardiser::EMPTY, Usual::ZEROED);
    let mut points = [[0.0; 3]; 100].map(|point| point.map(|_| 5.0 + random.normal()));
    points.iter().for_each(|point| scaling.add(point));
    points.iter_mut().for_each(|point| scaling.apply(point));
    mixture.start(&[points[0], points[1]], &[1.0; 3]).unwrap();
    mixture.fit(&points, 1e-4).unwrap();

    let kept: Kept = pod_read_unaligned(bytes_of(&Kept(scaling, mixture.to_array(), 9.0)));
    assert_eq!((kept.0, Usual::from_array(&kept.1), kept.2), (scaling, mixture, 9.0));
}
