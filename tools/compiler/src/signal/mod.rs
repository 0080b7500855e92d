//! Front ends and event rules: what takes a model from samples to events.
//!
//! A [`Front`] and an [`Events`] rule are settings in a model's [`About`](crate::About). Training
//! gets features from an [`Extractor`], and the host hears recordings with a [`Listener`]. Both run
//! the core's code, on the tables that firmware gets.

mod attach;
mod design;
mod events;
mod front;
mod host;
mod listening;
mod tables;

pub use attach::Attachment;
pub use events::Events;
pub use front::{
    Alignment, Audio, Channel, Front, GainControl, NoiseReduction, Sensor, Summary, Window,
};
pub use host::{Extractor, Heard, Listener};
pub use listening::Listening;

pub(crate) use design::Design;
pub(crate) use listening::prepared;
