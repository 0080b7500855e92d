//! Listeners in firmware, against the host's.

use thumbnet::signal::Event;
use thumbnet_build::compile::Options;
use thumbnet_build::graph::{Element, Quantization};
use thumbnet_build::signal::{Audio, Events, Front, GainControl, NoiseReduction, Sensor};
use thumbnet_build::{Model, Task};
use thumbnet_firmware::{Cpu, Runner, Subject};

use crate::fronts::{audio, sensor, sound};

/// The outputs and the event of each answer, with the front end in the form that `cpu` runs.
pub fn on_host(model: &Model, cpu: Cpu, samples: &[i16]) -> (Vec<u8>, Vec<Option<Event>>) {
    let (listener, mut outputs, mut events) =
        (model.listener(Options::new()).unwrap(), Vec::new(), Vec::new());
    let mut listener = if cpu.has_fpu() { listener } else { listener.in_integers() };
    listener.push(samples, |heard| {
        outputs.extend(heard.output);
        events.push(heard.event);
    });
    (outputs, events)
}

/// Front ends of every kind. Those with an int8 input take their features for the scores of classes.
fn models() -> Vec<Model> {
    let controlled = Audio { gain_control: Some(GainControl::default()), ..audio(4) };
    let reduced = Audio { noise_reduction: Some(NoiseReduction::default()), ..audio(3) };
    let audio = (0..7).map(audio).chain([controlled, reduced]).map(Front::Audio);
    let sensors = [sensor(1), sensor(2), Sensor { summary: None, ..sensor(3) }].map(Front::Sensor);
    let mut models = Vec::from_iter(audio.chain(sensors).map(|front| front.alone(Element::F32)));
    for front in [
        Front::Audio(Audio::new(8000, 64, 33, 5)),
        Front::Sensor(Sensor { summary: None, ..sensor(3) }),
    ] {
        let classes = (0..front.features()).map(|class| class.to_string()).collect();
        let mut model = front.alone(Element::I8(Quantization { scale: 0.25, zero_point: 9 }));
        model.about.task = Task::Classify(classes);
        model.about.events =
            Some(Events { smoothing: 2, threshold: Some(0.4), pause: 0.01, ..Events::default() });
        models.push(model);
    }
    models
}

#[test]
#[ignore = "needs QEMU and the thumb targets"]
fn every_core_gives_the_bits_of_the_host_after_a_reset_and_under_interrupts() {
    let models = models();
    let samples = Vec::from_iter(models.iter().zip(0..).map(|(model, seed)| {
        let front = model.about.front.as_ref().unwrap();
        sound(seed, front.samples_for(6) * front.channels())
    }));
    let bytes = Vec::from_iter(
        samples.iter().map(|all| Vec::from_iter(all.iter().flat_map(|it| it.to_le_bytes()))),
    );
    for cpu in Cpu::DISTINCT {
        let subject = |model: &Model| {
            Subject::after_reset(
                "a listener",
                &model.compile(cpu.backend(), Options::new()).unwrap(),
            )
        };
        let firmware = Runner::new(cpu)
            .build(models.iter().map(subject).map(Result::unwrap).collect())
            .unwrap();
        let outcomes = firmware
            .run_interrupted(&Vec::from_iter(bytes.iter().map(|bytes| &bytes[..])))
            .unwrap();
        assert!(outcomes.iter().flat_map(|outcome| &outcome.events).flatten().count() >= 2);
        for ((model, samples), outcome) in models.iter().zip(&samples).zip(outcomes) {
            let expected = on_host(model, cpu, samples);
            assert_eq!(expected.1.len(), 6);
            assert!(
                (outcome.outputs, outcome.events) == expected,
                "{cpu}: {:?}",
                model.about.front
            );
        }
    }
}
