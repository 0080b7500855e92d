//! How the model file spells the core's geometry, which knows nothing of serde.

use serde::{Deserialize, Serialize};
use thumbnet::window;

#[derive(Serialize, Deserialize)]
#[serde(remote = "window::Shape")]
pub(super) struct Shape {
    height: usize,
    width: usize,
    channels: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "window::Axis")]
struct Axis {
    size: usize,
    stride: usize,
    dilation: usize,
    before: usize,
    after: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "window::Window")]
pub(super) struct Window {
    #[serde(with = "Axis")]
    rows: window::Axis,
    #[serde(with = "Axis")]
    columns: window::Axis,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "window::Sharing", rename_all = "snake_case")]
enum Sharing {
    WeightsAndBias,
    Weights,
    Nothing,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "window::Convolution")]
pub(super) struct Convolution {
    #[serde(with = "Shape")]
    input: window::Shape,
    #[serde(with = "Window")]
    window: window::Window,
    maps: usize,
    groups: usize,
    #[serde(with = "Sharing")]
    sharing: window::Sharing,
}
