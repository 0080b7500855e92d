//! Measures the benchmark models on every core, beside their peers and targets.
//!
//! Fails if an output differs from the host's, or if a target or limit is missed.

mod chart;
mod row;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Parser;
use comfy_table::{Table, presets};
use thumbnet_firmware::Cpu;

use row::{Row, Target};

#[derive(Parser)]
struct Args {
    /// The folder that holds the models' .tflite files
    models: PathBuf,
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
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let mut rows = Vec::new();
    for target in csv::Reader::from_reader(&include_bytes!("targets.csv")[..]).deserialize() {
        let target: Target = target?;
        if target.model.contains(&args.only) && args.cpu.is_none_or(|cpu| cpu == target.cpu) {
            let label = format!("{} on {}", target.label(), target.cpu);
            eprintln!("{label}");
            rows.push(Row::measure(target, &args.models, args.opt_s).context(label)?);
        }
    }
    ensure!(!rows.is_empty(), "no row matches");

    let table = table(&rows);
    println!("{table}");
    if let Some(docs) = &args.write {
        replace_table(&docs.join("performance.md"), &table)?;
        chart::draw(&rows, &docs.join("speedup.svg"))?;
    }
    let missed = rows.iter().filter(|row| !row.misses().is_empty()).count();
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
