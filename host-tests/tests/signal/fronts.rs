//! Both forms of each front end, on the host.

use fastrand::Rng;
use thumbnet_build::signal::{Alignment, Audio, Channel, Front, Sensor, Summary, Window};

use crate::naive;

/// Random settings, without noise reduction.
pub fn audio(seed: u64) -> Audio {
    let mut random = Rng::with_seed(seed);
    let size = 32 << (seed % 7);
    let (frame, bands) = (random.usize(size * 5 / 8..=size), random.usize(1..=(size / 8).min(48)));
    Audio {
        pre_emphasis: random.choice([0.0, 0.97]).unwrap(),
        window: random.choice([Window::Hann, Window::Hamming, Window::Rectangle]).unwrap(),
        alignment: random
            .choice([Alignment::Periodic, Alignment::Symmetric, Alignment::Centred])
            .unwrap(),
        low: random.choice([0.0, 125.0]).unwrap(),
        high: random.bool().then_some(3800.0),
        floor: -45.0,
        ceiling: random.bool().then_some(10.0),
        add: 20.0,
        coefficients: random.bool().then(|| random.usize(1..=bands)),
        ..Audio::new(8000, frame, random.usize(frame / 4..=frame), bands)
    }
}

/// Random settings, with a summary.
pub fn sensor(seed: u64) -> Sensor {
    let mut random = Rng::with_seed(seed);
    let channel =
        |index: usize| Channel { name: format!("c{index}"), step: 0.01, offset: index as f32 };
    let frame = random.usize(40..300);
    let summary =
        Summary { frame, hop: random.usize(frame / 4..=frame), bands: random.usize(1..9) };
    Sensor {
        rate: None,
        channels: (0..random.usize(1..=4)).map(channel).collect(),
        summary: Some(summary),
    }
}

/// Two tones over noise, at any loudness.
pub fn sound(seed: u64, len: usize) -> Vec<i16> {
    let mut random = Rng::with_seed(seed);
    let (size, [low, high]) =
        (15_000.0 / 4f32.powi(random.i32(0..4)), [(); 2].map(|()| 3.0 * random.f32()));
    let sample =
        |at: usize| (low * at as f32).sin() + 0.3 * (high * at as f32).sin() + 0.05 * random.f32();
    (0..len).map(sample).map(|real| (size * real) as i16).collect()
}

/// The features in f32 and in integers, from samples that come in pieces of any size.
fn both_forms(front: &Front, samples: &[i16]) -> [Vec<f32>; 2] {
    let extractor = front.extractor().unwrap();
    [(extractor.clone(), 77), (extractor.in_integers(), samples.len())].map(
        |(mut extractor, piece)| {
            samples.chunks(piece).flat_map(|piece| extractor.push(piece)).collect()
        },
    )
}

fn check(front: Front, samples: &[i16], expected: &[f64], tolerance: f64) {
    for found in both_forms(&front, samples) {
        assert_eq!(found.len(), expected.len());
        let worst =
            found.iter().zip(expected).map(|(&a, b)| (f64::from(a) - b).abs()).fold(0.0, f64::max);
        assert!(worst < tolerance, "{worst} from {front:?}");
    }
}

#[test]
fn audio_features_are_within_a_tenth_of_a_decibel() {
    for seed in 0..56 {
        let front = audio(seed);
        let samples = sound(seed, front.frame + 2 * front.hop + 1);
        let expected = naive::audio(&front, &samples);
        check(Front::Audio(front), &samples, &expected, 0.1);
    }
}

#[test]
fn the_loudest_and_the_quietest_sounds_do_not_overflow() {
    for seed in 0..28 {
        // What is 70 dB below these is lost in the rounding of the window.
        let front = Audio { floor: 10.0, ceiling: None, ..audio(seed) };
        for period in [
            &[i16::MIN][..],
            &[0],
            &[i16::MIN, i16::MAX],
            &[i16::MIN, i16::MIN, i16::MAX, i16::MAX],
        ] {
            let samples =
                Vec::from_iter(period.iter().copied().cycle().take(front.frame + front.hop));
            check(Front::Audio(front.clone()), &samples, &naive::audio(&front, &samples), 0.1);
        }
    }
}

#[test]
fn a_summary_has_its_statistics_and_band_energies() {
    for seed in 0..20 {
        let front = sensor(seed);
        let samples = sound(seed, 2 * front.summary.unwrap().frame * front.channels.len());
        let expected = naive::sensor(&front, &samples);
        check(Front::Sensor(front), &samples, &expected, 0.5);
    }
}

#[test]
fn a_sensor_that_is_stuck_gives_low_finite_features() {
    let front = Front::Sensor(sensor(1));
    for level in [i16::MIN, 0, i16::MAX] {
        let [real, integer] = both_forms(&front, &vec![level; front.frame() * front.channels()]);
        assert!(
            real == integer && real[1] < -50.0 && real.iter().all(|feature| feature.abs() < 400.0)
        );
    }
}

#[test]
fn readings_keep_their_values_with_room_for_far_larger_ones() {
    let ranges = [[-2.0, 1.0], [101_320.0, 101_330.0], [0.0, 0.0], [1e-6, 3e-6]];
    let channels = ranges.map(|range| Channel::spanning("c", range)).to_vec();
    let front = Front::Sensor(Sensor { rate: None, channels, summary: None });
    let real = [-7.9, 101_344.5, 0.25, 1.1e-5];
    for found in both_forms(&front, &front.encode(&real)) {
        let tolerances = [2e-4, 0.01, 1e-4, 1e-9];
        assert!((0..4).all(|at| (found[at] - real[at]).abs() <= tolerances[at]), "{found:?}");
    }
}
