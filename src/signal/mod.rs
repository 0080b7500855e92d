//! From samples to events.
//!
//! A model with a front end compiles to a module with a `Listener`, which takes samples and gives
//! [`Event`]s. Its parts live here, and training runs the same ones. They are hidden, because the
//! compiler makes their plans and tables.

mod audio;
mod events;
mod front;
mod motion;
mod noise;
mod store;

pub use events::Event;
#[doc(hidden)]
pub use {
    crate::kernel::spectrum::{Number, Spectrum, logarithm::OCTAVE},
    audio::Audio,
    events::{EventRule, Score},
    front::{FrontPlan, Native, Transform},
    motion::Motion,
    noise::{GainControl, Noise},
    store::{FeatureLine, Stored, real_features, store_features},
};
