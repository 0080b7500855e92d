//! A board's weights as bytes, and as a model.

use anyhow::{Context, Result, bail, ensure};
use thumbnet::learn::LastLayer;
use thumbnet_build::graph::Parameters;
use thumbnet_build::learn::Split;
use thumbnet_build::network::Sequential;
use thumbnet_build::{Model, Task};
use thumbnet_link::protocol::{Firmware, Learning, NAME_BYTES};

const ONE: f32 = LastLayer::ONE as f32;

/// A model, taken apart as a firmware has it.
pub enum Layout {
    Frozen,
    Head { split: Box<Split>, integer: bool, classes: usize, spare: usize },
    Network,
}

impl Layout {
    /// Fails unless `firmware` could hold `model`'s weights.
    pub fn of(model: &Model, firmware: Firmware) -> Result<Self> {
        let layout = match firmware.learning {
            Learning::Nothing => Some((model.fingerprint(), Self::Frozen)),
            Learning::Head { integer, classes, spare } => {
                let (classes, spare) = (usize::from(classes), usize::from(spare));
                let split = model.split().ok().map(Box::new);
                split.filter(|split| split.last_layer().classes() >= classes).map(|split| {
                    (split.frozen.fingerprint(), Self::Head { split, integer, classes, spare })
                })
            }
            Learning::Network => Some((model.architecture_fingerprint(), Self::Network)),
        };
        match layout {
            Some((architecture, layout)) if architecture == firmware.architecture => Ok(layout),
            _ => bail!(
                "the board's firmware is for {}; `thumbnet flash` puts this model on it",
                match firmware.learning {
                    Learning::Nothing => "another model",
                    Learning::Head { .. } => "a model with other frozen layers or more classes",
                    Learning::Network => "another architecture or input scaling",
                }
            ),
        }
    }

    /// `model`, which this layout is of, as the board's bytes.
    pub fn encode(&self, model: &Model) -> Result<Vec<u8>> {
        match self {
            Self::Frozen => Ok(vec![]),
            Self::Network => {
                Ok(bytemuck::cast_slice(&Sequential::from_graph(&model.graph)?.parameters).into())
            }
            &Self::Head { ref split, integer, classes, spare } => {
                let (layer, names) = (split.last_layer(), class_names(model));
                let (count, room) = (names.len(), classes + spare);
                ensure!(
                    count <= room,
                    "the model has {count} classes, and the board room for {room}"
                );
                let mut bytes = vec![0; spare * NAME_BYTES];
                for (place, name) in bytes.chunks_mut(NAME_BYTES).zip(&names[classes..]) {
                    place[..name.len().min(NAME_BYTES)].copy_from_slice(name_bytes(name)?);
                }
                bytes.extend((count as u32).to_le_bytes());
                bytes.extend(layer.rows.iter().flat_map(|&weight| match integer {
                    true => weight.to_le_bytes(),
                    false => (weight as f32 / ONE).to_le_bytes(),
                }));
                bytes.resize(bytes.len() + 4 * (room - count) * (layer.features + 1), 0);
                Ok(bytes)
            }
        }
    }

    /// `model`, which this layout is of, with the board's `bytes` for weights.
    pub fn decode(&self, model: &Model, bytes: &[u8]) -> Result<Model> {
        const WRONG: &str = "the board's weights do not fit the model";
        match self {
            Self::Frozen => Ok(model.clone()),
            // The graph keeps its own shapes and names, so that the result can be pushed again.
            Self::Network => {
                let (mut model, mut values) = (model.clone(), bytes.as_chunks().0);
                for index in 0..model.graph.nodes.len() {
                    let Some((conv, _)) = model.graph.conv(&model.graph.nodes[index]) else {
                        continue;
                    };
                    let mut take = |len| {
                        let taken = values.split_off(..len).context(WRONG)?;
                        anyhow::Ok(Vec::from_iter(taken.iter().copied().map(f32::from_le_bytes)))
                    };
                    let (weights, bias) =
                        (&take(conv.geometry.weights())?, &take(conv.geometry.biases())?);
                    model.graph.set_conv(index, conv, Parameters::F32 { weights, bias });
                }
                Ok(model)
            }
            &Self::Head { ref split, integer, classes, spare } => {
                let (added, state) = bytes.split_at_checked(spare * NAME_BYTES).context(WRONG)?;
                let (&count, rows) = state.as_chunks().0.split_first().context(WRONG)?;
                let count = u32::from_le_bytes(count) as usize;
                let added = added.chunks(NAME_BYTES).map(String::from_utf8_lossy);
                let added = added.map(|name| name.trim_end_matches('\0').to_owned());
                let names = class_names(model).into_iter().take(classes).chain(added).take(count);
                let rows = rows.iter().take(count * (split.last_layer().features + 1));
                let rows = Vec::from_iter(rows.map(|&word| match integer {
                    true => i32::from_le_bytes(word),
                    false => (f32::from_le_bytes(word) * ONE).round() as i32,
                }));
                Ok(split.join(&rows, names.collect())?)
            }
        }
    }

    /// The real value of one of the board's losses, or of one of a head's scores.
    pub fn number(&self, bytes: [u8; 4]) -> f32 {
        match self {
            Self::Head { integer: true, .. } => i32::from_le_bytes(bytes) as f32 / 65536.0,
            _ => f32::from_le_bytes(bytes),
        }
    }
}

/// A classifier's classes. Those of an imported model are numbered.
pub fn class_names(model: &Model) -> Vec<String> {
    let outputs = model.graph[model.graph.outputs[0]].values();
    match &model.about.task {
        Task::Classify(names) => names.clone(),
        _ => (0..outputs.max(2)).map(|class| class.to_string()).collect(),
    }
}

/// The name of an added class, as a board keeps it.
pub fn name_bytes(name: &str) -> Result<&[u8]> {
    let fits = name.len() <= NAME_BYTES && !name.contains('\0');
    ensure!(fits, "a board keeps class names of up to {NAME_BYTES} bytes, and not {name:?}");
    Ok(name.as_bytes())
}
