//! scikit-learn's f64 fits of three tables from The Elements of Statistical Learning.

use std::path::PathBuf;

use serde_json::Value;
use thumbnet::classic::metrics::{Confusion, Residuals};
use thumbnet::classic::scaling::Moments;
use thumbnet::classic::split::Validation;
use thumbnet::classic::{Classifier, KMeans, LeastSquares, Linear, Mixture, Standardiser, powers};

use crate::assert_close;

fn read(path: &str) -> String {
    let folder = PathBuf::from(std::env::var_os("THUMBNET_DATA").expect("THUMBNET_DATA is set"));
    std::fs::read_to_string(folder.join(path)).expect(path)
}

fn reference(name: &str) -> Value {
    serde_json::from_str(&read(&format!("reference/{name}.json"))).unwrap()
}

fn columns<const N: usize>(table: &str, names: [&str; N]) -> Vec<[f32; N]> {
    let text = read(&format!("data/tables/{table}.csv"));
    let mut rows = text.lines().map(|line| Vec::from_iter(line.split(',')));
    let header = rows.next().unwrap();
    let columns = names.map(|name| header.iter().position(|&it| it == name).unwrap());
    rows.map(|row| columns.map(|column| row[column].parse().unwrap())).collect()
}

fn each(value: &Value) -> &[Value] {
    let cases = value.as_array().unwrap();
    assert!(!cases.is_empty());
    cases
}

fn floats(value: &Value) -> Vec<f32> {
    match value {
        Value::Array(values) => values.iter().flat_map(floats).collect(),
        value => vec![value.as_f64().unwrap() as f32],
    }
}

fn float(value: &Value) -> f32 {
    floats(value)[0]
}

fn standardised<const N: usize>(rows: &[[f32; N]], reference: &Value) -> Vec<[f32; N]> {
    let (mean, sd) = (floats(&reference["mean"]), floats(&reference["sd"]));
    rows.iter().map(|row| std::array::from_fn(|n| (row[n] - mean[n]) / sd[n])).collect()
}

type Sample<const N: usize> = ([f32; N], f32);

fn ridge<const N: usize>(samples: &[Sample<N>], case: &Value) -> Linear<N> {
    let mut fit = LeastSquares::EMPTY;
    fit.penalise(float(&case["alpha"]));
    samples.iter().for_each(|(input, target)| fit.add(input, *target).unwrap());
    fit.solve().unwrap()
}

fn mse<const N: usize>(line: &Linear<N>, samples: &[Sample<N>]) -> f32 {
    let mut errors = Residuals::EMPTY;
    samples.iter().for_each(|(input, target)| errors.add(*target, line.predict(input)));
    errors.mse()
}

/// Checks `score(train, validation)` on each of the case's folds, and the mean and deviation.
fn cross_validate<T: Copy>(samples: &[T], case: &Value, score: impl Fn(&[T], &[T]) -> f32) {
    let folds = float(&case["k"]) as usize;
    let scores = Vec::from_iter((0..folds).map(|index| {
        let side = |held: bool| {
            let rows =
                (0..samples.len()).filter(|&n| Validation::Fold { index, folds }.holds(n) == held);
            Vec::from_iter(rows.map(|row| samples[row]))
        };
        score(&side(false), &side(true))
    }));
    assert_close(&scores, &floats(&case["per_fold"]), 1e-3);
    let moments = Moments::from_iter(scores);
    assert_close(
        &[moments.mean(), moments.deviation()],
        &[float(&case["mean"]), float(&case["std"])],
        1e-3,
    );
}

