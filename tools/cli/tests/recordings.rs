//! From folders of takes to events.

#[allow(dead_code)]
mod folder;

use std::f32::consts::{PI, TAU};
use std::path::PathBuf;

use folder::{Folder, wav};
use serde_json::Value;
use thumbnet::random::Random;

fn json(folder: &Folder, line: &str) -> Value {
    serde_json::from_str(&folder.run(&format!("{line} --json"))).unwrap()
}

/// A whistle at 8 kHz that rises or falls, at a random pitch, length and level.
fn whistle(rises: bool, random: &mut Random) -> Vec<i16> {
    let (length, level) = (2000 + random.below(600), 2000.0 + 8000.0 * random.unit());
    let (mut phase, pitch) = (0.0, 500.0 + 100.0 * random.unit());
    let sample = |at: usize| {
        let done = at as f32 / length as f32;
        phase += TAU * pitch * (1.0 + 3.0 * if rises { done } else { 1.0 - done }) / 8000.0;
        (level * (PI * done).sin().sqrt() * phase.sin()) as i16
    };
    (0..length).map(sample).collect()
}

#[test]
fn words_in_folders_become_one_event_each() {
    let (folder, random) = (Folder::empty(), &mut Random::new(1));
    let (mut stream, mut track, classes) = (vec![0; 4000], String::new(), ["down", "up"]);
    for take in 0..40 {
        let name = format!("takes/{}/{take}.wav", classes[take % 2]);
        folder.write(&name, wav(8000, &whistle(take % 2 == 1, random)));
    }
    for class in [0, 1, 1, 0, 0, 1] {
        let start = stream.len() as f32 / 8000.0;
        stream.extend(whistle(class == 1, random));
        track += &format!("{start}\t{}\t{}\n", stream.len() as f32 / 8000.0, classes[class]);
        stream.extend([0; 4000]);
    }
    stream.iter_mut().for_each(|sample| *sample += random.within(30.0) as i16);
    folder.write("day.wav", wav(8000, &stream));
    folder.write("day.txt", track);

    folder.run("train cnn takes --epochs 40 --out real");
    folder.run("quantize real takes --out model");
    let score = folder.eval("takes");
    assert_eq!((&score["correct"], &score["classes"][2]), (&40.into(), &"background".into()));
    assert_eq!(folder.answers("takes/up/1.wav"), ["up"]);
    let heard = json(&folder, "listen model day.wav");
    assert_eq!((&heard["right"], &heard["false_events"]), (&6.into(), &0.into()), "{heard}");
    teach_a_chord(&folder, random);

    folder.write("front.toml", "[audio]\nrate = 16000\nframe = 512\nhop = 256\nbands = 20\ncoefficients = 8\n[events]\nthreshold = 0.95");
    let said = folder.run("train logistic takes --front front.toml --out mfcc");
    assert!(said.contains("Held out: 100.00%") && said.contains("reaches 0.95"), "{said}");
}

/// Teaches the model of whistles a third sound, from five takes.
fn teach_a_chord(folder: &Folder, random: &mut Random) {
    let mut chord = || {
        let (up, down) = (whistle(true, random), whistle(false, random));
        Vec::from_iter(up.iter().zip(down).map(|(up, down)| up + down))
    };
    (0..5).for_each(|take| folder.write(&format!("new/{take}.wav"), wav(8000, &chord())));
    folder.write("chord.wav", wav(8000, &[vec![0; 4000], chord(), vec![0; 4000]].concat()));
    folder.write("some/up/1.wav", folder.file("takes/up/1.wav"));

    let teach = "teach model new --add-class chord --out taught";
    folder.refuses(teach, "would forget [\"down\", \"up\"]");
    folder.refuses(&format!("{teach} --rehearse some"), "would forget [\"down\"]");
    folder.run(&format!("{teach} --rehearse takes"));
    let events = json(folder, "listen taught chord.wav")["events"].take();
    assert!(events[0]["class"] == "chord" && events[1].is_null(), "{events}");
    assert_eq!(json(folder, "listen taught day.wav")["right"], 6);

    folder.run("eval taught takes --report page.html");
    let page = String::from_utf8(folder.file("page.html")).unwrap();
    assert!(page.contains("<h2>Spectrograms") && page.contains("with 40 events to find"));
}

