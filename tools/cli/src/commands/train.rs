//! `thumbnet train`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use thumbnet::window::Shape;
use thumbnet_data::{Dataset, Figure, Source, Targets};
use thumbnet_fit::{Fitted, Grid, Kind, Recipe};
use thumbnet_train::Progress;

use super::delivery::Extras;

#[derive(clap::Args)]
#[command(after_help = Kind::help())]
pub struct Args {
    /// A classical model, a named network or a list of layers (see below)
    arch: String,
    /// Where to save the model, as .safetensors
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    #[command(flatten)]
    extras: Extras,
    #[command(flatten)]
    grid: Grid,
    #[command(flatten)]
    source: Source,
}

pub fn run(args: Args) -> Result<()> {
    let recipe = args.grid.recipe(&args.arch)?;
    let mut delivery = args.extras.prepare(&args.source, Some(&args.out))?;
    let data = read(&args.source, std::slice::from_ref(&recipe))?;
    delivery.read_test(&data)?;
    let fitted = fit(&recipe, &data).with_context(|| args.source.data.display().to_string())?;
    delivery.finish(&fitted, data, None)
}

/// Reads the data for `recipes`, and says how it was understood.
pub fn read(source: &Source, recipes: &[Recipe]) -> Result<Dataset> {
    let data = source.read_to_fit(Recipe::common_goal(recipes)?, &Recipe::learners(recipes)?)?;
    let names = |names: &[String]| match names.len() {
        1..=16 => format!(" ({})", names.join(", ").escape_debug()),
        _ => String::new(),
    };
    let targets = match &data.targets {
        Targets::None => "no targets".into(),
        Targets::Classes { names: classes, .. } => {
            format!("{} classes{}", classes.len(), names(classes))
        }
        Targets::Values { names: targets, .. } => format!("numeric targets{}", names(targets)),
    };
    let shape = match data.shape {
        Shape { height: 1, width: 1, channels } => format!("{channels} inputs"),
        Shape { height: 1, width, channels } => format!("{width} steps of {channels} inputs"),
        shape if data.pictures => format!("{shape} pixels"),
        shape => format!("{shape} values"),
    };
    eprintln!("{} examples of {shape}{}, with {targets}", data.len(), names(&data.features));
    let settings = &recipes[0].settings;
    describe_takes(&data, &recipes[0]);
    if let (Some(weights), false) = (data.class_weights(), settings.no_balance) {
        let rare = data.class_names().iter().zip(weights).filter(|(_, weight)| *weight > 1.0);
        let rare = names(&Vec::from_iter(rare.map(|(name, _)| name.clone())));
        eprintln!(
            "Each rare class{rare} weighs as much as the commonest; --no-balance stops that."
        );
    }
    let could_warp = data.is_images() && data.labels().is_some() && settings.augment.is_none();
    if could_warp && !data.pictures && recipes.iter().any(|it| matches!(it.kind, Kind::Network(_)))
    {
        eprintln!("These may not be pictures, so they are not warped; --augment affine does that.");
    }
    Ok(data)
}

/// Says how recordings became examples, and what was chosen unasked.
fn describe_takes(data: &Dataset, recipe: &Recipe) {
    let (Some(takes), Some(window)) = (&data.takes, data.window()) else { return };
    let length = match takes.front.rate() {
        Some(rate) => format!("{:.2} s", window as f32 / rate),
        None => format!("{window} readings"),
    };
    let groups = data.groups.as_ref().map(|groups| format!(" in {} groups", groups.names.len()));
    let (count, groups) = (takes.all.len(), groups.unwrap_or_default());
    match takes.slide() {
        true => eprintln!("{count} takes{groups}, cut into windows of {length}"),
        false => eprintln!("{count} takes{groups}; each short one is an example of {length}"),
    }
    eprintln!("Front end: {}", takes.front);
    if let Some(front) = &takes.other_front {
        eprintln!("For the models that do not convolve: {front}");
    }
    if let Some(class) = data.made_class() {
        let name = &data.class_names()[class];
        eprintln!(
            "The class {name:?} learns from made examples: silence, noise and parts of words."
        );
    }
    let has_rule = recipe.settings.front.as_ref().is_some_and(|given| given.events.is_some());
    if has_rule && recipe.given_events(data).is_none() {
        eprintln!("The event rule of --front is for other classes, so it is not used.");
    }
}

/// Fits `recipe`, and shows a network's progress: as a bar, or as ten lines in a log.
pub fn fit(recipe: &Recipe, data: &Dataset) -> Result<Fitted> {
    let bar = progress_bar("epoch");
    let fitted = recipe.fit(data, |&Progress { ref epoch, epochs, .. }| {
        let (name, score) =
            epoch.validation.map_or(("training", epoch.training), |it| ("validation", it));
        let accuracy = score.accuracy.map(|share| format!(", accuracy {:.2}%", 100.0 * share));
        let message = format!("{name} loss {}{}", Figure(score.loss), accuracy.unwrap_or_default());
        if bar.is_hidden() && epoch.number % epochs.div_ceil(10) == 0 {
            eprintln!("epoch {}/{epochs}: {message}", epoch.number);
        }
        bar.set_length(epochs as u64);
        bar.set_position(epoch.number as u64);
        bar.set_message(message);
    });
    bar.finish_and_clear();
    fitted
}

pub fn progress_bar(unit: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{prefix} {pos}/{len} {bar:30} {eta} {msg}");
    ProgressBar::no_length().with_style(style.expect("the template is valid")).with_prefix(unit)
}
