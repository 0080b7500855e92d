//! Gives an imported model its front end, classes and event rule.

use std::path::Path;

use serde::Deserialize;

use super::{Audio, Events, Front, Sensor};
use crate::error::{ensure, invalid};
use crate::model::read_file;
use crate::{Model, Result, Task};

/// What `thumbnet attach` reads from TOML. A part that is left out stays as the model has it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attachment {
    /// The class of each score. A model with one score has the class without it, then the one with.
    pub classes: Option<Vec<String>>,
    /// The front end, for sound.
    pub audio: Option<Audio>,
    /// The front end, for another sensor.
    pub sensor: Option<Sensor>,
    /// The event rule.
    pub events: Option<Events>,
}

impl Attachment {
    /// Reads a TOML file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let read = || -> Result<Self> {
            let text = String::from_utf8(read_file(path.as_ref())?)
                .map_err(|_| invalid!("this is not UTF-8 text"))?;
            toml::from_str(&text).map_err(|error| invalid!("{}", error.to_string().trim_end()))
        };
        read().map_err(|error| error.in_file(&path))
    }
}

impl Model {
    /// The model with these settings, once they are found to fit it.
    pub fn attach(
        mut self,
        Attachment { classes, audio, sensor, events }: Attachment,
    ) -> Result<Self> {
        ensure!(audio.is_none() || sensor.is_none(), "give [audio] or [sensor], and not both");
        let about = &mut self.about;
        let front = audio.map(Front::Audio).or(sensor.map(Front::Sensor)).or(about.front.take());
        about.front =
            Some(front.ok_or(invalid!("there is no front end: give [audio] or [sensor]"))?);
        about.events = events.or(about.events.take());
        if let Some(names) = classes {
            about.task = Task::Classify(names);
        }
        ensure!(
            about.task != Task::Unknown,
            "the model does not name its classes: give classes = [...], with one for each score"
        );
        self.validate().map(|()| self)
    }
}
