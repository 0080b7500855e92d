//! `thumbnet train`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use thumbnet::window::Shape;
use thumbnet_data::{Dataset, Figure, Source, Targets};
use thumbnet_fit::{Fitted, Grid, Kind, Recipe, Report, Selection, Trial};
use thumbnet_train::Progress;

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

/// What `train` and `select` can do with a finished model, besides saving it.
#[derive(clap::Args)]
pub struct Extras {
    /// Score the finished model on this data, which takes no part in fitting
    #[arg(long, value_name = "DATA")]
    test: Option<PathBuf>,
    /// Write an HTML page about the model
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let recipe = args.grid.recipe(&args.arch)?;
    args.extras.check(&args.source, Some(&args.out))?;
    let data = read(&args.source, std::slice::from_ref(&recipe))?;
    let fitted = fit(&recipe, &data).with_context(|| args.source.data.display().to_string())?;
    args.extras.deliver(&fitted, Some(&args.out), &args.source, data, None)
}

/// Reads the data for `recipes`, and says how it was understood.
pub fn read(source: &Source, recipes: &[Recipe]) -> Result<Dataset> {
    let data = source.read(Recipe::common_goal(recipes)?)?;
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
        shape => format!("{shape} pixels"),
    };
    eprintln!("{} examples of {shape}{}, with {targets}", data.len(), names(&data.features));
    Ok(data)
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

/// Refuses, before any long work, a path that is a folder or one of `keep`.
pub fn check_destination(path: &Path, keep: &[&Path]) -> Result<()> {
    let shown = path.display();
    ensure!(!path.is_dir(), "{shown}: this is a folder");
    let resolve = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    ensure!(
        keep.iter().all(|other| resolve(other) != resolve(path)),
        "{shown}: this command also uses that file, and would overwrite it"
    );
    Ok(())
}

impl Extras {
    pub fn check(&self, source: &Source, out: Option<&Path>) -> Result<()> {
        if let Some(out) =
            out.filter(|out| out.extension().is_some_and(|it| it == "tflite" || it == "onnx"))
        {
            bail!(
                "{}: the model is a .safetensors file, so give --out that extension",
                out.display()
            );
        }
        let inputs = [Some(&source.data), source.options.labels.as_ref(), self.test.as_ref()];
        let mut keep = Vec::from_iter(inputs.into_iter().flatten().map(PathBuf::as_path));
        for path in out.into_iter().chain(self.report.as_deref()) {
            check_destination(path, &keep)?;
            keep.push(path);
        }
        Ok(())
    }

    /// Saves the model, prints its scores and writes its report.
    pub fn deliver(
        &self,
        fitted: &Fitted,
        out: Option<&Path>,
        source: &Source,
        data: Dataset,
        selection: Option<&Selection>,
    ) -> Result<()> {
        let Fitted { model, curve, validation, parameters } = fitted;
        if let Some(out) = out {
            model.save(out)?;
            eprintln!("Saved {} ({parameters} parameters)", out.display());
        }
        if let Some(equations) = fitted.equations() {
            print!("{equations}");
        }

        let all = Trial::run(model, data)?;
        let test = |path| Trial::run(model, source.beside(path).read_for(model)?);
        let test = self.test.as_ref().map(test).transpose()?;
        let trials =
            [("All data", Some(&all)), ("Held out", validation.as_ref()), ("Test", test.as_ref())];
        let trials =
            Vec::from_iter(trials.into_iter().filter_map(|(name, trial)| Some((name, trial?))));
        // A selection has used every example, and its folds are a better estimate than these.
        let shown = trials.iter().filter(|(name, _)| selection.is_none() || *name == "Test");
        shown.for_each(|(name, trial)| println!("{name}: {}", trial.score));
        if let Some(path) = &self.report {
            let title = source.data.file_name().unwrap_or_default().to_string_lossy();
            Report { title: &title, model, curve, trials: &trials, selection }.save(path)?;
        }
        Ok(())
    }
}
