//! The recipes that ARCH arguments and lists of settings stand for.

use anyhow::{Result, ensure};

use thumbnet_data::Goal;

use crate::recipe::parse_share;
use crate::{Kind, Recipe, Settings};

/// Settings of which `select` tries every combination, and `train` takes one each.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Grid {
    /// The degree of `poly`
    #[arg(long, value_delimiter = ',', help_heading = "Model")]
    pub degree: Vec<usize>,
    /// The K of `kmeans` and `gmm`
    #[arg(long, value_name = "K", value_delimiter = ',', help_heading = "Model")]
    pub clusters: Vec<usize>,
    /// Each W in a list of layers; gives `mlp` or `autoencoder` one hidden layer this wide
    #[arg(long, value_delimiter = ',', help_heading = "Model")]
    pub width: Vec<usize>,
    /// The penalty on squared weights [default: 1 for ridge and logistic, 0 for linear and poly]
    #[arg(long, visible_alias = "weight-decay", value_delimiter = ',', value_parser = parse_size, help_heading = "Model")]
    pub lambda: Vec<f32>,
    /// The share of units that a network drops before its last layer
    #[arg(long, value_name = "SHARE", value_delimiter = ',', value_parser = parse_share, help_heading = "Model")]
    pub dropout: Vec<f32>,
    /// A network's learning rate
    #[arg(long, value_name = "RATE", value_delimiter = ',', value_parser = parse_size, help_heading = "Model")]
    pub learning_rate: Vec<f32>,
    /// The settings that every recipe shares.
    #[command(flatten)]
    pub settings: Settings,
}

impl Grid {
    /// The one recipe for `architecture`.
    pub fn recipe(&self, architecture: &str) -> Result<Recipe> {
        let mut recipes = self.expand(&[architecture], false)?;
        ensure!(
            recipes.len() == 1,
            "give one value for each setting, or compare them with `thumbnet select`"
        );
        Ok(recipes.remove(0))
    }

    /// Every combination. A model's main setting gets a usual range if it is not given.
    pub fn recipes(&self, architectures: &[&str]) -> Result<Vec<Recipe>> {
        self.expand(architectures, true)
    }

    fn expand(&self, architectures: &[&str], explore: bool) -> Result<Vec<Recipe>> {
        let (mut recipes, mut used) = (Vec::new(), Vec::new());
        for &text in architectures {
            let (option, given, usual, pattern): (_, &[_], &[_], _) = match text {
                "poly" => {
                    ("degree", &self.degree, &[1, 2, 3, 4, 5, 6, 7, 8, 9], format!("{text}:W"))
                }
                "kmeans" => {
                    ("clusters", &self.clusters, &[2, 3, 4, 5, 6, 7, 8], format!("{text}:W"))
                }
                "gmm" => ("clusters", &self.clusters, &[1, 2, 3, 4, 6, 8], format!("{text}:W")),
                "mlp" => ("width", &self.width, &[4, 8, 16, 32, 64], "dense:W,relu".into()),
                "autoencoder" => ("width", &self.width, &[], "dense:W,tanh".into()),
                _ if text.contains(":W") => {
                    ensure!(!self.width.is_empty(), "give the W of {text:?} with --width");
                    ("width", &self.width, &[], text.into())
                }
                _ => ("", &[], &[], text.into()),
            };
            used.push(option);
            let sizes = if given.is_empty() && explore { usual } else { given };
            for size in choices(sizes) {
                let sized =
                    size.map_or(text.into(), |size| pattern.replace(":W", &format!(":{size}")));
                let mut recipe =
                    Recipe { settings: self.settings.clone(), ..Recipe::new(sized.parse()?) };
                if text == "autoencoder" && size.is_some() {
                    recipe.settings.task = Some(Goal::Unlabelled);
                }
                recipes.extend(self.vary(&recipe, explore, &mut used));
            }
        }
        let given = [
            ("degree", self.degree.len()),
            ("clusters", self.clusters.len()),
            ("width", self.width.len()),
            ("lambda", self.lambda.len()),
            ("dropout", self.dropout.len()),
            ("learning-rate", self.learning_rate.len()),
        ];
        for (option, count) in given {
            ensure!(
                count == 0 || used.contains(&option),
                "--{option} does not apply to {}",
                architectures.join(" or ")
            );
        }
        Ok(recipes)
    }

    /// `recipe` under each of the real-valued settings that apply to it, whose names join `used`.
    fn vary(&self, recipe: &Recipe, explore: bool, used: &mut Vec<&str>) -> Vec<Recipe> {
        let (kind, mut recipes) = (&recipe.kind, Vec::new());
        let is_network = matches!(kind, Kind::Network(_));
        let is_penalised = !matches!(kind, Kind::Perceptron | Kind::KMeans(_) | Kind::Mixture(_));
        let lambdas: &[f32] = match kind {
            Kind::Ridge | Kind::Logistic if explore && self.lambda.is_empty() => {
                &[0.01, 0.1, 1.0, 10.0, 100.0]
            }
            _ => &self.lambda,
        };
        let mut values = |option, applies: bool, given| {
            used.extend(applies.then_some(option));
            choices(if applies { given } else { &[] })
        };
        let lambdas = values("lambda", is_penalised, lambdas);
        let dropouts = values("dropout", is_network, &self.dropout);
        let rates = values("learning-rate", is_network, &self.learning_rate);
        for &lambda in &lambdas {
            for &dropout in &dropouts {
                recipes.extend(rates.iter().map(|&learning_rate| Recipe {
                    lambda,
                    dropout,
                    learning_rate,
                    ..recipe.clone()
                }));
            }
        }
        recipes
    }
}

/// Each of `values`, or the default alone.
fn choices<T: Copy>(values: &[T]) -> Vec<Option<T>> {
    if values.is_empty() { vec![None] } else { values.iter().copied().map(Some).collect() }
}

fn parse_size(text: &str) -> Result<f32, String> {
    let size = text.parse().ok().filter(|size| (0.0..=1e15).contains(size));
    size.ok_or_else(|| "give a number that is not negative".into())
}
