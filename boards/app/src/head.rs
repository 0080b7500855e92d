//! Frozen int8 layers with a trainable head.
//!
//! Until the head has learned something, the model's own last layer answers, so that the outputs
//! are the host's, byte for byte.

use bytemuck::{cast, cast_slice, cast_slice_mut};
use static_cell::ConstStaticCell;
use thumbnet::learn::{self, Head, Rate, Replay};
use thumbnet::math::argmax;
use thumbnet::random::Random;
use thumbnet_link::device::Model;
use thumbnet_link::protocol::{Firmware, Learning, Lesson, NAME_BYTES, Refusal, Target};

use crate::FIRMWARE;

thumbnet::include_model!("frozen");
thumbnet::include_model!("last");

#[cfg(integer_head)]
type Weight = i32;
#[cfg(not(integer_head))]
type Weight = f32;

const CLASSES: usize = FROZEN_LAST_LAYER.classes();
const SPARE: usize = match FIRMWARE.learning {
    Learning::Head { spare, .. } => spare as usize,
    _ => 0,
};

const NAME_WORDS: usize = SPARE * NAME_BYTES / size_of::<Weight>();

pub struct Memory {
    frozen: frozen::Arena,
    last: last::Arena,
    /// The names of the spare classes, then the head's storage.
    words: [Weight; NAME_WORDS + FROZEN_LAST_LAYER.storage(CLASSES + SPARE)],
    replay: Replay<(frozen::Output, u16), { FIRMWARE.replay as usize }>,
    random: Random,
}

pub struct Learner(&'static mut Memory);

pub fn take() -> Learner {
    static MEMORY: ConstStaticCell<Memory> = ConstStaticCell::new(Memory {
        frozen: frozen::Arena::new(),
        last: last::Arena::new(),
        words: [0 as Weight; _],
        replay: Replay::new(),
        random: Random::ZEROED,
    });
    Learner(MEMORY.take())
}

fn head(words: &mut [Weight]) -> Head<'_, Weight> {
    Head::resume(FROZEN_LAST_LAYER, &mut words[NAME_WORDS..]).expect("sized for the layer")
}

fn refusal(error: learn::Error) -> Refusal {
    match error {
        learn::Error::Full => Refusal::Full,
        learn::Error::NotFinite => Refusal::NotFinite,
        _ => Refusal::Malformed,
    }
}

impl Learner {
    pub fn winner(&mut self, learned: bool) -> usize {
        if learned {
            head(&mut self.0.words).classify(self.0.frozen.output()).unwrap_or(0)
        } else {
            argmax(self.0.last.output())
        }
    }
}

impl Model for Learner {
    const FIRMWARE: Firmware = FIRMWARE;

    fn inputs(&mut self, visit: impl FnMut(&mut [u8])) {
        self.0.frozen.inputs_mut(visit);
    }

    fn run(&mut self, learned: bool) {
        let features = frozen::run(&mut self.0.frozen);
        if learned {
            let _ = head(&mut self.0.words).scores(features);
        } else {
            self.0.last.input_mut().copy_from_slice(features);
            last::run(&mut self.0.last);
        }
    }

    fn outputs(&mut self, learned: bool, mut visit: impl FnMut(&[u8])) {
        if learned {
            visit(cast_slice(
                head(&mut self.0.words).scores(self.0.frozen.output()).unwrap_or(&[]),
            ));
        } else {
            self.0.last.outputs(visit);
        }
    }

    fn weights(&mut self) -> &mut [u8] {
        let len = NAME_WORDS + head(&mut self.0.words).state().len();
        cast_slice_mut(&mut self.0.words[..len])
    }

    fn weights_are_valid(&mut self) -> bool {
        head(&mut self.0.words).is_valid()
    }

    fn forget(&mut self) {
        self.0.words.fill(0 as Weight);
        head(&mut self.0.words).forget();
        // Its labels may be of classes that have just gone.
        self.clear_replay();
    }

    fn learn(&mut self, lesson: Lesson) -> Result<[u8; 4], Refusal> {
        let Target::Class(label) = lesson.target else { return Err(Refusal::Unsupported) };
        let Memory { frozen, words, replay, random, .. } = self.0;
        let (features, mut head, rate) =
            (frozen::run(frozen), head(words), Rate::from_bits(lesson.rate));
        head.smoothing = lesson.smoothing;
        let loss = head.train_step(features, label.into(), rate).map_err(refusal)?;
        for _ in 0..lesson.replays {
            if let Some((features, label)) = replay.recall(random) {
                // A push can take away the class of an old example, which is then passed over.
                let _ = head.train_step(features, (*label).into(), rate);
            }
        }
        replay.offer((*features, label), random);
        Ok(cast(loss))
    }

    fn remember(&mut self, label: u16) -> Result<(), Refusal> {
        let Memory { frozen, replay, random, .. } = self.0;
        replay.offer((*frozen::run(frozen), label), random);
        replay.pin();
        Ok(())
    }

    fn add_class(&mut self, name: &[u8]) -> Result<(), Refusal> {
        let mut padded = [0; NAME_BYTES];
        padded.get_mut(..name.len()).ok_or(Refusal::Malformed)?.copy_from_slice(name);
        let label = head(&mut self.0.words).add_class().map_err(refusal)?;
        self.weights()[(label - CLASSES) * NAME_BYTES..][..NAME_BYTES].copy_from_slice(&padded);
        Ok(())
    }

    fn seed(&mut self, seed: u32) {
        self.0.random = Random::new(seed.into());
    }

    fn clear_replay(&mut self) {
        self.0.replay.clear();
    }
}
