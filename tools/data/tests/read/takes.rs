//! Folders of takes, and long recordings with labels.

use std::collections::BTreeSet;
use std::fs;

use tempfile::TempDir;
use thumbnet_build::signal::Front;
use thumbnet_data::{Dataset, Goal, Learners, Novelty};

use crate::recordings::wav;
use crate::source;

fn folder<T: AsRef<[u8]>>(files: impl IntoIterator<Item = (impl AsRef<str>, T)>) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name.as_ref());
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    folder
}

fn read(folder: &TempDir, options: &str) -> Result<Dataset, String> {
    source(folder.path(), options).read(Goal::Any).map_err(|error| format!("{error:#}"))
}

fn table(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    format!("{header}\n{}", String::from_iter((0..rows).map(|at| row(at) + "\n")))
}

fn wave(at: usize) -> f32 {
    (at as f32 * 0.1).sin()
}

/// Two classes, with two takes of each from each of four people. Column `y` tells the takes apart.
fn people() -> TempDir {
    folder((0..16).map(|take| {
        let name = format!("{}/person{}_{}.csv", ["a", "b"][take / 8], take % 4, take / 4 % 2);
        (name, table("x,y", 40, |at| format!("{},{}.5", wave(7 * at), take)))
    }))
}

#[test]
fn no_window_spans_takes_and_no_split_divides_one() {
    let data = read(&people(), "--window 16 --stride 8").unwrap();
    assert_eq!((data.len(), data.shape.width, data.shape.channels), (64, 16, 2));
    let takes = |data: &Dataset| {
        let take = |window: &[f32]| {
            assert!(window.chunks(2).all(|reading| reading[1] == window[1]));
            window[1] as usize
        };
        BTreeSet::from_iter(data.examples().map(take))
    };
    let (train, held_out) = data.hold_out(0.25, 1).unwrap();
    assert_eq!([takes(&train).len(), takes(&held_out).len(), train.len()], [12, 4, 48]);
    assert!(takes(&train).is_disjoint(&takes(&held_out)));
    assert_eq!(Novelty::of_held_out(&held_out), Some(Novelty::NewTakes));

    for rule in ["person", "name:1"] {
        let data = read(&people(), &format!("--window 16 --group {rule}")).unwrap();
        let (train, held_out) = data.hold_out(0.25, 1).unwrap();
        let person = takes(&held_out).first().unwrap() % 4;
        assert_eq!(takes(&held_out), [0, 4, 8, 12].map(|take| take + person).into());
        let Some(Novelty::Groups { new, known, .. }) = Novelty::of(&data, &train.about()) else {
            panic!("no groups")
        };
        assert_eq!((new, known.len()), (vec![format!("person{person}")], 3));
    }
}

#[test]
fn a_short_take_is_one_example_and_a_summary_is_one_frame() {
    let data = read(&people(), "").unwrap();
    assert_eq!((data.len(), data.shape.width), (16, 40));
    let learners = Learners { summarise: true, ..Learners::default() };
    let summary = source(people().path(), "").read_to_fit(Goal::Any, &learners).unwrap();
    assert_eq!((summary.len(), summary.shape.width, &*summary.features[9]), (16, 1, "y mean"));
    assert_eq!(summary.input(3)[9], 1.5 + 4.0);
    let both = Learners { convolve: true, ..learners };
    let both = source(people().path(), "").read_to_fit(Goal::Any, &both).unwrap();
    assert_eq!(
        (&both.inputs, both.summarised().unwrap().unwrap().inputs),
        (&data.inputs, summary.inputs)
    );
}

#[test]
fn clocks_give_the_rate_and_takes_at_another_are_resampled() {
    let take = |step: usize| {
        table("Time (ms),x", 2000 / step, |at| {
            format!("{},{}", at * step, wave(at * step / 10) + 9.0)
        })
    };
    let swapped = table("X,time (ms)", 100, |at| format!("{},{}", wave(2 * at) + 9.0, 20 * at));
    let data =
        read(&folder([("a/1.csv", take(20)), ("a/2.csv", swapped), ("b/3.csv", take(10))]), "")
            .unwrap();
    assert_eq!(
        (data.about().front.unwrap().rate(), &data.features),
        (Some(50.0), &vec!["x".into()])
    );
    assert_eq!((data.shape.width, data.input(0)), (100, data.input(1)));
    assert!((5..95).all(|at| (data.input(0)[at] - data.input(2)[at]).abs() < 0.01));
}

