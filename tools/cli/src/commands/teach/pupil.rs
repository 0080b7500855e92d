//! What is taught: a board, or a head on this computer.

use std::fmt;

use anyhow::{Context, Result, bail};
use thumbnet::learn::{Head, Rate, Replay};
use thumbnet::random::Random;
use thumbnet_build::Model;
use thumbnet_build::compile::Runner;
use thumbnet_build::learn::Split;
use thumbnet_link::protocol::{Learning, Lesson, Request, Target};

use crate::board::{Session, class_names};
use crate::files::Output;

/// Each method is as [`Session`]'s. It displays as how it learns.
pub trait Pupil: fmt::Display {
    fn learning(&self) -> Learning;
    /// The examples that its replay buffer holds.
    fn replay(&self) -> usize;
    fn tell(&mut self, request: &Request) -> Result<()>;
    fn learn(&mut self, example: &[f32], picture: bool, lesson: Lesson) -> Result<(f32, u32)>;
    fn remember(&mut self, example: &[f32], label: u16) -> Result<()>;
    fn outputs(&mut self, inputs: &[f32]) -> Result<Vec<f32>>;
    fn model(&mut self) -> Result<Model>;
    /// The board, if it is one.
    fn board(&mut self) -> Option<&mut Session>;

    fn save(&mut self, state: Option<&Output>) -> Result<()> {
        self.board().map_or(Ok(()), |board| board.save(state))
    }

    fn reset(&mut self) -> Result<()> {
        self.board().map_or(Ok(()), Session::reset)
    }
}

impl Pupil for Session {
    fn learning(&self) -> Learning {
        self.status().firmware.learning
    }

    fn replay(&self) -> usize {
        self.status().firmware.replay.into()
    }

    fn tell(&mut self, request: &Request) -> Result<()> {
        self.tell(request)
    }

    fn learn(&mut self, example: &[f32], picture: bool, lesson: Lesson) -> Result<(f32, u32)> {
        self.learn(example, picture, lesson)
    }

    fn remember(&mut self, example: &[f32], label: u16) -> Result<()> {
        self.remember(example, label)
    }

    fn outputs(&mut self, inputs: &[f32]) -> Result<Vec<f32>> {
        self.outputs(inputs)
    }

    fn model(&mut self) -> Result<Model> {
        self.model()
    }

    fn board(&mut self) -> Option<&mut Session> {
        Some(self)
    }
}

const REPLAY: usize = 1024;

/// The integer head that a board would have.
pub struct HostHead {
    split: Split,
    frozen: Runner,
    names: Vec<String>,
    learning: Learning,
    storage: Vec<i32>,
    replay: Replay<(Vec<i8>, usize), REPLAY>,
    random: Random,
}

impl HostHead {
    /// A head on `model`, with room for so many `spare` classes if it can take any.
    pub fn new(model: &Model, spare: usize) -> Result<Self> {
        let split =
            model.split().context("with no --board, teach trains a head on an int8 model")?;
        let (layer, spare) = (split.last_layer(), if split.can_grow() { spare } else { 0 });
        let mut storage = vec![0; layer.storage(layer.classes() + spare)];
        Head::new(layer, &mut storage)?;
        let (classes, spare) = (layer.classes().try_into()?, spare.try_into()?);
        Ok(Self {
            frozen: split.frozen.runner()?,
            split,
            names: class_names(model),
            learning: Learning::Head { integer: true, classes, spare },
            storage,
            replay: Replay::new(),
            random: Random::ZEROED,
        })
    }

    fn features(&mut self, example: &[f32]) -> Result<Vec<i8>> {
        Ok(bytemuck::cast_slice(&self.frozen.run_raw(&self.frozen.encode(example)?)?).into())
    }

    fn head(&mut self) -> Result<Head<'_, i32>> {
        Ok(Head::resume(self.split.last_layer(), &mut self.storage)?)
    }
}

impl Pupil for HostHead {
    fn learning(&self) -> Learning {
        self.learning
    }

    fn replay(&self) -> usize {
        REPLAY
    }

    fn tell(&mut self, request: &Request) -> Result<()> {
        match *request {
            Request::Seed(seed) => self.random = Random::new(seed.into()),
            Request::ClearReplay => self.replay.clear(),
            Request::AddClass(name) => {
                self.head()?.add_class()?;
                self.names.push(String::from_utf8_lossy(name).into());
            }
            _ => bail!("a head cannot do that"),
        }
        Ok(())
    }

    fn learn(&mut self, example: &[f32], _: bool, lesson: Lesson) -> Result<(f32, u32)> {
        let Target::Class(label) = lesson.target else { bail!("a head learns only classes") };
        let (features, rate) = (self.features(example)?, Rate::from_bits(lesson.rate));
        let mut head = Head::resume(self.split.last_layer(), &mut self.storage)?;
        head.smoothing = lesson.smoothing;
        let loss = head.train_step(&features, label.into(), rate)?;
        for _ in 0..lesson.replays {
            if let Some((features, label)) = self.replay.recall(&mut self.random) {
                head.train_step(features, *label, rate)?;
            }
        }
        self.replay.offer((features, label.into()), &mut self.random);
        Ok((loss as f32 / 65536.0, 0))
    }

    fn remember(&mut self, example: &[f32], label: u16) -> Result<()> {
        let features = self.features(example)?;
        self.replay.offer((features, label.into()), &mut self.random);
        self.replay.pin();
        Ok(())
    }

    fn outputs(&mut self, inputs: &[f32]) -> Result<Vec<f32>> {
        thumbnet_fit::outputs(&self.model()?, inputs, None)
    }

    fn model(&mut self) -> Result<Model> {
        let len = self.names.len() * (self.split.last_layer().features + 1);
        let rows = self.head()?.state()[1..][..len].to_vec();
        Ok(self.split.join(&rows, self.names.clone())?)
    }

    fn board(&mut self) -> Option<&mut Session> {
        None
    }
}

impl fmt::Display for HostHead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("trains an integer head")
    }
}
