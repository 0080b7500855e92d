//! The networks that have names.

use anyhow::{Result, ensure};
use thumbnet::window::Shape;
use thumbnet_build::signal::Front;
use thumbnet_data::{Dataset, Takes};

/// `Net1` to `Net5` are Le Cun's five networks for zip digits (1989), from a linear classifier to
/// two layers of shared weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preset {
    Net1,
    Net2,
    Net3,
    Net4,
    Net5,
    Cnn,
    Mlp,
    Autoencoder,
}

impl Preset {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "net1" => Self::Net1,
            "net2" => Self::Net2,
            "net3" => Self::Net3,
            "net4" => Self::Net4,
            "net5" => Self::Net5,
            "cnn" => Self::Cnn,
            "mlp" => Self::Mlp,
            "autoencoder" => Self::Autoencoder,
            _ => return None,
        })
    }

    pub fn slides(self) -> bool {
        matches!(self, Self::Net3 | Self::Net4 | Self::Net5 | Self::Cnn)
    }

    /// Its list of layers for the examples of `data`.
    pub fn layers(self, data: &Dataset) -> Result<String> {
        let input = data.shape;
        ensure!(
            !self.slides() || input.pixels() > 1,
            "this network needs images or windows of a signal: for the rows of a table, try `mlp`"
        );
        Ok(match self {
            Self::Net1 => "dense".to_owned(),
            Self::Net2 => "dense:12,tanh,dense".to_owned(),
            Self::Net3 => "local:1:3:2:same,tanh,local:1:5:2:same,tanh,dense".to_owned(),
            Self::Net4 => "conv:2:3:2:same:unitbias,tanh,local:1:5:2:same,tanh,dense".to_owned(),
            Self::Net5 => {
                "conv:2:3:2:same:unitbias,tanh,conv:4:5:2:same:unitbias,tanh,dense".to_owned()
            }
            Self::Cnn => data
                .takes
                .as_ref()
                .map_or_else(|| cnn(input), |takes| streaming_cnn(input.width, takes)),
            Self::Mlp => "dense:32,relu,dense:16,relu,dense".to_owned(),
            Self::Autoencoder => {
                let (wide, narrow) =
                    ((2 * input.values()).clamp(16, 64), (input.values() / 2).clamp(1, 16));
                format!("dense:{wide},tanh,dense:{narrow},dense:{wide},tanh,dense")
            }
        })
    }
}

/// Stages of convolution and pooling: three, or as many as leave a small map. No hidden dense
/// layer follows, so that a head on the device has many features to learn from.
fn cnn(Shape { mut height, mut width, .. }: Shape) -> String {
    let mut layers = String::new();
    for (stage, maps) in [8, 32].into_iter().chain(std::iter::repeat(48)).enumerate() {
        if height * width == 1 || (stage >= 3 && height * width <= 12) {
            break;
        }
        let (rows, columns) = (height.min(2), width.min(2));
        layers += &format!("conv:{maps}:3:same,relu,maxpool:{rows}x{columns},");
        (height, width) = (height / rows, width / columns);
    }
    layers + "dropout:0.2,dense"
}

/// Convolutions along time with no padding, so that a stream computes each row once. An event may
/// be anywhere in the window, and a state is all through it.
fn streaming_cnn(mut frames: usize, takes: &Takes) -> String {
    // The maps and size of each layer, and whether a pool follows.
    let stages = match takes.front {
        Front::Audio(_) => [(48, 5, true), (64, 3, false), (64, 3, true), (96, 3, false)],
        Front::Sensor(_) => [(24, 5, true), (32, 5, true), (48, 5, true), (64, 3, false)],
    };
    // A long window is thinned at once, or a fast sensor would outrun a small core.
    let most = if let Front::Audio(_) = takes.front { 48 } else { 128 };
    let (mut layers, mut stride) = (String::new(), 1 << (frames / most).max(1).ilog2());
    for (maps, size, pools) in stages {
        let size = usize::min(size.max(2 * stride), frames);
        layers += &format!("conv:{maps}:{size}:{stride},relu,");
        (frames, stride) = ((frames - size) / stride + 1, 1);
        if pools && frames >= 8 {
            layers += "maxpool:2,";
            frames /= 2;
        }
    }
    layers + if takes.slide() { "globalavg" } else { "globalmax" } + ",dropout:0.2,dense"
}
