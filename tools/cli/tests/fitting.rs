//! `train`, `select`, `eval` and `predict`, from a table to answers.

mod folder;

use std::process::Command;

use thumbnet::random::Random;

use self::folder::{Folder, THUMBNET};

impl Folder {
    /// A folder with `curve.csv`, where `y` is a quadratic and `z` a plane, and `blobs.csv`.
    fn new() -> Self {
        let (folder, mut random) = (Self::empty(), Random::new(1));
        folder.table("curve.csv", "a,b,y,z", 200, |_| {
            let (a, b) = (100.0 + random.within(10.0), random.within(1.0));
            let y = (a - 100.0) * b + 5.0 * b * b + 0.05 * random.normal();
            format!("{a},{b},{y},{}", 2.0 * a - 3.0 * b + 7.0)
        });
        folder.table("blobs.csv", "u,v,label", 300, |row| {
            let (u, v, label) =
                [(0.0, 0.0, "ant"), (900.0, 0.0, "bee"), (0.0, 0.9, "cow")][row % 3];
            format!("{},{},{label}", u + 50.0 * random.normal(), v + 0.05 * random.normal())
        });
        folder
    }

    /// The row that `select` marks.
    fn best(&self, arguments: &str) -> String {
        let table = self.run(&format!("select {arguments} --out model --report page.html"));
        table.lines().find(|line| line.contains("* best")).unwrap().trim().into()
    }
}

#[test]
fn regressions_answer_in_the_targets_units() {
    let folder = Folder::new();
    folder.table("new.csv", "b,a", 1, |_| "0.5,104".into());
    for (model, target, expected, tolerance) in [
        ("linear", "z", 213.5, 0.001),
        ("ridge", "z", 213.5, 0.1),
        ("poly:2", "y,z", 3.25, 0.03),
        ("poly --degree 5 --lambda 0.001", "y", 3.25, 0.1),
        ("mlp", "y,z", 3.25, 0.6),
    ] {
        folder
            .run(&format!("train {model} curve.csv --features a,b --target {target} --out model"));
        let answer: f32 = folder.answers("new.csv")[0].parse().unwrap();
        assert!((answer - expected).abs() < tolerance, "{model}: {answer}");
        assert!(folder.eval("curve.csv")["r2"].as_f64() > Some(0.99));
    }
}

#[test]
fn classifiers_answer_with_class_names() {
    let folder = Folder::new();
    folder.table("two.csv", "u,v,label", 2, |row| ["0,0,ant", "900,0,bee"][row].into());
    for model in [
        "perceptron blobs.csv",
        "logistic blobs.csv",
        "mlp blobs.csv --epochs 20",
        "perceptron two.csv",
        "logistic two.csv",
    ] {
        folder.run(&format!("train {model} --out model --report page.html"));
        assert_eq!(folder.answers("two.csv"), ["ant", "bee"], "{model}");
        let score = folder.eval(model.split(' ').nth(1).unwrap());
        assert_eq!(score["correct"], score["total"], "{model}");
    }
}

#[test]
fn clusters_and_anomalies_need_no_labels() {
    let folder = Folder::new();
    assert!(folder.best("kmeans blobs.csv").starts_with("kmeans:3"));
    assert!(
        folder.eval("blobs.csv")["groups"].as_object().unwrap().values().all(|size| size == 100)
    );
    folder.table("new.csv", "u,v", 2, |row| ["900,0", "1500,2"][row].into());
    for model in ["gmm:3", "autoencoder --epochs 50"] {
        folder.run(&format!("train {model} blobs.csv --out model --report page.html"));
        assert_eq!(folder.answers("new.csv"), ["normal", "anomalous"], "{model}");
        assert!(folder.eval("blobs.csv")["groups"]["anomalous"].as_u64() <= Some(3));
    }
    // Windows this long get diagonal covariances.
    folder.run("train gmm:2 curve.csv --features a,b --window 20 --stride 1 --out model");
    folder.table("spike.csv", "a,b", 20, |row| format!("{},0", if row == 9 { 200 } else { 100 }));
    assert_eq!(folder.answers("spike.csv"), ["anomalous"]);
}

#[test]
fn select_finds_the_degree_on_any_number_of_cores() {
    let folder = Folder::new();
    let arguments = "poly curve.csv --target y --ignore z --degree 1,2,8,50 --lambda 0,10";
    assert!(folder.best(arguments).starts_with("poly:2 --lambda 0"));
    let mut alone = Command::new(THUMBNET);
    alone.env("RAYON_NUM_THREADS", "1").args(format!("select {arguments} --out other").split(' '));
    assert!(folder.outcome(&mut alone).unwrap().contains("more than 1000 terms"));
    assert_eq!(folder.file("model"), folder.file("other"));
    folder.refuses(&format!("select {arguments} --flash 4"), "no model fits the budget");
}

