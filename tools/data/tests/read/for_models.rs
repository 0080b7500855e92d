//! Data in the form that a model expects.

use png::ColorType;
use thumbnet_build::graph::{Element, Quantization};
use thumbnet_build::{About, Task};
use thumbnet_data::{Dataset, Expected, Score, Targets};

use crate::{assert_refused, png, with_file};

fn read(content: impl AsRef<[u8]>, options: &str, model: &Expected) -> Result<Dataset, String> {
    with_file(content, options, |source| source.read_as(model, true))
}

fn expecting<'a>(about: &'a About, axes: &'a [usize], outputs: usize) -> Expected<'a> {
    Expected { about, axes, element: Element::F32, outputs, has_state: false }
}

#[test]
fn a_model_finds_its_columns_classes_and_window() {
    let about = About {
        task: Task::Classify(vec!["down".into(), "up".into()]),
        features: vec!["x".into(), "y".into()],
        target: Some("move".into()),
        ..About::default()
    };
    let model = expecting(&about, &[1, 2, 2], 2);
    let data = read("note,Y,move,X\nhi,2,up,1\n,4,up,3\n", "", &model).unwrap();
    assert_eq!((&data.inputs[..], data.labels().unwrap()), (&[1.0, 2.0, 3.0, 4.0][..], &[1][..]));
    let bare = read("1,2\n3,4\n", "", &model).unwrap();
    assert_eq!((bare.inputs, bare.targets), (data.inputs, Targets::None));
    assert_refused(
        read("x,y,move\n1,2,left\n", "", &model),
        "\"left\" is not among the model's classes",
    );
    assert_refused(read("x,z\n1,2\n", "", &model), "no column \"y\"");
}

#[test]
fn an_imported_classifier_numbers_or_sorts_its_classes() {
    let about = About::default();
    let labels = |file: &str, options| {
        read(file, options, &expecting(&about, &[1], 3)).map(|it| it.labels().unwrap().to_vec())
    };
    assert_eq!(labels("x,label\n0,2\n0,0\n", "").unwrap(), [2, 0]);
    assert_eq!(labels("x,label\n0,c\n0,a\n0,b\n", "").unwrap(), [2, 0, 1]);
    assert_eq!(labels("x,label\n0,c\n0,a\n", "--classes c,b,a").unwrap(), [0, 2]);
    assert!(labels("x,label\n0,c\n0,a\n", "").unwrap_err().contains("--classes"));
    assert_refused(
        read("x,y,label\n0,0,1\n", "", &expecting(&about, &[3], 3)),
        "the model takes 3",
    );

    let data = read("x,label\n0,0\n0,1\n", "", &expecting(&about, &[1], 1)).unwrap();
    for outputs in [[0.3, 0.6], [-2.0, 0.3]] {
        assert_eq!(Score::new(&about.task, &data, &outputs).unwrap().accuracy(), Some(1.0));
    }
}

#[test]
fn pixels_take_the_range_and_layout_of_an_imported_model() {
    let picture = png(2, ColorType::Rgb, &[255, 0, 0].repeat(4));
    let onnx = About { channels_first: true, ..About::default() };
    let model = expecting(&onnx, &[3, 2, 2], 2);
    assert_refused(read(&picture, "", &model), "--pixels");
    assert_eq!(
        read(&picture, "--pixels 0,1", &model).unwrap().inputs,
        [[1.0; 4], [0.0; 4], [0.0; 4]].concat()
    );

    let (tflite, element) =
        (About::default(), Element::I8(Quantization { scale: 1.0, zero_point: -128 }));
    let model = Expected { element, ..expecting(&tflite, &[2, 2, 3], 2) };
    assert_eq!(read(&picture, "", &model).unwrap().inputs, [255.0, 0.0, 0.0].repeat(4));
}

#[test]
fn ink_on_paper_is_inverted_for_a_model_of_light_on_dark() {
    let about = About { task: Task::Cluster, dark_background: true, ..About::default() };
    let picture = png(3, ColorType::Grayscale, &[255, 255, 255, 255, 0, 255, 255, 255, 255]);
    let data = read(picture, "", &expecting(&about, &[3, 3, 1], 2)).unwrap();
    assert_eq!(data.inputs[3..6], [-1.0, 1.0, -1.0]);
}
