//! A generated module, as firmware calls it.

#[path = "../../sample_model.rs"]
mod sample_model;

use sample_model::{HOSTILE, model};
use thumbnet_build::compile::{Backend, Goal};

thumbnet::include_model!("sample");

#[test]
fn real_values_go_in_and_come_out() {
    let mut arena = sample::Arena::new();
    assert_eq!(size_of_val(&arena), sample::ARENA_BYTES);
    assert_eq!(arena.set_input(&[104.0, -1.5]), 0);
    assert_eq!(arena.set_input_1(&[0.5, 4.0]), 0);
    assert_eq!((*arena.input_mut(), *arena.input_1_mut()), ([5, -15], [101, 108]));

    let mut steps = Vec::new();
    assert_eq!(sample::run_with(&mut arena, |step| steps.push(step)), &[3, -31]);
    assert_eq!(steps, Vec::from_iter(0..sample::STEPS));
    let mut real = [0.0; sample::OUTPUT_LEN];
    arena.real_output(&mut real);
    assert_eq!((real, *arena.output_1()), ([1.5, -7.0], [0.5, 4.0]));

    let on_host = model("x").runner().unwrap().run(&[104.0, -1.5, 0.5, 4.0]).unwrap();
    assert_eq!(on_host, [1.5, -7.0, 0.5, 4.0]);
}

#[test]
fn the_constants_and_whole_numbers_feed_a_standardised_input() {
    let mut arena = sample::Arena::new();
    assert_eq!(arena.set_readings(&[104, -1500], &[1, 1000]), 0);
    assert_eq!(*arena.input_mut(), [5, -15]);
    let real = |c: usize, stored: i32| {
        sample::INPUT_OFFSETS[c]
            + sample::INPUT_SCALES[c] * (stored - sample::INPUT.zero_point) as f32
    };
    assert_eq!([real(0, 5), real(1, -15)], [104.0, -1.5]);
}

#[test]
fn raw_bytes_follow_each_other() {
    let (mut arena, input) = (sample::Arena::new(), [9, 200, 90, 111]);
    arena.set_input_bytes(&input);
    sample::run(&mut arena);
    let mut output = [0; sample::OUTPUT_BYTES];
    arena.output_bytes(&mut output);
    assert_eq!(output[..], model("x").runner().unwrap().run_raw(&input).unwrap());
}

#[test]
fn input_that_saturates_is_reported() {
    let mut arena = sample::Arena::new();
    assert_eq!(arena.set_input(&[165.0, 16.5]), 1);
    assert_eq!(*arena.input_mut(), [127, 127]);
    assert_eq!(arena.set_input_1(&[f32::NEG_INFINITY, f32::NAN]), 2);
    assert_eq!(*arena.input_1_mut(), [0, 100]);
}

#[test]
fn hostile_names_stay_text() {
    assert_eq!((sample::CLASSES, sample::FEATURES), ([HOSTILE, "plain"], ["température", HOSTILE]));

    let compile = |name| model(name).compile(Backend::Dsp, Goal::Speed).unwrap();
    assert_eq!(compile(HOSTILE).files("net").unwrap(), compile("x").files("net").unwrap());
    for module in [HOSTILE, "", "2nd", "fn", "../net", "a b"] {
        let error = compile("x").files(module).unwrap_err().to_string();
        assert!(error.contains("cannot name a Rust module"), "{error}");
    }
}
