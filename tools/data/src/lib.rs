//! Reads tables, images and signals for thumbnet's tools.
//!
//! A [`Source`] is a path with the options that say how to read it. It gives a [`Dataset`] to
//! train on, or the [`Examples`] that an existing model expects, whose answers [`Score`] then marks.

mod balance;
mod clocks;
mod dataset;
mod examples;
mod expected;
mod message;
pub mod mnist;
mod options;
mod pixels;
mod precision;
mod range;
mod read;
mod recording;
mod score;
mod source;
mod split;
mod states;
mod takes;
mod targets;
mod window;

pub use dataset::{Dataset, Groups, Origin, Targets};
pub use examples::Examples;
pub use expected::Expected;
pub use message::{Figure, Percent};
pub use options::{Goal, Options};
pub use recording::{Label, Recording};
pub use score::{Answer, ClassMarks, Detection, EventMarks, Score};
pub use source::Source;
pub use split::Split;
pub use states::States;
pub use takes::{Cut, Take, Takes};
pub use thumbnet::math::argmax as winner;
