//! Front ends and listeners on the host.

use std::sync::Arc;

use bytemuck::{Pod, cast_slice_mut, pod_collect_to_vec};
use thumbnet::op::{Scaling, encode};
use thumbnet::signal::{Event, Score, Stored, real_features, store_features};

use super::design::Design;
use super::{Front, Listening};
use crate::compile::{Backend, Options, Runner};
use crate::error::invalid;
use crate::graph::Element;
use crate::{Model, Result};

impl Front {
    /// The 16-bit samples for real values, with the channels interleaved. Sound runs from -1 to 1.
    pub fn encode(&self, real: &[f32]) -> Vec<i16> {
        let (offset, gain) = self.scaling();
        let mut samples = vec![0; real.len()];
        encode(real, Scaling { offset: &offset, gain: &gain }, (1.0, 0), &mut samples);
        samples
    }

    /// The offset and the gain that take each channel's real values to samples.
    pub(crate) fn scaling(&self) -> (Vec<f32>, Vec<f32>) {
        match self {
            Self::Audio(_) => (vec![0.0], vec![32768.0]),
            Self::Sensor(sensor) => {
                sensor.channels.iter().map(|channel| (channel.offset, channel.step.recip())).unzip()
            }
        }
    }

    /// Checks the settings, and makes the front end for the host.
    pub fn extractor(&self) -> Result<Extractor> {
        self.validate().map(|()| Extractor::new(self.design()))
    }
}

/// A front end on the host. Clones share its tables.
#[derive(Clone, Debug)]
pub struct Extractor {
    design: Arc<Design>,
    memory: Vec<u32>,
    in_integers: bool,
}

impl Extractor {
    fn new(design: Design) -> Self {
        Self { memory: vec![0; design.plan.words()], design: Arc::new(design), in_integers: false }
    }

    /// The same front end, in the form that cores without an FPU run.
    pub fn in_integers(self) -> Self {
        Self { in_integers: true, ..self }
    }

    /// Forgets every sample so far.
    pub fn reset(&mut self) {
        self.memory.fill(0);
    }

    /// Takes any number of samples, and gives the real features of each frame that they end.
    pub fn push(&mut self, mut samples: &[i16]) -> Vec<f32> {
        let (units, mut real) = (self.design.real_units(), Vec::new());
        while let Some(features) = self.next(&mut samples) {
            let start = real.len();
            real.resize(start + features.len(), 0.0);
            real_features(features, &units, &mut real[start..]);
        }
        real
    }

    fn next(&mut self, samples: &mut &[i16]) -> Option<&[i32]> {
        let Design { plan, real_tables, integer_tables, .. } = &*self.design;
        let tables = if self.in_integers { integer_tables } else { real_tables };
        plan.next_on_host(self.in_integers, tables, &mut self.memory, samples)
    }
}

/// One answer of a [`Listener`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Heard<'a> {
    /// The samples of each channel so far, up to the end of the answer's window.
    pub samples: u64,
    /// The stored bytes of the model's outputs, for [`Runner::decode`].
    pub output: &'a [u8],
    /// The event that it starts, if any.
    pub event: Option<Event>,
}

/// A model with a front end, on the host. It does what the generated `Listener` does.
#[derive(Clone, Debug)]
pub struct Listener {
    listening: Arc<Listening>,
    extractor: Extractor,
    runner: Runner,
    trigger: Vec<i32>,
    frames: usize,
}

impl Model {
    /// Compiles a model that has a front end, to listen on the host.
    pub fn listener(&self, options: Options) -> Result<Listener> {
        let program = self.compile(Backend::Portable, Options { features: false, ..options })?;
        let listening = program
            .listening()
            .cloned()
            .ok_or(invalid!("the model has no front end: train it on recordings, or attach one"))?;
        Ok(Listener {
            extractor: Extractor::new(listening.design.clone()),
            trigger: vec![0; listening.rule_words()],
            listening: Arc::new(listening),
            runner: Runner::new(program),
            frames: 0,
        })
    }
}

impl Listener {
    /// The same listener, with the front end of a core that has no FPU.
    pub fn in_integers(self) -> Self {
        Self { extractor: self.extractor.in_integers(), ..self }
    }

    /// Its front end and its pace.
    pub fn listening(&self) -> &Listening {
        &self.listening
    }

    /// Its stream, which can decode answers.
    pub fn runner(&self) -> &Runner {
        &self.runner
    }

    /// Forgets every sample so far.
    pub fn reset(&mut self) {
        self.extractor.reset();
        self.runner.reset();
        self.trigger.fill(0);
        self.frames = 0;
    }

    /// Takes any number of samples, and shows `on_answer` each answer that they lead to.
    pub fn push(&mut self, mut samples: &[i16], mut on_answer: impl FnMut(Heard)) {
        let program = self.runner.program();
        let (input, scores) = (program.inputs()[0].element, program.outputs()[0].clone());
        let mut frame = vec![0u32; self.listening.front.features()];
        let frame_bytes = frame.len() * input.bytes();
        while let Some(features) = self.extractor.next(&mut samples) {
            self.frames += 1;
            by_type!(input, store(features, &self.listening, input, &mut frame));
            let output = self
                .runner
                .run_raw(&cast_slice_mut(&mut frame)[..frame_bytes])
                .expect("a frame is whole rows");
            if !output.is_empty() {
                let event = by_type!(
                    scores.element,
                    decide(&self.listening, &mut self.trigger, &output[..scores.bytes()])
                );
                on_answer(Heard {
                    samples: self.listening.front.samples_for(self.frames) as u64,
                    output: &output,
                    event,
                });
            }
        }
    }
}

/// Calls a generic function for the type of an element that a front end can work with.
macro_rules! by_type {
    ($element:expr, $function:ident $arguments:tt) => {
        match $element {
            Element::F32 => $function::<f32> $arguments,
            Element::I8(_) => $function::<i8> $arguments,
            Element::U8(_) => $function::<u8> $arguments,
            Element::I16(_) => $function::<i16> $arguments,
            Element::I32(_) | Element::I64 | Element::Bool => unreachable!("the model is valid"),
        }
    };
}
use by_type;

fn store<T: Stored + Pod>(
    features: &[i32],
    listening: &Listening,
    element: Element,
    frame: &mut [u32],
) {
    store_features::<T>(
        features,
        (&listening.lines, element.steps().zero_point),
        cast_slice_mut(frame),
    );
}

fn decide<T: Score + Pod>(
    listening: &Listening,
    trigger: &mut [i32],
    scores: &[u8],
) -> Option<Event> {
    listening.rule.as_ref()?.get().push::<T>(trigger, &pod_collect_to_vec(scores))
}
