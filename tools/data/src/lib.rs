//! Reads tables, images and signals for thumbnet's tools.
//!
//! A [`Source`] is a path with the options that say how to read it. It gives a [`Dataset`] to
//! train on, or the examples that an existing model expects, whose answers [`Score`] then marks.

mod dataset;
mod expected;
pub mod mnist;
mod read;
mod score;
mod source;
mod split;
mod window;

pub use dataset::{Dataset, Origin, Targets};
pub use expected::Expected;
pub use score::{Answer, Figure, Score};
pub use source::{Goal, Options, Source};
pub use split::Split;
pub use thumbnet::math::argmax as winner;
