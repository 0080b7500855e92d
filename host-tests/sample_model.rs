//! The model that `build.rs` emits, and that `tests/compiled` then calls.

use thumbnet_build::graph::{Binary, BinaryKind, Clamp, Element, Graph, Op, Quantization, Tensor};
use thumbnet_build::{About, Model, Scaling, Task};

/// Text that would end a string, a comment and a module, and then fail the build.
pub const HOSTILE: &str = "\"#]; */ }\r\n compile_error!(\"escaped\"); \\ {0} $DATA \u{202e}'\0";

/// Two inputs and two outputs, of three types. Every tensor and node is called `name`.
pub fn model(name: &str) -> Model {
    let steps = |scale, zero_point| Quantization { scale, zero_point };
    let (signed, unsigned) = (Element::I8(steps(0.25, -3)), Element::U8(steps(0.5, 100)));
    let tensor = |element| Tensor::new(name, &[1, 2], element);
    let mut graph = Graph::default();
    let (a, b) = (graph.add_input(name, &[1, 2], signed), graph.add_input(name, &[1, 2], unsigned));
    let b = graph.add_node(Op::Convert, &[b], tensor(signed));
    let subtract = Op::Binary(Binary { kind: BinaryKind::Sub, clamp: Clamp::NONE });
    let difference = graph.add_node(subtract, &[a, b], tensor(signed));
    graph.outputs = vec![difference, graph.add_node(Op::Convert, &[b], tensor(Element::F32))];
    let about = About {
        task: Task::Classify(vec![HOSTILE.into(), "plain".into()]),
        features: vec!["température".into(), HOSTILE.into()],
        target: Some(name.into()),
        architecture: Some(name.into()),
        scaling: Some(Scaling { offset: vec![100.0, 0.0], gain: vec![0.5, 2.0] }),
        ..About::default()
    };
    Model { graph, about }
}
