//! `thumbnet run`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use thumbnet_build::Model;
use thumbnet_build::compile::{Options, real_values};
use thumbnet_firmware::Cpu;

use super::inspect::{dimensions, printable, table};
use crate::files::{Files, Kind, Output};

#[derive(clap::Args)]
pub struct Args {
    /// A .safetensors, .tflite or .onnx file
    model: PathBuf,
    #[command(flatten)]
    import: crate::import::Import,
    /// Raw input tensors, back to back, in the model's own type and layout, or rows with --hop
    #[arg(long, value_name = "IN")]
    input: PathBuf,
    /// Where to write the raw outputs
    #[arg(long, value_name = "OUT", required_unless_present = "trace")]
    output: Option<PathBuf>,
    /// Run as firmware on this emulated core, and not on the host
    #[arg(long)]
    cpu: Option<Cpu>,
    /// List every layer's output for the first case, and write it for all cases into OUT.trace
    #[arg(long, conflicts_with = "plan")]
    trace: bool,
    #[command(flatten)]
    plan: crate::plan::PlanArgs,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let mut files = Files::default();
    let model = files.open_model(&args.model, &args.import)?;
    files.reads([&args.input]);
    let options = args.plan.options();
    let input = read_cases(&args.input, &model, options)?;
    let output = files.optional(args.output.as_ref(), Kind::Tensors)?;
    // Beside a pipe or a device, there is no place for a folder.
    let traced = args.output.filter(|path| args.trace && (path.is_file() || !path.exists()));
    let traces = traced.map(|path| trace_files(&mut files, path, &model)).transpose()?;

    let in_model = || args.model.display().to_string();
    if let Some(output) = output {
        output.write(execute(&model, args.cpu, options, &input).with_context(in_model)?)?;
    }
    if args.trace {
        trace(&model, args.cpu, &input, &traces.unwrap_or_default()).with_context(in_model)?;
    }
    Ok(())
}

/// A file for each node, in a folder beside `output`.
fn trace_files(files: &mut Files, output: PathBuf, model: &Model) -> anyhow::Result<Vec<Output>> {
    let mut folder = output.into_os_string();
    folder.push(".trace");
    let nodes = model.graph.nodes.iter().enumerate();
    let names =
        nodes.map(|(index, node)| format!("{index:03}-{}.bin", node.op.name().replace(' ', "-")));
    names.map(|name| files.output(&Path::new(&folder).join(name), Kind::Tensors)).collect()
}

/// Reads a file that must hold a whole number of the model's cases or, for a stream, of its rows.
pub fn read_cases(path: &Path, model: &Model, options: Options) -> anyhow::Result<Vec<u8>> {
    let bytes = fs::read(path).with_context(|| path.display().to_string())?;
    let inputs = model.graph.inputs.iter().map(|&id| &model.graph[id]);
    let case: usize = inputs.clone().map(|input| input.bytes()).sum();
    let layout =
        inputs.map(|input| format!("{} {}", dimensions(&input.shape), input.element.name()));
    ensure!(
        !bytes.starts_with(b"\x93NUMPY"),
        "{}: this is a .npy file; write raw values with NumPy's `tofile`",
        path.display()
    );
    if options.hop.is_some() {
        let input = &model.graph[model.graph.inputs[0]];
        let (window, path) = (input.rows(), path.display());
        let (row, len) = (input.bytes() / window, bytes.len());
        ensure!(
            len.is_multiple_of(row),
            "{path}: it has {len} bytes, and the model takes {row} for each row"
        );
        ensure!(
            len >= window * row,
            "{path}: it has {} rows, and the first answer needs {window}",
            len / row
        );
        return Ok(bytes);
    }
    ensure!(
        !bytes.is_empty() && bytes.len().is_multiple_of(case),
        "{}: it has {} bytes, and the model takes {case} for each case ({})",
        path.display(),
        bytes.len(),
        layout.collect::<Vec<_>>().join(", then ")
    );
    Ok(bytes)
}

fn execute(
    model: &Model,
    cpu: Option<Cpu>,
    options: Options,
    input: &[u8],
) -> anyhow::Result<Vec<u8>> {
    Ok(match cpu {
        Some(cpu) => thumbnet_firmware::run_with(model, cpu, options, input)?,
        None => thumbnet_fit::run_raw(&mut model.runner_with(options)?, input)?,
    })
}

/// Makes every node's output an output of the model, which works on any core. What a loop
/// computes in each turn is left out.
fn trace(model: &Model, cpu: Option<Cpu>, input: &[u8], files: &[Output]) -> anyhow::Result<()> {
    let mut open = model.clone();
    open.about.task = Default::default();
    let within_loops = model.graph.within_loops();
    let nodes = || model.graph.nodes.iter().enumerate().filter(|node| !within_loops[node.0]);
    open.graph.outputs = nodes().map(|(_, node)| node.output()).collect();
    let outputs = execute(&open, cpu, Options::new(), input)?;
    let case: usize = open.graph.outputs.iter().map(|&id| model.graph[id].bytes()).sum();

    let mut listing =
        table(["node", "op", "name", "output", "type", "min", "mean", "max", "starts"]);
    let mut start = 0;
    for (index, node) in nodes() {
        let tensor = &model.graph[node.output()];
        let range = start..start + tensor.bytes();
        start = range.end;
        if let Some(file) = files.get(index) {
            let cases: Vec<&[u8]> = outputs.chunks(case).map(|case| &case[range.clone()]).collect();
            file.write(cases.concat())?;
        }
        let values = real_values(tensor.element, &outputs[range]);
        let number = |value: f32| format!("{value:.4}");
        let first: Vec<String> = values.iter().copied().take(4).map(number).collect();
        listing.add_row([
            index.to_string(),
            node.op.name().into(),
            printable(&tensor.name),
            dimensions(&tensor.shape),
            tensor.element.name().into(),
            number(values.iter().copied().fold(f32::INFINITY, f32::min)),
            number(values.iter().sum::<f32>() / values.len() as f32),
            number(values.iter().copied().fold(f32::NEG_INFINITY, f32::max)),
            first.join(" "),
        ]);
    }
    println!("{listing}");
    if let Some(folder) = files.first().and_then(|file| file.path().parent()) {
        eprintln!("wrote each node's raw output to {}", folder.display());
    }
    Ok(())
}
