use std::path::{Path, PathBuf};

use thumbnet::learn::{Head, LastLayer, Rate, Weight};
use thumbnet::math::argmax;
use thumbnet::random::Random;
use thumbnet_build::Model;
use thumbnet_build::learn::Split;
use thumbnet_data::{Dataset, Source, mnist};
use thumbnet_firmware::{Cpu, Runner, Subject};

type Example = (Vec<i8>, usize);

fn shipped(name: &str) -> Model {
    let models = Path::new(env!("CARGO_MANIFEST_DIR")).join("../models");
    Model::open(models.join(format!("{name}.safetensors"))).unwrap()
}

fn features(split: &Split, data: &Dataset) -> Vec<Example> {
    let mut frozen = split.frozen.runner().unwrap();
    let bytes = frozen.run_raw(&frozen.encode(&data.inputs).unwrap()).unwrap();
    let rows = bytes.chunks(split.last_layer().features);
    let rows = rows.map(|row| row.iter().map(|&byte| byte as i8).collect());
    rows.zip(data.labels().unwrap().iter().copied()).collect()
}

/// The percentage of `test` that is wrong, before and after a head learns 500 MNIST digits.
fn errors<W: Weight + Default>(split: &Split, test: &[Example]) -> (f64, f64) {
    const STEPS: usize = 3000;
    let mut storage = vec![W::default(); split.last_layer().storage(10)];
    let mut head = Head::new(split.last_layer(), &mut storage).unwrap();
    let measure = |head: &mut Head<W>| {
        let wrong = test.iter().filter(|(values, label)| head.classify(values) != Ok(*label));
        100.0 * wrong.count() as f64 / test.len() as f64
    };
    let (before, digits) = (measure(&mut head), mnist::train().take(500));
    head.smoothing = split.smoothing(&digits.inputs).unwrap();
    let (mut lessons, mut random) = (features(split, &digits), Random::new(0));
    for step in 0..STEPS {
        if step % 500 == 0 {
            random.shuffle(&mut lessons);
        }
        let rate = Rate::new(Rate::DEFAULT.to_f32() * (1.0 - step as f32 / STEPS as f32));
        let (values, label) = &lessons[step % 500];
        head.train_step(values, *label, rate).unwrap();
    }
    (before, measure(&mut head))
}

#[test]
fn both_heads_learn_other_handwriting() {
    let split = shipped("net5-int8").split().unwrap();
    let test = features(&split, &mnist::test());
    let ((before, float), (_, integer)) =
        (errors::<f32>(&split, &test), errors::<i32>(&split, &test));
    assert!(float < 0.8 * before && (integer - float).abs() <= 0.5, "{before} {float} {integer}");
}

#[test]
#[ignore = "needs THUMBNET_DATA"]
fn the_cnn_keeps_its_zip_digits() {
    let folder = PathBuf::from(std::env::var_os("THUMBNET_DATA").expect("THUMBNET_DATA is set"));
    let model = shipped("cnn-int8");
    let zip = Source::new(folder.join("data/zip/zip.test.gz")).read_for(&model).unwrap();
    let split = model.split().unwrap();
    let (before, after) = errors::<i32>(&split, &features(&split, &zip));
    assert!(after <= before + 1.0, "{before}% wrong, then {after}%");
}

#[test]
fn splitting_and_joining_change_nothing() {
    let inputs = mnist::test().take(30).inputs;
    for model in ["net1-int8", "net5-int8", "cnn-int8"].map(shipped) {
        let split = model.split().unwrap();
        let (mut whole, mut frozen) = (model.runner().unwrap(), split.frozen.runner().unwrap());
        let raw = whole.encode(&inputs).unwrap();
        let (expected, features) = (whole.run_raw(&raw).unwrap(), frozen.run_raw(&raw).unwrap());
        assert_eq!(split.last.runner().unwrap().run_raw(&features).unwrap(), expected);

        // A new class takes over the first one's weights, and so its digits.
        let LastLayer { features, rows, .. } = split.last_layer();
        let (first, others) = rows.split_at(features + 1);
        let rows = [&vec![0; features], &[-LastLayer::ONE][..], others, first].concat();
        let grown = split.join(&rows, (0..11).map(|class| class.to_string()).collect()).unwrap();
        assert_eq!(grown.split().unwrap().frozen.fingerprint(), split.frozen.fingerprint());
        assert_ne!(grown.fingerprint(), model.fingerprint());
        let after = grown.runner().unwrap().run(&inputs).unwrap();
        let before = whole.run(&inputs).unwrap();
        let pairs = before.chunks(10).map(argmax).zip(after.chunks(11).map(argmax));
        assert!(
            pairs.filter(|&(before, after)| after == if before == 0 { 10 } else { before }).count()
                >= 29
        );
    }
    assert!(shipped("net5-f32").split().is_err());
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn an_integer_step_takes_under_a_fifth_of_the_cycles_on_m0plus() {
    let split = shipped("cnn-int8").split().unwrap();
    let layer @ LastLayer { features: len, zero_point, .. } = split.last_layer();
    let (values, label) = features(&split, &mnist::test().take(1)).remove(0);
    let words = layer.storage(10);
    let subject = |weight: &str| {
        let source = format!(
            "use thumbnet::learn::*;
            pub fn run(arena: &mut [u32; {words}]) {{
                // SAFETY: any word is a valid weight.
                let storage = unsafe {{ &mut *core::ptr::from_mut(arena).cast::<[{weight}; {words}]>() }};
                let layer = LastLayer {{ features: {len}, zero_point: {zero_point}, rows: &[] }};
                if let Ok(mut head) = Head::resume(core::hint::black_box(layer), storage) {{
                    head.smoothing = 10;
                    let _ = head.train_step(core::hint::black_box(&{values:?}), {label}, Rate::DEFAULT);
                }}
            }}"
        );
        Subject::function(&source, words, 0..4 * words, 0..4)
    };
    let (mut integer, mut float) = (vec![0i32; words], vec![0f32; words]);
    Head::new(layer, &mut integer).unwrap();
    Head::new(layer, &mut float).unwrap();
    let integer = Vec::from_iter(integer.iter().flat_map(|word| word.to_le_bytes()));
    let float = Vec::from_iter(float.iter().flat_map(|word| word.to_le_bytes()));

    let firmware = Runner::new(Cpu::M0Plus).build(vec![subject("i32"), subject("f32")]).unwrap();
    let cycles = firmware.cycles(&[&integer, &float]).unwrap();
    let (integer, float) = (cycles[0].total, cycles[1].total);
    println!("{integer} cycles in integers, {float} in f32");
    assert!(integer > 10 * len as u64 && 5 * integer <= float);
}
