//! `thumbnet bench`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use comfy_table::CellAlignment;
use serde_json::json;
use thumbnet_firmware::{Cpu, Measurement, OptLevel, Runner, Work};

use super::inspect::{dimensions, table};
use super::run::read_cases;
use crate::files::{Files, Kind};

#[derive(clap::Args)]
pub struct Args {
    /// A .safetensors, .tflite or .onnx file
    model: PathBuf,
    #[command(flatten)]
    import: crate::import::Import,
    /// The core to build for and emulate
    #[arg(long)]
    cpu: Cpu,
    /// Measure one step of SGD on an f32 model, in place of an inference
    #[arg(long, conflicts_with = "plan")]
    train_step: bool,
    /// Raw input tensors, back to back, or rows with --hop [default: several random cases]
    #[arg(long, value_name = "IN")]
    input: Option<PathBuf>,
    /// Where to write the raw outputs
    #[arg(long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Where to write the firmware, with its inputs linked in and each case in a marked region
    #[arg(long, value_name = "FILE")]
    elf: Option<PathBuf>,
    /// The firmware's opt-level
    #[arg(long, default_value = "3")]
    opt_level: OptLevel,
    /// The clock that turns cycles into milliseconds
    #[arg(long, value_name = "MHZ", default_value_t = 64.0)]
    clock: f64,
    /// Print JSON in place of the table
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    plan: crate::plan::PlanArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    ensure!(args.clock.is_normal() && args.clock > 0.0, "--clock must be above 0 MHz");
    let mut files = Files::default();
    let model = files.open_model(&args.model, &args.import)?;
    files.reads(&args.input);
    let output = files.optional(args.output.as_ref(), Kind::Tensors)?;
    let elf = files.optional(args.elf.as_ref(), Kind::Firmware)?;
    let options = args.plan.options();
    let input = args.input.as_ref().map(|path| read_cases(path, &model, options)).transpose()?;
    let work = if args.train_step { Work::TrainingStep } else { Work::Inference(options) };

    thumbnet_firmware::require_qemu()?;
    eprintln!("building firmware for {} and running it in QEMU", args.cpu);
    let runner = Runner { cpu: args.cpu, opt_level: args.opt_level };
    let measured = (runner.measure(&model, work, input, args.elf.is_some()))
        .with_context(|| args.model.display().to_string())?;
    if let Some(output) = output {
        output.write(&measured.outcome.outputs)?;
    }
    if let Some(elf) = elf {
        elf.write(measured.firmware.elf().bytes())?;
    }

    if args.json {
        println!("{:#}", as_json(&args, &measured));
    } else {
        print_layers(&measured);
        print_totals(&args, &measured);
    }
    Ok(())
}

fn per_mac(cycles: u64, macs: u64) -> Option<f64> {
    (macs > 0).then(|| cycles as f64 / macs as f64)
}

fn milliseconds(cycles: u64, megahertz: f64) -> f64 {
    cycles as f64 / megahertz / 1e3
}

fn as_json(args: &Args, measured: &Measurement) -> serde_json::Value {
    let (cycles, macs) = (&measured.cycles, measured.macs());
    let layers = measured.layers.iter().map(|layer| {
        json!({
            "kind": layer.kind,
            "kernel": layer.kernel,
            "name": layer.name,
            "shape": layer.shape,
            "macs": layer.macs,
            "cycles": layer.cycles,
            "constant_bytes": layer.constant_bytes,
        })
    });
    json!({
        "cpu": args.cpu.to_string(),
        "cases": measured.cases(),
        "cycles": cycles.total,
        "slow_flash": cycles.slow_flash,
        "instructions": cycles.instructions,
        "macs": (!args.train_step).then_some(macs),
        "cycles_per_mac": per_mac(cycles.total, macs),
        "clock_mhz": args.clock,
        "milliseconds": milliseconds(cycles.total, args.clock),
        "flash_bytes": measured.flash_bytes(),
        "ram_bytes": measured.ram_bytes(),
        "arena_bytes": measured.outcome.memory_bytes - measured.state_bytes,
        "state_bytes": measured.state_bytes,
        "stack_bytes": measured.outcome.stack_bytes,
        "slices": (!measured.slices.is_empty()).then_some(measured.slices.len()),
        "longest_slice": measured.slices.iter().max(),
        "layers": layers.collect::<Vec<_>>(),
    })
}

