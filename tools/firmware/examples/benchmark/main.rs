//! Measures the benchmark models on every core, beside their peers and targets.
//!
//! Fails if an output differs from the host's, if a target or limit is missed, or if a figure is
//! more than 1% worse than in `baseline.csv`.

mod baseline;
mod chart;
mod row;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Parser;
use comfy_table::{Table, presets};
use rayon::prelude::*;
use thumbnet_firmware::Cpu;

use baseline::Figures;
use row::{Row, Target};

const BASELINE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/benchmark/baseline.csv");

#[derive(Parser)]
struct Args {
    /// The folder whose `models` and `published` hold the .tflite files
    data: PathBuf,
    /// Only the models whose names contain this
    #[arg(long, default_value = "")]
    only: String,
    /// Only this core
    #[arg(long)]
    cpu: Option<Cpu>,
    /// Also build at opt-level s, which must be within 10% of opt-level 3
    #[arg(long)]
    opt_s: bool,
    /// Rewrite the table and the chart of performance.md in this folder
    #[arg(long, value_name = "DOCS", conflicts_with_all = ["only", "cpu"])]
    write: Option<PathBuf>,
    /// Make these figures the baseline
    #[arg(long)]
    record: bool,
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let mut file = csv::Reader::from_reader(&include_bytes!("targets.csv")[..]);
    let mut targets: Vec<Target> = file.deserialize().collect::<Result<_, _>>()?;
    targets.retain(|t| t.model.contains(&args.only) && args.cpu.is_none_or(|cpu| cpu == t.cpu));
    let measure = |target: Target| {
        let label = format!("{} on {}", target.label(), target.cpu);
        eprintln!("{label}");
        Row::measure(target, &args.data, args.opt_s).context(label)
    };
    let rows: Vec<Row> = targets.into_par_iter().map(measure).collect::<Result<_, _>>()?;
    ensure!(!rows.is_empty(), "no row matches");

    let table = table(&rows);
    println!("{table}");
    if let Some(docs) = &args.write {
        replace_table(&docs.join("performance.md"), &table)?;
        chart::draw(&rows, &docs.join("speedup.svg"))?;
    }
    let missed = rows.iter().filter(|row| !row.misses().is_empty()).count();
    let figures = Figures(rows.iter().flat_map(Row::figures).collect());
    let mut baseline = Figures::read(BASELINE.as_ref()).context(BASELINE)?;
    if args.record {
        baseline.update(figures);
        baseline.write(BASELINE.as_ref()).context(BASELINE)?;
    } else {
        let regressions = figures.regressions(&baseline);
        ensure!(regressions.is_empty(), "worse than the baseline:\n{}", regressions.join("\n"));
    }
    ensure!(missed == 0, "{missed} of {} rows miss a target", rows.len());
    Ok(())
}

fn table(rows: &[Row]) -> String {
    let mut table = Table::new();
    table.load_style(presets::ASCII_MARKDOWN);
    table.set_header(rows[0].cells().into_iter().map(|(heading, _)| heading));
    table.add_rows(rows.iter().map(|row| row.cells().into_iter().map(|(_, cell)| cell)));
    table.to_string()
}

fn replace_table(page: &Path, table: &str) -> anyhow::Result<()> {
    const MARK: &str = "<!-- written by the benchmark -->";
    let text = fs::read_to_string(page).with_context(|| page.display().to_string())?;
    let parts: Vec<_> = text.split(MARK).collect();
    let [before, _, after] = parts[..] else {
        anyhow::bail!("{}: the table must lie between two of {MARK}", page.display());
    };
    Ok(fs::write(page, format!("{before}{MARK}\n\n{table}\n\n{MARK}{after}"))?)
}
