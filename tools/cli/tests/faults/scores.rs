//! No one number hides a failure.

use thumbnet::random::Random;

use crate::Folder;

#[test]
fn a_rare_class_is_learned_and_its_recall_shown() {
    let (folder, mut random) = (Folder::empty(), Random::new(1));
    for name in ["train.csv", "test.csv"] {
        folder.table(name, "a,b,label", 4000, |row| {
            let (shift, label) = if row % 50 == 0 { (1.5, "fault") } else { (0.0, "ok") };
            format!("{},{},{label}", shift + random.normal(), random.normal())
        });
    }
    for command in ["train mlp", "train logistic", "train perceptron", "select logistic"] {
        let printed = folder.run(&format!("{command} train.csv --epochs 20 --out model"));
        assert!(printed.find("Held out").unwrap() < printed.find("All data").unwrap());
        assert!(
            printed.contains("fault  recall") && printed.contains("baseline 98.00%"),
            "{printed}"
        );
        let score = folder.eval("test.csv");
        let marks = [&score["recall"][0], &score["recall"][1], &score["precision"][1]];
        assert!(marks.iter().all(|mark| mark.as_f64() > Some(0.55)), "{command}: {score}");
        assert_eq!(score["baseline"], 0.98);
    }
    folder.run("train logistic train.csv --no-balance --save-anyway --out model");
    assert!(folder.eval("test.csv")["recall"][0].as_f64() < Some(0.2));
}

#[test]
fn a_model_no_better_than_a_constant_is_not_saved() {
    let (folder, mut random) = (Folder::empty(), Random::new(1));
    folder.table("noise.csv", "x,y,label", 500, |row| {
        format!("{},{},{}", random.normal(), random.normal(), row % 3)
    });
    for command in [
        "train dense:16,relu mnist --epochs 2 --learning-rate 5",
        "train dense:16,relu mnist --epochs 2 --learning-rate 5 --validation 0",
        "train logistic noise.csv",
        "train linear noise.csv --features x --target y",
        "select logistic noise.csv",
    ] {
        folder.refuses(&format!("{command} --out model"), "no better than a constant");
        assert!(!folder.path("model").exists());
    }
    folder.table("few.csv", "x,target", 4, |row| format!("{row},{row}.5"));
    folder.run("train linear few.csv --out model");
}

#[test]
fn a_labelled_detector_shows_recall_false_alarms_and_auc() {
    let (folder, mut random) = (Folder::empty(), Random::new(1));
    folder.table("usual.csv", "x", 500, |_| random.normal().to_string());
    folder.run("train gmm:1 usual.csv --out model");
    // Of four faults, one is lost among the normal examples, of which one is far out.
    let values = [0.5, 0.6, 0.7, 0.8, 7.0, 0.4, 8.0, 9.0, 10.0];
    for (column, labels, option) in [
        ("label", ["ok", "worn"], ""),
        ("anomaly", ["0", "1"], ""),
        ("healthy", ["True", "False"], " --target healthy"),
        ("label", ["1", "-1"], " --normal 1"),
    ] {
        folder.table("test.csv", &format!("x,{column}"), 9, |row| {
            format!("{},{}", values[row], labels[row / 5])
        });
        let score = folder.eval(&format!("test.csv{option}"));
        assert_eq!([&score["recall"], &score["false_alarms"], &score["auc"]], [0.75, 0.2, 0.75]);
    }
    let printed = folder.run("eval model test.csv");
    assert!(printed.contains("--normal") && printed.contains("3 of 4 flagged"), "{printed}");

    folder.run("train gmm:1 usual.csv --window 4 --out model");
    folder.table("spike.csv", "x,label", 12, |row| {
        if row == 5 { "50,spike" } else { "0,normal" }.into()
    });
    let score = folder.eval("spike.csv");
    assert_eq!([&score["recall"], &score["false_alarms"]], [1.0, 0.0]);
}
