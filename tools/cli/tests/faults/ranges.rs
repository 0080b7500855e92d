//! Data in other units than a model's stops the command, unless the model is there to flag it.

use thumbnet::random::Random;
use thumbnet_data::mnist;

use crate::Folder;

/// Writes the first digits as a table, with pixels from `black` to `white`.
fn digits(folder: &Folder, black: f32, white: f32) {
    let digits = mnist::test();
    let header = String::from_iter((0..256).map(|pixel| format!(",p{pixel}")));
    folder.table("digits.csv", &format!("label{header}"), 50, |row| {
        let level = |value: &f32| format!(",{}", black + (value + 1.0) / 2.0 * (white - black));
        format!(
            "{}{}",
            digits.labels().unwrap()[row],
            String::from_iter(digits.input(row).iter().map(level))
        )
    });
}

#[test]
fn pixels_in_another_range_stop_a_shipped_model() {
    let folder = Folder::empty();
    for kind in ["int8", "f32"] {
        folder.copy(&format!("models/net5-{kind}.safetensors"), "model");
        for (black, white, found) in [(0.0, 255.0, "0 to 255"), (-128.0, 127.0, "-128.0 to 127")] {
            digits(&folder, black, white);
            for command in ["eval model digits.csv", "predict model digits.csv"] {
                assert!(folder.refuses(command, found).contains(" to 1.00"));
            }
        }
        digits(&folder, 0.0, 1.0);
        folder.refuses("eval model digits.csv", "0 to 1.000, but");
        folder.run("eval model digits.csv --extrapolate");
        digits(&folder, -1.0, 1.0);
        assert!(folder.eval("digits.csv")["correct"].as_u64() > Some(35));
    }
    digits(&folder, 0.0, 255.0);
    folder.refuses("quantize model digits.csv --out int8", "trained on -1.000 to 1.000");
}

#[test]
fn a_table_of_pixels_may_have_a_few_odd_columns_but_not_other_units() {
    let folder = Folder::empty();
    digits(&folder, 0.0, 255.0);
    let table = String::from_utf8(folder.file("digits.csv")).unwrap();
    let lines = Vec::from_iter(table.lines());
    folder.write("train.csv", lines[..41].join("\n"));
    folder.run("train logistic train.csv --validation 0 --task classify --out model");
    for line in &lines[41..] {
        folder.write("one.csv", [lines[0], line].join("\n"));
        folder.run("predict model one.csv");
    }
    digits(&folder, 0.0, 1.0);
    folder.refuses("predict model digits.csv", "the model was trained on 0 to");
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn a_board_is_not_taught_from_pixels_in_another_range() {
    let folder = Folder::empty();
    folder.copy("models/net5-int8.safetensors", "model");
    digits(&folder, 0.0, 255.0);
    folder.refuses("teach model digits.csv --board microbit-v1 --emulate --out taught", "0 to 255");
}

/// Writes readings of a battery, whose millivolts are multiplied by `unit`.
fn readings(folder: &Folder, name: &str, rows: usize, unit: f32) {
    let mut random = Random::new(rows as u64);
    folder.table(name, "mv,load,target", rows, |_| {
        let (mv, load) = (3600.0 + random.within(600.0), random.normal());
        format!("{},{load},{}", mv * unit, mv / 100.0 + load)
    });
}

#[test]
fn a_column_in_other_units_is_named_with_or_without_a_stored_range() {
    let folder = Folder::empty();
    for (name, rows, unit) in [
        ("train.csv", 200, 1.0),
        ("same.csv", 50, 1.02),
        ("volts.csv", 50, 1e-3),
        ("one.csv", 1, 1e3),
    ] {
        readings(&folder, name, rows, unit);
    }
    folder.refuses("train linear train.csv --test volts.csv --out model", "column \"mv\"");
    folder.run("train linear train.csv --out model");
    let mut earlier = folder.model();
    earlier.about.ranges.clear();
    earlier.save(folder.path("earlier")).unwrap();
    folder.run("quantize earlier train.csv --out earlier-int8");
    for model in ["model", "earlier", "earlier-int8"] {
        folder.run(&format!("eval {model} same.csv"));
        folder.refuses(&format!("eval {model} volts.csv"), "column \"mv\" runs from 3.0");
        folder.refuses(&format!("predict {model} one.csv"), "column \"mv\"");
    }
}

#[test]
fn a_signal_at_rest_is_not_taken_for_smaller_units() {
    let (folder, mut random) = (Folder::empty(), Random::new(1));
    let mut write = |name: &str, sizes: [f32; 2], classes: usize| {
        folder.table(name, "x,label", 800, |row| {
            let class = row / 400 % classes;
            format!(
                "{},{}",
                sizes[class] * (1.0 + random.within(0.9)) - 0.5 * sizes[0],
                ["rest", "move"][class]
            )
        });
    };
    write("train.csv", [1.0, 1000.0], 2);
    write("rest.csv", [1.0, 1000.0], 1);
    write("small.csv", [0.001, 1.0], 2);
    write("weak.csv", [0.1, 100.0], 2);
    folder.run("train logistic train.csv --window 8 --out model");
    assert_eq!(folder.eval("rest.csv")["accuracy"], 1.0);
    folder.refuses("eval model small.csv", "column \"x\"");
    folder.refuses("eval model weak.csv", "column \"x\"");
}

#[test]
fn a_detector_flags_far_data_but_is_not_calibrated_on_it() {
    let folder = Folder::empty();
    readings(&folder, "train.csv", 200, 1.0);
    readings(&folder, "far.csv", 50, 10.0);
    folder.run("train gmm:1 train.csv --out model");
    assert_eq!(folder.eval("far.csv")["groups"]["anomalous"], 50);
    folder.refuses("quantize model far.csv --out int8", "column \"mv\"");
    folder.run("train kmeans train.csv --out model");
    assert_eq!(folder.answers("far.csv").len(), 50);
}
