//! Single recordings, label tracks, and the marking of events.

use std::f32::consts::TAU;

use thumbnet_build::signal::{Audio, Channel, Events, Front, Sensor};
use thumbnet_build::{About, Task};
use thumbnet_data::{EventMarks, Label, Recording};

use crate::with_file;

/// A WAV file of this format tag, with `data` as its interleaved samples.
pub fn wav(tag: u16, bits: u16, channels: u16, rate: u32, data: &[u8]) -> Vec<u8> {
    let (block, length) = (channels * bits / 8, data.len() as u32);
    let halves = |low: u16, high: u16| u32::from(low) | u32::from(high) << 16;
    let format = [16, halves(tag, channels), rate, rate * u32::from(block), halves(block, bits)];
    let format = format.map(u32::to_le_bytes);
    let sizes = [length + 36, length].map(u32::to_le_bytes);
    [b"RIFF", &sizes[0][..], b"WAVEfmt ", format.as_flattened(), b"data", &sizes[1], data].concat()
}

fn samples(file: impl AsRef<[u8]>, front: &Front, options: &str) -> Result<Vec<i16>, String> {
    with_file(file, options, |it| Recording::open(&it.data, front, &it.options)?.into_samples())
}

fn sound(file: &[u8], options: &str) -> Result<Vec<i16>, String> {
    samples(file, &Front::Audio(Audio::new(8000, 256, 128, 20)), options)
}

#[test]
fn sixteen_bits_at_the_same_rate_pass_unchanged() {
    let all = Vec::from_iter(i16::MIN..=i16::MAX);
    let data = Vec::from_iter(all.iter().flat_map(|sample| sample.to_le_bytes()));
    assert!(sound(&wav(1, 16, 1, 8000, &data), "").unwrap() == all);
}

#[test]
fn any_rate_depth_and_channel_gives_the_same_tone_at_the_same_time() {
    type Store = fn(f32) -> Vec<u8>;
    let formats: [(u16, u16, u32, Store); 5] = [
        (1, 8, 4000, |x| vec![(x * 128.0 + 128.0).round() as u8]),
        (1, 24, 44100, |x| ((x * 2f32.powi(31)) as i32).to_le_bytes()[1..].into()),
        (1, 32, 48000, |x| ((x * 2f32.powi(31)) as i32).to_le_bytes().into()),
        (3, 32, 11025, |x| x.to_le_bytes().into()),
        (3, 64, 16000, |x| f64::from(x).to_le_bytes().into()),
    ];
    let tone = |at: u32, rate: u32| 0.5 * (TAU * 100.0 * at as f32 / rate as f32).sin();
    for (tag, bits, rate, store) in formats {
        let data =
            Vec::from_iter((0..rate / 5).flat_map(|at| [0.25, tone(at, rate)]).flat_map(store));
        let file = wav(tag, bits, 2, rate, &data);
        assert_eq!(sound(&file, "").unwrap(), [8192; 1600], "{rate}");
        let heard = sound(&file, "--channel 2").unwrap();
        for at in 50..1550 {
            let error = f32::from(heard[at as usize]) / 32768.0 - tone(at, 8000);
            assert!(error.abs() < 0.025, "{rate} Hz is off by {error} at {at}");
        }
    }
}

#[test]
fn a_damaged_file_is_refused_with_its_cause() {
    let whole = wav(1, 16, 1, 16000, &[1; 8000]);
    for (file, cause) in [
        (&[][..], "is empty"),
        (b"x,y\n1,2\n", "not a WAV file"),
        (&whole[..30], "cut short"),
        (&whole[..4044], "holds 0.125 s of the 0.250 s"),
        (&wav(1, 16, 1, 8000, &[]), "no samples"),
        (&wav(1, 16, 1, 0, &[1; 4]), "rate"),
        (&wav(1, 16, 2, 8000, &[0, 0, 1, 1]), "--channel 2"),
        (&wav(3, 32, 1, 8000, &f32::NAN.to_le_bytes()), "is NaN"),
        (&wav(85, 16, 1, 8000, &[1; 4]), "save it as PCM"),
    ] {
        let message = sound(file, "").unwrap_err();
        assert!(message.contains("sample.dat") && message.contains(cause), "{message}");
    }
    // Whatever a header says, reading ends with samples or with a message.
    for (at, byte) in (0..44).flat_map(|at| [(at, 0), (at, 0xff)]) {
        let mut file = wav(1, 16, 1, 8000, &[1; 64]);
        file[at] = byte;
        assert!(sound(&file, "").map_or_else(|it| it.contains("sample.dat"), |it| !it.is_empty()));
    }
}

#[test]
fn a_sensor_finds_its_columns_by_name() {
    let channel = |name: &str| Channel { name: name.into(), step: 0.5, offset: 0.0 };
    let front = Front::Sensor(Sensor {
        rate: None,
        channels: vec![channel("x"), channel("y")],
        summary: None,
    });
    assert_eq!(samples("Y;note;X\n1,5;a;2\n3;b;-4\n", &front, "").unwrap(), [4, 3, -8, 6]);
    assert_eq!(samples("2,1.5\n-4,3\n", &front, "").unwrap(), [4, 3, -8, 6]);
    assert!(samples("x,z\n1,2\n", &front, "").unwrap_err().contains("no column \"y\""));
}

fn labels(text: &str) -> Result<Vec<Label>, String> {
    with_file(text, "", |source| Label::read_track(source.data))
}

#[test]
fn label_tracks_are_read_as_audacity_saves_them() {
    let text = "\u{feff}3,500000\t3,500000\tlights on\r\n1.000000\t2.250000\tyes\r\n\\\t100.0\t900.0\r\n4\t5\t\r\n";
    let label = |start, end, class: &str| Label { start, end, class: class.into() };
    assert_eq!(
        labels(text).unwrap(),
        [label(1.0, 2.25, "yes"), label(3.5, 3.5, "lights on"), label(4.0, 5.0, "")]
    );
    assert!(labels("1\t2\ta\nnotes\n").unwrap_err().contains("line 2"));
    assert!(labels("2\t1\ta\n").unwrap_err().contains("before it starts"));
}

#[test]
fn each_label_takes_one_event() {
    let about = About {
        task: Task::Classify(["a", "b", "quiet"].map(String::from).into()),
        events: Some(Events { background: vec!["quiet".into()], ..Events::default() }),
        ..About::default()
    };
    let labels = labels("1 2 a\n2.2 3 b\n5 6 a\n8 9 B\n11 12 quiet\n14 15 cough\n").unwrap();
    let events = [(2.5, 0), (2.9, 1), (3.5, 1), (6.5, 1), (10.5, 1), (11.5, 0)];
    let marks = EventMarks::of(&about, &labels, &events, 1800.0, 1.0);
    assert_eq!([marks.right, marks.wrong, marks.missed, marks.false_events], [2, 1, 1, 3]);
    assert_eq!((marks.false_events_an_hour(), marks.unknown), (6.0, vec!["cough".into()]));
}
