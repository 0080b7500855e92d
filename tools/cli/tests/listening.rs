//! `thumbnet attach` and `thumbnet listen`.

#[allow(dead_code)]
mod folder;

use folder::{Folder, wav};
use serde_json::Value;
use thumbnet_build::graph::Element;
use thumbnet_build::signal::{Audio, Front};

/// The loudest of three bands is the class, and silence is none of them.
const SETTINGS: &str = r#"classes = ["low", "middle", "high"]
[audio]
rate = 8000
frame = 256
hop = 128
bands = 3
floor = -20
[events]
smoothing = 3
background = ["middle"]
pause = 0.1
"#;

fn folder() -> Folder {
    let folder = Folder::empty();
    let mut model = Front::Audio(Audio::new(8000, 256, 128, 3)).alone(Element::F32);
    model.about.front = None;
    model.save(folder.path("bare")).unwrap();
    // As Windows saves it.
    folder.write("front.toml", format!("\u{feff}{}", SETTINGS.replace('\n', "\r\n")));
    folder.run("attach bare --front front.toml --out model");
    folder
}

/// A 16-bit WAV file with a tone, or silence for 0 Hz, in each half second.
fn tones(rate: u32, hertz: &[f32]) -> Vec<u8> {
    let half = rate as usize / 2;
    let sample = |at: usize| {
        let swell = (std::f32::consts::PI * (at % half) as f32 / half as f32).sin();
        (8000.0
            * swell
            * (std::f32::consts::TAU * hertz[at / half] * (at % half) as f32 / rate as f32).sin())
            as i16
    };
    wav(rate, &Vec::from_iter((0..half * hertz.len()).map(sample)))
}

/// The half second in which each event falls, and its class.
fn events(report: &Value) -> Vec<(u32, &str)> {
    let events = report["events"].as_array().unwrap().iter();
    events
        .map(|event| {
            ((2.0 * event["time"].as_f64().unwrap()) as u32, event["class"].as_str().unwrap())
        })
        .collect()
}

#[test]
fn events_have_their_times_at_any_rate_and_are_marked_against_labels() {
    let folder = folder();
    folder.write("tones.txt", "0.5\t1.0\tlow\n1.5\t2.0\tlow\n2.5\t3.0\thigh\n");
    for rate in [8000, 44_100] {
        folder.write(
            "tones.wav",
            tones(rate, &[0.0, 300.0, 0.0, 3000.0, 0.0, 1100.0, 0.0, 0.0, 300.0]),
        );
        let report: Value =
            serde_json::from_str(&folder.run("listen model tones.wav --json")).unwrap();
        assert_eq!(events(&report), [(1, "low"), (3, "high"), (8, "low")]);
        assert_eq!(
            ["right", "wrong", "missed", "false_events"].map(|key| report[key].as_u64()),
            [Some(1); 4]
        );
        assert_eq!(report["false_events_an_hour"].as_f64().map(f64::round), Some(800.0));
    }
    folder.write("take.wav", tones(8000, &[3000.0]));
    let report = serde_json::from_str(&folder.run("listen model take.wav --json")).unwrap();
    assert_eq!(events(&report), [(0, "high")]);
}

#[test]
fn settings_that_do_not_fit_name_the_cause() {
    let folder = folder();
    for (right, wrong, cause) in [
        ("bands = 3", "bands = 4", "gives 4 features for each frame"),
        ("bands = 3", "bnads = 3", "line 6"),
        ("hop = 128", "hop = 300", "hop is 300"),
        ("floor = -20", "high = 5000", "half the rate"),
        ("floor = -20", "floor = nan", "floor is NaN"),
        ("\"low\", ", "", "2 names for 3 outputs"),
        ("[\"middle\"]", "[\"midle\"]", "\"midle\" is not among the classes"),
        ("smoothing = 3", "threshold = 80", "a probability"),
        ("smoothing = 3", "every = 99999999999", "every must be from 1"),
        ("classes =", "# ", "does not name its classes"),
    ] {
        folder.write("front.toml", SETTINGS.replace(right, wrong));
        folder.refuses("attach bare --front front.toml --out other", cause);
        assert!(!folder.path("other").exists());
    }
    folder.write("tones.wav", tones(8000, &[300.0]));
    folder.refuses("listen bare tones.wav", "no front end");
    folder.refuses("listen model front.toml", "front.toml");
}

#[test]
fn inspect_lists_the_models_own_nodes_whatever_a_listener_adds() {
    let folder = Folder::empty();
    // Its input is 16 rows, which become 8 frames, and it has no softmax.
    folder.write("digits", include_bytes!("../../../models/net5-int8.safetensors"));
    folder.write("front.toml", "[audio]\nrate = 8000\nframe = 256\nhop = 128\nbands = 32");
    folder.run("attach digits --front front.toml --out model");
    assert!(folder.run("inspect model").contains("32 log-mel bands"));
    let listed: Value = serde_json::from_str(&folder.run("inspect model --json")).unwrap();
    let layers = listed["streaming"].as_array().unwrap().iter();
    let nodes = layers.flat_map(|layer| layer["nodes"].as_array().unwrap());
    assert!(
        nodes
            .map(|node| node.as_u64().unwrap())
            .eq(0..listed["layers"].as_array().unwrap().len() as u64)
    );
}

#[test]
fn a_sensors_take_is_decided_on_even_if_it_ends_before_the_smoothing_is_full() {
    let folder = folder();
    let channels =
        ["x", "y", "z"].map(|name| format!("{{ name = {name:?}, step = 0.01 }}")).join(", ");
    let settings = format!("[sensor]\nchannels = [{channels}]\n[events]\nsmoothing = 8\npause = 4");
    folder.write("front.toml", settings);
    folder.run("attach model --front front.toml --out sensor");
    folder.write("take.csv", "x,y,z\n0,1,9\n1,0,8\n");
    let report = serde_json::from_str(&folder.run("listen sensor take.csv --json")).unwrap();
    assert_eq!(events(&report), [(4, "high")]);
}
