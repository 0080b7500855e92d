//! Headers, targets and numbers mean what their author meant.

use thumbnet::random::Random;
use thumbnet_build::Task;

use crate::Folder;

#[test]
fn a_column_that_f32_cannot_hold_names_its_offset() {
    let folder = Folder::empty();
    for (offset, step, advice) in
        [(1e7, 0.0025, "10000000"), (1.7e9, 0.1, "1700000000"), (-5e8, -0.01, "-500000000")]
    {
        let big = |row: usize| offset + step * (row * 7 % 400) as f64;
        folder
            .table("line.csv", "big,small", 400, |row| format!("{},{}.5", big(row), row * 7 % 400));
        let advice = format!("subtract the offset {advice} ");
        for target in ["small", "big"] {
            folder
                .refuses(&format!("train linear line.csv --target {target} --out model"), &advice);
        }
        let values = Vec::from_iter((0..400).map(big));
        for axes in [&[400, 1][..], &[20, 20, 1]] {
            folder.npy("big.npy", "<f8", axes, bytemuck::cast_slice(&values));
            folder.refuses("train kmeans big.npy --out model", &advice);
        }
    }
    folder.table("air.csv", "pascals,fixed,target", 400, |row| {
        format!("{},1700000000.1,{row}.5", 101_325.0 + 0.37 * row as f64)
    });
    folder.run("train linear air.csv --out model");
    assert!(folder.eval("air.csv")["r2"].as_f64() > Some(0.9999));
}

#[test]
fn many_whole_numbers_are_a_quantity_if_the_inputs_follow_them() {
    let (folder, mut random) = (Folder::empty(), Random::new(1));
    let mut task = |name: &str, count: usize, input: fn(usize) -> f32| {
        folder.table("data.csv", &format!("x,noise,{name}"), 1000, |_| {
            let number = random.below(count);
            format!("{},{},{number}", input(number) + random.within(0.4), random.normal())
        });
        folder.run(&format!("train mlp data.csv --target {name} --epochs 5 --out model"));
        folder.model().about.task
    };
    for count in [101, 24, 12] {
        assert!(matches!(task("percent", count, |it| (it * it) as f32), Task::Regress(_)));
    }
    assert!(matches!(task("y", 26, |it| (it * 11 % 26) as f32), Task::Classify(_)));
    assert!(matches!(task("label", 26, |it| it as f32), Task::Classify(_)));
    assert!(matches!(task("y", 5, |it| it as f32), Task::Classify(_)));

    folder.table("data.csv", "x,y", 600, |row| format!("{},{}", random.normal(), row % 30));
    folder.refuses("train mlp data.csv --target y --out model", "--task regress");
}

#[test]
fn a_header_may_be_all_numbers() {
    let (folder, mut random) = (Folder::empty(), Random::new(1));
    let rows = Vec::from_iter((0..40).map(|_| [(); 3].map(|()| random.normal())));
    let inputs = |row: usize| rows[row].map(|value| value.to_string()).join(",");
    let whole = |row: usize| format!("{},{}", inputs(row), rows[row][0] - rows[row][2]);
    for (names, target) in
        [("400,410,420", "protein"), ("400.5,410,420", "430"), ("0,1,2", "3"), ("1,2,3", "y")]
    {
        folder.table("train.csv", &format!("{names},{target}"), 40, whole);
        folder.run(&format!("train linear train.csv --target {target} --out model"));
        folder.table("new.csv", names, 2, inputs);
        folder.table("bare.csv", &inputs(0), 1, |_| inputs(1));
        assert_eq!(folder.answers("new.csv").len(), 2, "{names}");
        assert_eq!(folder.answers("new.csv"), folder.answers("bare.csv"));
    }
    folder.table("spectra.csv", "400,410,420", 40, inputs);
    folder.refuses("train kmeans spectra.csv --out model", "--header yes");
    folder.run("train kmeans spectra.csv --header yes --out model");
    folder.table("other.csv", "400,410,425", 2, inputs);
    folder.refuses("predict model other.csv", "no column \"420\"");

    for (names, target) in [("0,1,2,3", "3"), ("400,410,420,y", "y")] {
        folder.table("pandas.csv", &format!(",{names}"), 40, |row| format!("{row},{}", whole(row)));
        folder.run(&format!("train linear pandas.csv --target {target} --out model"));
        assert_eq!(folder.model().about.features.len(), 3);
        assert_eq!(folder.eval("pandas.csv")["total"], 40);
    }
}

#[test]
fn no_name_reaches_a_spreadsheet_as_a_formula() {
    let (folder, classes) = (Folder::empty(), ["=1+1", "+cmd", "@sum", "-2+3", "-1", "a=b"]);
    folder.table("odd.csv", "x,label", 60, |row| format!("{},{}", row % 6, classes[row % 6]));
    folder.run("train logistic odd.csv --lambda 0.001 --out model");
    assert_eq!(folder.answers("odd.csv")[..6], ["'=1+1", "'+cmd", "'@sum", "'-2+3", "-1", "a=b"]);
    folder.table("line.csv", "x,=y", 20, |row| format!("{row},{row}.5"));
    folder.run("train linear line.csv --target =y --out model");
    assert!(folder.run("predict model line.csv").starts_with("row,'=y\n"));
}

#[test]
fn test_arrays_take_labels_and_are_read_before_training() {
    let (folder, mut random) = (Folder::empty(), Random::new(1));
    folder.floats("x.npy", &[60, 1], (0..60).map(|row| (row % 2) as f32 + 0.1 * random.normal()));
    folder.npy("y.npy", "|S2", &[60], &b"noup".repeat(30));
    let train = "train mlp x.npy --labels y.npy --epochs 30 --out model --test x.npy";
    assert!(!folder.refuses(train, "--test-labels").contains("epoch"));
    assert!(
        folder.run(&format!("{train} --test-labels y.npy")).contains("Test: 100.00% (60 of 60)")
    );
    folder.npy("y.npy", "|O", &[60], b"");
    folder.refuses(train, "astype(str)");
}
