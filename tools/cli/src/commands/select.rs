//! `thumbnet select`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use comfy_table::{Table, presets};
use thumbnet_data::Source;
use thumbnet_fit::{Budget, Grid, Kind, Selection};

use super::delivery::Extras;
use super::train::{progress_bar, read};

#[derive(clap::Args)]
#[command(after_help = Kind::help())]
pub struct Args {
    /// The models to compare (see below). Each setting under "Model" takes a list, such as
    /// --lambda 0.1,1,10
    #[arg(required = true)]
    arch: Vec<String>,
    /// Where to save the best model, as .safetensors
    #[arg(long, value_name = "MODEL")]
    out: Option<PathBuf>,
    /// The number of folds
    #[arg(long, default_value_t = 5)]
    folds: usize,
    /// Draw the folds without regard to class
    #[arg(long)]
    no_stratify: bool,
    #[command(flatten)]
    extras: Extras,
    #[command(flatten)]
    budget: Budget,
    #[command(flatten)]
    grid: Grid,
    #[command(flatten)]
    source: Source,
}

pub fn run(args: Args) -> Result<()> {
    let recipes = args.grid.recipes(&Vec::from_iter(args.arch.iter().map(String::as_str)))?;
    let mut delivery = args.extras.prepare(&args.source, args.out.as_ref())?;
    let data = read(&args.source, &recipes)?;
    delivery.read_test(&data)?;
    let file = || args.source.data.display().to_string();
    let splits =
        data.folds(args.folds, !args.no_stratify, args.grid.settings.seed).with_context(file)?;

    let bar = progress_bar("fit");
    bar.set_length((recipes.len() * splits.len()) as u64);
    let selection =
        Selection::cross_validate(recipes, &data, &splits, args.budget.int8, || bar.inc(1));
    let mut selection = selection.with_context(file)?;
    bar.set_message("refitting the best");
    let fitted = selection.refit(&data, &args.budget);
    bar.finish_and_clear();

    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(selection.table());
    println!("{}", table.trim_fmt());
    delivery.finish(&fitted?, data, Some(&selection))
}