#[test]
#[ignore = "needs THUMBNET_DATA"]
fn ridge_regression_on_prostate() {
    let expected = reference("regression_prostate");
    let raw =
        columns("prostate", ["lcavol", "lweight", "age", "lbph", "svi", "lcp", "gleason", "pgg45"]);
    let rest = columns("prostate", ["lpsa", "train"]);
    let part = |inputs: &[[f32; 8]], train: f32| {
        let rows = inputs.iter().zip(&rest).filter(|(_, rest)| rest[1] == train);
        Vec::from_iter(rows.map(|(&input, rest)| (input, rest[0])))
    };
    let scaled = standardised(&raw, &expected);
    for (inputs, kind) in [(&raw, "raw"), (&scaled, "standardised")] {
        for case in each(&expected[kind]) {
            let line = ridge(&part(inputs, 1.0), case);
            assert_close(&line.weights, &floats(&case["coef"]), 1e-3);
            assert_close(&[line.bias], &floats(&case["intercept"]), 1e-3);
            assert_close(&[mse(&line, &part(inputs, 0.0))], &floats(&case["test_mse"]), 1e-4);
        }
    }
    for case in each(&reference("cross_validation")["prostate"]) {
        cross_validate(&part(&scaled, 1.0), case, |train, held| mse(&ridge(train, case), held));
    }
}

#[test]
#[ignore = "needs THUMBNET_DATA"]
fn polynomials_on_bone() {
    fn check<const DEGREE: usize>() {
        let rows = columns("bone", ["age", "spnbmd"]).into_iter();
        let samples =
            Vec::from_iter(rows.map(|[age, y]| (powers::<DEGREE>((age - 17.5) / 8.5), y)));
        let (expected, folds) = (reference("polynomial_bone"), reference("cross_validation"));
        let of_degree = |cases| {
            let cases = Vec::from_iter(each(cases).iter().filter(|case| case["degree"] == DEGREE));
            assert_eq!(cases.len(), 3);
            cases
        };
        for case in of_degree(&expected["fits"]) {
            let curve = ridge(&samples, case);
            assert_close(
                &[&[curve.bias][..], &curve.weights].concat(),
                &floats(&case["coef"]),
                1e-3,
            );
            let grid = floats(&expected["grid"]).into_iter().map(|u| curve.predict(&powers(u)));
            assert_close(&Vec::from_iter(grid), &floats(&case["at_grid"]), 1e-3);
        }
        for case in of_degree(&folds["bone"]) {
            cross_validate(&samples, case, |train, held| mse(&ridge(train, case), held));
        }
    }
    let checks = [
        check::<1>, check::<2>, check::<3>, check::<4>, check::<5>, check::<6>, check::<7>,
        check::<8>, check::<9>,
    ];
    checks.iter().for_each(|check| check());
}

#[test]
#[ignore = "needs THUMBNET_DATA"]
fn logistic_regression_on_saheart() {
    type Binary = Classifier<7, 1>;
    let fit = |samples: &[([f32; 7], usize)], lambda| {
        let (inputs, labels): (Vec<_>, Vec<_>) = samples.iter().copied().unzip();
        let mut model = Binary::ZEROED;
        model.fit_logistic(&inputs, &labels, lambda, &mut [0.0; Binary::WORKSPACE]).unwrap();
        model
    };
    let accuracy = |model: &Binary, samples: &[([f32; 7], usize)]| {
        let mut confusion = Confusion::<2>::EMPTY;
        samples.iter().for_each(|(input, label)| confusion.add(*label, model.predict(input)));
        confusion.accuracy()
    };
    let expected = reference("logistic_saheart");
    let raw = columns("saheart", ["sbp", "tobacco", "ldl", "famhist", "obesity", "alcohol", "age"]);
    let labels = columns("saheart", ["chd"]).into_iter().map(|[chd]| chd as usize);
    let samples = Vec::from_iter(standardised(&raw, &expected).into_iter().zip(labels.clone()));
    for case in each(&expected["standardised"]) {
        let model = fit(&samples, float(&case["alpha"]));
        assert_close(&model.weights[0], &floats(&case["coef"]), 1e-3);
        assert_close(&model.bias, &floats(&case["intercept"]), 1e-3);
        assert_eq!((accuracy(&model, &samples) * 462.0).round(), float(&case["correct"]));
        let first = samples[..5].iter().map(|(input, _)| model.probabilities(input)[0]);
        assert_close(&Vec::from_iter(first), &floats(&case["first_probabilities"]), 1e-3);
    }

    // The fit in the table's own units, by way of our standardisation.
    let (mut scaling, mut scaled) = (Standardiser::EMPTY, raw.clone());
    raw.iter().for_each(|input| scaling.add(input));
    scaled.iter_mut().for_each(|input| scaling.apply(input));
    let model = fit(&Vec::from_iter(scaled.into_iter().zip(labels)), 0.0);
    let weights = Vec::from_iter((0..7).map(|n| model.weights[0][n] * scaling.moments[n].gain()));
    let shift: f32 = (0..7).map(|n| weights[n] * scaling.moments[n].mean()).sum();
    assert_close(&weights, &floats(&expected["raw"][0]["coef"]), 1e-3);
    assert_close(&[model.bias[0] - shift], &floats(&expected["raw"][0]["intercept"]), 1e-3);

    let folds = &reference("cross_validation")["saheart"];
    cross_validate(&samples, &folds["accuracy"], |train, held| accuracy(&fit(train, 0.0), held));
    cross_validate(&samples, &folds["log_loss"], |train, held| {
        let mut model = fit(train, 0.0);
        let losses =
            held.iter().map(|(input, label)| model.logistic_step(input, *label, 0.0).unwrap());
        Moments::from_iter(losses).mean()
    });
}

