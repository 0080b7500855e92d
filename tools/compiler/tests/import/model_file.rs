//! The safetensors model file, and the validation that guards it.

use std::fs;

use thumbnet::window::Convolution;
use thumbnet_build::graph::{Cost, Element, Graph, Op, Quantization, TensorId};
use thumbnet_build::{Format, Model, Scaling, Task};

use crate::exports::models;
use crate::open::open;
use crate::{edit_parameters, export, names, one_layer};

fn small() -> Model {
    one_layer(Convolution::dense(3, 2), Task::Classify(names(&["a \"b\"", "ü\n"])))
}

#[test]
fn every_model_comes_back_the_same_and_saves_the_same_bytes() {
    let mut described = small();
    described.about.scaling = Some(Scaling { offset: vec![0.1; 3], gain: vec![0.0, 1e-30, 7.0] });
    for model in models().iter().map(|path| open(path).unwrap()).chain([described]) {
        let bytes = model.to_bytes().unwrap();
        let again = Model::from_bytes(&bytes, Format::Safetensors).unwrap();
        assert_eq!(again, model);
        assert_eq!(again.to_bytes().unwrap(), bytes);
    }
}

#[test]
fn version_1_opens_and_a_later_version_is_refused() {
    let path = export("../version-1.safetensors");
    let source = Model::open(export("keras_0_int8.tflite")).unwrap();
    let input = fs::read(export("keras_0_int8.in.bin")).unwrap();
    let run = |model: &Model| model.runner().unwrap().run_raw(&input).unwrap();
    assert_eq!(run(&Model::open(&path).unwrap()), run(&source));

    let mut bytes = fs::read(path).unwrap();
    let field = br#"\"version\":1"#;
    let at = bytes.windows(field.len()).position(|bytes| bytes == field).unwrap();
    bytes[at + field.len() - 1] = b'9';
    let error = Model::from_bytes(&bytes, Format::Safetensors).unwrap_err();
    assert!(error.to_string().contains("format version 9"), "{error}");
}

#[test]
fn saving_replaces_the_file_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let (path, link) = (folder.path().join("new/m.safetensors"), folder.path().join("old"));
    let (first, mut second) = (small(), one_layer(Convolution::dense(4, 1), Task::Unknown));
    first.save(&path).unwrap();
    // A second name for the file would show any write in place.
    fs::hard_link(&path, &link).unwrap();
    second.save(&path).unwrap();
    assert_eq!((Model::open(link).unwrap(), &Model::open(&path).unwrap()), (first, &second));

    let saved = fs::read(&path).unwrap();
    second.graph.outputs.clear();
    assert!(second.save(&path).is_err());
    assert_eq!(fs::read(&path).unwrap(), saved);
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn cost_counts_parameters_links_and_macs() {
    assert_eq!(small().graph.cost(), Cost { parameters: 8, links: 8, macs: 6 });
}

#[test]
fn validation_names_each_fault() {
    fn layer(graph: &mut Graph) -> &mut Convolution {
        let Op::Conv(conv) = &mut graph.nodes[0].op else { unreachable!() };
        &mut conv.geometry
    }
    const fn int8(scale: f32) -> Element {
        Element::I8(Quantization { scale, zero_point: 0 })
    }
    let check = |cause: &str, damage: fn(&mut Graph)| {
        let mut model = small();
        damage(&mut model.graph);
        let error = model.validate().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    };
    check("no tensor 9", |graph| graph.outputs[0] = TensorId(9));
    check("nothing has written", |graph| graph.nodes[0].inputs[0] = TensorId(3));
    check("past the limit", |graph| graph.tensors[0].shape = vec![usize::MAX, 3]);
    check("is given shape [1, 4]", |graph| graph.tensors[0].shape = vec![1, 4]);
    check("the scale is 0", |graph| graph.tensors[0].element = int8(0.0));
    check("reads int8 but writes f32", |graph| graph.tensors[0].element = int8(1.0));
    check("weights\": a value is NaN", |graph| edit_parameters(graph, |w, _| w[0] = f32::NAN));
    check("weights and biases", |graph| layer(graph).maps = 3);
    check("0 equal groups", |graph| layer(graph).groups = 0);
    check("stride or dilation is zero", |graph| layer(graph).window.rows.stride = 0);
    check("does not fit", |graph| layer(graph).window.rows.size = 2);
}
