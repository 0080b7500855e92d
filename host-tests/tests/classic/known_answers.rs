//! Seeded data whose right model is known, and the degenerate cases.

use thumbnet::classic::metrics::Residuals;
use thumbnet::classic::scaling::Moments;
use thumbnet::classic::split::{Validation, shuffle};
use thumbnet::classic::{Classifier, Error, FullMixture, KMeans, LeastSquares, anomaly, powers};
use thumbnet::random::Random;

use crate::assert_close;

const CENTRES: [[f32; 2]; 3] = [[-2.0, 0.0], [0.0, 2.0], [2.0, -1.0]];

fn blobs(spread: f32) -> (Vec<[f32; 2]>, Vec<usize>) {
    let mut random = Random::new(1);
    (0..3000).map(|n| (CENTRES[n % 3].map(|it| it + spread * random.normal()), n % 3)).unzip()
}

#[test]
fn a_long_stream_far_from_zero_stays_exact() {
    let (mut random, mut fit) = (Random::new(2), LeastSquares::EMPTY);
    for _ in 0..200_000 {
        let [a, b] = [1000.0 + random.normal(), 1e-3 * random.normal()];
        fit.add(&[a, b], 2.0 * (a - 1000.0) - 500.0 * b + 7.0).unwrap();
    }
    let line = fit.solve().unwrap();
    assert_close(&line.weights, &[2.0, -500.0], 1e-3);
    assert_close(&[line.predict(&[1000.0, 0.0])], &[7.0], 1e-3);
}

#[test]
fn degree_nine_is_recovered_in_f32() {
    let weights = [1.0, -2.0, 3.0, -1.0, 2.0, 1.5, -3.0, 1.0, 2.0];
    let mut fit = LeastSquares::<9>::EMPTY;
    for basis in (-100..=100).map(|n| powers(n as f32 / 100.0)) {
        fit.add(&basis, basis.iter().zip(weights).map(|(a, b)| a * b).sum()).unwrap();
    }
    assert_close(&fit.solve().unwrap().weights, &weights, 1e-3);
}

#[test]
fn constant_and_collinear_inputs_get_no_weight() {
    let (mut random, mut fit) = (Random::new(3), LeastSquares::EMPTY);
    for _ in 0..5000 {
        let [a, b, c] = [300.0 + random.normal(), random.normal(), random.normal()];
        fit.add(&[0.1, a, a, b, 1.8 * a + 32.0, c], a - 3.0 * b + 0.5 * c).unwrap();
    }
    assert_close(&fit.solve().unwrap().weights, &[0.0, 1.0, 0.0, -3.0, 0.0, 0.5], 1e-3);
}

#[test]
fn least_squares_refuses_what_it_cannot_use() {
    let mut fit = LeastSquares::<3>::EMPTY;
    assert_eq!(fit.solve(), Err(Error::TooFewExamples));
    assert_eq!(fit.add(&[1.0, f32::NAN, 0.0], 1.0), Err(Error::NotFinite));
    assert_eq!(fit.add(&[1.0; 3], f32::INFINITY), Err(Error::NotFinite));
    assert_eq!(fit, LeastSquares::EMPTY);
    // Fewer samples than inputs are met exactly.
    fit.add(&powers(1.0), 5.0).unwrap();
    fit.add(&powers(2.0), 8.0).unwrap();
    assert_close(&fit.solve().unwrap().weights, &[3.0, 0.0, 0.0], 1e-5);
}

#[test]
fn the_perceptron_separates_what_is_separable() {
    let (points, labels) = blobs(0.2);
    let (mut three, mut two) = (Classifier::<2, 3>::ZEROED, Classifier::<2, 1>::ZEROED);
    for (point, &label) in points.iter().zip(&labels).cycle().take(9000) {
        three.perceptron_step(point, label).unwrap();
        two.perceptron_step(point, usize::from(label == 1)).unwrap();
    }
    for (point, &label) in points.iter().zip(&labels) {
        assert_eq!((three.predict(point), two.predict(point)), (label, usize::from(label == 1)));
    }
    assert_eq!(three.perceptron_step(&[0.0; 2], 3), Err(Error::Label));
}

