//! Loops that make one int8 value of the cells of a window.

mod lanes;
mod windows;

pub use lanes::{Lanes, LanesUser, Largest, NARROW_CELLS, Reducer, Total, with_lanes};
pub use windows::{Steps, Windows, reduce};
