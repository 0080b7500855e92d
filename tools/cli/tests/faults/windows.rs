//! Windows keep to their takes, lose none, and take little memory.

use std::process::Command;

use crate::Folder;
use crate::folder::THUMBNET;

/// Writes `takes.csv`, with takes of these `lengths`: the first half "up" and the rest "down".
fn takes(lengths: &[usize]) -> Folder {
    let folder = Folder::empty();
    let rows = lengths.iter().enumerate().flat_map(|(take, &length)| {
        let (x, class) = if 2 * take < lengths.len() { (1.0, "up") } else { (-1.0, "down") };
        (0..length).map(move |row| format!("t{take},{},{class}", x + (row * 3 % 7) as f32 / 10.0))
    });
    let rows = Vec::from_iter(rows);
    folder.table("takes.csv", "take,x,label", rows.len(), |row| rows[row].clone());
    folder
}

const TRAIN: &str = "train logistic takes.csv --window 8 --group take --out model";

#[test]
fn a_model_remembers_its_groups() {
    let folder = takes(&[10; 20]);
    folder.run(TRAIN);
    assert_eq!(folder.eval("takes.csv")["total"], 40);
    assert_eq!(folder.answers("takes.csv").len(), 40);
    folder.run("quantize model takes.csv --out int8");
    assert!(folder.run("eval int8 takes.csv").contains("of 40)"));
    folder.table("live.csv", "x", 8, |_| "1.2".into());
    assert_eq!(folder.answers("live.csv"), ["up"]);
}

#[test]
fn takes_that_are_shorter_than_a_window_are_named() {
    let folder = takes(&[20, 20, 20, 6, 20, 20, 20, 20, 7, 20]);
    let error = folder.refuses(TRAIN, "take \"t3\", class \"up\", rows 62 to 67");
    assert!(error.contains("take \"t8\"") && error.contains("--window 6"), "{error}");
    folder.run(&format!("{TRAIN} --skip-short"));
    folder.refuses("eval model takes.csv", "2 of the 10 takes");
    folder.refuses("predict model takes.csv", "2 of the 10 takes");
    assert_eq!(folder.eval("takes.csv --skip-short")["total"], 8 * 7);

    folder.table("brief.csv", "x,label", 100, |row| {
        format!(
            "{},{}",
            row * 3 % 7,
            if (30..33).contains(&row) || row > 60 { "tap" } else { "rest" }
        )
    });
    folder.refuses("train logistic brief.csv --window 8 --out model", "\"tap\", rows 32 to 34");
}

#[test]
#[cfg(target_os = "linux")]
fn overlapping_windows_are_not_all_held_at_once() {
    let folder = Folder::empty();
    let row = |row: usize| format!("{},{}", row * 3 % 7, row * 3 % 7);
    folder.table("short.csv", "x,target", 2500, row);
    folder.run("train ridge short.csv --window 1000 --stride 9 --task regress --out model");
    // These windows hold 400 MB.
    folder.table("long.csv", "x,target", 101_000, row);
    for command in ["predict", "eval"] {
        let script = format!("ulimit -d 300000; exec \"$0\" {command} model long.csv --stride 1");
        let mut shell = Command::new("sh");
        shell.env("RAYON_NUM_THREADS", "2").args(["-c", &script, THUMBNET]);
        let printed = folder.outcome(&mut shell).unwrap();
        assert!(printed.lines().count() == 100_002 || printed.contains("100001 examples"));
    }
}
