//! Rewrites of a graph.
//!
//! | Pass | When | Changes a result |
//! |---|---|---|
//! | `simplify` | On import, and before quantizing | In the rounding of f32 |
//! | `tie` | On import, when asked | Yes |
//! | `roll` | Before quantizing | No |
//! | `quantize` | When asked | Yes |
//! | `prune`, `fuse` | On every compilation | No |
//! | `stream` | For a stream, or to save RAM | In the rounding of f32 |
//! | `split` | For slices, or to fit the flash | No |

pub mod fuse;
pub mod prune;
pub mod quantize;
mod roll;
mod simplify;
pub mod split;
pub mod stream;
mod tie;
