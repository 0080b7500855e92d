//! The text that names a network.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use thumbnet::layer::{Activation, Kind, Mistake, Pooling, Spec};
use thumbnet::window::{Shape, Sharing};
use thumbnet_data::Dataset;

use crate::preset::Preset;

/// Help on writing an [`Architecture`].
pub const SYNTAX: &str = "\
A network is net1, net2, net3, net4, net5, cnn, mlp, autoencoder, or layers between commas:
  dense:UNITS
  conv:MAPS:SIZE[:STRIDE][:same][:unitbias]
  local:MAPS:SIZE[:STRIDE][:same]
  depthwise:MULTIPLIER:SIZE[:STRIDE][:same]
  maxpool:SIZE[:STRIDE][:same]   avgpool:SIZE[:STRIDE][:same]   globalmax   globalavg
  relu   relu6   sigmoid   tanh   softmax   dropout:SHARE
SIZE and STRIDE are N or ROWSxCOLUMNS. An output layer, `dense`, is added if there is none.
For example: conv:8:3:same,relu,maxpool:2,dropout:0.2,dense:32,relu";

/// The most units or maps in a layer, and the largest window or stride.
const LARGEST: usize = 1 << 16;

/// A preset or a list of layers, before the data gives it its sizes. See [`SYNTAX`].
#[derive(Clone, Debug, PartialEq)]
pub struct Architecture {
    text: String,
    preset: Option<Preset>,
}

/// An architecture that has been fitted to some data.
pub(crate) struct Design {
    /// The layers that are trained.
    pub specs: Vec<Spec>,
    /// Whether a softmax follows them.
    pub softmax: bool,
}

impl FromStr for Architecture {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().to_lowercase();
        let preset = Preset::named(&text);
        if preset.is_none() {
            for item in items(&text) {
                parse(item, Shape::flat(1), 1)
                    .map_err(|error| anyhow!("`{item}`: {error}\n\n{SYNTAX}"))?;
            }
        }
        Ok(Self { text, preset })
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Architecture {
    /// Whether it learns to reproduce its input, whatever targets the data has.
    pub fn is_autoencoder(&self) -> bool {
        self.preset == Some(Preset::Autoencoder)
    }

    pub(crate) fn is_preset(&self) -> bool {
        self.preset.is_some()
    }

    /// Whether it slides along a signal, and so learns its own features from a sensor's readings.
    pub fn convolves(&self) -> bool {
        let has_window = |item| {
            parse(item, Shape::flat(1), 1).is_ok_and(|spec| {
                matches!(
                    spec.kind,
                    Kind::Conv(_) | Kind::Depthwise(_) | Kind::Pool(_) | Kind::GlobalPool(_)
                )
            })
        };
        self.preset.map_or_else(|| items(&self.text).any(has_window), Preset::slides)
    }

    /// The layers from an example of `data` to that many `outputs`, with `dropout` before the last.
    pub(crate) fn design(
        &self,
        data: &Dataset,
        outputs: usize,
        classifies: bool,
        dropout: Option<f32>,
    ) -> Result<Design> {
        let text =
            self.preset.map_or_else(|| Ok(self.text.clone()), |preset| preset.layers(data))?;
        let mut items: Vec<&str> = items(&text).collect();
        let softmax = items.pop_if(|last| *last == "softmax").is_some();
        ensure!(classifies || !softmax, "only a classifier can end in `softmax`");
        let mut chain = Chain { shape: data.shape, specs: Vec::new(), outputs };
        for (index, item) in items.iter().enumerate() {
            ensure!(
                *item != "dense" || index + 1 == items.len(),
                "only the last `dense` can leave out its units"
            );
            chain.push(item)?;
        }
        let fits = chain.shape.values() == outputs;
        match chain.specs.last().map(|spec| spec.kind) {
            Some(Kind::Dense(units)) if !fits => bail!(
                "the last layer has {units} units, but the data needs {outputs}: write `dense` with no number"
            ),
            Some(Kind::Dense(_)) => {}
            Some(Kind::GlobalPool(_)) if fits && classifies => {}
            _ => chain.push("dense")?,
        }
        let mut specs = chain.specs;
        if let Some(share) = dropout {
            let last = specs.pop();
            specs.pop_if(|spec| matches!(spec.kind, Kind::Dropout(_)));
            specs.extend([Spec::new(Kind::Dropout(share))].into_iter().chain(last));
        }
        Ok(Design { specs, softmax })
    }
}

/// Layers so far, and the shape that they write.
struct Chain {
    shape: Shape,
    specs: Vec<Spec>,
    outputs: usize,
}

impl Chain {
    fn push(&mut self, item: &str) -> Result<()> {
        let (index, input) = (self.specs.len(), self.shape);
        let spec = parse(item, input, self.outputs)?;
        let layer = spec.on(input).map_err(|problem| {
            anyhow!("{}", Mistake { index, input, problem }.message(item).as_str())
        })?;
        self.shape = layer.output;
        self.specs.push(spec);
        Ok(())
    }
}

fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim)
}

