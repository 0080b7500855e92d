//! Every picture is read, in full, and only pictures are warped.

use image::{GrayImage, ImageBuffer, Luma};
use thumbnet::random::Random;
use thumbnet_data::mnist;

use crate::Folder;

/// Saves the first `count` digits, each under the name that `name` gives its number and class.
fn digits(folder: &Folder, count: usize, ink: bool, name: impl Fn(usize, usize) -> String) {
    let digits = mnist::test();
    for index in 0..count {
        let level = |value: &f32| (127.5 + if ink { -127.5 } else { 127.5 } * value).round() as u8;
        let levels = digits.input(index).iter().map(level).collect();
        let name = name(index, digits.labels().unwrap()[index]);
        folder.write(&name, "");
        GrayImage::from_raw(16, 16, levels).unwrap().save(folder.path(&name)).unwrap();
    }
    folder.copy("models/cnn-int8.safetensors", "model");
}

#[test]
fn a_folder_is_read_whole_or_not_at_all() {
    let (folder, kinds) = (Folder::empty(), ["png", "jpg", "BMP", "jpeg", "tiff", "webp"]);
    digits(&folder, 60, false, |index, class| format!("all/{class}/{index}.{}", kinds[index % 6]));
    for name in ["all/0/Thumbs.db", "all/1/.DS_Store", "all/README", "all/2/notes.txt"] {
        folder.write(name, "not a picture");
    }
    let score = folder.eval("all");
    assert!(score["total"] == 60 && score["correct"].as_u64() > Some(55), "{score}");

    for name in ["all/3/photo.heic", "all/3/cut.jpg", "all/loose.png", "all/3/more/1.png"] {
        folder.write(name, b"\xff\xd8\xff\xe0\0");
        folder.refuses("eval model all", name.trim_end_matches("/1.png"));
        std::fs::remove_file(folder.path(name)).unwrap();
    }
}

#[test]
fn a_table_that_starts_like_a_picture_is_a_table() {
    let folder = Folder::empty();
    folder.table("body.csv", "BMI,target", 20, |row| format!("{},{row}.5", 20 + row));
    assert!(folder.run("train linear body.csv --out model").contains("* BMI"));
}

#[test]
fn all_sixteen_bits_are_read() {
    let (folder, digits) = (Folder::empty(), mnist::test());
    for (name, black, span) in [("low", 0.0, 255.0), ("thermal", 29_000.0, 100.0)] {
        for index in 0..500 {
            let level = |value: &f32| (black + (value + 1.0) / 2.0 * span) as u16;
            let levels = Vec::from_iter(digits.input(index).iter().map(level));
            let file = format!("{name}/{}/{index}.png", digits.labels().unwrap()[index]);
            folder.write(&file, "");
            let picture = ImageBuffer::<Luma<u16>, _>::from_raw(16, 16, levels).unwrap();
            picture.save(folder.path(&file)).unwrap();
        }
        folder.run(&format!("train net1 {name} --epochs 20 --out model"));
        assert!(folder.eval(name)["accuracy"].as_f64() > Some(0.85), "{name}");
    }
}

#[test]
fn a_folder_of_ink_gets_the_answers_of_its_files_by_name() {
    let folder = Folder::empty();
    digits(&folder, 10, true, |index, class| format!("ink/{class}-{index}.png"));
    digits(&folder, 3, false, |index, class| format!("ink/{class}-{index}-dark.png"));
    let printed = folder.run("predict model ink");
    assert_eq!((printed.lines().next(), printed.lines().count()), (Some("file,class"), 14));
    for line in printed.lines().skip(1) {
        let (file, class) = line.split_once(',').unwrap();
        assert!(file.starts_with(class), "{line}");
        assert_eq!(folder.answers(&format!("ink/{file}")), [class]);
    }
}

#[test]
fn only_pictures_are_warped_by_default() {
    let (folder, mut random) = (Folder::empty(), Random::new(1));
    folder.floats("y.npy", &[40], (0..40).map(|index| (index % 2) as f32));
    let is_warped = || {
        let train = "train net1 x.npy --labels y.npy --epochs 1 --save-anyway";
        folder.run(&format!("{train} --out model"));
        folder.run(&format!("{train} --augment none --out plain"));
        folder.file("model") != folder.file("plain")
    };
    for (height, width, bytes_are_pictures) in [(49, 20, false), (16, 16, true)] {
        let axes = [40, height, width];
        let bytes = Vec::from_iter((0..40 * height * width).map(|_| random.below(256) as u8));
        folder.floats("x.npy", &axes, bytes.iter().map(|_| random.normal()));
        assert!(!is_warped());
        folder.npy("x.npy", "|u1", &axes, &bytes);
        assert_eq!(is_warped(), bytes_are_pictures);
        folder.floats("x.npy", &axes, bytes.iter().map(|&byte| f32::from(byte) / 255.0));
        assert_eq!(is_warped(), bytes_are_pictures);
    }
}