fn print_layers(measured: &Measurement) {
    if measured.layers.is_empty() {
        return;
    }
    let mut table =
        table(["layer", "kernel", "output", "MACs", "cycles", "per MAC", "share", "constants"]);
    for layer in &measured.layers {
        table.add_row([
            layer.kind.clone(),
            layer.kernel.unwrap_or_default().into(),
            dimensions(&layer.shape),
            layer.macs.to_string(),
            layer.cycles.to_string(),
            per_mac(layer.cycles, layer.macs).map_or(String::new(), |rate| format!("{rate:.2}")),
            format!("{:.1}%", 100.0 * layer.cycles as f64 / measured.cycles.total as f64),
            layer.constant_bytes.to_string(),
        ]);
    }
    table
        .column_iter_mut()
        .skip(3)
        .for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    println!("{table}\n");
}

fn print_totals(args: &Args, measured: &Measurement) {
    let Measurement { cycles, outcome, .. } = measured;
    let time = |cycles| format!("{:.3} ms at {} MHz", milliseconds(cycles, args.clock), args.clock);
    let rate = per_mac(cycles.total, measured.macs())
        .map_or(String::new(), |rate| format!(", {rate:.2} per MAC"));
    println!("cycles      {} ({}{rate})", cycles.total, time(cycles.total));
    if args.cpu != Cpu::M55 {
        let cycles = cycles.slow_flash;
        println!("slow flash  {cycles} ({}, with 5 wait states)", time(cycles));
    }
    if let Some(&longest) = measured.slices.iter().max() {
        println!(
            "slices      {}, the longest {longest} ({})",
            measured.slices.len(),
            time(longest)
        );
    }
    let state = match measured.state_bytes {
        0 => String::new(),
        bytes => format!(", state {bytes}"),
    };
    println!("flash       {} bytes", measured.flash_bytes());
    println!(
        "RAM         {} bytes ({} {}{state}, stack {})",
        measured.ram_bytes(),
        if args.train_step { "network and workspace" } else { "arena" },
        outcome.memory_bytes - measured.state_bytes,
        outcome.stack_bytes
    );
    let priced_as = if args.cpu == Cpu::M33 { Cpu::M4 } else { args.cpu };
    println!("cases       {}, of which this is the slowest", measured.cases());
    let source = if args.cpu == Cpu::M55 { "a rough pipeline" } else { "Arm's timings" };
    println!("Cycles are modelled from {source} for the {priced_as}, not measured on a chip.");
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::{env, fs};

    use clap::{Args as _, FromArgMatches};

    use super::*;

    #[test]
    #[ignore = "needs QEMU, the thumb targets and THUMBNET_DATA"]
    fn the_outputs_are_right_and_the_elf_marks_each_case_once() {
        let data = PathBuf::from(env::var_os("THUMBNET_DATA").expect("set THUMBNET_DATA"));
        let golden = |extension| data.join("models/zip_mlp_int8").with_extension(extension);
        let folder = tempfile::tempdir().unwrap();
        let (output, elf) = (folder.path().join("out"), folder.path().join("elf"));
        let [model, input] = ["tflite", "in.bin"].map(golden);
        let paths = [("--input", &input), ("--output", &output), ("--elf", &elf)];
        let mut line = vec!["bench", model.to_str().unwrap(), "--cpu", "m0plus", "--json"];
        line.extend(paths.iter().flat_map(|(flag, path)| [*flag, path.to_str().unwrap()]));
        let matches = Args::augment_args(clap::Command::new("bench")).get_matches_from(line);
        run(Args::from_arg_matches(&matches).unwrap()).unwrap();

        assert_eq!(fs::read(output).unwrap(), fs::read(golden("out.bin")).unwrap());
        let mut plugin = Command::new(data.join("tools/cycles"));
        let report = plugin.arg(elf).args(["--cpu", "m0plus"]).output().unwrap();
        assert!(report.status.success());
        let regions = String::from_utf8(report.stdout).unwrap().lines().count();
        assert_eq!(regions, fs::read(input).unwrap().len() / 256);
    }
}