/// The layer that `item` is on an input of `shape`, in a network with that many `outputs`.
fn parse(item: &str, shape: Shape, outputs: usize) -> Result<Spec> {
    let mut fields: Vec<&str> = item.split(':').map(str::trim).collect();
    let mut flag = |name| fields.extract_if(1.., |field| *field == name).count() > 0;
    let (same, unit_bias) = (flag("same"), flag("unitbias"));
    let activation = |activation| Spec::new(Kind::Activation(activation));
    // Along a signal, one number is a width.
    let pair = |text: &str| match text.split_once('x') {
        Some((rows, columns)) => Ok([number(rows)?, number(columns)?]),
        None => number(text).map(|size| [if shape.height == 1 { 1 } else { size }, size]),
    };
    let windowed = |kind, window: &[&str]| match (kind, window) {
        (Kind::Pool(_), [size]) => Ok(Spec::windowed(kind, pair(size)?, pair(size)?)),
        (_, [size]) => Ok(Spec::windowed(kind, pair(size)?, [1, 1])),
        (_, [size, stride]) => Ok(Spec::windowed(kind, pair(size)?, pair(stride)?)),
        _ => bail!("it needs a window size, and perhaps a stride"),
    };
    let mut spec = match fields[..] {
        ["dense"] => Spec::new(Kind::Dense(outputs)),
        ["dense", units] => Spec::new(Kind::Dense(number(units)?)),
        ["conv", maps, ref window @ ..] => windowed(Kind::Conv(number(maps)?), window)?,
        ["local", maps, ref window @ ..] => {
            Spec { sharing: Sharing::Nothing, ..windowed(Kind::Conv(number(maps)?), window)? }
        }
        ["depthwise", multiplier, ref window @ ..] => {
            windowed(Kind::Depthwise(number(multiplier)?), window)?
        }
        ["maxpool", ref window @ ..] => windowed(Kind::Pool(Pooling::Max), window)?,
        ["avgpool", ref window @ ..] => windowed(Kind::Pool(Pooling::Average), window)?,
        ["globalmax"] => Spec::new(Kind::GlobalPool(Pooling::Max)),
        ["globalavg"] => Spec::new(Kind::GlobalPool(Pooling::Average)),
        ["relu"] => activation(Activation::Relu),
        ["relu6"] => activation(Activation::Relu6),
        ["sigmoid"] => activation(Activation::Sigmoid),
        ["tanh"] => activation(Activation::Tanh),
        ["softmax"] => activation(Activation::Softmax),
        ["dropout", share] => {
            let share = share.parse().ok().filter(|share| (0.0..1.0).contains(share));
            Spec::new(Kind::Dropout(
                share.context("the share must be from 0 to under 1, such as 0.2")?,
            ))
        }
        _ => bail!("this is not a preset or a layer"),
    };
    spec.same = same;
    if unit_bias && spec.sharing != Sharing::Nothing {
        spec.sharing = Sharing::Weights;
    }
    Ok(spec)
}

fn number(text: &str) -> Result<usize> {
    let number = text.parse().ok().filter(|number| (1..=LARGEST).contains(number));
    number.with_context(|| format!("`{text}` is not a whole number from 1 to {LARGEST}"))
}
