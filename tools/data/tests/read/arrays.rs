//! IDX, .npy and PNG.

use png::ColorType;
use thumbnet::window::Shape;
use thumbnet_data::{Goal, mnist};

use crate::{assert_refused, gzip, png, read, source, with_file};

fn npy(element: &str, order: &str, shape: &str, body: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{element}', 'fortran_order': {order}, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), body].concat()
}

fn doubles(values: impl IntoIterator<Item = i32>) -> Vec<u8> {
    values.into_iter().flat_map(|value| f64::from(value).to_le_bytes()).collect()
}

#[test]
fn the_built_in_digits_are_balanced() {
    for (digits, count) in [(mnist::train(), 4000), (mnist::test(), 1000)] {
        assert_eq!((digits.len(), digits.shape), (count, Shape::new(16, 16, 1)));
        assert!(digits.labels().unwrap().chunks(10).all(|ten| ten.iter().sum::<usize>() == 45));
        assert!(digits.standardisation().is_none() && digits.about().dark_background);
    }
}

#[test]
fn idx_images_find_their_labels() {
    let folder = tempfile::tempdir().unwrap();
    let images =
        [&[0, 0, 8, 3, 0, 0, 0, 2, 0, 0, 0, 5, 0, 0, 0, 6][..], &[0; 30], &[255; 30]].concat();
    let path = folder.path().join("t10k-images-idx3-ubyte.gz");
    std::fs::write(&path, gzip(&images)).unwrap();
    std::fs::write(folder.path().join("t10k-labels-idx1-ubyte"), [0, 0, 8, 1, 0, 0, 0, 2, 7, 3])
        .unwrap();
    let data = source(&path, "").read(Goal::Any).unwrap();
    assert_eq!((data.shape, data.input(0)[0], data.input(1)[29]), (Shape::new(5, 6, 1), -1.0, 1.0));
    assert_eq!(data.labels().unwrap(), [1, 0]);
    assert_refused(read(&images, ""), "--labels");
    assert_refused(read(&images[..50], ""), "truncated");
    assert_refused(read([&[0, 0, 8, 3][..], &[255; 12]].concat(), ""), "more than");
}

#[test]
fn npy_reads_either_order_and_one_hot_labels() {
    for (order, values) in [("False", [1, 2, 0, 3, 4, 1]), ("True", [1, 3, 2, 4, 0, 1])] {
        let data = read(npy("<f8", order, "(2, 3)", &doubles(values)), "--target 3").unwrap();
        assert_eq!(
            (&data.inputs[..], data.labels().unwrap()),
            (&[1.0, 2.0, 3.0, 4.0][..], &[0, 1][..])
        );
    }
    let labels = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&labels, npy("|u1", "False", "(2, 2)", &[0, 1, 1, 0])).unwrap();
    let option = format!("--labels {}", labels.path().display());
    let data = read(npy("<f8", "False", "(2, 1)", &doubles([5, 6])), &option).unwrap();
    assert_eq!(data.labels().unwrap(), [1, 0]);
    assert_refused(
        read(npy("<f8", "False", "(3, 1)", &doubles(0..3)), &option),
        "3 examples but 2 labels",
    );
    assert_refused(read(npy("|O", "False", "(2,)", &[]), ""), "not read");
    assert_refused(
        read(npy("<f4", "False", "(1, 1)", &f32::NAN.to_le_bytes()), ""),
        "row 1, column 1",
    );
}

#[test]
fn channels_first_arrays_become_channels_last() {
    let file = npy("<f8", "False", "(1, 3, 5, 5)", &doubles(0..75));
    let data = with_file(file, "", |source| source.read(Goal::Unlabelled)).unwrap();
    assert_eq!((data.shape, &data.inputs[..4]), (Shape::new(5, 5, 3), &[0.0, 25.0, 50.0, 1.0][..]));
}

#[test]
fn a_folder_for_each_class() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, content: Vec<u8>| {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    };
    write("dog/1.PNG", png(2, ColorType::Grayscale, &[0, 255, 255, 0]));
    write("dog/._1.png", b"macOS leaves these".into());
    write("cat/clear.png", png(2, ColorType::Rgba, &[0; 16]));
    let data = source(folder.path(), "").read(Goal::Any).unwrap();
    assert_eq!(data.class_names(), ["cat", "dog"]);
    assert_eq!(data.inputs, [1.0, 1.0, 1.0, 1.0, -1.0, 1.0, 1.0, -1.0]);

    write("cat/red.png", png(4, ColorType::Rgb, &[255, 0, 0].repeat(16)));
    let error = source(folder.path(), "").read(Goal::Any).unwrap_err();
    assert!(format!("{error:#}").contains("red.png is 4x4x3"));
    let data = source(folder.path(), "--shape 1x1x3").read(Goal::Any).unwrap();
    assert_eq!(data.input(1), [1.0, -1.0, -1.0]);
}
