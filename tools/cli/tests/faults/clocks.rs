//! Ids and clocks never become inputs unasked, and no sensor is taken for one.

use thumbnet::random::Random;

use crate::Folder;

const ROWS: usize = 300;

/// Writes `data.csv`: the column under test, then a sensor, then three classes one after another.
fn sorted_classes(name: &str, value: impl Fn(usize) -> f64) -> Folder {
    let (folder, mut random) = (Folder::empty(), Random::new(1));
    folder.table("data.csv", &format!("{name},x,label"), ROWS, |row| {
        let class = row / 100;
        format!(
            "{},{},{}",
            value(row),
            class as f32 + 0.1 * random.normal(),
            ["a", "b", "c"][class]
        )
    });
    folder
}

type Values = fn(usize) -> f64;
const COUNT: Values = |row| row as f64;
const SHUFFLED: Values = |row| (row * 7919 % ROWS) as f64;
const TAKES: Values = |row| (row / 20) as f64;
/// Takes of 20 readings at 50 Hz, which were recorded in no order.
const UNIX: Values = |row| 1.7e9 + (row / 20 * 7 % 15 * 9000) as f64 + (row % 20) as f64 * 0.02;

#[test]
fn a_column_that_is_named_and_runs_like_one_is_left_out() {
    let columns: [(&str, Values); 11] = [
        ("id", COUNT),
        ("Unnamed: 0", COUNT),
        ("sampleID", SHUFFLED),
        ("row_index", |row| -(row as f64)),
        ("serial no", SHUFFLED),
        ("patient_id", |row| (1000 + row * row) as f64),
        ("take", TAKES),
        ("timestamp", UNIX),
        ("Time (s)", UNIX),
        ("ms", |row| (20 * (row % 50)) as f64),
        ("t", |row| 0.02 * SHUFFLED(row)),
    ];
    for (name, values) in columns {
        let folder = sorted_classes(name, values);
        for window in ["", " --window 8"] {
            folder.run(&format!("train logistic data.csv --out model{window}"));
            assert_eq!(folder.model().about.features, ["x"], "{name}{window}");
        }
    }
}

#[test]
fn a_column_that_only_runs_like_one_stops_the_command() {
    let columns: [Values; 6] = [
        COUNT,
        SHUFFLED,
        TAKES,
        |row| 0.02 * row as f64,
        |row| (5000 - 20 * row as i64 + (row % 3) as i64) as f64,
        |row| (row * row) as f64,
    ];
    for values in columns {
        let folder = sorted_classes("zeit", values);
        for window in ["", " --window 8"] {
            folder.refuses(
                &format!("train logistic data.csv --out model{window}"),
                "--ignore \"zeit\"",
            );
        }
        for (option, inputs) in [("ignore", 1), ("keep", 2)] {
            folder.run(&format!("train logistic data.csv --out model --{option} zeit"));
            assert_eq!(folder.model().about.features.len(), inputs);
        }
    }
    let repeated_id = sorted_classes("device_id", |row| (row * 7 % 5) as f64);
    repeated_id.refuses("train logistic data.csv --out model", "--group");
}

#[test]
fn a_measurement_stays_whatever_it_is_called() {
    let noise: Values = |row| (row as f64 * 12.9898).sin() * 3.0;
    let columns: [(&str, Values); 6] = [
        ("id", noise),
        ("response_time", noise),
        ("t", noise),
        ("uv_index", |row| (row * row % 11) as f64),
        ("sample_rate", |row| [50.0, 100.0][row / 150]),
        ("sorted_age", |row| (20 + row / 7) as f64),
    ];
    for (name, values) in columns {
        let folder = sorted_classes(name, values);
        folder.run("train logistic data.csv --out model");
        assert_eq!(folder.model().about.features, [name, "x"]);
    }
}

#[test]
fn a_sensor_that_warms_up_or_is_swept_stays() {
    let (folder, mut random) = (Folder::empty(), Random::new(1));
    folder.table("warm.csv", "temp,acc,drift", 2000, |row| {
        let temp = (750.0 - 550.0 * (row as f32 / -700.0).exp()).round() / 10.0;
        format!("{temp},{},{}", random.normal(), temp / 2.0 + 0.01 * random.normal())
    });
    folder.run("train linear warm.csv --target drift --window 8 --out model");
    assert_eq!(folder.model().about.features, ["temp", "acc"]);
    assert!(folder.eval("warm.csv")["r2"].as_f64() > Some(0.999));

    folder.table("probe.csv", "counts,supply,celsius", 70, |row| {
        format!(
            "{},{},{}",
            200 + 50 * row,
            3.3 + random.within(0.1),
            2.0 * row as f32 + random.unit()
        )
    });
    for model in ["linear probe.csv --target celsius", "gmm:2 probe.csv"] {
        folder.run(&format!("train {model} --out model"));
        assert_eq!(folder.model().about.features[0], "counts");
    }
    folder.table("log.csv", "zeit,x,y", 500, |row| {
        let x = random.normal();
        format!("{},{x},{x}", 20 * row)
    });
    folder.refuses("train linear log.csv --target y --out model", "--ignore \"zeit\"");
    folder.refuses("train gmm:2 probe.csv --ignore celsius --out model", "--keep \"counts\"");
}

#[test]
fn a_curve_against_time_needs_asking_for_only_beside_other_inputs() {
    let folder = Folder::empty();
    folder.table("decay.csv", "time,load,target", 50, |row| {
        format!("{row},{},{}.5", row % 7, 99 - row)
    });
    folder.refuses("train linear decay.csv --out model", "--keep \"time\"");
    folder.run("train linear decay.csv --ignore load --out model");
    assert_eq!(folder.model().about.features, ["time"]);
}
