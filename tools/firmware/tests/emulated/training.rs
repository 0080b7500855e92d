//! The measured training step does the whole of the host's.

use thumbnet::prelude::*;
use thumbnet_build::network::Sequential;
use thumbnet_firmware::{Cpu, Runner, Subject, Work};

use crate::{Golden, floats};

network! {
    /// The layers of `zip_mlp_f32.tflite`.
    type Mlp = Input<1, 1, 256> => Dense<12> => Sigmoid => Dense<10>;
}

#[test]
#[ignore = "needs QEMU, the thumb targets and THUMBNET_DATA"]
fn steps_on_the_device_match_the_hosts() {
    let Golden { model, input, .. } = Golden::open("zip_mlp_f32.tflite");
    let measure =
        |input| Runner::new(Cpu::M4).measure(&model, Work::TrainingStep, Some(input), false);
    let found = floats(&measure(input.clone()).unwrap().outcome.outputs);

    let (mut net, mut sgd, mut expected) = (Mlp::zeroed(), Sgd::new(Subject::RATE), Vec::new());
    net.parameters_mut().copy_from_slice(&Sequential::from_graph(&model.graph).unwrap().parameters);
    for (case, image) in floats(&input).as_chunks().0.iter().enumerate() {
        expected.push(net.train_step(image, case % 10, &mut sgd).unwrap());
        expected.extend(net.parameters());
    }
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4));

    let refused = measure(f32::NAN.to_le_bytes().repeat(256)).unwrap_err();
    assert!(refused.to_string().starts_with("case 0 cannot be learned"));
}