#[test]
fn multinomial_regression_finds_the_posterior_of_gaussians() {
    type Model = Classifier<2, 3>;
    let (points, labels) = blobs(1.0);
    let (mut batch, mut online, mut workspace) =
        (Model::ZEROED, Model::ZEROED, [0.0; Model::WORKSPACE]);
    batch.fit_logistic(&points, &labels, 0.0, &mut workspace).unwrap();
    for (point, &label) in points.iter().zip(&labels).cycle().take(30_000) {
        online.logistic_step(point, label, 0.005).unwrap();
    }
    for point in [[0.0, 0.0], [-1.0, 1.0], [1.0, 0.5]] {
        let density =
            CENTRES.map(|[x, y]| (-0.5 * f32::hypot(point[0] - x, point[1] - y).powi(2)).exp());
        for model in [&batch, &online] {
            for (found, own) in model.probabilities(&point).into_iter().zip(density) {
                assert!((found - own / density.iter().sum::<f32>()).abs() < 0.06);
            }
        }
    }
    assert_eq!(batch.fit_logistic(&points, &[1; 3000], 0.0, &mut workspace), Err(Error::OneClass));
    assert_eq!(batch.fit_logistic(&points, &labels, 0.0, &mut []), Err(Error::Workspace));
    // Separable classes have no finite optimum.
    let (points, labels) = blobs(0.01);
    assert!(batch.fit_logistic(&points, &labels, 0.0, &mut workspace).unwrap() < 1e-4);
}

#[test]
fn clusters_start_a_mixture_that_flags_outliers() {
    let (points, _) = blobs(0.2);
    let mut clusters = KMeans::<2, 3>::ZEROED;
    clusters.seed(&points, 0).unwrap();
    clusters.fit(&points).unwrap();
    assert!(CENTRES.iter().all(|centre| clusters.nearest(centre).1 < 1e-3));
    assert_eq!(clusters.clone().seed(&[[1.0; 2]; 9], 0), Err(Error::TooFewExamples));

    let mut mixture = FullMixture::<2, 3>::ZEROED;
    mixture.start(&clusters.centres, &[1.0; 2]).unwrap();
    // The entropy of three separate, equal Gaussians.
    let entropy = (3.0 * std::f32::consts::TAU * 0.04).ln() + 1.0;
    assert!((mixture.fit(&points, 1e-6).unwrap() - entropy).abs() < 0.05);
    let mut scores = Vec::from_iter(points.iter().map(|point| mixture.score(point)));
    let threshold = anomaly::threshold(&mut scores, 0.01).unwrap();
    assert_eq!(scores.iter().filter(|&&score| score > threshold).count(), 30);
    assert!(mixture.score(&[0.0, 0.0]) > threshold);
    assert_eq!(mixture.fit(&[[1.0, 1.0], [2.0, 1.0]], 0.0), Err(Error::Singular));
}

#[test]
fn stratified_folds_share_out_every_class() {
    let labels = Vec::from_iter((0..100).map(|n| usize::from(n % 10 == 0)));
    let (mut order, mut other) = ([0; 100], [0; 100]);
    shuffle(&mut order, Some(&labels), 1);
    shuffle(&mut other, Some(&labels), 2);
    assert_ne!(order, other);
    let folds = (0..5).map(|index| Validation::Fold { index, folds: 5 });
    for validation in folds.chain([Validation::HoldOut(0.2)]) {
        let held =
            Vec::from_iter((0..100).filter(|&n| validation.holds(n)).map(|n| labels[order[n]]));
        assert_eq!((held.len(), held.iter().sum()), (20, 2));
    }
}

#[test]
fn metrics_match_their_definitions() {
    let mut errors = Residuals::EMPTY;
    [(1.0, 2.0), (3.0, 3.0), (5.0, 4.0)]
        .into_iter()
        .for_each(|(truth, guess)| errors.add(truth, guess));
    assert_close(&[errors.rmse(), errors.r2()], &[(2.0f32 / 3.0).sqrt(), 0.75], 1e-6);
    assert_eq!(Moments::from_iter([0.1; 1000]).gain(), 0.0);
    assert_eq!(anomaly::reconstruction_error(&[1.0, 2.0], &[2.0, 5.0]), 5.0);
}
