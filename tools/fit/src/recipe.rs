//! A kind of model, and the settings to fit it with.

use std::fmt;
use std::num::NonZeroUsize;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use thumbnet_build::signal::{Attachment, Front};
use thumbnet_data::{Goal, Learners};
use thumbnet_train::{Architecture, Augment, Optimizer};

const CLASSICAL: &str = "\
Classical models:
  linear, ridge, poly:DEGREE  regression, in closed form
  perceptron, logistic        linear classifiers
  kmeans:K                    K clusters
  gmm:K                       an anomaly score from K Gaussians";

/// What an ARCH argument names.
#[derive(Clone, Debug)]
pub enum Kind {
    /// Least squares.
    Linear,
    /// Least squares with a penalty on the weights.
    Ridge,
    /// Least squares on every product of the inputs up to this degree.
    Polynomial(usize),
    /// A linear classifier by the perceptron rule.
    Perceptron,
    /// Binary or multinomial logistic regression.
    Logistic,
    /// This many clusters.
    KMeans(usize),
    /// A density of this many Gaussians, which scores anomalies.
    Mixture(usize),
    /// A neural network.
    Network(Architecture),
}

impl Kind {
    /// Help text that lists the kinds.
    pub fn help() -> String {
        format!("{CLASSICAL}\n\n{}", thumbnet_train::SYNTAX)
    }

    /// Whether it slides along a signal.
    pub fn convolves(&self) -> bool {
        matches!(self, Self::Network(layers) if layers.convolves())
    }

    /// What it learns.
    pub fn goal(&self) -> Goal {
        match self {
            Self::Linear | Self::Ridge | Self::Polynomial(_) => Goal::Values,
            Self::Perceptron | Self::Logistic => Goal::Classes,
            Self::KMeans(_) | Self::Mixture(_) => Goal::Unlabelled,
            Self::Network(layers) if layers.is_autoencoder() => Goal::Unlabelled,
            Self::Network(_) => Goal::Any,
        }
    }
}

impl FromStr for Kind {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, size) =
            text.split_once(':').map_or((text, None), |(name, size)| (name, Some(size)));
        let sized = |default: usize| {
            let size =
                size.map_or(Ok(default), str::parse).ok().filter(|size| (1..=1000).contains(size));
            size.with_context(|| {
                format!("{name} takes a number from 1 to 1000, as in {name}:{default}")
            })
        };
        Ok(match (name, size) {
            ("linear", None) => Self::Linear,
            ("ridge", None) => Self::Ridge,
            ("perceptron", None) => Self::Perceptron,
            ("logistic", None) => Self::Logistic,
            ("poly", _) => Self::Polynomial(sized(3)?),
            ("kmeans", _) => Self::KMeans(sized(3)?),
            ("gmm", _) => Self::Mixture(sized(3)?),
            _ => Self::Network(text.parse().map_err(|error| anyhow!("{error}\n\n{CLASSICAL}"))?),
        })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Linear => f.write_str("linear"),
            Self::Ridge => f.write_str("ridge"),
            Self::Polynomial(degree) => write!(f, "poly:{degree}"),
            Self::Perceptron => f.write_str("perceptron"),
            Self::Logistic => f.write_str("logistic"),
            Self::KMeans(clusters) => write!(f, "kmeans:{clusters}"),
            Self::Mixture(components) => write!(f, "gmm:{components}"),
            Self::Network(layers) => layers.fmt(f),
        }
    }
}

/// The settings that a grid does not vary. Those left out suit the data.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Settings {
    /// The same seed gives the same model
    #[arg(long, default_value_t = 0, help_heading = "Fitting")]
    pub seed: u64,
    /// What a network learns [default: classify, if the target is text or a few whole numbers]
    #[arg(long, value_parser = parse_goal, value_name = "classify|regress|anomaly", help_heading = "Fitting")]
    pub task: Option<Goal>,
    /// The share of the data to hold out
    #[arg(long, value_name = "SHARE", value_parser = parse_share, help_heading = "Fitting")]
    pub validation: Option<f32>,
    /// The most passes over the data
    #[arg(long, help_heading = "Fitting")]
    pub epochs: Option<NonZeroUsize>,
    /// Stop after this many epochs without progress on the held-out data
    #[arg(long, value_name = "EPOCHS", help_heading = "Fitting")]
    pub patience: Option<usize>,
    /// Examples in each step
    #[arg(long, help_heading = "Fitting")]
    pub batch: Option<NonZeroUsize>,
    /// adam (the default), momentum or sgd
    #[arg(long, help_heading = "Fitting")]
    pub optimizer: Option<Optimizer>,
    /// How to vary the examples: none; shift or affine for images; sound for WAV files; motion for
    /// three-axis sensors [default: affine for pictures, and sound]
    #[arg(long, help_heading = "Fitting")]
    pub augment: Option<Augment>,
    /// The front end for recordings, and perhaps the event rule, as `thumbnet attach` takes them
    /// [default: one that suits the data and the model]
    #[arg(long, value_name = "TOML", value_parser = parse_front, help_heading = "Fitting")]
    pub front: Option<Attachment>,
    /// Do not give a rare class the weight of the commonest
    #[arg(long, help_heading = "Fitting")]
    pub no_balance: bool,
    /// The share of normal data that an anomaly threshold flags [default: 0.01]
    #[arg(long, value_name = "SHARE", value_parser = parse_share, help_heading = "Fitting")]
    pub false_alarms: Option<f32>,
}