#[test]
#[ignore = "needs THUMBNET_DATA"]
fn kmeans_on_prostate() {
    fn check<const K: usize>(case: &Value) {
        let points = columns("prostate", ["lcavol", "lpsa"]);
        let mut model = KMeans::<2, K>::ZEROED;
        model.centres.as_flattened_mut().copy_from_slice(&floats(&case["initial"]));
        model.step(&points).unwrap();
        assert_close(model.centres.as_flattened(), &floats(&case["after_1"]), 1e-4);
        assert_close(&[model.fit(&points).unwrap()], &floats(&case["inertia"]), 1e-4);
        assert_close(model.centres.as_flattened(), &floats(&case["centres"]), 1e-4);
        let labels = points.iter().map(|point| model.nearest(point).0 as f32);
        assert_eq!(Vec::from_iter(labels), floats(&case["labels"]));
    }
    let cases = &reference("kmeans")["cases"];
    check::<2>(&cases[0]);
    check::<3>(&cases[1]);
    check::<4>(&cases[2]);
}

#[test]
#[ignore = "needs THUMBNET_DATA"]
fn gaussian_mixtures_on_bone() {
    fn check<const N: usize, const BAND: usize>(points: &[[f32; N]], case: &Value) {
        let (means, covariances) =
            (floats(&case["initial"]["means"]), floats(&case["initial"]["covariances"]));
        let variances = std::array::from_fn(|n| covariances[n * BAND + n % BAND]);
        let mut model = Mixture::<N, 2, BAND>::ZEROED;
        model.start(means.as_chunks().0.try_into().unwrap(), &variances).unwrap();
        let mut steps = 0;
        for after in each(&case["after"]) {
            while after["iterations"] != steps {
                model.step(points, 0.0).unwrap();
                steps += 1;
            }
            assert_close(&model.weights, &floats(&after["weights"]), 1e-3);
            assert_close(model.means.as_flattened(), &floats(&after["means"]), 1e-3);
            let covariance = |whitening: &[[f32; BAND]; N]| match *whitening.as_flattened() {
                [a, _, b, c] => {
                    let (a, b, c) = (1.0 / a, -b / (a * c), 1.0 / c);
                    vec![a * a, a * b, a * b, b * b + c * c]
                }
                ref diagonal => diagonal.iter().map(|it| it.powi(-2)).collect(),
            };
            for (found, expected) in
                model.whitening.iter().flat_map(covariance).zip(floats(&after["covariances"]))
            {
                assert_close(&[found], &[expected], 1e-3);
            }
            let likelihood = Moments::from_iter(points.iter().map(|point| -model.score(point)));
            assert_close(&[likelihood.mean()], &floats(&after["mean_log_likelihood"]), 1e-4);
        }
    }
    let cases = &reference("gaussian_mixture")["cases"];
    check::<1, 1>(&columns("bone", ["spnbmd"]), &cases[0]);
    check::<2, 1>(&columns("bone", ["age", "spnbmd"]), &cases[1]);
    check::<2, 2>(&columns("bone", ["age", "spnbmd"]), &cases[2]);
}