#[test]
fn degenerate_tables_get_a_sound_answer_or_a_clear_error() {
    let folder = Folder::new();
    folder
        .table("flat.csv", "a,twice,same,target", 9000, |n| format!("{n},{},0.1,{}", 2 * n, n % 2));
    let options = "--keep a,twice --save-anyway --out model --report page.html";
    for model in ["linear", "poly:3", "logistic", "perceptron", "kmeans", "gmm", "mlp --epochs 1"] {
        let printed = folder.run(&format!("train {model} flat.csv {options}"));
        let all = [printed, folder.run("predict model flat.csv --scores")].concat();
        assert!(!all.contains("NaN") && !all.contains("inf"), "{model}");
    }
    let printed = folder.run("train linear flat.csv --features a,same --target twice --out model");
    let line = printed.lines().last().unwrap();
    let slope: f32 = line.split(' ').nth(4).unwrap().parse().unwrap();
    assert!((slope - 2.0).abs() < 1e-4 && line.contains("+ 0 * same"), "{line}");

    folder.table("few.csv", "x,label", 3, |_| "1,ant".into());
    folder.refuses(
        "train logistic few.csv --out model",
        "few.csv: every training example is of class \"ant\"",
    );
    folder.refuses("train kmeans few.csv --out model", "too few different examples");
    folder.refuses(
        "select ridge curve.csv --target y --folds 201",
        "201 folds need at least 201 examples",
    );
    folder.refuses("select ridge logistic blobs.csv", "another task");
    folder.refuses("train kmeans blobs.csv --lambda 1 --out model", "--lambda does not apply");
    folder.refuses("train net5 missing.gz --out model", "missing.gz: No such file");
    folder.refuses("train logistic blobs.csv --out ./blobs.csv", "would overwrite");
}

#[test]
fn names_stay_text_in_the_report() {
    let folder = Folder::new();
    let class = |row: usize| ["<script>a", "</svg><b>&"][row % 2];
    folder.table("tags.csv", "<img>,<u>,label", 40, |row| {
        format!("{},{row},{}", row % 5, class(row))
    });
    folder.best("logistic tags.csv --keep <u> --save-anyway");
    let page = String::from_utf8(folder.file("page.html")).unwrap();
    for heading in [
        "Error against capacity",
        "Decision regions",
        "Confusion matrix",
        "worst mistakes",
        "Memory map",
    ] {
        assert!(page.contains(heading), "{heading}");
    }
    assert!(page.contains("&lt;script&gt;a"));
    assert!(["<script", "<b>", "<img>", "<u>"].iter().all(|tag| !page.contains(tag)));
}

#[test]
fn digits_train_from_the_built_in_data() {
    let folder = Folder::new();
    folder.run("train net5 mnist --epochs 5 --out model --report page.html");
    let score = folder.eval("mnist-test");
    assert!(score["total"] == 1000 && score["correct"].as_u64() > Some(800), "{score}");
    let page = String::from_utf8(folder.file("page.html")).unwrap();
    assert!(page.contains("Learning curves") && page.contains("Learned filters"));
    folder.refuses("eval model blobs.csv", "blobs.csv: row 2, column \"label\"");
}

/// A limit on the size of files kills the command in the middle of its write, or, with the signal
/// ignored, fails the write as a full disk does.
#[test]
#[cfg(unix)]
fn an_interrupted_save_keeps_the_previous_model() {
    let folder = Folder::new();
    folder.run("train logistic blobs.csv --out model");
    let previous = folder.file("model");
    for (signal, message) in [("trap '' XFSZ", "model: File too large"), ("ulimit -c 0", "")] {
        let script = format!(
            "{signal}; ulimit -f 1; exec \"$0\" train mlp blobs.csv --epochs 1 --out model"
        );
        let error = folder.outcome(Command::new("sh").args(["-c", &script, THUMBNET])).unwrap_err();
        assert!(error.contains("epoch 1/1") && error.contains(message), "{error}");
        assert_eq!(folder.file("model"), previous);
    }
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn classical_models_run_as_firmware_and_meet_budgets() {
    let folder = Folder::new();
    for (model, data) in [
        ("poly:3 --target y", "curve.csv"),
        ("logistic", "blobs.csv"),
        ("kmeans", "blobs.csv"),
        ("gmm", "blobs.csv"),
    ] {
        folder.run(&format!("train {model} {data} --out model"));
        let [host, firmware] =
            ["", " --cpu m4"].map(|cpu| folder.run(&format!("predict model {data} --scores{cpu}")));
        assert_eq!(host.lines().count(), firmware.lines().count());
        for (a, b) in host.split([',', '\n']).zip(firmware.split([',', '\n'])) {
            let gap = a.parse().ok().zip(b.parse().ok()).map(|(a, b): (f32, f32)| (a - b).abs());
            assert!(a == b || gap.is_some_and(|gap| gap < 1e-3), "{model}: {a} and {b}");
        }
    }
    let choices = "mlp curve.csv --target y --ignore z --width 2,200 --epochs 40";
    assert!(folder.best(choices).starts_with("dense:200"));
    assert!(folder.best(&format!("{choices} --cycles 1500")).starts_with("dense:2,"));
}