#[test]
fn a_column_gives_the_groups_and_a_lone_take_is_divided() {
    let rows = |at: usize| format!("{},{}", wave(7 * at), ["ann", "bo"][at / 50]);
    let takes = folder(["a/1.csv", "b/1.csv"].map(|name| (name, table("x,who", 100, rows))));
    let data = read(&takes, "--group who").unwrap();
    assert_eq!((data.len(), data.group_names()), (4, vec!["ann".into(), "bo".into()]));

    let data = read(&takes, "--ignore who --window 10").unwrap();
    let (train, held_out) = data.hold_out(0.2, 0).unwrap();
    assert_eq!((train.len(), held_out.len()), (32, 8));
    assert_eq!(Novelty::of_held_out(&held_out), Some(Novelty::SameRecordings));
}

#[test]
fn labels_are_takes_and_the_gaps_are_background() {
    let loud = |at: usize| if at / 4000 % 4 == 1 { 8000.0 } else { 10.0 };
    let samples =
        Vec::from_iter((0..48_000).flat_map(|at| ((loud(at) * wave(9 * at)) as i16).to_le_bytes()));
    let with = |track: &str| {
        folder([("day.wav", wav(1, 16, 1, 8000, &samples)), ("day.txt", track.into())])
    };
    let data = read(&with("0.5\t1\tgo\n2.5\t3\tstop\n4.5\t5\tgo\n"), "").unwrap();
    let takes = data.takes.as_ref().unwrap();
    assert!(matches!(&takes.front, Front::Audio(audio) if audio.rate == 8000));
    assert_eq!(data.class_names(), ["background", "go", "stop"]);
    let words = (0..data.len())
        .map(|at| (takes.time(at), data.labels().unwrap()[at]))
        .filter(|it| it.1 > 0);
    assert_eq!(Vec::from_iter(words), [(0.5, 1), (2.5, 2), (4.5, 1)]);
    for (example, &label) in data.examples().zip(data.labels().unwrap()) {
        assert_eq!(example.iter().any(|&level| level > 0.0), label > 0);
    }
    for (track, cause) in
        [("1\t1\tgo", "is a point"), ("1\t2\t", "no text"), ("7\t8\tgo", "after the end")]
    {
        let message = read(&with(track), "").unwrap_err();
        assert!(message.contains("day.txt") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_bad_take_is_named_with_its_cause() {
    let good = table("x,y", 200, |at| format!("{},{}", wave(7 * at), wave(11 * at)));
    for (name, content, cause) in [
        ("b/bad.csv", "", "b/bad.csv: the file is empty"),
        ("b/bad.csv", "x,y\n1,2\n3,", "b/bad.csv: row 3"),
        ("b/bad.csv", "x,z\n1,2\n", "b/bad.csv: there is no column \"y\""),
        ("b/bad.csv", "x,y\n0,1\n", "--skip-short:\n  \"b/bad.csv\", has 1"),
        ("b/bad.csv", "x,y\n0,1e6\n", "reaches 1000000"),
        ("b/bad.xlsx", "", "bad.xlsx is not named as a CSV file"),
        ("bad.csv", &good, "bad.csv is in no class's folder"),
    ] {
        let takes = folder([("a/1.csv", &*good), ("b/1.csv", &good), (name, content)]);
        let message = read(&takes, "").unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
    // A header that promises 37 hours is refused before any of it is read.
    let mut endless = wav(1, 8, 1, 8000, &[]);
    endless[4..8].copy_from_slice(&(36 + (1u32 << 30)).to_le_bytes());
    endless[40..44].copy_from_slice(&(1u32 << 30).to_le_bytes());
    assert!(
        read(&folder([("a/1.wav", endless)]), "").unwrap_err().contains("more than 18.6 hours")
    );
}