/// Everything that decides a model, apart from the data.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// The kind of model.
    pub kind: Kind,
    /// The penalty on squared weights, which for a network is its weight decay.
    pub lambda: Option<f32>,
    /// A network's dropout before its last layer.
    pub dropout: Option<f32>,
    /// A network's learning rate.
    pub learning_rate: Option<f32>,
    /// The rest.
    pub settings: Settings,
}

impl Recipe {
    /// `kind` with the default settings.
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            lambda: None,
            dropout: None,
            learning_rate: None,
            settings: Settings::default(),
        }
    }

    /// What `recipes`, of which there are some, need of a front end.
    pub fn learners(recipes: &[Self]) -> Result<Learners> {
        let clusters = recipes.iter().any(|recipe| matches!(recipe.kind, Kind::KMeans(_)));
        Ok(Learners {
            convolve: recipes.iter().any(|recipe| recipe.kind.convolves()),
            summarise: recipes.iter().any(|recipe| !recipe.kind.convolves()),
            detect: Self::common_goal(recipes)? == Goal::Unlabelled && !clusters,
            front: recipes[0].settings.front.as_ref().and_then(front_of),
        })
    }

    /// What all of `recipes` learn, and so how their data is to be read.
    pub fn common_goal(recipes: &[Self]) -> Result<Goal> {
        let mut common =
            recipes.iter().find_map(|recipe| recipe.settings.task).unwrap_or(Goal::Any);
        for Self { kind, .. } in recipes.iter().filter(|recipe| recipe.kind.goal() != Goal::Any) {
            ensure!(
                common == Goal::Any || common == kind.goal(),
                "{kind} does another task than --task or the other models"
            );
            common = kind.goal();
        }
        let needs_target = |it: &&Self| it.kind.goal() == Goal::Any && it.settings.task.is_none();
        match recipes.iter().find(needs_target) {
            Some(Self { kind, .. }) if common == Goal::Unlabelled => {
                bail!("{kind} needs a target, and the other models take none")
            }
            _ => Ok(common),
        }
    }
}

/// Writes the recipe as `thumbnet train` takes it.
impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.kind.fmt(f)?;
        if self.settings.task == Some(Goal::Unlabelled) {
            f.write_str(" --task anomaly")?;
        }
        let options = [
            ("lambda", self.lambda),
            ("dropout", self.dropout),
            ("learning-rate", self.learning_rate),
        ];
        options
            .iter()
            .try_for_each(|(name, value)| value.map_or(Ok(()), |it| write!(f, " --{name} {it}")))
    }
}

fn front_of(Attachment { audio, sensor, .. }: &Attachment) -> Option<Front> {
    audio.clone().map(Front::Audio).xor(sensor.clone().map(Front::Sensor))
}

fn parse_front(path: &str) -> Result<Attachment> {
    let given = Attachment::open(path)?;
    ensure!(
        given.audio.is_none() || given.sensor.is_none(),
        "give [audio] or [sensor], and not both"
    );
    front_of(&given).as_ref().map(Front::validate).transpose()?;
    Ok(given)
}

fn parse_goal(text: &str) -> Result<Goal, String> {
    match text {
        "classify" => Ok(Goal::Classes),
        "regress" => Ok(Goal::Values),
        "anomaly" => Ok(Goal::Unlabelled),
        _ => Err("give classify, regress or anomaly".into()),
    }
}

pub(crate) fn parse_share(text: &str) -> Result<f32, String> {
    let share = text.parse().ok().filter(|share| (0.0..1.0).contains(share));
    share.ok_or_else(|| "give a number from 0 to below 1".into())
}
