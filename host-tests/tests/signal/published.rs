//! The shipped front ends, with the models and the recordings that they are for.

use std::path::PathBuf;
use std::{env, fs};

use thumbnet_build::Model;
use thumbnet_build::compile::Options;
use thumbnet_build::graph::{Element, Quantization};
use thumbnet_build::signal::{Attachment, Front};
use thumbnet_data::Recording;
use thumbnet_firmware::Cpu;

use crate::emulated::on_host;

fn data(path: &str) -> PathBuf {
    PathBuf::from(env::var_os("THUMBNET_DATA").expect("set THUMBNET_DATA")).join(path)
}

fn settings(name: &str) -> Attachment {
    Attachment::open(format!("{}/../models/fronts/{name}.toml", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

fn attached(model: &str, front: &str) -> Model {
    Model::open(data(model)).unwrap().attach(settings(front)).unwrap()
}

fn recording(name: &str, model: &Model) -> Vec<i16> {
    let (path, front) =
        (data(&format!("data/streams/{name}.wav")), model.about.front.as_ref().unwrap());
    Recording::open(&path, front, &Default::default()).unwrap().flat_map(Result::unwrap).collect()
}

/// The time of each event in seconds, and its class. Both forms of the front end must agree on them.
fn events(model: &Model, samples: &[i16]) -> Vec<(f32, usize)> {
    let listener = model.listener(Options::new()).unwrap();
    let [real, integer] = [listener.clone(), listener.in_integers()].map(|mut listener| {
        let mut events = Vec::new();
        listener.push(samples, |heard| {
            events.extend(heard.event.map(|it| (heard.samples as f32 / 16e3, it.class)))
        });
        events
    });
    assert_eq!(real, integer);
    real
}

/// How many steps each int8 feature of a recording is from its twin in `other`.
fn gaps(front: &Front, element: Element, (cpu, samples): (Cpu, &[i16]), other: &[u8]) -> Vec<u8> {
    let found = on_host(&front.clone().alone(element), cpu, samples).0;
    assert!(found.len().abs_diff(other.len()) < 3 * front.features());
    found.iter().zip(other).map(|(&a, &b)| (a as i8).abs_diff(b as i8)).collect()
}

fn gaps_from_golden(model: &Model, cpu: Cpu, name: &str, golden: &str) -> Vec<u8> {
    let (front, element) =
        (model.about.front.as_ref().unwrap(), model.graph[model.graph.inputs[0]].element);
    gaps(front, element, (cpu, &recording(name, model)), &fs::read(data(golden)).unwrap())
}

#[test]
#[ignore = "needs QEMU, the thumb targets and THUMBNET_DATA"]
fn mlperfs_wake_word_has_its_features_and_hears_three_words() {
    let model = attached("published/mlperf_str_ww.tflite", "streaming-wakeword");
    for cpu in [Cpu::M4, Cpu::M0Plus] {
        let gaps = gaps_from_golden(&model, cpu, "marvin", "data/streams/marvin.features.bin");
        assert!(gaps.len() == 311 * 40 && gaps.iter().all(|&gap| gap <= 1));
    }
    let samples = recording("marvin", &model);
    let seconds =
        Vec::from_iter(events(&model, &samples).iter().map(|&(time, class)| (time as u32, class)));
    assert_eq!(seconds, [(1, 0), (4, 0), (7, 0)]);
    let in_firmware = thumbnet_firmware::listen(&model, Cpu::M4, Options::new(), &samples).unwrap();
    assert_eq!(in_firmware, on_host(&model, Cpu::M4, &samples).1);
}

#[test]
#[ignore = "needs THUMBNET_DATA"]
fn each_of_esphomes_wake_words_fires_once_and_only_for_its_word() {
    for (name, word, other, time) in
        [("okay_nabu", "okay-nabu", "alexa", 6.8), ("alexa", "alexa", "okay-nabu", 6.5)]
    {
        let model = attached(&format!("published/mww_v2_{name}.tflite"), "micro-wake-word");
        let found = events(&model, &recording(word, &model));
        assert!(matches!(found[..], [(at, 1)] if (at - time).abs() < 0.2), "{name}: {found:?}");
        assert_eq!(events(&model, &recording(other, &model)), []);
        assert_eq!(events(&model, &recording("marvin", &model)), []);

        // TFLite Micro's 16-bit FFT adds noise of its own, which ours does not.
        let gaps =
            gaps_from_golden(&model, Cpu::M4, word, &format!("published/mww_v2_{name}.in.bin"));
        let near = gaps.iter().filter(|&&gap| gap <= 1).count();
        assert!(near * 100 > gaps.len() * 90, "{near} of {}", gaps.len());
    }
}

#[test]
#[ignore = "needs THUMBNET_DATA"]
fn micro_speech_tells_yes_from_no_and_from_noise() {
    let model = attached("models/tflm_speech_int8.tflite", "micro-speech");
    for (name, classes) in [("yes", &[2][..]), ("no", &[3]), ("noise", &[])] {
        let samples = [vec![0; 16_000], recording(name, &model), vec![0; 16_000]].concat();
        assert_eq!(
            Vec::from_iter(events(&model, &samples).iter().map(|event| event.1)),
            classes,
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs THUMBNET_DATA"]
fn integer_features_are_within_a_step_of_those_in_f32() {
    for (name, scale) in [("log-mel", 0.35), ("mfcc", 0.35)] {
        let front = Front::Audio(settings(name).audio.unwrap());
        let element = Element::I8(Quantization { scale, zero_point: 43 });
        let model = front.clone().alone(element);
        for name in ["marvin", "alexa", "yes", "noise"] {
            let samples = recording(name, &model);
            let gaps = gaps(
                &front,
                element,
                (Cpu::M0Plus, &samples),
                &on_host(&model, Cpu::M4, &samples).0,
            );
            assert!(gaps.iter().all(|&gap| gap <= 1), "{name}");
        }
    }
}