/// Three axes that swing at this pace, with gravity along z.
fn swing(folder: &Folder, name: &str, pace: f32, random: &mut Random) {
    let phase = TAU * random.unit();
    folder.table(name, "ms,x,y,z", 64, |at| {
        let [x, y, z] =
            [(pace * at as f32 + phase).sin(), 0.0, 9.8].map(|it| it + 0.05 * random.normal());
        format!("{},{x},{y},{z}", 20 * at)
    });
}

#[test]
fn a_score_says_whether_its_people_are_new() {
    let (folder, random) = (Folder::empty(), &mut Random::new(2));
    for take in 0..48 {
        let (person, (class, pace)) = (take / 8, [("slow", 0.3), ("fast", 1.2)][take % 2]);
        let part = if person < 5 { "train" } else { "test" };
        swing(&folder, &format!("{part}/{class}/person{person}_{take}.csv"), pace, random);
    }
    let said = folder.run("train logistic train --out model");
    assert!(said.contains("for new takes of known people"), "{said}");
    let said = folder.run("train cnn train --window 0.64s --group person --augment motion --epochs 40 --test test --out model");
    assert!(
        said.contains("Test: 100.00% (40 of 40)\n  for new groups by \"person\": \"person5\""),
        "{said}"
    );
    assert_eq!(folder.eval("train")["known_groups"].as_array().unwrap().len(), 4);
    let said = folder.run(
        "select logistic conv:2:3,globalavg train --folds 2 --epochs 1 --lambda 1 --test test",
    );
    assert!(said.contains("Test: 100.00% (8 of 8)"), "{said}");
}

#[test]
fn a_detector_learns_only_from_normal_takes() {
    let (folder, random) = (Folder::empty(), &mut Random::new(3));
    for take in 0..170 {
        let (class, pace) = if take < 160 { ("normal", 1.0) } else { ("stopped", 0.0) };
        swing(&folder, &format!("fan/{class}/{take}.csv"), pace, random);
    }
    folder.run("train gmm:1 fan --out model");
    let score = folder.eval("fan");
    assert!(score["recall"] == 1.0 && score["false_alarms"].as_f64().unwrap() < 0.02, "{score}");
}

/// A folder in which `data` is the shared recordings, and `model` is trained and quantized on some.
#[cfg(unix)]
fn trained(architecture: &str, takes: &str, options: &str) -> Folder {
    let (folder, shared) =
        (Folder::empty(), std::env::var_os("THUMBNET_DATA").expect("THUMBNET_DATA is set"));
    std::os::unix::fs::symlink(
        PathBuf::from(shared).join("data").canonicalize().unwrap(),
        folder.path("data"),
    )
    .unwrap();
    folder.run(&format!("train {architecture} data/{takes} --out real{options}"));
    folder.run(&format!("quantize real data/{takes} --out model"));
    folder
}

#[test]
#[cfg(unix)]
#[ignore = "needs THUMBNET_DATA"]
fn spoken_digits_are_heard_in_a_stream() {
    let folder = trained("cnn", "spoken-digits/train", "");
    let score = folder.eval("data/spoken-digits/test");
    assert!(score["total"] == 300 && score["accuracy"].as_f64().unwrap() >= 0.975, "{score}");
    let heard = json(&folder, "listen model data/streams/digits.wav");
    let (right, events) =
        (heard["right"].as_u64().unwrap(), heard["events"].as_array().unwrap().len() as u64);
    assert!(right >= 92 && events - right <= 5, "{right} of {events}");
}

#[test]
#[cfg(unix)]
#[ignore = "needs THUMBNET_DATA"]
fn exercises_are_known_on_new_people() {
    let mut scores = [0, 1, 2].map(|seed| {
        let folder =
            trained("cnn", "watch/train", &format!(" --window 100 --augment motion --seed {seed}"));
        folder.eval("data/watch/test")["accuracy"].as_f64().unwrap()
    });
    scores.sort_by(f64::total_cmp);
    assert!(scores[1] >= 0.86, "{scores:?}");
}

#[test]
#[cfg(unix)]
#[ignore = "needs THUMBNET_DATA"]
fn each_fault_of_a_fan_is_flagged() {
    let score = trained("gmm:1", "fan/train", "").eval("data/fan/test");
    let labels = score["labels"].as_array().unwrap();
    assert_eq!(labels.len(), 4);
    for label in labels {
        let flagged = label["flagged"].as_f64().unwrap() / label["total"].as_f64().unwrap();
        assert!(
            if label["name"] == "normal" { flagged <= 0.05 } else { flagged >= 0.98 },
            "{label}"
        );
    }
}
